"""Compiled code checks nothing, so each public argument must refuse wrong types, shapes, ranges and NaN itself."""

import traceback

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from sample_games import plain, small_network

import coin_envs
import coin_training
from coin_envs import OpponentPool, SelfPlay, View, load_agent

WHICH, TACTICAL = "WhichCoin-v0", "TacticalGame-v0"
WRONG_EVERYWHERE = [
    np.nan, np.inf, -1, -(2**70), 10**400, -0.5, 1j, "", "nonsense", b"\1", {"a": 1}, {2}, object(), int, [[1], [1, 2]],
    [np.nan] * 2, [2**70] * 3, [-1] * 6, [None, "x"], np.full((2, 2), -1), np.array([0.5, 1.5]), np.array(np.nan),
]  # fmt: skip
NOT_WHOLE = [True, np.True_, 1.5, 1.0, "1"]


def live(env):
    env.reset(seed=0)
    return env


def sb3_batch(**options):
    env = coin_training.make_vec_env(WHICH, 2, **options)
    env.reset()
    return env


def view():
    return View(live(coin_envs.aec_env(WHICH)).stepper.games, 0, 0)


def option(name, id=WHICH):
    return lambda value: gym.make_vec(id, 1, **{name: value})


def script(name, id=WHICH):
    return lambda value: gym.make(id).reset(options={name: value})


OBSERVATION = np.zeros(gym.make(WHICH).observation_space.shape)
RIM = [(0, 2), (1, 4), (4, 5), (6, 4), (5, 2)]

