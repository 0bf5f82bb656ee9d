"""The shipped `bayes` agent. The docs' figures come from far more games; these bounds hold their claims in place."""

import pickle
import shlex
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.exploitability import exploitability
from sample_games import pick
from twins import TWINS

import coin_envs
from coin_envs.agents.loading import shipped_file
from coin_envs.agents.recall import replay
from coin_envs.agents.search.beliefs import draw_worlds
from coin_envs.core.position import Position
from coin_envs.openspiel import AgentBot, AgentPolicy
from coin_training.commands.main import app

ID, MINI = "WhichCoin-v0", "WhichCoinMini-v0"
LAYOUT = [[0, 3], [2, 6], [4, 5], [6, 3], [4, 0], [2, 1]]
LANDINGS = slice(16, 22)
FIXTURE = Path(__file__).parents[1] / "fixtures" / "agent-v3-bayes.safetensors"


@pytest.fixture(scope="module")
def agent():
    return coin_envs.load_agent("bayes", ID)


class Watched(coin_envs.Policy):
    """Plays as an agent does, and keeps the inputs and outputs of each call."""

    def __init__(self, agent):
        self.agent, self.calls = agent, []
        self.observation, self.memory_size = agent.observation, agent.memory_size

    def __deepcopy__(self, memo):
        return self

    def decide(self, observations, action_masks, memory):
        probabilities, new_memory = self.agent.decide(observations, action_masks, memory)
        self.calls.append((observations, action_masks, memory, probabilities.copy(), new_memory))
        return probabilities, new_memory


def test_it_is_under_3_mb_and_only_which_coin_has_it():
    assert shipped_file("bayes", ID).stat().st_size < 3_000_000
    for id in set(coin_envs.IDS) - {ID}:
        with pytest.raises(ValueError, match=f"{id} has no bayes"):
            coin_envs.load_agent("bayes", id)


def test_it_beats_the_yardsticks():
    assert coin_envs.evaluate(ID, "bayes", "greedy", games=2000).low > 0.62
    assert coin_envs.evaluate(ID, "bayes", "grandmaster", games=2000).high > 0.515


def test_it_plays_at_full_strength_in_the_docs_loop(agent):
    envs = gym.make_vec(ID, 128, observation=agent.observation, autoreset_mode="SameStep")
    observations, info = envs.reset(seed=0)
    memory, is_new, results = None, np.ones(128, bool), []
    for _ in range(60):
        actions, memory = agent.predict(observations, memory, is_new, action_masks=info["action_mask"])
        observations, rewards, is_new, _, info = envs.step(actions)
        results += rewards[is_new].tolist()
    assert (np.mean(results) + 1) / 2 > 0.58


@pytest.mark.parametrize("secret", [name for name, (id, *_) in TWINS.items() if id == ID])
def test_its_choices_values_and_memory_are_the_same_in_twin_games(agent, secret):
    def seen_in(story, viewer):
        env = coin_envs.aec_env(ID, observation=agent.observation, illegal="raise")
        env.reset(seed=0, options=story.script(ID, viewer))
        own, other = map(iter, story.actions)
        memory, answers = np.zeros((1, agent.memory_size)), []
        while True:
            if env.agent_selection != f"player_{viewer}":
                env.step(next(other))
                continue
            shown = env.last()[0]
            inputs = shown["observation"][None], shown["action_mask"][None], memory
            probabilities, memory = agent.decide(*inputs)
            answers.append((probabilities.tobytes(), agent.value(*inputs).tobytes(), memory.tobytes()))
            if (action := next(own, None)) is None:
                return answers
            env.step(action)

    _, story, twin = TWINS[secret]
    assert seen_in(story, 0) == seen_in(twin, 0) and seen_in(story, 1) == seen_in(twin, 1)


def test_a_decision_has_the_same_bits_alone_as_in_a_batch_and_from_the_cache(agent):
    watched = Watched(agent)
    coin_envs.evaluate(ID, watched, "random", games=40)
    fresh = coin_envs.load_agent("bayes", ID)  # A newly loaded agent finds nothing of its own in the cache.
    for observations, masks, memory, probabilities, new_memory in watched.calls:
        for row in range(len(masks)):
            for _ in range(2):
                alone = fresh.decide(observations[row : row + 1], masks[row : row + 1], memory[row : row + 1])
                assert np.array_equal(alone[0][0], probabilities[row]) and np.array_equal(alone[1][0], new_memory[row])


