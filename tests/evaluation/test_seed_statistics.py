import itertools
import math

import numpy as np
import pytest
from scipy import stats

from coin_envs.evaluation.intervals import score_interval
from coin_envs.utils.seed_statistics import Sample, half_width, mean_interval, probability_higher


def test_where_seeds_vary_more_than_games_the_interval_is_students():
    scores = [0.60, 0.62, 0.67]
    assert mean_interval(scores, [0.01] * 3)[1:] == pytest.approx(stats.ttest_1samp(scores, 0).confidence_interval())


@pytest.mark.parametrize("scores", [[0.4], [0.4, 0.4, 0.4]])
def test_one_exact_figure_says_nothing_of_other_seeds(scores):
    assert mean_interval(scores) == pytest.approx((0.4, 0, 1))


@pytest.mark.parametrize(("chance", "runs"), [(0.5, 2), (0.9, 3), (0.99, 3), (0.99, 5)])
def test_the_mean_of_short_matches_is_covered_though_their_scores_often_agree(chance, runs):
    covered = []
    for matches in np.random.default_rng(0).binomial(2, chance, (300, runs, 10)) / 2:
        widths = [high - low for low, high in map(score_interval, matches)]
        _, low, high = mean_interval(matches.mean(axis=1).tolist(), widths)
        covered.append(low <= chance <= high and low < high)
    assert np.mean(covered) >= 0.95


@pytest.mark.parametrize(("few", "many", "spread"), [(2, 2, 10), (2, 10, 3), (3, 3, 1)])
def test_a_difference_is_covered_for_any_numbers_of_runs_and_variances(few, many, spread):
    """Welch's interval covers the second of these cases only 88 times in 100."""
    rng = np.random.default_rng(0)
    pairs = zip(rng.normal(0, spread, (1000, few)).tolist(), rng.normal(size=(1000, many)).tolist(), strict=True)
    assert np.mean([abs(np.mean(a) - np.mean(b)) < half_width([Sample(a, ()), Sample(b, ())]) for a, b in pairs]) > 0.94


@pytest.mark.parametrize(("ours", "theirs"), [(1, 1), (3, 3), (3, 5), (4, 4)])
def test_the_probabilitys_interval_leaves_out_a_half_just_when_the_exact_test_does(ours, theirs):
    for a in itertools.combinations(range(ours + theirs), ours):
        b = [rank for rank in range(ours + theirs) if rank not in a]
        value, low, high = probability_higher(a, b)
        test = stats.mannwhitneyu(a, b, method="exact")
        assert low <= value == test.statistic / (ours * theirs) <= high
        assert (low > 0.5 or high < 0.5) == (test.pvalue < 0.05)


def test_it_holds_the_truth_for_normal_scores_too():
    rng = np.random.default_rng(0)
    for gap in (1, 2.5):
        intervals = [probability_higher(rng.normal(gap, size=4), rng.normal(size=4))[1:] for _ in range(100)]
        assert np.mean([low <= stats.norm.cdf(gap / math.sqrt(2)) <= high for low, high in intervals]) >= 0.95
    assert probability_higher([0.5], [0.5]) == (0.5, 0, 1)