# Each argument's call, and the values that are wrong for it in particular.
ARGUMENTS = {
    "id": (coin_envs.aec_env, [None, "WhichCoin-v1"]),
    "max_turns": (option("max_turns"), [0, 1001, *NOT_WHOLE]),
    "Tactical max_turns": (option("max_turns", TACTICAL), [0, 10_001]),
    "observation": (option("observation"), ["planes", "state", "turn", 0]),
    "first": (option("first"), [2, *NOT_WHOLE]),
    "illegal": (option("illegal"), [None, 0]),
    "events": (option("events"), [None, 1]),
    "state_in_info": (option("state_in_info"), [None, "yes"]),
    "mask_in_observation": (option("mask_in_observation"), [None, 1]),
    "render_mode": (lambda value: coin_envs.aec_env(WHICH, render_mode=value), ["svg"]),
    "opponent": (option("opponent"), [None]),
    "layout": (option("layout"), [[], RIM, *([*RIM, cell] for cell in [(0, 2), (3, 3), (1, 2), (1, 1), (9, 9), (2,)])]),
    "ranges": (option("ranges", TACTICAL), [3, (1, 2), (0, 2, 3), (1, 2, 8), (1, 2, 3.0)]),
    "ranges in fog": (option("ranges", "TacticalGameFog-v0"), [(1, 2, 4)]),
    "centre": (option("centre", TACTICAL), ["center", True]),
    "setup": (option("setup", TACTICAL), [True]),
    "autoreset_mode": (option("autoreset_mode"), [None, 0]),
    "num_envs": (lambda value: gym.make_vec(WHICH, value), [0, 65_537, None, *NOT_WHOLE]),
    "n_envs": (lambda value: coin_training.make_vec_env(WHICH, value), [0, 65_537, None]),
    "seed": (lambda value: gym.make(WHICH).reset(seed=value), [2**64, *NOT_WHOLE]),
    "a batch's seed": (lambda value: gym.make_vec(WHICH, 2).reset(seed=value), [2**64, [1], [1, 2, 3], *NOT_WHOLE]),
    "PettingZoo's seed": (lambda value: coin_envs.aec_env(WHICH).reset(seed=value), [2**64]),
    "SB3's seed": (lambda value: sb3_batch(seed=value), [2**64]),
    "scripted first": (script("first"), [2, True]),
    "dice": (script("dice"), [3, [6], [1.0], "123", [1] * 1_000_001, range(10**12)]),
    "attack dice": (script("dice", TACTICAL), [[0], [7]]),
    "coins": (script("coins"), [[0] * 6, range(5), range(1, 7)]),
    "targets": (script("targets"), [[1, 1], [0, 6], [0]]),
    "reset_mask": (lambda value: live(gym.make_vec(WHICH, 2)).reset(options={"reset_mask": value}), [[True], [0, 1]]),
    "action": (lambda value: live(gym.make(WHICH)).step(value), [None, 39, 256 + 3, np.array([3, 3]), *NOT_WHOLE]),
    "PettingZoo's action": (lambda value: live(coin_envs.aec_env(WHICH)).step(value), [None, 39, *NOT_WHOLE]),
    "actions": (
        lambda value: live(gym.make_vec(WHICH, 2)).step(value),
        [None, 3, [3], [3, 39], [[3], [3]], [True, True], np.full(2, 2**64 - 1, np.uint64)],
    ),
    "SB3's actions": (lambda value: sb3_batch().step(value), [None, [3], [3, 39]]),
    "PettingZoo's agent": (lambda value: live(coin_envs.aec_env(WHICH)).observe(value), [0, "player_2"]),
    "agent's seed": (lambda value: load_agent("random", WHICH, seed=value), [2**64]),
    "agent's observation": (lambda value: load_agent("random", WHICH, observation=value), ["state"]),
    "deterministic": (lambda value: load_agent("random", WHICH, deterministic=value), [None, 1]),
    "predict's observation": (
        small_network(WHICH).predict,
        [None, OBSERVATION[1:], OBSERVATION[None, None], OBSERVATION + np.nan, OBSERVATION + 1e300],
    ),
    "action_masks": (
        lambda value: small_network(WHICH).predict(OBSERVATION, action_masks=value),
        [1, np.zeros(39), np.ones(38), np.ones((2, 39)), np.full(39, 2), np.full(39, np.nan)],
    ),
    "act's view": (load_agent("greedy", WHICH).act, [None]),
    "pool's agents": (OpponentPool, ["greedy"]),
    "max_size": (lambda value: OpponentPool(max_size=value), [0, 10_001, None, *NOT_WHOLE]),
    "weight": (lambda value: OpponentPool().add("random", weight=value), [0, None, True]),
    "SelfPlay's env": (lambda value: SelfPlay(value, OpponentPool()), [gym.make("CartPole-v1")]),
    "SelfPlay's pool": (lambda value: SelfPlay(gym.make(WHICH), value), [None, ["greedy"]]),
    "callback's pool": (coin_training.SelfPlayCallback, [None]),
    "every": (lambda value: coin_training.SelfPlayCallback(OpponentPool(), every=value), [0, None]),
    "sample's seed": (lambda value: view().sample(value), [2**64]),
    "view's mode": (lambda value: view().observe(value), ["state"]),
    "sample's action": (lambda value: view().sample().step(value), [None, 38, 39]),
    "sample's seat": (lambda value: view().sample().observe(value), [None, 2]),
    "reward's seat": (lambda value: view().sample().reward(value), [None, 2]),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("argument", ARGUMENTS)
def test_a_wrong_value_is_refused_in_one_line_of_our_own(argument):
    call, wrong_here = ARGUMENTS[argument]
    for value in (*WRONG_EVERYWHERE, *wrong_here):
        with pytest.raises(ValueError) as refusal:
            call(value)
        last = traceback.extract_tb(refusal.tb)[-1]
        assert last.line.startswith("raise") and ("coin_envs" in last.filename or "training" in last.filename), value
        assert str(refusal.value).isprintable() and len(str(refusal.value)) < 500


@pytest.mark.parametrize("make", [gym.make, coin_envs.aec_env])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"illegal": "ignore"}, "forfeit, raise, random"),
        ({"observation": "planes"}, "belief, history, present"),
        ({"first": 2}, "None, 0, 1"),
        ({"max_turn": 5}, "did you mean 'max_turns'"),
        ({"oponent": "random"}, "did you mean 'opponent'"),
        ({"count": 2, "centre": "any"}, "max_turns, layout; not 'count'"),
    ],
)
def test_a_bad_option_lists_the_good_ones(make, options, message):
    with pytest.raises(ValueError, match=message):
        make(WHICH, **options)


@pytest.mark.parametrize("make", [gym.make, coin_envs.aec_env, lambda id: gym.make_vec(id, 2)])
def test_nothing_works_before_a_reset_and_a_refused_reset_loses_nothing(make):
    env = make(WHICH)
    for call in (env.state, env.render, lambda: env.step([0, 0])):
        with pytest.raises(ResetNeeded):
            call()
    before = live(env).state()
    for arguments in ({"seed": -1}, {"options": [1]}, {"seed": 1, "options": {"dice": [9]}}):
        with pytest.raises(ValueError):
            env.reset(**arguments)
    assert plain(env.state()) == plain(before)