@pytest.mark.property
@pytest.mark.parametrize(("id", "spec"), [(ID, "bayes"), (MINI, FIXTURE)])
@pytest.mark.parametrize("kind", ["bayes", "bayes_response"])
@pytest.mark.filterwarnings("ignore:.*was trained on")
def test_it_rules_out_exactly_the_landings_that_must_lose_and_takes_each_certain_win(id, spec, kind):
    """The rules' own odds are the reference. Nobody lands, so that games last and many coins are swapped."""
    tensors = coin_envs.load_agent(spec, id).tensors
    agent = coin_envs.network_agent(id, kind, tensors, observation="present", max_turns=60)
    names, rng, count = coin_envs.describe(id), np.random.default_rng(0), 24
    landings = [action for action in range(names.action_count) if names.action_parts(action)["type"] == "land"]
    games = coin_envs.make_batch(id, count, observation="present", max_turns=60, autoreset=False)
    step, memory = games.reset(seed=0), np.zeros((count, 2, agent.memory_size), np.float32)
    wins = losses = 0
    while not games.finished().any():
        seats = np.arange(count), step.seat
        probabilities, memory[seats] = agent.decide(step.observation, step.action_mask, memory[seats])
        is_possible = games.observe(step.seat, "belief")[:, names.slices["own_odds"]] > 0
        may_land, chances = step.action_mask[:, landings], probabilities[:, landings]
        is_win = may_land & is_possible & (is_possible.sum(axis=1, keepdims=True) == 1)
        assert (
            (chances[is_win] == 1).all() and not chances[~is_possible].any() and chances[may_land & is_possible].all()
        )
        wins, losses = wins + is_win.sum(), losses + (may_land & ~is_possible).sum()
        weights = rng.random(probabilities.shape) * step.action_mask
        weights[:, landings] = 0
        step = games.step(weights.argmax(axis=1))
    assert min(wins, losses) > 20


@pytest.mark.property
def test_1000_turns_against_an_opponent_that_it_thinks_impossible_never_rule_out_the_truth():
    """Neither seat lands, so both pass up certain wins, and the opponent's other choices are random."""
    with pytest.warns(UserWarning, match="max_turns"):
        agent = coin_envs.load_agent("bayes", ID, max_turns=1000)
    parts, rng = coin_envs.describe(ID).state.slices, np.random.default_rng(0)
    env = coin_envs.aec_env(ID, observation="present", max_turns=1000)
    env.reset(seed=0)
    memory, true_odds = np.zeros((1, agent.memory_size)), []
    while not env.truncations[env.agent_selection]:
        shown = env.last()[0]
        mask = shown["action_mask"].astype(bool)
        weights = mask * 1e-9
        if env.agent_selection == "player_0":
            inputs = shown["observation"][None], mask[None], memory
            (probabilities,), memory = agent.decide(*inputs)
            assert abs(agent.value(*inputs)[0]) <= 1
            weights += probabilities
            state = env.state()
            coins = state[parts["coins"]].reshape(6, 6)
            slots = [(coins @ state[parts[name]]).argmax() for name in ("own_target", "opponent_target")]
            true_odds.append(agent.game.public_beliefs.read_odds(memory)[0, [0, 1], slots])
        weights[LANDINGS] = 0
        env.step(int(rng.choice(len(weights), p=weights / weights.sum())))
    assert len(true_odds) > 500 and np.min(true_odds) > 0
    assert np.mean(true_odds[-100:]) > 0.5  # Knowing nothing would give a sixth.


@pytest.mark.property
def test_any_observation_and_memory_give_probabilities(agent):
    rng, count = np.random.default_rng(0), 300
    watched = Watched(agent)
    coin_envs.evaluate(ID, watched, "random", games=count)
    real_observations, _, real_memory, *_ = (np.concatenate(part)[-count:] for part in zip(*watched.calls, strict=True))
    noise = rng.choice([0, 1, 2, 7, 100, -3, 1e6, 1e30, 0.5], real_memory.shape)
    for observations in (real_observations, rng.random(real_observations.shape) < 0.3):
        for memory in (
            np.zeros_like(real_memory),
            rng.permutation(real_memory),
            noise,
            np.where(rng.random(noise.shape) < 0.02, noise, real_memory),
        ):
            probabilities, _ = agent.decide(observations, np.ones((count, 39), bool), memory)
            assert np.allclose(probabilities.sum(axis=1), 1)


def test_it_is_an_opponent_in_every_form_of_env_and_in_a_pickled_pool():
    pool = pickle.loads(pickle.dumps(coin_envs.OpponentPool([coin_envs.load_agent("bayes", ID)])))
    histories = []
    for opponent in ("bayes", pool):
        env, rng = gym.make(ID, opponent=opponent, observation="history"), np.random.default_rng(0)
        observation, info = env.reset(seed=3)
        terminated = False
        while not terminated:
            observation, _, terminated, _, info = env.step(pick(info["action_mask"], rng))
        histories.append(observation)
    assert np.array_equal(*histories)

    batch, rng, rewards = coin_envs.make_batch(ID, 64, opponent="bayes"), np.random.default_rng(0), []
    step = batch.reset(seed=0)
    for _ in range(20):
        step = batch.step([pick(mask, rng) for mask in step.action_mask])
        rewards += step.rewards[step.terminated, 0].tolist()
    assert np.mean(rewards) < -0.5

    envs = gym.make_vec(ID, 4, opponent="bayes", first=1)
    assert envs.reset(seed=0)[0][:, coin_envs.describe(ID).slices["turn"]].all()


