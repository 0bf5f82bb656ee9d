"""What the exact solver and the OpenSpiel bridge both need: perfect recall, and known action probabilities."""

from ..core.game import Game
from .agent import Agent

PERFECT_RECALL = "history"
"""The observation mode, in a game that has it, that holds all that a seat has seen and done."""


def recalling(game: Game) -> Game:
    """The same rules in the perfect-recall mode, or failing that in the default one."""
    return game.with_observation(PERFECT_RECALL if PERFECT_RECALL in game.modes else None)


def require_probabilities(agent: Agent) -> None:
    """Let an agent with unknown probabilities refuse now, and not in the middle of a long walk."""
    if not agent.gives_probabilities:
        raise agent.unknown_probabilities()
