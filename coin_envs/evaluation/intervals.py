"""The 95% interval of a score."""

import math
from statistics import NormalDist

import numpy as np

from ..core.jit.compiling import Array
from ..utils.seed_statistics import LEVEL as LEVEL

_PSEUDO_SCORES = (0.0, 1.0)


def score_interval(scores: Array, level: float = LEVEL) -> tuple[float, float]:
    """Work out an interval for the mean of independent scores.

    This is the normal interval after adding one score of 0 and one of 1, so equal scores still give it a width.

    Args:
        scores: Numbers from 0 to 1, such as the scores of pairs of games.
        level: How often the interval should hold the true mean.

    Returns:
        Its low and high ends.
    """
    padded = np.concatenate([scores, _PSEUDO_SCORES])
    margin = NormalDist().inv_cdf((1 + level) / 2) * float(padded.std(ddof=1)) / math.sqrt(len(padded))
    centre = float(padded.mean())
    score = float(np.mean(scores))
    return max(0.0, min(centre - margin, score)), min(1.0, max(centre + margin, score))


def pair_scores(outcomes: Array) -> Array:
    """Score pairs of games.

    Args:
        outcomes: +1, -1 or 0 for each game, with a pair's two games along the last axis.

    Returns:
        Each pair's score, from 0 to 1.
    """
    return np.asarray((outcomes.mean(axis=-1) + 1) / 2)