@pytest.mark.parametrize(
    ("id", "options", "message"),
    [
        (WHICH, {"observation": "history", "max_turns": 1000}, "observation='history' needs 42,043 .* at most 3,192"),
        (TACTICAL, {"events": True, "max_turns": 10_000}, "events=True"),
    ],
)
def test_a_batch_too_large_for_memory_is_refused_before_it_is_made(id, options, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec(id, 65_536, **options)


def test_so_is_a_script_too_long_for_its_batch():
    with pytest.raises(ValueError, match="the list of dice"):
        gym.make_vec(TACTICAL, 2000, max_turns=10_000).reset(options={"dice": [1] * 100_000})


@pytest.mark.property
def test_actions_and_observations_may_come_in_any_integer_type_or_memory_order():
    for action in (np.uint8(3), np.int32(3), np.array(3), np.array([3])):
        env = gym.make(WHICH, illegal="raise", max_turns=1)
        env.reset(options={"first": 0, "dice": [1]})
        assert env.step(action)[0][3] == 1
    env = gym.make_vec(WHICH, 2, illegal="raise", max_turns=1)
    observations, _ = env.reset(options={"first": 0, "dice": [1]})
    assert env.step(np.array([7, 0, 3], ">u2")[::-2])[0].argmax(axis=1).tolist() == [3, 7]
    agent = small_network(WHICH)
    assert np.array_equal(
        agent.probabilities(np.asfortranarray(observations, float)), agent.probabilities(observations)
    )


@pytest.mark.property
@pytest.mark.parametrize("id", coin_envs.IDS)
def test_the_longest_game_fits_its_records(id):
    """Which Coin rolls only nulls here, since each null adds a possible swap that the other seat must track."""
    is_which_coin = "layout" in coin_envs.describe(id).options
    options = {"max_turns": 1000, "observation": "history"} if is_which_coin else {"max_turns": 300}
    env, rng = coin_envs.aec_env(id, illegal="raise", **options), np.random.default_rng(0)
    env.reset(seed=0, options={"dice": [0] * 1000 if is_which_coin else []})
    games = env.stepper.games
    while "outcome" not in env.infos["player_0"]:
        legal = games.status[0]["legal"][: games.status[0]["legal_count"]]
        env.step(rng.choice(legal) if is_which_coin else legal[-1])
    assert env.infos["player_0"]["reason"] == "max_turns" and env.last()[0] in env.observation_space("player_0")


TAKERS_OF_OPTIONS = {
    "gym.make": lambda **options: gym.make(WHICH, **options),
    "gym.make_vec": lambda **options: gym.make_vec(WHICH, 2, **options),
    "Gymnasium's own batch": lambda **options: gym.make_vec(WHICH, 2, "sync", **options),
    "make_vec_env": lambda **options: coin_training.make_vec_env(WHICH, 2, **options),
    "make_batch": lambda **options: coin_envs.make_batch(WHICH, 2, **options),
    "aec_env": lambda **options: coin_envs.aec_env(WHICH, **options),
    "describe": lambda **options: coin_envs.describe(WHICH, **options),
    "check_game": lambda **options: coin_envs.check_game(WHICH, **options),
    "load_agent": lambda **options: load_agent("champion", WHICH, **options),
    "save_agent": lambda **options: coin_envs.save_agent("champion", "agent.safetensors", WHICH, **options),
    "entity_features": lambda **options: coin_envs.entity_features(WHICH, **options),
    "evaluate": lambda **options: coin_envs.evaluate(WHICH, "greedy", "random", **options),
    "tournament": lambda **options: coin_envs.tournament(WHICH, ["greedy", "random"], **options),
    "compare": lambda **options: coin_envs.compare(WHICH, ["greedy"], ["random"], **options),
    "exploitability": lambda **options: coin_envs.exploitability(WHICH, "champion", **options),
    "equilibrium": lambda **options: coin_envs.equilibrium("WhichCoinMini-v0", **options),
}


@pytest.mark.parametrize("taker", TAKERS_OF_OPTIONS)
def test_an_unknown_option_is_both_pythons_type_error_and_a_value_error(taker):
    with pytest.raises(TypeError, match=r"unexpected keyword argument 'max_turn'.*did you mean 'max_turns'") as caught:
        TAKERS_OF_OPTIONS[taker](max_turn=3)
    assert isinstance(caught.value, ValueError)
