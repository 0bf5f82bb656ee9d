"""Checks that a converted network plays as its original does."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.game import Game
from ...core.game_batch import GameBatch
from ...core.jit.compiling import Array
from ..bots import RandomAgent
from ..policy import PolicyAgent

_GAMES = 16
_ROUNDS = 40
_MAX_TOLERANCE = 1e-4
_ROUNDING_ERROR = 2e-7
_RELATIVE_TOLERANCE = 1e-3


class _Decisions(NamedTuple):
    """Decisions from different games, which an agent can make in one call."""

    players: Array
    """For each decision, a number that identifies its game and seat, and so its memory."""
    observations: Array
    masks: Array


def disagreement(original: PolicyAgent, converted: PolicyAgent, game: Game) -> str | None:
    """Compare two bound agents' probabilities at the decisions of some random games. Each keeps its own memory.

    Args:
        original: The agent to compare with.
        converted: The agent that should play as the original does.
        game: The rules, in the observation mode of both.

    Returns:
        A clause for an error message, or None if they differ only by rounding.
    """
    rounds = list(_random_decisions(game))
    if not original.memory_size and not converted.memory_size:
        rounds = [_Decisions(*map(np.concatenate, zip(*rounds, strict=True)))]
    masks = np.concatenate([decisions.masks for decisions in rounds])
    expected = _probabilities(original, rounds)
    gap = float(abs(expected - _probabilities(converted, rounds)).max())
    # An untrained network's probabilities are nearly uniform, so even a small gap can change its likeliest action. The
    # tolerance therefore shrinks with the distance from uniform.
    distance = abs(expected - masks / masks.sum(axis=1, keepdims=True)).max()
    tolerance = min(_MAX_TOLERANCE, _ROUNDING_ERROR + _RELATIVE_TOLERANCE * distance)
    return None if gap <= tolerance else f"its probabilities differ by up to {gap:.2g}"


def _probabilities(agent: PolicyAgent, rounds: list[_Decisions]) -> Array:
    memories = np.zeros((2 * _GAMES, agent.memory_size), np.float32)
    found = []
    for players, observations, masks in rounds:
        probabilities, memories[players] = agent.decide(observations.copy(), masks, memories[players])
        found.append(probabilities * masks)
    legal = np.concatenate(found)
    return np.asarray(legal / legal.sum(axis=1, keepdims=True))


def _random_decisions(game: Game) -> Iterator[_Decisions]:
    """Play a fixed set of games at random, and yield their decisions in order."""
    games = GameBatch(game, _GAMES)
    player = RandomAgent("random").bind(game)
    games.seed(games.rows, games.rows)
    games.deal(games.rows)
    for seat in (0, 1) * _ROUNDS:
        if len(rows := games.waiting(games.rows, seat)):
            observations, masks = games.observe(rows, seat)
            yield _Decisions(2 * rows + seat, observations, masks.view(bool))
            player.play(games, rows, seat, limit=1)
