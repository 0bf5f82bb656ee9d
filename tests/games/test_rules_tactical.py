"""One scripted game for each rule and reading of the Tactical Game. Squares are (rank, file) as seat 0 sees them."""

import numpy as np
import pytest
from plain_tactical import END_TURN, attack, push
from tactical_table import DIME, HIT, MISS, NICKEL, OTHER_DIME, OTHER_PENNY, PENNY, Table

import coin_envs

FOG = "TacticalGameFog-v0"


def legal(env):
    return np.flatnonzero(env.last()[0]["action_mask"]).tolist()


@pytest.mark.parametrize(("id", "size"), [("TacticalGame-v0", 8), ("TacticalGame6x6-v0", 6)])
def test_seat_0_places_on_free_files_then_seat_1_and_then_the_roll_decides_who_starts(id, size):
    env = coin_envs.aec_env(id)
    env.reset(options={"first": 1})
    for player in env.possible_agents:
        for file in range(6):
            assert (env.agent_selection, legal(env)) == (player, list(range(file, size)))
            env.step(file)
    assert env.agent_selection == "player_1" and END_TURN in legal(env)


def test_random_setup_skips_the_placing():
    env = coin_envs.aec_env("TacticalGame-v0", setup="random")
    env.reset(seed=0)
    assert min(legal(env)) >= 8


def test_seat_1s_frame_is_turned_half_a_circle():
    assert Table().square(1, PENNY) == (7, 7)
    assert Table(id="TacticalGame6x6-v0").square(1, PENNY) == (5, 5)


def test_a_move_is_one_or_two_kings_steps_may_turn_and_never_ends_where_it_began():
    around = {(rank, file) for rank in range(1, 6) for file in range(5)}
    assert set(Table({PENNY: (3, 2)}).moves(PENNY)) == around - {(3, 2)}


def test_a_coin_never_jumps_or_lands_on_another():
    assert Table({NICKEL: (1, 0), DIME: (1, 1)}).moves(PENNY) == {}
    assert (2, 0) in Table({NICKEL: (1, 0)}).moves(PENNY)  # Round the nickel, by (1, 1)


def test_a_coin_acts_once_until_its_owners_next_turn():
    table = Table({PENNY: (2, 0)}, {DIME: (4, 0)})
    table.move(PENNY, (3, 0))
    assert not table.moves(PENNY) and attack(PENNY, DIME) not in table.legal()
    table.end_turn()
    table.end_turn()
    assert table.moves(PENNY) and attack(PENNY, DIME) in table.legal()


def test_a_turn_ends_by_itself_when_nothing_else_is_legal():
    table = Table()
    for coin in range(6):
        assert table.seat == 0
        table.move(coin, (2, coin))
    assert table.seat == 1


@pytest.mark.parametrize(("apart", "hitting_rolls"), [(1, {3, 4, 5, 6}), (2, {5, 6}), (3, {5, 6})])
def test_an_attack_hits_on_3_from_the_next_square_and_on_5_from_farther(apart, hitting_rolls):
    for roll in range(1, 7):
        table = Table({DIME: (2, 6)}, {PENNY: (2 + apart, 7)}, dice=[roll])
        table.attack(DIME, PENNY)
        assert (table.square(1, PENNY) is None) == (roll in hitting_rolls)


@pytest.mark.parametrize(("options", "ranges"), [({}, (1, 2, 3)), ({"ranges": (1, 1, 2)}, (1, 1, 2))])
def test_each_kind_shoots_up_to_its_range(options, ranges):
    for apart in range(1, 5):
        table = Table({PENNY: (2, 0), NICKEL: (2, 1), DIME: (2, 2)}, {DIME: (2 + apart, 1)}, **options)
        in_range = [attack(coin, DIME) in table.legal() for coin in (PENNY, NICKEL, DIME)]
        assert in_range == [apart <= longest for longest in ranges]


def test_nothing_blocks_a_shot():
    table = Table({DIME: (2, 1), PENNY: (3, 1)}, {NICKEL: (4, 1), DIME: (5, 1)}, dice=[HIT])
    table.attack(DIME, DIME)
    assert (table.square(1, DIME), table.square(1, NICKEL)) == (None, (4, 1))


@pytest.mark.parametrize(("roll", "square"), [(3, (5, 2)), (2, (4, 1))])
def test_a_push_that_hits_sends_the_enemy_directly_away_and_uses_the_pennys_action(roll, square):
    table = Table({PENNY: (3, 0)}, {DIME: (4, 1)}, dice=[roll])
    table.push(PENNY, DIME)
    assert table.square(1, DIME) == square
    assert not table.moves(PENNY) and attack(PENNY, DIME) not in table.legal()


@pytest.mark.parametrize("theirs", [{DIME: (4, 0)}, {DIME: (4, 1), NICKEL: (5, 1)}], ids=["edge", "coin behind"])
def test_a_push_needs_an_empty_square_of_the_board(theirs):
    actions = Table({PENNY: (3, 1)}, theirs).legal()
    assert attack(PENNY, DIME) in actions and push(PENNY, DIME) not in actions


def test_a_penny_with_a_longer_range_still_pushes_only_its_neighbours():
    actions = Table({PENNY: (2, 1)}, {DIME: (4, 1)}, ranges=(2, 2, 3)).legal()
    assert attack(PENNY, DIME) in actions and push(PENNY, DIME) not in actions


