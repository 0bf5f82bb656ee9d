"""The PettingZoo env."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import AECEnv

from ..core.batch_record import RAISES
from ..core.compiling import Array
from ..core.position import action_number
from ..core.status import NOBODY, OVER
from ..utils import checks
from .common import metadata, observation_space_of, state_space_of
from .stepper import OUTCOMES, Stepper

PLAYERS = ("player_0", "player_1")


class CoinAECEnv(AECEnv):  # type: ignore[misc]
    """Both seats are the caller's, and one may act several times running. It renders the view of the seat to act."""

    def __init__(self, game_id: str, **options: Any) -> None:
        if "opponent" in options:
            raise ValueError("a PettingZoo env takes no opponent: the caller plays both seats")
        super().__init__()
        self.setting = Stepper(game_id, 1, True, opponent=None, **options)
        game = self.setting.game
        self.metadata = {**metadata(), "name": game.id, "is_parallelizable": False}
        self.render_mode = self.setting.renderer.render_mode
        self.possible_agents = list(PLAYERS)
        self.agents: list[str] = []
        self.state_space = state_space_of(game)
        self.action_spaces = {player: spaces.Discrete(game.action_count) for player in PLAYERS}
        self.observation_spaces = {
            player: spaces.Dict(
                observation=observation_space_of(game), action_mask=spaces.Box(0, 1, (game.action_count,), np.int8)
            )
            for player in PLAYERS
        }

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[checks.one_of("agent", agent, PLAYERS)]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[checks.one_of("agent", agent, PLAYERS)]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.setting.deal(self.setting.games.rows, [seed], self.setting.script(options))
        self.agents = list(PLAYERS)
        self.rewards = dict.fromkeys(PLAYERS, 0.0)
        self._cumulative_rewards = dict.fromkeys(PLAYERS, 0.0)
        self.terminations = dict.fromkeys(PLAYERS, False)
        self.truncations = dict.fromkeys(PLAYERS, False)
        self._skip_agent_selection = None
        self._show(last_seat=0, was_legal=True)

    def step(self, action: Any) -> None:
        if not self.agents:
            raise ResetNeeded("no game is in play: call reset() first")
        player = self.agent_selection
        if self.terminations[player] or self.truncations[player]:
            self._was_dead_step(action)
            return
        setting = self.setting
        number = action_number(action, setting.game.action_count)
        was_legal = setting.games.play_action(0, number, setting.illegal)
        if not was_legal and setting.illegal == RAISES:
            raise setting.refusal(0, number)
        self._show(PLAYERS.index(player), was_legal)
        if not was_legal:
            setting.warn_of_illegal_action()

    def _show(self, last_seat: int, was_legal: bool) -> None:
        status = self.setting.games.status[0]
        actor, winner = int(status["actor"]), int(status["winner"])
        self.agent_selection: str = PLAYERS[1 - last_seat if actor == OVER else actor]
        self.infos = {player: self.setting.extras(0, seat) for seat, player in enumerate(PLAYERS)}
        if not was_legal:
            self.infos[PLAYERS[last_seat]]["illegal_action"] = True
        if actor == OVER:
            for seat, player in enumerate(PLAYERS):
                self.truncations[player], self.terminations[player] = winner == NOBODY, winner != NOBODY
                self.rewards[player] = 0.0 if winner == NOBODY else 1.0 if winner == seat else -1.0
                self.infos[player].update(
                    outcome=OUTCOMES[winner if winner == NOBODY else winner ^ seat],
                    reason=self.setting.game.reasons[status["reason"]],
                    opponent=PLAYERS[1 - seat],
                )
            self._accumulate_rewards()
        if self.render_mode == "human":
            self.render()

    def _check_dealt(self) -> None:
        if not hasattr(self, "agent_selection"):
            raise ResetNeeded("call reset() first")

    def observe(self, agent: str) -> dict[str, Array]:
        self._check_dealt()
        games = self.setting.games
        observations, masks = games.observe(games.rows, PLAYERS.index(checks.one_of("agent", agent, PLAYERS)))
        return {"observation": observations[0], "action_mask": masks[0]}

    def state(self) -> Array:
        self._check_dealt()
        return np.asarray(self.setting.games.full_states(self.setting.games.rows)[0])

    def render(self) -> Any:
        self._check_dealt()
        return self.setting.renderer.render(0, PLAYERS.index(self.agent_selection))

    def close(self) -> None:
        self.setting.renderer.close()
