"""Our agents as OpenSpiel's policies and bots."""

from typing import Any

import pyspiel
from open_spiel.python.policy import Policy

from ..agents.agent import Agent
from ..agents.loading import load_agent
from ..agents.solving import require_probabilities
from ..core.memory import Memory
from ..core.position import Position
from ..utils import checks
from .game import SpielGame, SpielState


def _load(game: Any, spec: Any, seed: int | None, observation: str | None, deterministic: bool) -> Agent:
    if not isinstance(game, SpielGame):
        raise ValueError(f"game must be one of our ids as pyspiel.load_game returns it, not {checks.shown(game)}")
    return load_agent(spec, game.id, seed, observation, deterministic, **game.rules.options)


def _decision(state: Any, agent: Agent, player: int | None = None) -> Position:
    position = state.node.position() if isinstance(state, SpielState) else None
    if position is None or position.game.key != agent.game.key:
        raise ValueError(
            f"{agent.name!r} plays {agent.game.id} with {agent.game.options}; this state is another game's"
        )
    if position.seat < 0 or player not in (None, position.seat):
        raise ValueError("no player is to act" if player is None else f"player {player} is not to act")
    return position


class AgentPolicy(Policy):  # type: ignore[misc]
    """An agent whose action probabilities are known, as an OpenSpiel policy for both players."""

    def __init__(self, game: Any, agent: Any, *, observation: str | None = None, deterministic: bool = False) -> None:
        self._agent = _load(game, agent, 0, observation, deterministic)
        require_probabilities(self._agent)
        super().__init__(game, [0, 1])

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        position = _decision(state, self._agent, player_id)
        chances = self._agent.action_probabilities(position.games, position.games.rows, position.seat)[0].tolist()
        return {action: chances[action] for action in state.node.legal}


class AgentBot(pyspiel.Bot):  # type: ignore[misc]
    """Any agent as an OpenSpiel bot, for either player. It is shown only what that player knows."""

    def __init__(
        self,
        game: Any,
        agent: Any,
        *,
        seed: int | None = None,
        observation: str | None = None,
        deterministic: bool = False,
    ) -> None:
        super().__init__()
        self._agent = _load(game, agent, seed, observation, deterministic)
        self.restart()

    def restart(self) -> None:
        self._memory = Memory()

    def restart_at(self, state: Any) -> None:
        self.restart()

    def step(self, state: Any) -> int:
        position = _decision(state, self._agent)
        position.games.memory = self._memory
        return self._agent.choose(position)
