"""Bradley-Terry ratings of a round robin, and the cycles of wins that ratings can't show.

`scores` has a row for each meeting, in the order of `itertools.combinations`, and a column for each deal. It holds the
earlier agent's score over that pair of games.
"""

import math

import numpy as np
from scipy.sparse import csgraph
from scipy.special import expit

from ..core.jit.compiling import Array
from ..utils.seed_statistics import LEVEL
from .intervals import score_interval

_ELO = 400 / math.log(10)
_RESAMPLES = 1000
_RESAMPLES_AT_ONCE = 50
# As a prior, each agent is credited with this many pairs won and as many lost, spread over its opponents.
_PRIOR_PAIRS = 0.5
_LEAST_WEIGHT = 1e-9
_TOLERANCE = 1e-6
_MAX_NEWTON_STEPS = 200


def rate(scores: Array, agents: int, seed: int) -> tuple[Array, Array, Array]:
    """Fit ratings, with bootstrap intervals.

    This is a Bayesian bootstrap: each deal gets a random weight, which is the same in all meetings since they share
    their deals. The prior gets random weights too, so that an agent that won every game still has an interval.

    Returns:
        The ratings on the Elo scale with mean 0, and the low and high ends of their intervals.
    """
    rng = np.random.default_rng([seed, agents])
    deals, counts = np.unique(scores.T, axis=0, return_counts=True)
    prior = _PRIOR_PAIRS / (agents - 1)

    def points(weights: Array, priors: Array | float) -> Array:
        table = np.zeros((len(weights), agents, agents))
        earlier, later = np.triu_indices(agents, 1)
        table[:, earlier, later] = weights @ deals
        table[:, later, earlier] = weights @ (1 - deals)
        return np.asarray((table + priors) * (1 - np.eye(agents)))

    best = _fit(points(counts[None], prior), np.zeros(agents))[0]
    resampled = []
    for _ in range(_RESAMPLES // _RESAMPLES_AT_ONCE):
        weights = rng.gamma(counts, size=(_RESAMPLES_AT_ONCE, len(counts)))
        priors = rng.gamma(prior, size=(_RESAMPLES_AT_ONCE, agents, agents)) + _LEAST_WEIGHT
        resampled.append(_fit(points(weights, priors), best))
    low, high = np.quantile(np.concatenate(resampled), [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)
    return _ELO * best, _ELO * np.minimum(low, best), _ELO * np.maximum(high, best)


def _fit(points: Array, start: Array) -> Array:
    """Find maximum-likelihood log-strengths by Newton's method, for each table of points won by row from column."""
    agents = len(start)
    strengths = np.tile(start, (len(points), 1))
    games = points + points.transpose(0, 2, 1)
    for _ in range(_MAX_NEWTON_STEPS):
        expected = expit(strengths[:, :, None] - strengths[:, None, :])
        gradient = (points - games * expected).sum(axis=2)
        variances = games * expected * (1 - expected)
        # This is the Hessian of the negative log-likelihood. It is singular, since only differences of strength matter.
        # Adding 1 to every entry makes it invertible, and keeps the mean strength fixed.
        hessian = np.eye(agents) * variances.sum(axis=2, keepdims=True) - variances + 1
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        size = np.ptp(step, axis=1, keepdims=True)
        if size.max() < _TOLERANCE:
            break
        strengths += step / (1 + size)  # The step is damped so that it can't overshoot.
    return strengths


def find_cycles(scores: Array, agents: int) -> list[list[int]]:
    """Find cycles, in which each agent beats the next and the last beats the first.

    A win counts only if it is significant after a Bonferroni correction for the number of meetings.

    Returns:
        The agents' indices along a shortest cycle, for each strongly connected component of the graph of wins.
    """
    beats = np.zeros((agents, agents), bool)
    for earlier, later, meeting in zip(*np.triu_indices(agents, 1), scores, strict=True):
        low, high = score_interval(meeting, 1 - (1 - LEVEL) / len(scores))
        beats[earlier, later] = low > 0.5
        beats[later, earlier] = high < 0.5
    distances, previous = csgraph.shortest_path(beats, unweighted=True, return_predecessors=True)
    _, groups = csgraph.connected_components(beats, connection="strong")
    cycles = []
    for group in np.flatnonzero(np.bincount(groups) > 1):
        closing_wins = np.argwhere(beats & np.outer(groups == group, groups == group)).tolist()
        last, first = min(closing_wins, key=lambda win: (distances[win[1], win[0]], win[1]))
        cycle = [last]
        while cycle[0] != first:
            cycle.insert(0, int(previous[first, cycle[0]]))
        cycles.append(cycle)
    return sorted(cycles)
