"""`view.sample` draws whole games with the right chances, and a sample can be cloned, stepped and observed."""

from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest
from sample_games import pick
from scipy.stats import chisquare
from tactical_table import DIME, PENNY, Table

import coin_envs
from coin_envs import View

UNLIKELY = 1e-4


def view_of(env):
    return View(env.stepper.games, 0, seed=0)


def after(id, actions, **script):
    env = coin_envs.aec_env(id, illegal="raise")
    env.reset(seed=0, options=script)
    for action in actions:
        env.step(action)
    return env


def test_coins_and_the_opponents_swaps_are_drawn_as_bayes_rule_says():
    # Seat 0 sees A, seat 1 handles A and B and then A and F, and seat 0 sees B and C and swaps them.
    actions = [0, 22, 38, 1, 26, 37, 27, 38, 3]
    env = after("WhichCoin-v0", actions, first=0, dice=[3, 0, 1, 0, 0, 1, 1], coins=[0, 1, 2, 3, 4, 5])
    unsure = after("WhichCoin-v0", [0, 22, 38, 2, 26, 37, 0, 1], first=0, dice=[3, 0, 1, 0, 1, 1, 1], coins=range(6))

    def fitting(looks, own_swap):
        """`looks` are the slot and value seen before the first null, between the two, and after the second."""
        for deal, swaps in product(permutations(range(6)), product((False, True), repeat=2)):
            coins, fits = list(deal), True
            for seen, other, swapped in zip(looks, (1, 5, 0), (*swaps, False), strict=True):
                fits &= all(coins[slot] == value for slot, value in seen)
                if swapped:
                    coins[0], coins[other] = coins[other], coins[0]
            if own_swap:
                coins[1], coins[2] = coins[2], coins[1]
            if fits:
                yield (*coins, *swaps)

    for game, expected in (
        (env, Counter(fitting([[(0, 0)], [(1, 0)], [(1, 0), (2, 2)]], own_swap=True))),
        (unsure, Counter(fitting([[(0, 0)], [(5, 5)], [(0, 1)]], own_swap=False))),
    ):
        view, samples = view_of(game), 1500
        states = [view.sample(seed).state for seed in range(samples)]
        drawn = Counter((*state["coins"].tolist(), *state["turns"]["swapped"][[1, 3]].tolist()) for state in states)
        assert set(drawn) == set(expected)
        shares = [samples * count / expected.total() for count in expected.values()]
        assert chisquare([drawn[key] for key in expected], shares).pvalue > UNLIKELY


def test_a_swap_is_an_even_chance_until_a_look_makes_it_likelier_or_not():
    # Seat 0 finds its coin in A, seat 1 handles A and B twice, and seat 0 finds it in A again: both swaps or neither.
    env = after("WhichCoin-v0", [0, 22, 37, 2, 22, 37, 0, 1], first=0, dice=[3, 0, 1, 0, 1, 1, 1], coins=range(6))
    view = view_of(env)
    swaps = Counter(tuple(view.sample(seed).state["turns"]["swapped"][[1, 3]].tolist()) for seed in range(400))
    assert set(swaps) == {(False, False), (True, True)} and chisquare(list(swaps.values())).pvalue > UNLIKELY


def test_a_samples_dice_are_fresh_and_fair():
    view, rolls = view_of(after("WhichCoin-v0", [], first=0, dice=[1] + [5] * 50)), Counter()
    for seed in range(600):
        game = view.sample(seed)
        game.step(3)
        rolls[int(game.state["roll"])] += 1
    assert len(rolls) == 6 and chisquare(list(rolls.values())).pvalue > UNLIKELY


def test_a_hidden_line_up_is_drawn_evenly():
    view = view_of(after("TacticalGame-v0", range(6)))
    files = np.array([view.sample(seed).state["coins"]["square"][0] for seed in range(600)])
    assert all(len(set(line)) == 6 for line in files.tolist())
    assert all(chisquare(np.bincount(column, minlength=8)).pvalue > UNLIKELY for column in files.T)


def test_in_fog_a_coin_is_drawn_evenly_over_the_hidden_squares_that_it_could_reach():
    table = Table({PENNY: (2, 0)}, {DIME: (5, 1)}, id="TacticalGameFog-v0")
    table.end_turn()
    table.move(DIME, (6, 3))
    table.end_turn()
    view = view_of(table.env)
    squares = Counter(divmod(63 - int(view.sample(seed).state["coins"]["square"][1, DIME]), 8) for seed in range(600))
    assert set(squares) == set(product((6, 7), range(4)))
    assert chisquare(list(squares.values())).pvalue > UNLIKELY


@pytest.mark.property
@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_sample_plays_to_its_end_and_a_clone_follows_it_independently(id):
    view, rng = view_of(after(id, [])), np.random.default_rng(0)
    for seed in range(5):
        game = view.sample(seed)
        twin, actions = game.clone(), []
        while not game.done:
            actions.append(pick(game.action_mask(), rng))
            game.step(actions[-1])
        assert twin.state.tobytes() == view.sample(seed).state.tobytes()
        for action in actions:
            twin.step(action)
        assert (twin.observe(0) == game.observe(0)).all() and twin.reward(0) == game.reward(0) == -game.reward(1)
