"""A pool as an agent: one member is drawn by weight for each game, in secret."""

import json
from pathlib import Path

import numpy as np
import pyspiel
import pytest
import safetensors.numpy
from evaluation_agents import lowest
from open_spiel.python.algorithms import exploitability, policy_aggregator
from sample_games import small_network
from sample_policies import Counting, Signing

import coin_envs
from coin_envs import OpponentPool
from coin_envs.core.position import Position
from coin_envs.openspiel import AgentBot, AgentPolicy
from coin_envs.play.analysis import Analysis
from coin_envs.play.menu import Menu
from coin_envs.play.series import Series
from coin_envs.records.game_record import GameRecord

MINI = "WhichCoinMini-v0"
SHORT = {"max_turns": 2}
MODES_BY_SIZE = {
    coin_envs.describe(MINI, observation=mode).observation.shape[0]: mode for mode in ("belief", "present")
}
FIXTURES = Path(__file__).parents[1] / "fixtures"


def highest(observation, mask):
    return int(np.flatnonzero(mask)[-1])


def test_an_even_pool_of_random_and_champion_has_the_exploitability_that_openspiel_gives():
    with pytest.warns(UserWarning, match="was trained on"):
        result = coin_envs.exploitability(MINI, OpponentPool(["random", "champion"]), **SHORT)
    assert result.exploitability == pytest.approx(0.0105, abs=5e-5)


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_saved_pool_plays_the_same_games_and_has_the_same_hash(id, tmp_path):
    pool = OpponentPool(["greedy", small_network(id), "random", "cautious"], weights=[1, 2, 0, 4])
    path = coin_envs.save_agent(pool, tmp_path / "pool.safetensors", id)
    live, saved = (coin_envs.evaluate(id, spec, "greedy", 40) for spec in (pool, path))
    assert saved.outcomes == live.outcomes
    assert saved.agents[0]["hash"] == live.agents[0]["hash"] is not None


class Fixed(coin_envs.Policy):
    """Always takes its first or its last legal action, and checks the shape of what it is shown."""

    def __init__(self, end, observation=None):
        self.end = end
        self.observation = observation

    def decide(self, observations, action_masks, memory):
        assert MODES_BY_SIZE.get(observations.shape[1], "history") == (self.expects() or "belief")
        ranks = action_masks.cumsum(axis=1)
        return action_masks & (ranks == (1 if self.end == "first" else ranks[:, -1:])), memory

    def expects(self):
        return self.observation


class ExpectsHistory(Fixed):
    def expects(self):
        return "history"


class CountingByTwos(Counting):
    def decide(self, observations, action_masks, memory):
        return super().decide(observations, action_masks, memory)[0], memory + 2


def varied_members():
    """Two memories of one size, three observation modes, and two bots."""
    return [Counting(), CountingByTwos(), Fixed("last", "history"), Fixed("first", "present"), "greedy", "random"]


def ends_played(record, seat):
    """Say for each of a seat's real choices whether it took its first legal action."""
    position = Position(record.game)
    found = set()
    for step in record.steps:
        if position.seat == seat and len(legal := position.legal_actions()) > 1:
            found.add(step == legal[0])
        position.advance(step)
    return found


def test_each_seat_draws_its_own_member_by_weight_and_keeps_it_for_the_game(tmp_path):
    pool = OpponentPool([lowest, highest, "random"], weights=[3, 1, 0])
    match = coin_envs.evaluate("TacticalGame6x6-v0", pool, pool, 400, record=tmp_path, max_turns=4)
    records = [GameRecord.load(path) for path in match.records]
    assert records[0].names == ("pool of 3", "pool of 3")
    drawn = [[ends_played(record, seat) for seat in (0, 1)] for record in records]
    assert all(len(ends) == 1 for game in drawn for ends in game)
    is_lowest = np.array([[True in ends for ends in game] for game in drawn])
    assert is_lowest.mean() == pytest.approx(3 / 4, abs=0.05)
    assert is_lowest.all(axis=1).mean() == pytest.approx(9 / 16, abs=0.075)


@pytest.mark.parametrize("member", ["champion", "search:4", lowest, Counting()])
def test_a_pool_of_one_plays_its_members_very_games(member):
    alone, pooled = (coin_envs.evaluate(MINI, spec, "greedy", 60) for spec in (member, OpponentPool([member])))
    assert pooled.outcomes == alone.outcomes
    assert pooled.agents[0] == alone.agents[0] | {"name": "pool of 1"}


