"""MaskableRecurrentPPO as an ordinary Stable-Baselines3 algorithm."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.ppo_recurrent import MlpLstmPolicy
from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes
from stable_baselines3.common.env_util import make_vec_env as make_sb3_env

import coin_envs
from coin_training import MaskableRecurrentPPO, make_vec_env

SMALL = {"lstm_hidden_size": 16, "net_arch": []}


class Recall(gym.Env):
    """Shows one of two cues, and pays for naming it after a wait. Only action 2 is legal in the wait, and only then."""

    observation_space = gym.spaces.Box(0, 1, (3,))
    action_space = gym.spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.wait = self.np_random.integers(2), self.np_random.integers(1, 4)
        return np.eye(3, dtype=np.float32)[self.cue], {}

    def action_masks(self):
        return np.array([not self.wait, not self.wait, self.wait > 0])

    def step(self, action):
        assert self.action_masks()[action]
        self.wait -= 1
        return np.float32([0, 0, self.wait == 0]), float(action == self.cue), self.wait < 0, False, {}


def new_model(env, policy="MlpLstmPolicy", policy_kwargs=SMALL, **keywords):
    settings = {"n_steps": 16, "batch_size": 64, "n_epochs": 2, "seed": 0, "device": "cpu"}
    return MaskableRecurrentPPO(policy, env, policy_kwargs=dict(policy_kwargs), **settings | keywords)


def test_it_learns_what_only_a_memory_can_and_the_evaluation_callback_sees_that(tmp_path):
    model = new_model(make_sb3_env(Recall, 16), learning_rate=0.01, batch_size=128)
    evaluation = MaskableEvalCallback(make_sb3_env(Recall, 4), None, n_eval_episodes=40, eval_freq=320, verbose=0)
    assert evaluate_policy(model, evaluation.eval_env, 100, deterministic=False)[0] < 0.7
    model.learn(5120, callback=evaluation).save(tmp_path / "model")
    assert evaluation.last_mean_reward == 1
    loaded = MaskableRecurrentPPO.load(tmp_path / "model", env=make_sb3_env(Recall, 2))
    assert evaluate_policy(loaded.learn(32), evaluation.eval_env, 40)[0] == 1


@pytest.mark.parametrize(
    "policy_kwargs",
    [{"n_lstm_layers": 2}, {"shared_lstm": True, "enable_critic_lstm": False}, {"enable_critic_lstm": False}],
)
@pytest.mark.parametrize("batch_size", [None, 21])
def test_an_update_sees_each_step_once_with_the_masks_and_memory_of_its_rollout(policy_kwargs, batch_size):
    env = make_vec_env("WhichCoin-v0", 4, seed=0, illegal="raise", max_turns=12)
    model = new_model(env, policy_kwargs=SMALL | policy_kwargs, learning_rate=0, n_epochs=1)
    for parameter in model.policy.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    batches = list(model.learn(128).rollout_buffer.get(batch_size))
    assert [len(batch.actions) for batch in batches] == ([21, 21, 22] if batch_size else [64])
    assert sorted(torch.cat([batch.returns for batch in batches])) == sorted(model.rollout_buffer.returns.ravel())
    for batch in batches:
        values, log_probs, entropy = model.policy.evaluate_actions(
            batch.observations, batch.actions.long().flatten(), action_masks=batch.action_masks
        )
        assert torch.allclose(log_probs, batch.old_log_prob, atol=1e-5)
        assert torch.allclose(values.flatten(), batch.old_values, atol=1e-5)
        assert (entropy <= batch.action_masks.sum(1).log() + 1e-5).all()


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_it_takes_only_legal_actions_on_every_id(id):
    model = new_model(make_vec_env(id, 2, illegal="raise"), n_epochs=1).learn(32)
    observation, info = gym.make(id).reset(seed=0)
    for _ in range(10):
        action, state = model.predict(observation, action_masks=info["action_mask"])
        assert info["action_mask"][action] and state[0].shape == (1, 1, 16)


def test_a_caller_that_hands_back_the_state_or_gives_no_episode_start_gets_no_other_memory():
    model, observation = new_model(Recall()), np.float32([[1, 0, 0]])
    first = model.predict(observation, None, np.array([True]))[1]
    second = model.predict(observation, first, np.array([False]))[1]
    assert not np.allclose(first, second)
    for episode_start in (np.array([False]), np.array([False]), None):
        assert np.allclose(model.predict(observation, None, episode_start)[1], first)


def test_a_truncated_episode_is_worth_its_last_value():
    env = make_sb3_env(lambda: gym.wrappers.TimeLimit(Recall(), 1), 2)
    model = new_model(env, learning_rate=0, gamma=0.5)
    torch.nn.init.zeros_(model.policy.value_net.weight)
    torch.nn.init.constant_(model.policy.value_net.bias, 3)
    assert np.allclose(model.learn(32).rollout_buffer.rewards, 1.5)


def test_it_takes_dict_observations_and_stock_callbacks():
    space = gym.spaces.Dict(cue=Recall.observation_space)
    env = gym.wrappers.TransformObservation(Recall(), lambda cue: {"cue": cue}, space)
    model = new_model(env, "MultiInputLstmPolicy").learn(1000, callback=StopTrainingOnMaxEpisodes(12))
    assert 24 <= model.num_timesteps <= 48 and model._n_updates > 0


def test_an_env_without_masks_and_a_policy_without_them_are_refused():
    with pytest.raises(ValueError, match="use_masking=False"):
        new_model("CartPole-v1").learn(16)
    assert new_model("CartPole-v1").learn(16, use_masking=False).num_timesteps == 16
    with pytest.raises(ValueError, match=r"subclass coin_training\.MaskableLstmPolicy"):
        new_model(Recall(), MlpLstmPolicy)
    with pytest.raises(ValueError, match="did you mean 'MlpLstmPolicy'"):
        new_model(Recall(), "MlpPolicy")
