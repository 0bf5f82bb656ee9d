"""The review's expected scores: bad play is told from bad luck."""

import dataclasses
import itertools
import re

import numpy as np
import pytest
from local_server import scripted
from plain_tactical import END_TURN, move
from sample_policies import Counting
from staged_games import STAGES

import coin_envs
from coin_envs.play.analysis import Analysis
from coin_envs.play.hints import hint
from coin_envs.play.menu import Menu
from coin_envs.play.review import Review
from coin_envs.play.series import Series, play_out
from coin_envs.records.scenes import VIEWS, Story
from coin_envs.registry import make_game

LAND_ON_B = 17
ODDS = ("odds", "read_odds")


def played(stage, *actions, **script):
    id, dealt, replies, own = STAGES[stage]
    with scripted(dealt | script, replies, [*own, *actions]):
        return Series(make_game(id), coin_envs.load_agent("random", id), seed=0).record()


def judged(record, adviser, seat=0):
    analysis = Analysis(record, coin_envs.load_agent(adviser, record.game.id, **record.game.options), seat)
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
    assert (taken["cost"], taken["luck"], taken["advised"]["label"]) == (0, 0, "land on B")
    left = judged(played("you hold the centre", move(3, -1, 0), END_TURN), "greedy")
    assert left["score"] is None and left["points"][-2]["played"]["label"] == "move nickel 3 to d3"
    assert left["points"][-2]["expected"] == 1


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_an_adviser_with_a_memory_agrees_with_its_own_game(id):
    agent = coin_envs.load_agent(Counting(), id, max_turns=3)
    record = play_out(agent.game, [agent, agent], seed=0)
    for seat in (0, 1):
        points = judged(record, agent, seat)["points"]
        assert points and all(point["advised"] == point["played"] and point["cost"] == 0 for point in points)


def test_luck_averages_nothing_when_the_adviser_plays_both_seats():
    agent = coin_envs.load_agent("greedy", "WhichCoinMini-v0")
    games = [judged(play_out(agent.game, [agent, agent], seed=seed), agent) for seed in range(150)]
    luck = [sum(point["luck"] for point in game["points"]) for game in games if game["points"]]
    assert np.std(luck) > 0.1 and abs(np.mean(luck)) < 3 * np.std(luck) / np.sqrt(len(luck))


@pytest.mark.parametrize("adviser", ["bayes", "greedy"])
@pytest.mark.parametrize("is_forfeited", [False, True])
def test_the_parts_add_up_to_the_graph_and_its_largest_drop_is_marked(adviser, is_forfeited):
    agent = coin_envs.load_agent("greedy", "WhichCoin-v0")
    record = play_out(agent.game, [agent, agent], seed=3)
    if is_forfeited:
        record = dataclasses.replace(record, steps=record.steps[:-1], forfeited=True)
    drops = []
    for seat in (0, 1):
        result = judged(record, adviser, seat)
        points = result["points"]
        changes = np.diff([*(point["expected"] for point in points), result["score"]])
        assert changes == pytest.approx([point["revision"] + point["luck"] - point["cost"] for point in points])
        worst = points[changes.argmin()]
        if changes.min() <= -0.05:
            drops.append(worst["is_costly"] or worst["is_swing"] or worst["is_revised"])
        if is_forfeited and result["score"] == 0:
            assert (points[-1]["played"]["label"], points[-1]["is_costly"]) == ("an illegal action", True)
    assert drops and all(drops)


def test_the_read_odds_of_bayes_fit_what_the_seat_knows_and_find_its_coin_more_often():
    agent = coin_envs.load_agent("bayes", "WhichCoin-v0")
    gains = []
    for seed in range(12):
        record = play_out(agent.game, [agent, agent], seed=seed)
        for scene in Story.of(record, 0).scenes:
            if scene.position.seat == 0:
                so_far = dataclasses.replace(record, steps=record.steps[: scene.step])
                answer = hint(agent, so_far)
                plain, read = (np.array(list(answer[field]["Where your coin is"].values())) for field in ODDS)
                assert read.sum() == pytest.approx(1) and not read[plain == 0].any()
                state = scene.position.state
                truth = state["coins"][:6] == state["targets"][0]
                gains.append(np.square(plain - truth).sum() - np.square(read - truth).sum())  # These are Brier scores.
    assert np.mean(gains) > 0
    assert hint(coin_envs.load_agent("champion", "WhichCoin-v0"), so_far)["read_odds"] == {}


