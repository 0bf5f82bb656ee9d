"""Confidence intervals over the few runs (seeds) of a training method."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LEVEL = 0.95

_STANDARD_ERRORS_WIDE = 2 * statistics.NormalDist().inv_cdf((1 + LEVEL) / 2)


class Sample(NamedTuple):
    """The scores of independent runs, and the width of each one's own 95% interval: 0 for an exact figure."""

    scores: Sequence[float]
    widths: Sequence[float]

    def variance(self) -> float:
        """Estimate the variance of the mean score. It is infinite for one run, or for exact figures that are all equal.

        The scores' spread holds the luck of both the seeds and the games. A few scores may happen to lie closer
        together than the games' luck alone would put them, so that luck is the least that counts.
        """
        if len(self.scores) < 2:
            return math.inf
        luck_of_games = sum((width / _STANDARD_ERRORS_WIDE) ** 2 for width in self.widths) / len(self.scores)
        return (max(statistics.variance(self.scores), luck_of_games) or math.inf) / len(self.scores)


def mean_interval(scores: Sequence[float], widths: Sequence[float] = ()) -> tuple[float, float, float]:
    """Return the mean of a `Sample`, and the low and high ends of its Student's t interval, clipped to [0, 1]."""
    mean = statistics.fmean(scores)
    margin = half_width([Sample(scores, widths)])
    return mean, max(0.0, mean - margin), min(1.0, mean + margin)


def half_width(samples: Sequence[Sample], level: float = LEVEL) -> float:
    """Return half the width of a t interval for a mean, or for a sum or difference of means.

    The degrees of freedom are the smallest sample's, which holds the level for any variances (Mickey and Brown, "Bounds
    on the Distribution Functions of the Behrens-Fisher Statistic", 1966). Welch's estimate falls short with few runs.
    """
    variance = sum(sample.variance() for sample in samples)
    if variance == math.inf:
        return math.inf
    from scipy import special  # This module is slow to import, and a plain match doesn't need it.

    degrees_of_freedom = min(len(sample.scores) for sample in samples) - 1
    return float(special.stdtrit(degrees_of_freedom, (1 + level) / 2)) * math.sqrt(variance)


def probability_higher(a: Sequence[float], b: Sequence[float], level: float = LEVEL) -> tuple[float, float, float]:
    """Return the share of pairs of runs in which `a`'s scores higher, and the low and high ends of its interval.

    A tie counts half. The interval inverts the exact distribution of this Mann-Whitney statistic, under the
    alternatives of Lehmann, "The Power of Rank Tests" (1953). So it leaves out a half only if the exact test is
    significant, which with three runs a side it never is.
    """
    wins = sum((x > y) + (x == y) / 2 for x in a for y in b)
    pairs = len(a) * len(b)
    tail = (1 - level) / 2
    low = _least_probability(math.floor(wins), len(a), len(b), tail)
    high = 1 - _least_probability(math.floor(pairs - wins), len(b), len(a), tail)
    return wins / pairs, low, high


def _least_probability(wins: int, ours: int, theirs: int, tail: float) -> float:
    """Find the probability of winning a pair at which so many wins or more have the chance `tail`."""
    from scipy import optimize  # This module is slow to import, and a plain match doesn't need it.

    def excess(probability: float) -> float:
        # `row[j]` is the distribution of the wins among i of our runs and j of theirs. The highest of those runs is
        # either ours, and wins j pairs, or theirs.
        row = [np.ones(1)] * (theirs + 1)
        for i in range(1, ours + 1):
            for j in range(1, theirs + 1):
                is_ours = i * probability / (i * probability + j * (1 - probability))
                row[j] = np.append(np.zeros(j), is_ours * row[j]) + np.append((1 - is_ours) * row[j - 1], np.zeros(i))
        return float(row[-1][wins:].sum()) - tail

    return float(optimize.brentq(excess, 0, 1, xtol=1e-6)) if wins else 0.0
