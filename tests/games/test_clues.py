"""Which Coin's `clues` mode, and the features that the `entities` network takes from it."""

import numpy as np
import pytest

import coin_envs

ID = "WhichCoin-v0"
NAMES = coin_envs.describe(ID, observation="clues")
OWN, OPPONENT = range(2)
PASSED, IDLED = range(2)


def seen_by(seat, dice, actions, coins=(2, 3, 4, 5, 0, 1)):
    """Each part with a number for each slot. Seat 0 starts and wants the null; seat 1 wants the ace."""
    games = coin_envs.make_batch(ID, 1, autoreset=False, observation="clues", illegal="raise")
    games.reset(seed=0, options={"first": 0, "dice": dice, "coins": list(coins), "targets": [0, 1]})
    for action in actions:
        games.step([action])
    observation = games.observe(seat)[0]
    return {name: observation[at].reshape(-1, 6) for name, at in NAMES.slices.items() if (at.stop - at.start) % 6 == 0}


# Seat 0 looks at A, seat 1 steps away, and seat 0 could land on A but goes on to space 4.
PASSES_A = [3, 1, 2], [0, 1, 4]


def test_a_landing_that_was_passed_up_all_but_rules_the_coin_out():
    reader, mover = seen_by(1, *PASSES_A), seen_by(0, *PASSES_A)
    assert reader["clues"][6 + PASSED].tolist() == mover["clues"][PASSED].tolist() == [1, 0, 0, 0, 0, 0]
    assert reader["opponent_odds"][0, 0] == pytest.approx(0.2)
    assert 0 < reader["read_odds"][OPPONENT, 0] < 0.05
    assert 0 < mover["given_away"][OWN, 0] < 0.05


@pytest.mark.parametrize(("last_step", "passed"), [(37, [1, 0, 0, 0, 0, 0]), (38, [0, 0, 1, 0, 0, 0])])
def test_clues_follow_a_swap_for_its_maker_and_blur_for_the_other_seat(last_step, passed):
    story = [*PASSES_A[0], 0], [*PASSES_A[1], 23, last_step]  # Seat 1 picks A and C
    assert seen_by(1, *story)["clues"][6 + PASSED].tolist() == passed
    other = seen_by(0, *story)
    assert other["clues"][PASSED].tolist() == [0.5, 0, 0.5, 0, 0, 0]
    assert other["has_seen"][OWN].tolist() == [0.5, 1, 0.5, 0, 0, 0]
    assert other["knows"][OWN].tolist() == [0, 1, 0, 0, 0, 0]


def test_a_look_at_one_of_two_picked_coins_settles_the_other():
    # Seat 0 picks A and B, seat 1 picks them too, and seat 0 looks at A.
    story = [0, 0, 3], [22, 37, 22, 38, 0]
    view = seen_by(0, *story, coins=(0, 2, 3, 4, 5, 1))
    assert view["knows"][OWN].tolist() == [1, 1, 0, 0, 0, 0]
    assert view["own_odds"][0].tolist() == view["read_odds"][OWN].tolist() == [0, 1, 0, 0, 0, 0]
    assert not view["last_seen"].any()


@pytest.mark.parametrize("id", [ID, "WhichCoinMini-v0"])
def test_reading_greedy_beats_the_plain_odds_and_never_rules_out_the_truth(id):
    names, games = coin_envs.describe(id, observation="clues"), coin_envs.make_batch(id, 500, observation="clues")
    games.set_opponents({"greedy": "greedy"})
    step, rng, losses = games.reset(seed=0), np.random.default_rng(0), []
    coins = names.slices["own_odds"].stop - names.slices["own_odds"].start
    truth = coin_envs.describe(id).state.slices
    for _ in range(12):
        state, observations = games.state(), step.observation
        holds = np.einsum(
            "nsv,nv->ns", state[:, truth["coins"]].reshape(-1, coins, coins), state[:, truth["opponent_target"]]
        )
        odds = observations[:, names.slices["opponent_odds"]], observations[:, names.slices["read_odds"]][:, coins:]
        assert observations.min() >= 0 and observations.max() <= 1
        assert odds[1].sum(axis=1) == pytest.approx(1, abs=1e-5)
        losses.append([-np.log((each * holds).sum(axis=1)).mean() for each in odds])
        step = games.step((step.action_mask * rng.random(step.action_mask.shape)).argmax(axis=1))
    plain, read = np.mean(losses, axis=0)
    assert np.isfinite(read)
    assert read < plain or id != ID


def test_the_features_take_any_numbers_and_tell_every_action_apart():
    features, games = coin_envs.entity_features(ID), coin_envs.make_batch(ID, 50, observation="clues")
    step, rng = games.reset(seed=0), np.random.default_rng(0)
    for _ in range(6):
        step = games.step((step.action_mask * rng.random(step.action_mask.shape)).argmax(axis=1))
        rows = features(step.observation, step.action_mask).actions.reshape(step.action_mask.sum(), -1)
        for actions in np.split(rows, step.action_mask.sum(axis=1).cumsum()[:-1]):
            assert len(np.unique(actions, axis=0)) == len(actions)
    wild = rng.choice([np.nan, np.inf, -1e30, 7], step.observation.shape)
    assert features(wild, np.ones_like(step.action_mask)).owners.max() == 5


def test_luck_favours_a_roll_that_can_land_and_is_nothing_on_average():
    lucks = []
    for roll in range(6):
        games = coin_envs.make_batch(ID, 1, observation="clues", illegal="raise")
        games.reset(seed=0, options={"first": 0, "dice": [3, 1, roll], "coins": list(range(6)), "targets": [0, 1]})
        games.step([0])  # Seat 0 finds its coin in A
        lucks.append(2 * games.step([1]).observation[0, NAMES.slices["luck"]].item() - 1)
    assert lucks == pytest.approx(np.array([0, 0, 1, 0, 1, 0]) - 1 / 3, abs=1e-6)
