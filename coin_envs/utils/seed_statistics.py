"""95% intervals over the few runs of a training method."""

import math
import statistics
from collections.abc import Sequence

from scipy import special

LEVEL = 0.95

_UPPER_QUANTILE = (1 + LEVEL) / 2
_MARGIN = 1e-12


def mean_interval(scores: Sequence[float]) -> tuple[float, float, float]:
    """The mean of runs' scores, with Student's interval.

    Args:
        scores: One for each run, from 0 to 1.

    Returns:
        The mean, and the low and high ends. One run says nothing of how runs vary, so its interval is 0 to 1.
    """
    mean, reach = statistics.fmean(scores), half_width(scores)
    return mean, max(0.0, mean - reach), min(1.0, mean + reach)


def half_width(*samples: Sequence[float]) -> float:
    """How far Welch's interval reaches on each side of a sum or difference of means.

    Args:
        *samples: Independent samples. With only one, this is Student's interval of its mean.

    Returns:
        Half of the interval's width: infinity if a sample has only one value.
    """
    if any(len(sample) < 2 for sample in samples):
        return math.inf
    variances = [statistics.variance(sample) / len(sample) for sample in samples]
    if not any(variances):
        return 0.0
    freedom = sum(variances) ** 2 / sum(v**2 / (len(sample) - 1) for v, sample in zip(variances, samples, strict=True))
    return float(special.stdtrit(freedom, _UPPER_QUANTILE)) * math.sqrt(sum(variances))


def probability_higher(a: Sequence[float], b: Sequence[float]) -> tuple[float, float, float]:
    """The probability that a run of one method scores higher than a run of another: the Mann-Whitney statistic.

    Its interval is a score interval with Hanley and McNeil's variance. A bootstrap would claim certainty whenever a few
    runs of one method all came out ahead.

    Args:
        a: The scores of the first method's runs.
        b: Those of the second's.

    Returns:
        The share of pairs of runs in which the first is higher, with ties as a half; and the low and high ends.
    """
    from scipy import optimize  # Slow to import, and every match imports this module

    share = statistics.fmean((x > y) + (x == y) / 2 for x in a for y in b)
    z, others = statistics.NormalDist().inv_cdf(_UPPER_QUANTILE), (len(a) + len(b)) / 2 - 1

    def excess(p: float) -> float:
        variance = p * (1 - p) * (1 + others * ((1 - p) / (2 - p) + p / (1 + p))) / (len(a) * len(b))
        return (share - p) ** 2 - z**2 * variance

    low = optimize.brentq(excess, 0, share - _MARGIN) if share > 0 else 0.0
    high = optimize.brentq(excess, share + _MARGIN, 1) if share < 1 else 1.0
    return share, float(low), float(high)
