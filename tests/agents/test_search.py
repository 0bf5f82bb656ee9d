"""`search`, and the search that stands on another agent."""

import itertools
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from sample_games import last_info, small_network
from tactical_table import PENNY, Table
from twins import TWINS

import coin_envs
from coin_envs.agents.search.beliefs import can_sample_beliefs
from coin_envs.agents.search.rollouts import balanced_dice, roll_out
from coin_envs.core.game_batch import GameBatch
from coin_envs.core.position import Position
from coin_envs.records.game_record import GameRecord
from coin_envs.registry import make_game

NAMES = coin_envs.describe("WhichCoin-v0")


def at_the_viewers_decision(id, story, viewer):
    """The true games, secrets and scripted dice to come included."""
    env = coin_envs.aec_env(id, illegal="raise")
    env.reset(seed=0, options=story.script(id, viewer))
    own, other = map(iter, story.actions)
    while (action := next(own if env.agent_selection == f"player_{viewer}" else other, None)) is not None:
        env.step(action)
    return env.stepper.games


@pytest.mark.parametrize("guided", [False, True])
@pytest.mark.parametrize("secret", TWINS)
def test_its_choice_cannot_depend_on_a_secret(tmp_path, secret, guided):
    """It is handed the true game, as in an env, and must choose alike in twin games whatever its seed."""
    id, *stories = TWINS[secret]
    guide = f":{small_network(id).save(tmp_path / 'guide.safetensors')}" if guided else ""
    search = coin_envs.load_agent(f"search:40{guide}", id)

    def choice(story, seed):
        games = at_the_viewers_decision(id, story, seed % 2)
        games.records["choices"]["key"] = seed
        search.play(games, games.rows, seed % 2, limit=1)
        return int(games.records["last_action"][0])

    for seed in range(12):
        assert choice(stories[0], seed) == choice(stories[1], seed)


@pytest.mark.property
@pytest.mark.parametrize("id", coin_envs.IDS)
@pytest.mark.parametrize("spec", ["search:1", "search:30", "search:1:champion", "search:12:champion"])
def test_it_plays_legally_and_a_seed_fixes_its_games_however_they_are_split(tmp_path, id, spec):
    """The engine trusts a search's actions, so they are checked by reading its records against the rules."""
    whole, split = (
        coin_envs.evaluate(id, spec, "random", games=4, seed=3, record=tmp_path, progress=progress)
        for progress in (None, lambda *_: None)
    )
    first, again = ([GameRecord.load(path).steps for path in result.records] for result in (whole, split))
    assert first == again and len(set(first)) == 4


@pytest.mark.parametrize(
    ("id", "agent", "games"),
    [("WhichCoin-v0", "greedy", 400), ("WhichCoin-v0", "champion", 600), ("WhichCoinMini-v0", "random", 200)],
)
def test_it_beats_the_agent_that_it_stands_on(id, agent, games):
    assert coin_envs.evaluate(id, f"search:128:{agent}", agent, games).low > 0.5


class Telltale(coin_envs.Policy):
    """At a null it picks the two slots that are likeliest to hold the other seat's coin, and puts them back."""

    def decide(self, observations, action_masks, memory):
        odds = observations[:, NAMES.slices["opponent_odds"]]
        weights = np.full(action_masks.shape, 1e-9)
        weights[:, : NAMES.action("land on A")] = weights[:, NAMES.action(type="put_back")] = 1
        for first, second in itertools.combinations(range(6), 2):
            weights[:, NAMES.action(type="pick", slots=[first, second])] += (odds[:, first] + odds[:, second]) ** 20
        return weights, memory


def test_it_lands_on_a_coin_that_only_the_opponents_choices_have_shown_it():
    """The opponent picks A at five nulls running, so that is very likely the seat's coin."""
    aec, dice = coin_envs.aec_env("WhichCoin-v0", illegal="raise"), [0, 1, 0, 2, 0, 2, 0, 2, 0, 3]
    aec.reset(seed=0, options={"first": 1, "dice": dice, "coins": [0, 1, 2, 3, 4, 5], "targets": [0, 5]})
    for other in range(1, 6):
        if other > 1:
            aec.step(NAMES.action("move to space 3"))  # It shows no coin
        aec.step(NAMES.action(type="pick", slots=[0, other]))
        aec.step(NAMES.action(type="put_back"))
    position = Position.at(aec.stepper.games, 0)
    assert position.observe(0)[NAMES.slices["own_odds"]].max() < 0.5
    searches = (
        coin_envs.load_agent(f"search:400:python:{__name__}:Telltale", "WhichCoin-v0", seed) for seed in range(5)
    )
    assert {NAMES.action_words(search.choose(position)) for search in searches} == {"land on A"}


@pytest.mark.property
@pytest.mark.parametrize("id", [id for id in coin_envs.IDS if can_sample_beliefs(make_game(id))])
def test_a_game_is_retraced_to_the_steps_that_made_it(id):
    agent = coin_envs.load_agent("cautious", id)
    games = GameBatch(agent.game, 200, logs=True)
    games.seed(games.rows, games.rows)
    games.deal(games.rows)
    for decision in range(12):
        if len(rows := games.rows[games.status["actor"] >= 0]):
            retraced = agent.game.secrets.retrace(games.records["state"][rows], agent.game.rules)
            assert [steps[steps >= 0].tolist() for steps in retraced] == [games.steps(row) for row in rows]
        agent.play(games, games.rows, decision % 2, limit=1)