def test_a_coin_pushed_onto_its_far_row_wins_for_its_owner():
    table = Table({PENNY: (2, 7)}, {OTHER_PENNY: (1, 7)}, dice=[HIT])
    table.push(PENNY, OTHER_PENNY)
    assert table.result == ("loss", "far_row")


@pytest.mark.parametrize("roll", [HIT, MISS])
def test_a_nickel_may_move_at_any_later_point_after_its_one_attack(roll):
    table = Table({NICKEL: (2, 1)}, {DIME: (4, 1), PENNY: (4, 2)}, dice=[roll])
    table.attack(NICKEL, DIME)
    assert attack(NICKEL, PENNY) not in table.legal()
    table.move(OTHER_DIME, (1, 5))
    table.move(NICKEL, (3, 0))
    assert table.square(0, NICKEL) == (3, 0) and not table.moves(NICKEL)


def test_a_nickel_that_has_moved_cannot_attack():
    table = Table({NICKEL: (2, 1)}, {DIME: (4, 1)})
    table.move(NICKEL, (3, 1))
    assert attack(NICKEL, DIME) not in table.legal()


@pytest.mark.parametrize("second_target", [NICKEL, PENNY])
def test_a_dime_attacks_twice_at_any_points_of_the_turn_and_then_cannot_move(second_target):
    table = Table({DIME: (2, 1)}, {NICKEL: (4, 1), PENNY: (4, 2), DIME: (4, 0)}, dice=[MISS, HIT])
    table.attack(DIME, NICKEL)
    assert not table.moves(DIME)
    table.move(OTHER_DIME, (1, 5))
    table.attack(DIME, second_target)
    assert table.square(1, second_target) is None and attack(DIME, DIME) not in table.legal()


@pytest.mark.parametrize(("id", "far_row"), [("TacticalGame-v0", 7), ("TacticalGame6x6-v0", 5)])
def test_the_far_row_wins_at_once(id, far_row):
    table = Table({PENNY: (far_row - 1, 0)}, {OTHER_DIME: (far_row - 1, 1)}, id=id)
    table.move(PENNY, (far_row, 0))
    assert table.result == ("win", "far_row") and table.env.rewards == {"player_0": 1, "player_1": -1}


def test_both_coins_of_one_kind_win_at_once_but_two_of_different_kinds_do_not():
    table = Table({DIME: (2, 1), NICKEL: (2, 2)}, {DIME: (4, 1), OTHER_DIME: (4, 0), NICKEL: (4, 2)}, dice=[HIT] * 3)
    table.attack(DIME, DIME)
    table.attack(DIME, NICKEL)
    assert table.result is None
    table.attack(NICKEL, OTHER_DIME)
    assert table.result == ("win", "pair")


def test_the_centre_wins_if_controlled_at_both_the_start_and_the_end_of_a_turn():
    table = Table({NICKEL: (2, 2)})
    table.move(NICKEL, (3, 3))
    table.end_turn()
    table.end_turn()
    table.move(NICKEL, (4, 4))
    assert table.result is None
    table.end_turn()
    assert table.result == ("win", "centre")


def test_leaving_the_centre_gives_up_that_win():
    table = Table({NICKEL: (3, 3)})
    table.move(NICKEL, (2, 3))
    table.end_turn()
    assert table.result is None


@pytest.mark.parametrize(("centre", "result"), [("contested", None), ("any", ("win", "centre"))])
def test_an_enemy_coin_contests_the_centre(centre, result):
    table = Table({NICKEL: (2, 2)}, {NICKEL: (5, 5)}, centre=centre)
    for square in (3, 3), (4, 4):
        table.move(NICKEL, square)
        table.end_turn()
    table.end_turn()
    assert table.result == result


def test_clearing_the_centre_during_a_turn_is_not_yet_a_win():
    table = Table({NICKEL: (3, 3)}, {NICKEL: (4, 4)}, dice=[HIT])
    table.attack(NICKEL, NICKEL)
    table.end_turn()
    assert table.result is None


def test_the_turn_limit_counts_both_seats_and_truncates_with_no_reward():
    table = Table(max_turns=3)
    for _ in range(3):
        assert table.result is None
        table.end_turn()
    assert table.result == ("unfinished", "max_turns") and not any(table.env.rewards.values())
    assert all(table.env.truncations.values()) and all(table.env.terminations.values())


def test_a_centre_win_in_the_last_turn_counts():
    table = Table({NICKEL: (2, 2)}, max_turns=5)
    table.move(NICKEL, (3, 3))
    for _ in range(3):
        table.end_turn()
    assert table.result == ("win", "centre")


def test_in_fog_a_seat_sees_three_squares_and_remembers_where_and_when():
    table = Table({PENNY: (2, 0)}, {DIME: (5, 1), OTHER_DIME: (6, 1)}, id=FOG)
    assert table.sees()["visible"][1].tolist() == [0, 0, 0, 0, 1, 0]
    table.end_turn()
    table.move(DIME, (6, 3))
    table.end_turn()
    seen = {name: part[1, DIME] for name, part in table.sees().items() if part.shape[:2] == (2, 6)}
    assert (seen["visible"], seen["rank"].argmax(), seen["file"].argmax(), seen["recency"]) == (0, 5, 1, 0.5)


def test_in_fog_a_seat_knows_which_coins_are_gone():
    table = Table({DIME: (2, 1)}, {DIME: (5, 1)}, dice=[HIT], id=FOG)
    table.attack(DIME, DIME)
    assert table.sees(0)["alive"][1, DIME] == table.sees(1)["alive"][0, DIME] == 0
