"""The observation mode with perfect recall, which the exact solver and the OpenSpiel bridge rely on."""

from .game import Game

PERFECT_RECALL = "history"
"""In a game that has this mode, an observation holds everything that the seat has seen and done."""


def with_perfect_recall(game: Game) -> Game:
    """Return the same rules in the perfect-recall mode, or in the default mode if the game has no such mode."""
    return game.with_observation(PERFECT_RECALL if PERFECT_RECALL in game.modes else None)
