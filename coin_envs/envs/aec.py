"""The PettingZoo env."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import AECEnv

from ..core.batch_record import ENDED, ILLEGAL, NEVER, NEXT_STEP, RAISES, UNFINISHED, WON
from ..core.jit.compiling import Array
from ..core.position import action_number
from ..utils import checks
from .common import metadata, observation_space_of, state_space_of
from .stepper import REWARDS, Stepper

PLAYERS = ("player_0", "player_1")


class CoinAECEnv(AECEnv):  # type: ignore[misc]
    """A PettingZoo AEC env in which the caller plays both seats. A seat may act several times in a row.

    `docs/envs.md` lists the options.
    """

    def __init__(self, game_id: str, **options: Any) -> None:
        if "opponent" in options:
            raise checks.UnknownOptionError("a PettingZoo env takes no opponent: the caller plays both seats")
        super().__init__()
        self.stepper = Stepper(game_id, 1, True, opponent=None, **options)
        game = self.stepper.game
        self.metadata = {**metadata(), "name": game.id, "is_parallelizable": False}
        self.render_mode = self.stepper.renderer.render_mode
        self.observation_mode = game.observation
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
        """Start a new game.

        Args:
            seed: The seed for the deals and the dice of this game and of those after it.
            options: Chance outcomes to fix in this game, such as `{"first": 0}`.
        """
        self.stepper.prepare(self.stepper.games.rows, [seed], self.stepper.script(options))
        self.stepper.advance_one(0, NEXT_STEP)
        self.agents = list(PLAYERS)
        self.rewards = dict.fromkeys(PLAYERS, 0.0)
        self._cumulative_rewards = dict.fromkeys(PLAYERS, 0.0)
        self.terminations = dict.fromkeys(PLAYERS, False)
        self.truncations = dict.fromkeys(PLAYERS, False)
        self._skip_agent_selection = None
        self._update_agents(last_seat=0, flags=0)

    def step(self, action: Any) -> None:
        """Play an action for `agent_selection`. Once the game is over, the action must be None."""
        if not self.agents:
            raise ResetNeeded("no game is in play: call reset() first")
        player = self.agent_selection
        if self.terminations[player]:
            self._was_dead_step(action)
            return
        stepper = self.stepper
        number = action_number(action, stepper.game.action_count)
        flags = stepper.advance_one(number, NEVER)[2]
        if flags & ILLEGAL and stepper.illegal == RAISES:
            raise stepper.refusal(0, number)
        self._update_agents(PLAYERS.index(player), flags)
        if flags & ILLEGAL:
            stepper.warn_of_illegal_action()

    def _update_agents(self, last_seat: int, flags: int) -> None:
        """Update PettingZoo's per-agent attributes after a step by `last_seat`. The flags are from seat 0's side."""
        actor = int(self.stepper.games.status["actor"][0])
        self.agent_selection: str = PLAYERS[1 - last_seat if flags & ENDED else actor]
        self.infos = {player: self.stepper.extras(0, seat) for seat, player in enumerate(PLAYERS)}
        for seat, player in enumerate(PLAYERS):
            own_flags = flags if seat == last_seat else flags & ~ILLEGAL
            if seat == 1 and flags & ENDED and not flags & UNFINISHED:
                own_flags ^= WON
            self.stepper.results.add(self.infos[player], own_flags, PLAYERS[1 - seat])
            self.terminations[player] = bool(flags & ENDED)
            self.truncations[player] = bool(flags & UNFINISHED)
            self.rewards[player] = REWARDS[own_flags]
        if flags & ENDED:
            self._accumulate_rewards()
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        """Return a dict with the player's `observation` and `action_mask`."""
        self.stepper.check_ready()
        games = self.stepper.games
        observations, masks = games.observe(games.rows, PLAYERS.index(checks.one_of("agent", agent, PLAYERS)))
        return {"observation": observations[0], "action_mask": masks[0]}

    def state(self) -> Array:
        """Return the true state, including hidden information, as for a centralised critic."""
        return np.asarray(self.stepper.states()[0])

    def render(self) -> Any:
        """Show the game as the player to act sees it."""
        self.stepper.check_ready()
        return self.stepper.renderer.render(0, PLAYERS.index(self.agent_selection))

    def _repr_png_(self) -> bytes | None:
        """Show a notebook the board as the player to act sees it, once the env is reset."""
        return self.stepper.renderer.png(0, PLAYERS.index(self.agent_selection)) if self.stepper.is_ready else None

    def close(self) -> None:
        self.stepper.renderer.close()