class Diarist(coin_envs.Policy):
    """Counts its decisions, and notes every memory that it is handed."""

    memory_size = 1

    def __init__(self):
        self.handed = []

    def decide(self, observations, action_masks, memory):
        self.handed += memory[:, 0].tolist()
        return action_masks, memory + 1


DIARIST = Diarist()


def test_its_agents_memory_advances_once_a_decision_and_the_opponents_stays_secret():
    search = coin_envs.load_agent(f"search:64:python:{__name__}:DIARIST", "WhichCoin-v0")
    games, diarist = GameBatch(search.game, 3, first=0), search.guide.code
    games.deal(games.rows)
    games.memory.write(games.records, games.rows, 0, np.full((3, 1), 1000))
    games.memory.write(games.records, games.rows, 1, np.full((3, 1), -5000))
    search.play(games, games.rows, 0, limit=1)
    assert [games.memory.read(games.records, games.rows, seat, 1).tolist() for seat in (0, 1)] == [
        [[1001]] * 3,
        [[-5000]] * 3,
    ]
    assert {0, 1, 1000, 1001, 1002} <= set(diarist.handed) and min(diarist.handed) == 0


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_asking_once_for_each_distinct_position_changes_no_roll_out(id):
    class Moody(coin_envs.Policy):
        memory_size = 1

        def decide(self, observations, action_masks, memory):
            memory = (memory + (observations > 0.5) @ np.arange(observations.shape[1])[:, None]) % 7
            return 0.01 + (np.arange(action_masks.shape[1]) % 7 == memory), memory

    for spec in ("champion", Moody()):
        agent = coin_envs.load_agent(spec, id)
        games = GameBatch(agent.game, 1, first=0)
        games.deal(games.rows)
        arguments = np.zeros(30, np.int64), np.resize(Position.at(games, 0).legal_actions(), 30), np.arange(30) // 2
        dice = balanced_dice(np.random.default_rng(0), 15, len(agent.game.die)).repeat(2, axis=0)
        plain, shared = (roll_out(agent, games, *arguments, 2, dice, power) for power in (1, 1 + 1e-12))
        assert shared == pytest.approx(plain)


def test_balanced_dice_show_each_face_equally_often_and_are_fair_one_by_one():
    rng = np.random.default_rng(0)
    dice = balanced_dice(rng, 12, 6)
    assert all(np.bincount(column).tolist() == [2] * 6 for column in dice.T)
    first_two = np.array([balanced_dice(rng, 4, 6)[0, :2] for _ in range(1800)])
    assert np.bincount(first_two @ [6, 1], minlength=36) == pytest.approx([50] * 36, abs=25)


def test_a_guided_search_in_a_pool_that_release_1_pickled_still_plays():
    pool = pickle.loads((Path(__file__).parents[1] / "fixtures" / "pool-with-guided-search-v1.pickle").read_bytes())
    env = gym.make("WhichCoinMini-v0", opponent=pool)
    assert {last_info(env, seed)["opponent"] for seed in range(8)} == set(pool.names)
    guide = Path(__file__).parents[1] / "fixtures" / "agent-v1.safetensors"
    found, expected = (
        coin_envs.load_agent(spec, "WhichCoinMini-v0") for spec in (pool.members[0].blueprint, f"search:8:{guide}")
    )
    assert found.digest == expected.digest


@pytest.mark.parametrize(("id", "games"), [("WhichCoin-v0", 1500), ("TacticalGame6x6-v0", 200)])
def test_it_beats_greedy(id, games):
    assert coin_envs.evaluate(id, "search:100", "greedy", games=games).low > 0.5


def test_it_lands_on_a_coin_that_it_knows_to_be_its_own():
    aec = coin_envs.aec_env("WhichCoin-v0")
    aec.reset(seed=0, options={"first": 0, "dice": [3, 1, 2], "coins": [0, 1, 2, 3, 4, 5], "targets": [0, 1]})
    for action in (0, 2):
        aec.step(action)
    search = coin_envs.load_agent("search", "WhichCoin-v0", seed=0)
    assert search.choose(Position.at(aec.stepper.games, 0)) == coin_envs.describe("WhichCoin-v0").action("land on A")


def test_it_takes_a_win_on_the_far_row():
    table = Table(ours={PENNY: (5, 0)})
    search = coin_envs.load_agent("search", table.id, seed=0)
    while table.result is None and table.seat == 0:
        table.env.step(search.choose(Position.at(table.env.stepper.games, 0)))
    assert table.result[0] == "win"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("search:0", "budget"),
        ("search:1000001", "budget"),
        ("search:x", "whole number"),
        ("search:9:search", "probabilities"),
    ],
)
def test_a_bad_search_is_refused(spec, message):
    with pytest.raises(ValueError, match=message):
        coin_envs.load_agent(spec, "WhichCoin-v0")
