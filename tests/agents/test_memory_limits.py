"""An agent with a large memory plays in smaller pieces or is refused in a line."""

import gymnasium as gym
import numpy as np
import pytest

import coin_envs

ID, MINI = "WhichCoin-v0", "WhichCoinMini-v0"
LARGEST = 2**20


class Counts(coin_envs.Policy):
    """Plays by the number of its decisions so far, which it keeps in the first place of a memory of any size."""

    most_games = 0

    def __init__(self, memory_size):
        self.memory_size = memory_size

    def decide(self, observations, action_masks, memory):
        Counts.most_games = max(Counts.most_games, len(memory))
        memory[:, 0] += 1
        return 1.1 + np.sin(memory[:, :1] * np.arange(action_masks.shape[1])), memory


@pytest.fixture
def small_pieces(monkeypatch):
    """Pieces have room for four games of an agent whose memory has 1,000 numbers."""
    monkeypatch.setattr("coin_envs.core.memory._NUMBERS_AT_ONCE", 8000)


def test_a_match_plays_the_largest_memory_in_small_pieces_with_the_same_results():
    expected = coin_envs.evaluate(MINI, Counts(1), "greedy", 80, max_turns=2, first=0)
    Counts.most_games = 0
    found = coin_envs.evaluate(MINI, Counts(LARGEST), "greedy", 80, max_turns=2, first=0)
    assert found.outcomes == expected.outcomes and 1 < Counts.most_games <= 16


@pytest.mark.parametrize("spec", ["python:test_memory_limits:{}", "search:4:python:test_memory_limits:{}"])
def test_a_search_and_a_pool_do_too(small_pieces, spec):
    def outcomes(name):
        Counts.most_games = 0
        return coin_envs.evaluate(ID, coin_envs.OpponentPool([spec.format(name)]), "greedy", 20, max_turns=4).outcomes

    expected = outcomes("SMALL")
    assert Counts.most_games > 4
    assert outcomes("LARGE") == expected and Counts.most_games <= 4


SMALL, LARGE = Counts(1), Counts(1000)


@pytest.mark.parametrize(
    "use",
    [
        lambda agent: gym.make_vec(ID, 300, opponent=agent),
        lambda agent: coin_envs.make_batch(ID, 300).set_opponents({"large": agent}),
        lambda agent: coin_envs.make_batch(ID, 300, opponent=coin_envs.OpponentPool([agent])).reset(seed=0),
        lambda agent: coin_envs.exploitability(MINI, agent),
        lambda agent: coin_envs.exploitability(ID, agent, games=2, rollouts=2),
    ],
)
def test_work_that_cannot_be_split_is_refused_in_a_line(use):
    Counts.most_games = 0
    with pytest.raises(ValueError, match=r"memory of 1,048,576 numbers can be in at most 256 games at once"):
        use(Counts(LARGEST))
    assert Counts.most_games <= 16
