"""A batch plays exactly the games that single envs do, as Gymnasium's and SB3's own wrappers of them report."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from sample_games import IDS_AND_MODES, first_legal, pick, plain, small_network
from sb3_contrib import MaskablePPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

import coin_envs
import coin_training

pytestmark = pytest.mark.filterwarnings("ignore:An illegal action", "ignore:small was trained on")
COUNT = 4


def settings(id):
    pool = coin_envs.OpponentPool(["random", "greedy", first_legal, small_network(id)])
    return [{"opponent": "random"}, {"opponent": pool, "illegal": "random", "max_turns": 3, "state_in_info": True}]


def actions_for(masks, rng):
    """Choose random actions, most of them legal."""
    return np.array([pick(mask, rng) if rng.random() < 0.93 else rng.integers(len(mask)) for mask in masks])


def by_env(info, row):
    """Extract one env's info from a vector env's info."""
    keys = [key for key in info if not key.startswith("_") and info[f"_{key}"][row]]
    return {key: by_env(info[key], row) if isinstance(info[key], dict) else info[key][row] for key in keys}


def assert_same(ours, theirs):
    for our_array, their_array in zip(ours[:-1], theirs[:-1], strict=True):
        assert np.array_equal(our_array, their_array)
    for row in range(COUNT):
        assert plain(by_env(ours[-1], row)) == plain(by_env(theirs[-1], row))


def compare_with_singles(id, mode, steps, **options):
    batch, rng, ends = gym.make_vec(id, COUNT, autoreset_mode=mode, **options), np.random.default_rng(0), 0
    singles = SyncVectorEnv([lambda: gym.make(id, **options)] * COUNT, autoreset_mode=mode)
    assert_same(batch.reset(seed=3), singles.reset(seed=3))
    for _ in range(steps):
        actions = actions_for(batch.action_masks(), rng)
        assert_same(result := batch.step(actions), singles.step(actions))
        assert np.array_equal(result[-1]["action_mask"], batch.action_masks()) and batch.action_masks().any(1).all()
        ended = result[2] | result[3]
        ends += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            ours, theirs = (env.reset(options={"reset_mask": ended}) for env in (batch, singles))
            assert np.array_equal(ours[0], theirs[0])
    assert ends and result[0] in batch.observation_space


@pytest.mark.property
@pytest.mark.parametrize("id", coin_envs.IDS)
@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_gymnasium_batch_agrees_with_single_envs(id, mode):
    for options in settings(id):
        compare_with_singles(id, mode, 45, **options)


@pytest.mark.parametrize(("id", "observation"), IDS_AND_MODES)
def test_so_it_does_in_each_observation_mode_and_with_events(id, observation):
    events = observation in ("belief", "coins")
    compare_with_singles(id, AutoresetMode.SAME_STEP, 12, observation=observation, events=events, max_turns=2)


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_an_sb3_batch_agrees_with_single_envs(id):
    def comparable(infos):
        for info in infos:
            info.get("episode", {}).pop("t", None)
            info.setdefault("TimeLimit.truncated", False)
        return plain(infos)

    for options in settings(id):
        batch, rng, ends = coin_training.make_vec_env(id, COUNT, seed=3, **options), np.random.default_rng(0), 0
        singles = DummyVecEnv([lambda options=options: Monitor(gym.make(id, **options))] * COUNT)
        singles.seed(3)
        assert np.array_equal(batch.reset(), singles.reset())
        for _ in range(45):
            masks = np.stack(batch.env_method("action_masks"))
            assert np.array_equal(masks, singles.env_method("action_masks"))
            actions = actions_for(masks, rng)
            (*ours, our_infos), (*theirs, their_infos) = batch.step(actions), singles.step(actions)
            assert plain(ours) == plain(theirs) and comparable(our_infos) == comparable(their_infos)
            assert plain(batch.reset_infos) == plain(singles.reset_infos)
            ends += ours[2].sum()
        assert ends


def test_sb3_adds_no_value_to_the_reward_of_a_game_that_ends_at_max_turns():
    env = coin_training.make_vec_env("WhichCoinMini-v0", 32, seed=0, max_turns=1)
    buffer = MaskablePPO("MlpPolicy", env, n_steps=4, batch_size=128, n_epochs=1, seed=0).learn(128).rollout_buffer
    assert buffer.episode_starts[1:].any() and np.isin(buffer.rewards, (-1, 0, 1)).all()


def test_next_step_is_the_default_and_actions_on_reset_steps_are_ignored():
    env = gym.make_vec("WhichCoin-v0", 2, max_turns=1, first=0, illegal="raise")
    assert env.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP and not isinstance(env, SyncVectorEnv)
    env.reset(seed=0, options={"dice": [1]})
    assert env.step([3, 3])[3].all()
    _, rewards, terminated, truncated, info = env.step([-5, 999])
    assert not (rewards.any() or terminated.any() or truncated.any()) and "illegal_action" not in info


def test_without_autoreset_a_step_after_an_end_raises():
    env = gym.make_vec("WhichCoin-v0", 2, autoreset_mode="Disabled", first=0)
    env.reset(seed=0, options={"dice": [1]})
    env.step([3, 38])
    with pytest.raises(ResetNeeded, match="reset_mask"):
        env.step([3, 3])


@pytest.mark.parametrize(("action", "message"), [(38, "illegal in env 1"), (39, "in env 1 is not from 0 to 38")])
def test_a_refused_action_changes_no_game_in_the_batch(action, message):
    env = gym.make_vec("WhichCoin-v0", 2, illegal="raise", first=0)
    env.reset(seed=0, options={"dice": [1]})
    before = env.state()
    with pytest.raises(ValueError, match=message):
        env.step([3, action])
    assert np.array_equal(env.state(), before)


def test_sb3s_options_script_each_env():
    env = coin_training.make_vec_env("WhichCoin-v0", 2, first=0)
    env.set_options([{"dice": [1]}, {"dice": [0]}])
    env.reset()
    assert [np.flatnonzero(mask)[0] for mask in env.action_masks()] == [3, 22]


@pytest.mark.parametrize("make", [gym.make_vec, coin_training.make_vec_env])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_a_batch_continues_identically(make, duplicate):
    env = make("WhichCoin-v0", COUNT, **settings("WhichCoin-v0")[1])
    env.reset()
    runs = [[each.step(each.action_masks().argmax(axis=1)) for _ in range(9)] for each in (env, duplicate(env))[::-1]]
    assert plain(runs[0]) == plain(runs[1])


def test_gymnasiums_own_vector_env_takes_a_pool():
    pool = coin_envs.OpponentPool([small_network("WhichCoin-v0")])
    envs = [gym.make_vec("WhichCoin-v0", 2, vectorization_mode=mode, opponent=pool) for mode in ("sync", None)]
    assert np.array_equal(*(env.reset(seed=0)[0] for env in envs))
