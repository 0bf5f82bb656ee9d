"""Sequential halving: finds the best action by giving ever more roll-outs to ever fewer candidates.

See Karnin, Koren and Somekh, "Almost Optimal Exploration in Multi-Armed Bandits" (ICML 2013). This version also drops a
candidate early when it is clearly behind. `core/search.py` has a compiled version for the tree search.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ...core.jit.compiling import Array

CLEAR_LEAD = 2.0
"""A candidate that trails the best by more than this many standard errors is clearly behind."""


class Round(NamedTuple):
    draws: int
    """The new roll-outs for each candidate."""
    survivors: int
    """The most candidates that go on to the next round."""


def sequential_halving(
    actions: Array,
    is_candidate: Array,
    rounds: Iterable[Round],
    sample: Callable[[Array, Array, int], Array],
    judge: Callable[[Array, Array, Array], tuple[Array, Array]],
) -> Array:
    """Choose an action in each of several games.

    Args:
        actions: The actions to choose from, of shape (games, candidates). A game's first must be a candidate.
        is_candidate: Of the same shape, and False where a game has fewer candidates than there are columns.
        rounds: The schedule. It is cut short once every game has only one candidate left.
        sample: `sample(actions, is_racing, draws)` gives new returns, with a row of `draws` for each True in
            `is_racing`. That mask holds the remaining candidates of the games that are not decided yet.
        judge: `judge(actions, is_racing, returns)` is given all returns so far, of shape (games, candidates, draws).
            It gives each candidate's score, and whether the candidate is close enough to the best to stay.

    Returns:
        The best action of each game.
    """
    games = np.arange(len(actions))[:, None]
    returns = np.zeros((*actions.shape, 0))
    for draws, survivors in rounds:
        is_racing = is_candidate & (is_candidate.sum(axis=1, keepdims=True) > 1)
        if not is_racing.any():
            break
        new_returns = np.zeros((*actions.shape, draws))
        new_returns[is_racing] = sample(actions, is_racing, draws)
        returns = np.concatenate([returns, new_returns], axis=2)
        scores, stays = judge(actions, is_racing, returns)
        is_candidate = is_racing & stays
        # The sort is stable, so a game that is already decided keeps its action in the first column.
        kept = games, np.argsort(-np.where(is_candidate, scores, -np.inf), axis=1, kind="stable")[:, :survivors]
        actions = actions[kept]
        is_candidate = is_candidate[kept]
        returns = returns[kept]
    return actions[:, 0]
