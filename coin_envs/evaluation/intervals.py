"""The 95% interval of a score."""

import math
from statistics import NormalDist

import numpy as np

from ..core.jit.compiling import Array
from ..utils.seed_statistics import LEVEL

_PSEUDO_SCORES = (0.0, 1.0)


def score_interval(scores: Array, level: float = LEVEL) -> tuple[float, float]:
    """Return the low and high ends of an interval for the mean of independent scores, each from 0 to 1.

    This is the normal interval after adding one score of 0 and one of 1, so equal scores still give it a width.
    """
    padded = np.concatenate([scores, _PSEUDO_SCORES])
    margin = NormalDist().inv_cdf((1 + level) / 2) * float(padded.std(ddof=1)) / math.sqrt(len(padded))
    centre = float(padded.mean())
    score = float(np.mean(scores))
    return max(0.0, min(centre - margin, score)), min(1.0, max(centre + margin, score))


def pair_scores(outcomes: Array) -> Array:
    """Score pairs of games from 0 to 1, given outcomes of +1, -1 or 0 with a pair's games along the last axis."""
    return np.asarray((outcomes.mean(axis=-1) + 1) / 2)