def test_the_hash_follows_the_play_through_nesting_scaling_and_names():
    def hash_of(pool, **options):
        return coin_envs.evaluate(MINI, pool, "greedy", 2, **options).agents[0]["hash"]

    flat = OpponentPool(["greedy", "random", "champion"], weights=[2, 1, 3])
    nested = OpponentPool([OpponentPool(["greedy", "random"], weights=[2e300, 1e300]), lowest], weights=[1, 0])
    nested.add("champion", name="the boss")
    assert hash_of(nested) == hash_of(flat) is not None
    assert hash_of(flat) not in (hash_of(flat, deterministic=True), hash_of(OpponentPool(flat.names)))
    assert hash_of(OpponentPool(["greedy", lowest])) is None


def test_deterministic_play_reaches_each_network_and_is_saved(tmp_path):
    pool = OpponentPool(["champion", "grandmaster"])
    by_hand = OpponentPool([coin_envs.load_agent(name, MINI, deterministic=True) for name in pool.names])
    path = coin_envs.save_agent(pool, tmp_path / "pool.safetensors", MINI, deterministic=True)
    expected = coin_envs.exploitability(MINI, by_hand).exploitability
    assert coin_envs.exploitability(MINI, pool, deterministic=True).exploitability == expected
    assert coin_envs.exploitability(MINI, path).exploitability == expected
    assert coin_envs.exploitability(MINI, pool).exploitability != expected


def test_an_observation_mode_goes_only_to_members_that_have_none():
    pool = OpponentPool([ExpectsHistory("first"), Fixed("last", "present"), "champion"])
    loaded = coin_envs.load_agent(pool, MINI, observation="history")
    given = coin_envs.evaluate(MINI, pool, "greedy", 40, observation="history")
    assert coin_envs.evaluate(MINI, loaded, "greedy", 40).outcomes == given.outcomes


def test_openspiels_aggregator_and_the_bridge_give_our_exploitability():
    game = pyspiel.load_game(MINI, {"max_turns": 3})
    members = varied_members()
    weights = [0.1, 0.2, 0.3, 0.05, 0.15, 0.2]
    pool = OpponentPool(members, weights=weights)
    ours = coin_envs.exploitability(MINI, pool, max_turns=3).exploitability
    states = {}
    unvisited = [game.new_initial_state()]
    while unvisited:
        state = unvisited.pop()
        if state.current_player() >= 0:
            states[state.information_state_string()] = state
        unvisited += map(state.child, state.legal_actions())
    policy = AgentPolicy(game, pool)
    table = {key: list(policy.action_probabilities(state).items()) for key, state in states.items()}
    assert pyspiel.exploitability(game, table) == pytest.approx(ours, abs=1e-6)

    game = pyspiel.load_game(MINI, SHORT)
    with pytest.warns(UserWarning, match="was trained on"):
        for specs, shares in ((members, weights), (["random", "champion"], [0.5, 0.5])):
            policies = [AgentPolicy(game, spec) for spec in specs]
            aggregate = policy_aggregator.PolicyAggregator(game).aggregate([0, 1], [policies] * 2, [shares] * 2)
            ours = coin_envs.exploitability(MINI, OpponentPool(specs, weights=shares), **SHORT).exploitability
            assert exploitability.exploitability(game, aggregate) == pytest.approx(ours, abs=1e-9)


@pytest.mark.parametrize("last", [Fixed("last"), highest], ids=["with probabilities", "without"])
def test_an_openspiel_bot_keeps_its_member_for_the_game(last):
    game = pyspiel.load_game(MINI)
    bot = AgentBot(game, OpponentPool([Fixed("first"), last]), seed=0)
    rng = np.random.default_rng(0)
    styles = []
    for _ in range(12):
        bot.restart()
        state = game.new_initial_state()
        ends = set()
        while not state.is_terminal():
            legal = state.legal_actions()
            action = bot.step(state) if state.current_player() == 0 else rng.choice(legal)
            if state.current_player() == 0 and len(legal) > 1:
                ends.add(action == legal[0])
            state.apply_action(action)
        styles.append(ends)
    assert {True} in styles and {False} in styles and {True, False} not in styles


