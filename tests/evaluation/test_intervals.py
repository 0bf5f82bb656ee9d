import itertools

import numpy as np
import pytest
from scipy import stats

from coin_envs.evaluation.intervals import score_interval
from coin_envs.evaluation.ratings import find_cycles, rate


def independent(chance):
    return (1 - chance) ** 2, 2 * chance * (1 - chance), chance**2


# The chances that a pair is lost, split and won.
PAIRS = {
    "even": independent(0.5),
    "strong": independent(0.88),
    "lopsided": independent(0.98),
    "hopeless": independent(0.003),
    "the deal decides": (0.03, 0.94, 0.03),
    "never split": (0.1, 0.0, 0.9),
}


def coverage(chances, pairs, trials=2000):
    truth = chances[1] / 2 + chances[2]
    tallies, times = np.unique(np.random.default_rng(0).multinomial(pairs, chances, trials), axis=0, return_counts=True)
    intervals = [score_interval(np.repeat([0, 0.5, 1], tally)) for tally in tallies]
    return np.average([low <= truth <= high for low, high in intervals], weights=times)


@pytest.mark.parametrize("kind", PAIRS)
@pytest.mark.parametrize("pairs", [1, 3, 10, 50])
def test_short_matches_are_covered(kind, pairs):
    assert coverage(PAIRS[kind], pairs) >= 0.93


@pytest.mark.parametrize("kind", PAIRS)
def test_long_matches_are_covered_95_times_in_100(kind):
    assert coverage(PAIRS[kind], 10_000) == pytest.approx(0.95, abs=0.02)


def test_an_interval_has_a_width_and_holds_its_score():
    for values, pairs in itertools.product(itertools.product([0, 0.25, 0.5, 1], repeat=2), [1, 5, 10_000]):
        scores = np.resize(values, pairs)
        low, high = score_interval(scores)
        assert 0 <= low <= scores.mean() <= high <= 1
        assert high - low > 1 / (pairs + 2)


def test_a_long_match_gets_the_textbook_interval():
    scores = np.random.default_rng(0).choice([0, 0.5, 1], 5000)
    assert score_interval(scores) == pytest.approx(stats.ttest_1samp(scores, 0).confidence_interval(), abs=1e-4)


def round_robin(ratings, pairs, rng):
    chances = [1 / (1 + 10 ** ((b - a) / 400)) for a, b in itertools.combinations(ratings, 2)]
    return rng.binomial(2, np.array(chances)[:, None], (len(chances), pairs)) / 2


def test_ratings_recover_the_elo_that_made_the_games():
    truth = [-400, -50, 100, 350]
    ratings, _, _ = rate(round_robin(truth, 20_000, np.random.default_rng(0)), 4, seed=0)
    assert ratings == pytest.approx(truth, abs=5)


def test_rating_intervals_cover_the_truth():
    truth, rng = np.array([-300, -50, 100, 250]), np.random.default_rng(0)
    intervals = [rate(round_robin(truth, 50, rng), 4, seed)[1:] for seed in range(100)]
    assert np.mean([(low <= truth) & (truth <= high) for low, high in intervals]) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize(("agents", "pairs"), [(2, 1), (2, 100_000), (3, 10), (20, 500)])
def test_a_ladder_of_clean_sweeps_has_finite_ratings_in_order(agents, pairs):
    ratings, low, high = rate(np.ones((agents * (agents - 1) // 2, pairs)), agents, seed=0)
    assert np.isfinite([low, high]).all()
    assert (np.diff(ratings) < 0).all()
    assert (low < ratings).all() and (ratings < high).all()
    assert ratings == pytest.approx(-ratings[::-1], abs=0.01)


def test_luck_makes_no_circles():
    assert find_cycles(round_robin([0] * 60, 100, np.random.default_rng(0)), 60) == []


def test_a_circle_of_four_is_found_among_other_agents():
    table = np.full((6, 6), 0.5)
    table[0] = 1
    table[1, 3] = table[2, 4] = 1
    table[2, 3] = table[1, 4] = 0
    assert find_cycles(np.repeat(table[np.triu_indices(6, 1)][:, None], 50, axis=1), 6) == [[1, 3, 2, 4]]
