"""Replays a game to rebuild the memory that an agent would have, had it played that game."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..core.jit.compiling import Array
from ..core.position import Position
from .agent import Agent


def memory_after(agent: Agent, position: Position, action: int, memory: Array) -> Array:
    """Return the agent's memory after an action at a position, given its memory before, of shape (1, size)."""
    games = position.games
    games.memory.write(games.records, games.rows, position.seat, memory)
    _remember_step(agent, position, action)
    return games.memory.read(games.records, games.rows, position.seat, agent.memory_size)


def replay(agent: Agent, position: Position, steps: Iterable[int]) -> Iterator[int]:
    """Advance a position in place, and keep the agent's memory for both seats in `position.games.memory`.

    A seat's memory follows from that seat's own observations alone, so it holds none of the other seat's secrets.

    Yields:
        Each step, before it is applied and before the agent remembers the decision that it answers.
    """
    for step in steps:
        yield step
        if position.seat >= 0:
            _remember_step(agent, position, step)
        position.advance(step)


def _remember_step(agent: Agent, position: Position, action: int) -> None:
    games = position.games
    agent.remember(games, games.rows, position.seat)
    agent.remember_actions(games, games.rows, position.seat, np.array([action]))