def test_a_drawn_world_has_the_memory_that_the_opponent_would_have_there(agent):
    """In a drawn world the opponent must still know what it saw, or a search would misjudge its threats."""
    position = Position(agent.game)
    targets, coins, first = 0, 0, 0
    for _ in replay(agent, position, [targets, coins, first, 3, 0, 1, 1, 1, 3, 1, 2, 1]):
        pass
    games, opponent = position.games, 1 - position.seat
    worlds = draw_worlds(agent, games, np.zeros(60, np.int64), np.arange(60))
    memories = worlds.memory.read(worlds.records, worlds.rows, opponent, agent.memory_size)
    own_odds = agent.game.public_beliefs.read_odds(memories)[:, 0]
    looked_at, states = 1, worlds.records["state"]
    found_its_coin = states["coins"][:, looked_at] == states["targets"][:, opponent]
    assert 0 < found_its_coin.sum() < 60 and np.allclose(own_odds[:, looked_at], found_its_coin)


def test_a_search_and_a_local_best_response_can_use_it():
    assert coin_envs.evaluate(ID, "search:48:bayes", "random", games=20).score > 0.6
    result = coin_envs.exploitability(ID, "bayes", games=2, rollouts=8)
    assert result.lower_bound and result.agent == "bayes" and result.estimates_agree


@pytest.mark.filterwarnings("ignore:.*was trained on")
def test_openspiel_plays_it_and_finds_the_same_exploitability_for_its_kind():
    game = pyspiel.load_game(ID)
    bots = [AgentBot(game, "bayes", seed=0), AgentBot(game, "random", seed=1)]
    assert np.mean([pyspiel.evaluate_bots(game.new_initial_state(), bots, seed)[0] for seed in range(12)]) > 0
    mini = pyspiel.load_game(MINI, {"max_turns": 2})
    ours = coin_envs.exploitability(MINI, FIXTURE, max_turns=2).exploitability
    assert exploitability(mini, AgentPolicy(mini, FIXTURE)) == pytest.approx(ours, abs=1e-6)


def test_on_another_layout_it_is_refused_with_a_command_that_trains_one(tmp_path):
    with pytest.raises(ValueError, match="another layout") as refusal:
        gym.make(ID, opponent="bayes", layout=LAYOUT)
    program, *arguments = shlex.split(str(refusal.value).partition("run: ")[2])
    small = ["total_steps=8", "n_envs=8", "eval_games=2", "final_games=2", "threads=1"]
    app([*arguments, "--out", str(tmp_path), *(f"--set={each}" for each in small)], standalone_mode=False)
    with warnings.catch_warnings(action="error"):
        gym.make(ID, opponent=tmp_path, layout=LAYOUT).reset(seed=0)
    assert program == "coin-train"
    with pytest.raises(ValueError, match=r"coin-train run which-coin-bayes$"):
        gym.make(ID, opponent=tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"policy.merge.bias": None}, "'policy.merge.bias' is missing"),
        ({"extra.weight": np.ones((1, 1))}, "no tensor named 'extra.weight'"),
        ({"value.places": np.ones((3, 3))}, "'value.places' must have shape"),
        ({"policy.merge.weight": np.ones((65, 384))}, "the layer 'policy.merge' must have"),
    ],
)
def test_tensors_that_dont_fit_are_refused(agent, change, message):
    tensors = {name: tensor for name, tensor in (dict(agent.tensors) | change).items() if tensor is not None}
    with pytest.raises(ValueError, match=message):
        coin_envs.network_agent(ID, "bayes", tensors, observation="present")


def test_other_games_and_observations_are_refused(agent):
    with pytest.raises(ValueError, match="TacticalGame-v0 has no public beliefs"):
        coin_envs.network_agent("TacticalGame-v0", "bayes", agent.tensors)
    with pytest.raises(ValueError, match="observation='present'"):
        coin_envs.network_agent(ID, "bayes", agent.tensors)


def test_a_file_of_version_3_plays_as_it_did():
    """Its exact exploitability depends on every feature and every step of the belief, so this pins them."""
    assert coin_envs.exploitability(MINI, FIXTURE).exploitability == pytest.approx(0.112088, abs=1e-5)
