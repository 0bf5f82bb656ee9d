"""Rebuilds the memory that an agent would have, had it played a game so far."""

from collections.abc import Iterable

from ..core.game import Game
from ..core.position import Position
from .agent import Agent


def replayed(agent: Agent, game: Game, steps: Iterable[int]) -> Position:
    """The position after these chance outcomes and actions, with the agent's memory for each seat.

    A seat's memory follows from that seat's own observations alone, so it holds no secret of the other's.
    """
    position, has_memory = Position(game), getattr(agent, "memory_size", 0) > 0
    for step in steps:
        if has_memory and position.seat >= 0:
            agent.action_probabilities(position.games, position.games.rows, position.seat, remember=True)
        position.advance(step)
    return position
