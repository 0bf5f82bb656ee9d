"""The 95% interval of a score."""

import math
from statistics import NormalDist

import numpy as np

from ..core.compiling import Array

LEVEL = 0.95

_PSEUDO_SCORES = (0.0, 1.0)


def score_interval(scores: Array, level: float = LEVEL) -> tuple[float, float]:
    """An interval for the mean of independent scores from 0 to 1, such as those of pairs of games.

    It is the normal interval after adding one score of 0 and one of 1, so a clean sweep still has a width.
    """
    padded = np.concatenate([scores, _PSEUDO_SCORES])
    reach = NormalDist().inv_cdf((1 + level) / 2) * float(padded.std(ddof=1)) / math.sqrt(len(padded))
    centre, score = float(padded.mean()), float(np.mean(scores))
    return max(0.0, min(centre - reach, score)), min(1.0, max(centre + reach, score))


def pair_scores(outcomes: Array) -> Array:
    """Each pair's score, from outcomes of +1, -1 or 0 whose last axis holds its two games."""
    return np.asarray((outcomes.mean(axis=-1) + 1) / 2)
