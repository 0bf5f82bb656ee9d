"""The weighted draw of one agent for each game, which pools and an env's opponents share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array, compiled
from ..core.streams import scramble
from ..utils import checks


def draw_by_weight(weights: Sequence[float] | Array, uniforms: Array) -> Array:
    """Turn uniform numbers in [0, 1) into indices, each chosen in proportion to its weight.

    The weights serve all draws, or have a row for each. An index of weight 0 is never chosen.
    """
    totals = _scaled(weights).cumsum(axis=-1)
    if totals.ndim == 1:
        return np.asarray(np.searchsorted(totals[:-1], uniforms * totals[-1], side="right"))
    return np.asarray((totals[:, :-1] <= uniforms[:, None] * totals[:, -1:]).sum(axis=1))


def normalised(weights: Sequence[float] | Array) -> Array:
    """Scale weights, or each row of weights, to sum to 1."""
    scaled = _scaled(weights)
    return np.asarray(scaled / scaled.sum(axis=-1, keepdims=True))


def _scaled(weights: Sequence[float] | Array) -> Array:
    """Divide weights by the largest, which keeps their sum finite."""
    array = np.asarray(weights, np.float64)
    return np.asarray(array / array.max(axis=-1, keepdims=True))


def checked_weights(names: Sequence[str], weights: Sequence[Any]) -> list[float]:
    """Require a finite weight of 0 or more for each name, and that they are not all 0."""
    checked = []
    for name, weight in zip(names, weights, strict=True):
        is_zero = isinstance(weight, int | float | np.number) and not isinstance(weight, bool) and weight == 0
        checked.append(0.0 if is_zero else checks.positive_number(f"the weight of {name!r}, unless it is 0,", weight))
    if not any(checked):
        raise ValueError("at least one opponent must have a weight above 0")
    return checked


def seat_uniforms(games: GameBatch, rows: Array, seat: int) -> Array:
    """Return a uniform number in [0, 1) for each game, by hashing the state of the seat's own random stream.

    The stream is not advanced, so the agent that is drawn goes on to play the very game that it would play alone.
    """
    uniforms = np.empty(len(rows))
    _hash_keys(games.records["choices"]["key"][rows, seat], uniforms)
    return uniforms


@compiled
def _hash_keys(keys: Array, uniforms: Array) -> None:
    for index in range(len(keys)):
        # The key is inverted first, because the hash of the key itself was the stream's last output.
        uniforms[index] = float(np.int64(scramble(~keys[index]) >> np.uint64(11))) * 2.0**-53
