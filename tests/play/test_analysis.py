"""The review's winning chances: bad play is told from bad luck."""

import numpy as np
import pytest
from local_server import scripted
from plain_tactical import END_TURN, move
from sample_policies import Counting
from staged_games import STAGES

import coin_envs
from coin_envs.play.analysis import Analysis
from coin_envs.play.menu import Menu
from coin_envs.play.review import Review
from coin_envs.play.series import Series, play_out
from coin_envs.registry import make_game

LAND_ON_B = 17


def played(stage, *actions, **script):
    id, dealt, replies, own = STAGES[stage]
    with scripted(dealt | script, replies, [*own, *actions]):
        return Series(make_game(id), coin_envs.load_agent("random", id), seed=0).record()


def judged(record, adviser, seat=0):
    analysis = Analysis(record, coin_envs.load_agent(adviser, record.game.id), seat)
    while not (result := analysis.work())["is_done"]:
        pass
    return result


@pytest.mark.parametrize("adviser", ["champion", "greedy"])
def test_a_blind_landing_is_bad_play_whether_it_wins_or_loses(adviser):
    lost, won = (judged(played("a landing", LAND_ON_B, coins=[a, 1 - a, 2, 3, 4, 5]), adviser) for a in (0, 1))
    (unlucky,), (lucky,) = lost["points"], won["points"]
    assert (lost["score"], won["score"]) == (0, 1)
    assert unlucky["cost"] == lucky["cost"] > 0.2 and lucky["is_costly"]
    assert (unlucky["luck"], lucky["luck"]) == pytest.approx((-1 / 6, 5 / 6), abs=0.05)


def test_a_sure_win_costs_nothing_and_takes_no_luck_and_leaving_it_is_marked():
    taken = judged(played("your coin in reach", LAND_ON_B), "champion")["points"][-1]
    assert (taken["cost"], taken["luck"], taken["choice"]) == (0, 0, "land on B")
    left = judged(played("you hold the centre", move(3, -1, 0), END_TURN), "greedy")
    assert left["score"] is None and left["points"][-2]["played"] == "move nickel 3 to d3"
    assert left["points"][-2]["chance"] == 1


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_an_adviser_with_a_memory_agrees_with_its_own_game(id):
    agent = coin_envs.load_agent(Counting(), id, max_turns=3)
    record = play_out(agent.game, [agent, agent], seed=0)
    for seat in (0, 1):
        decisions = Analysis(record, agent, seat).decisions
        assert decisions and all(decision.choice == decision.played for decision in decisions)
    points = Analysis(record, agent, 1).work()["points"]
    assert points and all(point["cost"] == 0 and 0 <= point["chance"] <= 1 for point in points)


def test_luck_averages_nothing_when_the_adviser_plays_both_seats():
    agent = coin_envs.load_agent("greedy", "WhichCoinMini-v0")
    games = [judged(play_out(agent.game, [agent, agent], seed=seed), agent) for seed in range(150)]
    luck = [sum(point["luck"] for point in game["points"]) for game in games if game["points"]]
    assert np.std(luck) > 0.1 and abs(np.mean(luck)) < 3 * np.std(luck) / np.sqrt(len(luck))


def test_seat_1s_choice_is_marked_where_the_picture_shows_it():
    record = played("they hold the centre")
    review = Review(record, Menu().offer_for(record.game))
    query = {"agent": "greedy", "seat": "1"}
    step = next(each.step for each in review.analysis(query).decisions if each.played == move(3, 2, 0))
    for view, key in (("all", "coin 1 3"), ("1", "coin 0 3")):
        before, after = (review.scene(query | {"view": view, "step": str(at)}) for at in (step, step + 1))
        ring = [shape for shape in before["advice"]["marks"] if shape["kind"] == "box" and shape["outline"]][-1]
        (coin,) = [shape for shape in after["drawing"]["shapes"] if shape.get("key") == key]
        assert (ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2) == (coin["x"], coin["y"])
    assert review.scene(query | {"view": "0", "step": str(step)})["advice"] is None