def test_a_review_opens_on_the_users_own_seat_or_else_on_the_losers():
    record = played("a landing", LAND_ON_B, coins=[1, 0, 2, 3, 4, 5])  # Seat 0 wins.
    offer = Menu().offer_for(record.game)
    of_agents = dataclasses.replace(record, names=("a", "b"))
    reviews = Review(record, offer), Review(of_agents, offer), Review(of_agents, offer, is_watched=True)
    assert [review.outline()["seat"] for review in reviews] == [0, 1, 0]


def test_the_caption_the_list_the_log_and_the_board_name_the_same_square():
    agent = coin_envs.load_agent("random", "TacticalGame6x6-v0", max_turns=2)
    record = play_out(agent.game, [agent, agent], seed=0)
    review = Review(record, Menu().offer_for(record.game))
    for seat, view in itertools.product("01", VIEWS):
        if view not in (seat, "all"):
            continue
        query = {"agent": "greedy", "seat": seat, "view": view}
        while not (result := review.analysis(query).work(view))["is_done"]:
            pass
        named = [point for point in result["points"] if re.search(r" [a-h]\d$", point["played"]["label"])]
        assert {point["played"]["label"].split()[0] for point in named} == {"place", "move"}
        for point in named[::3]:
            before, after = (review.scene(query | {"step": str(point["step"] + more)}) for more in (0, 1))
            _, _, number, _, square = point["played"]["label"].split()
            assert after["told"][0].endswith(f" {square}.")
            shapes = after["drawing"]["shapes"]
            key = f"coin {int(seat == '1' and view == 'all')} {number}"
            (coin,) = [shape for shape in shapes if shape.get("key") == key]
            file, rank = (next(shape for shape in shapes if shape.get("text") == part) for part in square)
            controls = before["decision"]["controls"]
            (area,) = [control["area"] for control in controls if control["action"] == point["played"]["action"]]
            marked = (area["x"] + area["width"] / 2, area["y"] + area["height"] / 2)
            assert (coin["x"], coin["y"]) == (file["x"], rank["y"]) == marked
            other_view = review.scene({"view": str(1 - int(seat)), "step": str(point["step"])})
            assert before["decision"]["step"] == point["step"] != (other_view["decision"] or {}).get("step")


class Stalling(coin_envs.Policy):
    """Never lands on a coin, so its games last until `max_turns`. It counts how often it is asked."""

    memory_size = 1

    def __init__(self):
        names = coin_envs.describe("WhichCoinMini-v0")
        self.is_landing = [names.action_words(action).startswith("land") for action in range(names.action_count)]
        self.calls = 0

    def decide(self, observations, action_masks, memory):
        self.calls += 1
        return np.where(self.is_landing, 1e-30, 1.0) * action_masks, memory


def test_the_work_for_one_decision_does_not_grow_with_the_game(monkeypatch):
    monkeypatch.setattr("coin_envs.play.analysis.WINDOW_TURNS", 4)

    def calls_for_each_decision(max_turns):
        policy = Stalling()
        agent = coin_envs.load_agent(policy, "WhichCoinMini-v0", max_turns=max_turns)
        record = play_out(agent.game, [agent, agent], seed=0)
        assert len(record.steps) > 2 * max_turns
        policy.calls = 0
        points = judged(record, agent)["points"]
        return policy.calls / len(points)

    assert calls_for_each_decision(30) < 1.5 * calls_for_each_decision(10)


def test_a_short_game_with_a_raised_turn_limit_is_judged_as_if_there_were_no_window(monkeypatch):
    adviser = coin_envs.load_agent("cautious", "WhichCoinMini-v0", max_turns=40)
    record = play_out(adviser.game, [adviser, adviser], first=0, seed=0)
    first_point = Analysis(record, adviser, 0).work()["points"][0]
    monkeypatch.setattr("coin_envs.play.analysis.WINDOW_TURNS", 1000)
    assert first_point["expected"] == Analysis(record, adviser, 0).work()["points"][0]["expected"]