def test_a_local_best_response_comes_near_the_exact_answer_and_never_passes_it():
    pool = OpponentPool([Counting(), CountingByTwos(), Fixed("last", "history")])
    exact = coin_envs.exploitability(MINI, pool)
    local = coin_envs.exploitability(MINI, pool, method="local", games=60, rollouts=32)
    assert local.estimates_agree and local.low <= exact.score
    assert local.exploitability > exact.exploitability / 2


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_saved_pool_guides_a_search_gives_hints_and_is_played_on_the_page(id, tmp_path):
    pool = OpponentPool([small_network(id, seed, max_turns=4) for seed in (0, 1)], weights=[1, 3])
    path = str(coin_envs.save_agent(pool, tmp_path / "pool.safetensors", id, max_turns=4))
    assert coin_envs.evaluate(id, f"search:4:{path}", path, 2, max_turns=4).illegal_actions == [0, 0]
    offer = Menu(id, [path], {"max_turns": 4}, path).offers[id]
    series = Series(offer.game, offer.opponents[path], first=0, seed=0)
    position = series.position
    hint = series.hint(offer.advisers[path])
    members = coin_envs.load_agent(pool, id, max_turns=4).members
    inputs = position.observe(0)[None], position.action_mask()[None]
    probabilities = np.average([member.probabilities(*inputs)[0] for member in members], axis=0, weights=[1, 3])
    assert hint["actions"][0]["chance"] == pytest.approx(probabilities.max(), abs=1e-6)
    while not series.position.done:
        series.play(series.hint(offer.advisers[path])["actions"][0]["action"])
    assert Analysis(series.record(), offer.advisers[path], 0).work()["points"]


def test_a_tournament_rates_a_pool_between_its_members():
    pool = OpponentPool(["random", "greedy"])
    table = coin_envs.tournament("WhichCoin-v0", ["random", pool, "greedy"], 600)
    assert [row["name"] for row in table.ratings] == ["greedy", "pool of 2", "random"]


def test_a_copied_game_keeps_the_member_and_a_sampled_one_draws_it_again():
    asked = Signing.moves
    asked.clear()
    agent = coin_envs.load_agent(OpponentPool([Signing("a"), Signing("b")]), "WhichCoin-v0")
    games = coin_envs.make_batch("WhichCoin-v0", 1, opponent=agent)
    step = games.reset(seed=0, options={"first": 1, "dice": [1, 1]})
    drawn = set(asked)
    rows = [0] * 40
    games.copy(rows, 0).step(step.action_mask.argmax(axis=1)[rows])
    assert set(asked) == drawn and len(drawn) == 1
    games.sample(rows, 0).step(step.action_mask.argmax(axis=1)[rows])
    assert set(asked) == {"a", "b"}


def test_the_stored_files_play_as_they_did():
    pool = coin_envs.load_agent(FIXTURES / "agent-v4-pool.safetensors", MINI)
    assert [member.name for member in pool.members] == [
        "greedy",
        "random",
        "small",
        "onnx",
        "search:4",
        "search on small",
    ]
    assert pool.weights == pytest.approx(np.array([1, 0.5, 2, 1, 1, 1]) / 6.5)
    assert pool.members[2].digest == pool.members[5].guide.digest == small_network(MINI).digest
    assert coin_envs.evaluate(MINI, pool, "greedy", 100).illegal_actions == [0, 0]
    table = coin_envs.exploitability(MINI, FIXTURES / "agent-v4-table.safetensors", **SHORT)
    assert table.exploitability == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        ({"spec": "python:os:getcwd"}, "its spec must be"),
        ({"spec": "champion"}, "its spec must be"),
        ({"spec": "search:0"}, "the search budget"),
        ({"spec": "search:4:"}, "its spec must be"),
        ({"spec": "network"}, "members.0 is missing"),
        ({"weight": -1.0}, "the weight of 'greedy'"),
        ({"name": ""}, "members.0.name"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause_and_imports_nothing(tmp_path, member, cause):
    with safetensors.safe_open(FIXTURES / "agent-v4-pool.safetensors", "np") as file:
        metadata = json.loads(file.metadata()["coin_envs"])
    metadata["architecture"]["members"][0] |= member
    path = tmp_path / "damaged.safetensors"
    tensors = safetensors.numpy.load_file(FIXTURES / "agent-v4-pool.safetensors")
    safetensors.numpy.save_file(tensors, path, {"coin_envs": json.dumps(metadata)})
    with pytest.raises(ValueError, match=f"damaged.safetensors: .*{cause}"):
        coin_envs.load_agent(path, MINI)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: OpponentPool(["greedy"], weights=[1, 2]), "a number for each of 1 agents"),
        (lambda: OpponentPool(["greedy"], weights=[0]), "a weight above 0"),
        (lambda: OpponentPool(["greedy"], weights=[float("nan")]), "the weight of 'greedy'"),
        (lambda: coin_envs.evaluate(MINI, OpponentPool([]), "greedy"), "the pool is empty"),
        (lambda: coin_envs.exploitability(MINI, OpponentPool(["greedy", "search"])), "of 'search' are unknown"),
        (lambda: coin_envs.save_agent(OpponentPool([lowest]), "pool.safetensors", MINI), "'lowest': it is your own"),
        (lambda: coin_envs.save_agent(OpponentPool(), "pool.onnx", MINI), "ends in .safetensors"),
    ],
)
def test_what_a_pool_cannot_do_is_refused_with_the_cause(call, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=cause):
        call()
    assert not list(tmp_path.iterdir())
