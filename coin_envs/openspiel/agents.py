"""Our agents as OpenSpiel's policies and bots."""

import functools
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.policy import Policy

from ..agents.loading import load_agent
from ..agents.recall import memory_after
from ..core.jit.compiling import Array
from ..core.memory import Memory
from ..core.position import Position
from ..utils import checks
from ..utils.game_caches import game_cache
from .game import SpielGame, SpielState
from .nodes import Node, child

_CACHED_TREE = "cached_tree"
# The cache of an agent's memories is limited both in total numbers and in entries.
_MEMORY_NUMBERS_KEPT = 2**22
_MOST_MEMORIES_KEPT = 2**16


class _Player:
    """Holds one of our agents, and converts OpenSpiel's states into positions for it."""

    def __init__(self, game: Any, spec: Any, seed: int | None, observation: str | None, deterministic: bool) -> None:
        ours = _unwrapped(game)
        if ours is None:
            raise ValueError(
                f"game must be one of our ids as pyspiel.load_game returns it, or {_CACHED_TREE} around one; not"
                f" {checks.shown(game)}"
            )
        self.agent = load_agent(spec, ours.id, seed, observation, deterministic, **ours.rules.options)
        self._memories: dict[Node, Array] = {}
        """What the agent remembers of the action that led to each of these nodes, and of all before it."""

    def position(self, state: Any, player: int | None = None, memory: Memory | None = None) -> Position:
        """Return a decision's position, with the memory that the agent would have from playing that seat."""
        node = _node_of(state)
        game = self.agent.game
        if node is None or node.game.key != game.key:
            raise ValueError(f"{self.agent.name!r} plays {game.id} with {game.options}; this state is another game's")
        if node.seat < 0 or player not in (None, node.seat):
            raise ValueError("no player is to act" if player is None else f"player {player} is not to act")
        position = node.position()
        games = position.games
        games.memory = memory or games.memory
        if self.agent.memory_size:
            games.memory.write(games.records, games.rows, node.seat, self._memory_at(node))
        return position

    def _memory_at(self, node: Node) -> Array:
        """Return the agent's memory before a decision, by replaying from the seat's last decision that is cached."""
        size = self.agent.memory_size
        memory = np.zeros((1, size), np.float32)
        to_replay = []
        for decision, after in node.earlier_decisions():
            if after in self._memories:
                memory = self._memories[after]
                break
            to_replay.append((decision, after))
        if len(self._memories) > min(_MOST_MEMORIES_KEPT, _MEMORY_NUMBERS_KEPT // size):
            self._memories.clear()
        for decision, after in reversed(to_replay):
            assert isinstance(after.step, int)
            memory = memory_after(self.agent, decision.position(), after.step, memory)
            self._memories[after] = memory
        return memory


def _unwrapped(game: Any) -> SpielGame | None:
    if isinstance(game, pyspiel.Game) and game.get_type().short_name == _CACHED_TREE:
        return _inside_cached_tree(str(game))
    return game if isinstance(game, SpielGame) else None


@game_cache(16)
def _inside_cached_tree(game_string: str) -> SpielGame | None:
    return _unwrapped(pyspiel.load_game(game_string.removeprefix(f"{_CACHED_TREE}(game=").removesuffix(")")))


def _node_of(state: Any) -> Node | None:
    """Return a state's node. A state of `cached_tree` doesn't expose ours, so its history is replayed."""
    if isinstance(state, SpielState):
        return state.node
    game = _unwrapped(state.get_game()) if isinstance(state, pyspiel.State) else None
    return None if game is None else functools.reduce(child, state.history(), game.start)


class AgentPolicy(Policy):  # type: ignore[misc]
    """An agent whose action probabilities are known, as an OpenSpiel policy for both players.

    Args:
        game: One of our ids from `pyspiel.load_game`, or `cached_tree` around one.
        agent: A bot, a network or a `coin_envs.Policy`. Any memory that it has is rebuilt from each state's history.
        observation: Its observation mode, unless it names its own.
        deterministic: Whether a network always takes its likeliest action.
    """

    def __init__(self, game: Any, agent: Any, *, observation: str | None = None, deterministic: bool = False) -> None:
        self._player = _Player(game, agent, 0, observation, deterministic)
        self._player.agent.require_probabilities()
        super().__init__(game, [0, 1])

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        """Return the probability of each legal action, in a state in which a player is to act."""
        position = self._player.position(state, player_id)
        probabilities = self._player.agent.action_probabilities(position.games, position.games.rows, position.seat)[0]
        return {action: float(probabilities[action]) for action in position.legal_actions()}


class AgentBot(pyspiel.Bot):  # type: ignore[misc]
    """Any agent as an OpenSpiel bot, for either player. It is shown only what that player knows.

    Args:
        game: One of our ids from `pyspiel.load_game`, or `cached_tree` around one.
        observation: Its observation mode, unless it names its own.
        deterministic: Whether a network always takes its likeliest action.
    """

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
        self._player = _Player(game, agent, seed, observation, deterministic)
        self.restart()

    def restart(self) -> None:
        """Get ready for a new game."""
        self._memory = Memory()

    def restart_at(self, state: Any) -> None:
        """Get ready to join a game. A policy's memory is rebuilt, and an object with `predict` starts anew."""
        self.restart()

    def step(self, state: Any) -> int:
        """Choose a legal action for the player who is to act."""
        agent = self._player.agent
        # The memory of an agent that gives probabilities is recomputed from the state's history, so none is stored.
        memory = None if agent.gives_probabilities else self._memory
        return agent.choose(self._player.position(state, memory=memory))
