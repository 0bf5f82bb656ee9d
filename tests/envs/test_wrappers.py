"""Our envs under other libraries' wrappers and collectors."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecCheckNan, VecFrameStack

import coin_envs
import coin_training

ID = "WhichCoinMini-v0"
KEYS = {"action_mask", "outcome", "reason", "illegal_action"}


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_numeric_info_has_the_same_keys_always_and_says_what_the_words_do(id):
    worded, numeric = (gym.make(id, illegal="random", max_turns=6, numeric_info=flag) for flag in (False, True))
    reasons, endings = coin_envs.describe(id).reasons, 0
    worded.action_space.seed(0)
    for seed in range(10):
        worded.reset(seed=seed)
        assert numeric.reset(seed=seed)[1].keys() == KEYS
        words = {}
        while "outcome" not in words:
            action = worded.action_space.sample()
            words, numbers = worded.step(action)[4], numeric.step(action)[4]
            assert numbers.keys() == KEYS
            assert numbers["outcome"] == {None: 0, "win": 1, "loss": -1, "unfinished": 2}[words.get("outcome")]
            assert numbers["reason"] == (reasons.index(words["reason"]) if "reason" in words else -1)
            assert numbers["illegal_action"] == words.get("illegal_action", False)
            endings += numbers["outcome"] != 0
    assert endings == 10


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_numeric_info_goes_through_numpy_to_torch(mode):
    envs = gym.make_vec(ID, 16, numeric_info=True, state_in_info=True, autoreset_mode=mode)
    envs = gym.wrappers.vector.NumpyToTorch(envs)
    _, info = envs.reset(seed=0)
    keys, endings = set(), 0
    for _ in range(12):
        _, rewards, terminated, truncated, info = envs.step(info["action_mask"].argmax(1))
        outcomes = info.get("final_info", info)["outcome"]
        assert torch.equal(outcomes, torch.where(truncated, 2, rewards.long()))
        keys.add(frozenset(info))
        endings += int((terminated | truncated).sum())
    assert len(keys) == 1 and endings > 16


def test_minari_collects_whole_games_with_their_infos(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    import minari

    env = minari.DataCollector(gym.make(ID, numeric_info=True), record_infos=True)
    for seed in range(3):
        info = env.reset(seed=seed)[1]
        while not info["outcome"]:
            info = env.step(info["action_mask"].argmax())[4]
    with pytest.warns(UserWarning):  # Minari warns that the dataset has no author or description.
        dataset = env.create_dataset("coins/mini-v0")
    assert dataset.total_episodes == 3
    for episode in dataset:
        assert episode.infos["outcome"][-1] == (episode.rewards[-1] or 2)
        assert episode.infos["action_mask"][np.arange(len(episode)), episode.actions].all()


def test_numeric_info_refuses_events():
    with pytest.raises(ValueError, match="events are text"):
        gym.make(ID, numeric_info=True, events=True)


def test_masks_can_be_reached_under_wrappers():
    env = gym.wrappers.FrameStackObservation(gym.wrappers.RecordEpisodeStatistics(gym.make(ID)), 2)
    mask = env.reset(seed=0)[1]["action_mask"]
    assert np.array_equal(env.get_wrapper_attr("action_masks")(), mask)
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(ID, 2))
    masks = envs.reset(seed=0)[1]["action_mask"]
    assert np.array_equal(envs.unwrapped.action_masks(), masks)
    stacked = VecFrameStack(coin_training.make_vec_env(ID, 2, seed=0), 2)
    stacked.reset()
    assert np.array_equal(stacked.env_method("action_masks"), masks)


def test_the_sb3_env_takes_a_new_opponent_by_set_attr_and_refuses_fixed_options():
    env = VecCheckNan(coin_training.make_vec_env(ID, 2, seed=0, opponent="random", observation="present"))
    env.set_attr("opponent", "greedy")
    env.reset()
    infos = [info for _ in range(20) for info in env.step(env.action_masks().argmax(1))[3]]
    assert {info["opponent"] for info in infos if "opponent" in info} == {"greedy"}
    assert env.get_attr("opponent")[0].name == "greedy"
    assert env.env_method("get_wrapper_attr", "observation_mode", indices=[1]) == ["present"]
    with pytest.raises(ValueError, match="max_turns is fixed"):
        env.set_attr("max_turns", 3)


def test_gymnasiums_own_batch_takes_a_new_opponent_by_set_attr():
    envs = gym.make_vec(ID, 2, "sync")
    envs.set_attr("opponent", "random")
    assert [agent.name for agent in envs.get_attr("opponent")] == ["random"] * 2
