"""One scripted game for each rule and reading of Which Coin.

     A
     0   1   B
 F   2   3   4   5
 6   7  (o)  8   9
10  11  12  13   C
     E  14  15
             D
"""

import numpy as np
import pytest

import coin_envs

A, B, C, D, E, F = range(6)
LAND, PICK_A_AND_B, PICK_A_AND_F, PICK_E_AND_F, PUT_BACK, SWAP = 16, 22, 26, 36, 37, 38
NULL = 0


def play(dice, actions=(), **options):
    """Seat 0 starts. Its coin lies in slot A, and seat 1's in slot B."""
    env = coin_envs.aec_env("WhichCoin-v0", illegal="raise", **options)
    env.reset(seed=0, options={"first": 0, "dice": dice, "coins": [4, 2, 0, 1, 3, 5], "targets": [4, 2]})
    for action in actions:
        env.step(action)
    return env


def legal(env):
    return np.flatnonzero(env.last()[0]["action_mask"]).tolist()


def seen(env, seat, **options):
    return coin_envs.describe("WhichCoin-v0", **options).observation.split(env.observe(f"player_{seat}")["observation"])


def odds(env, seat):
    return pytest.approx(seen(env, seat)["own_odds"].tolist(), abs=1e-6)


def test_both_targets_are_public():
    view = seen(play([1]), 1)
    assert (view["own_target"].argmax(), view["opponent_target"].argmax()) == (2, 4)


def test_the_pawn_leaves_the_hole_by_exactly_the_roll():
    assert legal(play([1])) == [3, 7, 8, 12]
    assert legal(play([2])) == [1, 2, 4, 6, 9, 11, 13, 14]


def test_the_pawn_may_retrace_its_steps_but_never_crosses_the_hole():
    assert legal(play([1, 2], [3])) == [0, 3, 5, 7, 8, LAND + B, LAND + F]  # Not 12, across the hole


def test_landing_needs_the_exact_count_and_the_pawn_never_passes_over_a_coin():
    assert LAND + F in legal(play([2, 1], [2]))
    assert legal(play([2, 2], [2])) == [1, 2, 4, 6, 11, LAND + A]


def test_ending_beside_a_coin_shows_it_to_the_mover_alone():
    env = play([3, 1], [0])
    assert odds(env, 0) == [1, 0, 0, 0, 0, 0]
    assert odds(env, 1) == [1 / 6] * 6


def test_ten_spaces_touch_a_coin():
    beside = {0: A, 1: B, 2: F, 4: B, 6: F, 9: C, 11: E, 13: C, 14: E, 15: D}
    for space in range(16):
        roll = next(roll for roll in (1, 2, 3) if space in legal(play([roll])))
        looked_at = np.flatnonzero(seen(play([roll], [space]), 0)["own_fresh"]).tolist()
        assert looked_at == ([beside[space]] if space in beside else [])


@pytest.mark.parametrize(("roll", "slot", "reward", "reason"), [(4, A, 1, "own_coin"), (3, B, -1, "wrong_coin")])
def test_landing_wins_on_the_own_coin_and_loses_on_any_other(roll, slot, reward, reason):
    env = play([roll], [LAND + slot])
    assert env.rewards == {"player_0": reward, "player_1": -reward} and all(env.terminations.values())
    assert env.infos["player_0"]["reason"] == reason


def test_a_null_is_two_steps_by_one_seat_and_the_pawn_stays():
    env = play([NULL, 1])
    assert legal(env) == list(range(22, 37))
    env.step(PICK_A_AND_B)
    assert (env.agent_selection, legal(env)) == ("player_0", [PUT_BACK, SWAP])
    assert odds(env, 0) == [1, 0, 0, 0, 0, 0]
    env.step(PUT_BACK)
    assert (env.agent_selection, legal(env)) == ("player_1", [3, 7, 8, 12])


def test_a_null_gives_no_look_at_the_coin_beside_the_pawn():
    env = play([2, NULL], [1, PICK_E_AND_F, PUT_BACK])  # Seat 0 leaves the pawn beside seat 1's coin
    assert odds(env, 1) == [0.25, 0.25, 0.25, 0.25, 0, 0]


@pytest.mark.parametrize(("second_step", "reward"), [(SWAP, 1), (PUT_BACK, -1)])
def test_a_swap_moves_the_coins(second_step, reward):
    assert play([NULL, 4], [PICK_A_AND_B, second_step, LAND + A]).rewards["player_1"] == reward


@pytest.mark.parametrize("second_step", [SWAP, PUT_BACK])
def test_the_opponent_sees_which_coins_were_picked_and_takes_a_swap_as_an_even_chance(second_step):
    assert odds(play([3, NULL, 1], [0, PICK_A_AND_F, second_step]), 0) == [0.5, 0, 0, 0, 0, 0.5]


def test_seeing_another_coin_can_tell_that_there_was_a_swap():
    env = play([2, 1, 1, NULL, 1, 1], [2, 0, 2, PICK_A_AND_F, SWAP, 0])  # Seat 0 sees F's 5, and later finds it in A
    assert odds(env, 0) == [0, 0.2, 0.2, 0.2, 0.2, 0.2]


def test_a_layout_moves_the_coins():
    layout = [(0, 3), (2, 6), (3, 6), (6, 3), (4, 0), (1, 1)]
    assert legal(play([2, 1], [1], layout=layout)) == [0, 3, LAND + A]


def test_the_turn_limit_counts_both_seats_and_truncates_with_no_reward():
    assert not any(play([1, 1, 1], [3, 1], max_turns=3).truncations.values())
    env = play([1, 1, 1], [3, 1, 3], max_turns=3)
    assert all(env.truncations.values()) and all(env.terminations.values()) and not any(env.rewards.values())
