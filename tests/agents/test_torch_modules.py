"""A plain torch module is an agent, wherever a spec is asked for."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch import nn

import coin_envs

MINI = "WhichCoinMini-v0"


def sequential(id=MINI, observation=None):
    """Its last layer is not one that our MLP has, so torch runs it."""
    game = coin_envs.describe(id, observation=observation)
    inputs = int(np.prod(game.observation.shape))
    return nn.Sequential(nn.Flatten(), nn.Dropout(), nn.Linear(inputs, game.action_count), nn.LogSoftmax(1))


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_it_plays_a_frozen_copy_in_evaluation_mode(id):
    module = sequential(id)
    step = coin_envs.make_batch(id, 4).reset(seed=0)
    with torch.no_grad():
        logits = module[2](torch.tensor(step.observation).flatten(1))
        agent = coin_envs.load_agent(module, id)
        module[2].weight.zero_()
    expected = logits.masked_fill(~torch.tensor(step.action_mask), -np.inf).softmax(1)
    assert np.allclose(agent.decide(step.observation, step.action_mask, None)[0], expected, atol=1e-6)
    assert module.training


def test_it_serves_in_envs_matches_pools_and_exploitability():
    module = sequential()
    assert gym.make(MINI, opponent=module, first=1).reset(seed=0)
    pool = pickle.loads(pickle.dumps(coin_envs.OpponentPool([module])))
    assert coin_envs.evaluate(MINI, module, pool, games=20).illegal_actions == [0, 0]
    alone, pooled = (coin_envs.exploitability(MINI, spec, max_turns=2).exploitability for spec in (module, pool))
    assert alone == pytest.approx(pooled)


def test_its_observation_mode_is_its_own_or_the_one_asked_for():
    module = sequential(observation="present")
    with pytest.raises(ValueError, match=r"Sequential: on 3 observations of shape \(32,\) \(observation='belief'\)"):
        coin_envs.load_agent(module, MINI)
    assert coin_envs.load_agent(module, MINI, observation="present").observation == "present"
    module.observation = "present"
    assert coin_envs.load_agent(module, MINI, observation="belief").observation == "present"


def test_its_type_decides_how_it_plays_and_not_the_names_of_its_layers_or_methods():
    class Named(nn.Module):
        def __init__(self):
            super().__init__()
            self.act, self.predict = nn.ReLU(), nn.Linear(32, 11)

        def forward(self, observations):
            return self.predict(self.act(observations))

    class NoForward(nn.Module):
        def act(self, view):
            return view.legal_actions()[0]

    module = Named()
    expected = module(torch.ones(32)).softmax(0).detach()
    assert np.allclose(coin_envs.load_agent(module, MINI).probabilities(np.ones(32)), expected, atol=1e-6)
    assert coin_envs.evaluate(MINI, NoForward(), "random", games=10).illegal_actions == [0, 0]


@pytest.mark.parametrize(("activation", "suffix"), [(nn.ReLU, "safetensors"), (nn.Tanh, "onnx")])
def test_a_plain_sequential_is_one_of_our_mlps_with_no_values(activation, suffix, tmp_path):
    module = nn.Sequential(nn.Linear(35, 8), activation(), nn.Linear(8, 8), activation(), nn.Linear(8, 11))
    agent = coin_envs.load_agent(module, MINI)
    assert (agent.kind, agent.observation) == ("mlp", "present")
    observation = np.linspace(0, 1, 35, dtype=np.float32)
    expected = module(torch.tensor(observation)).softmax(0).detach()
    saved = coin_envs.load_agent(coin_envs.save_agent(module, tmp_path / f"agent.{suffix}", MINI), MINI)
    for each in (agent, saved):
        assert np.allclose(each.probabilities(observation), expected, atol=1e-6) and not hasattr(each, "value")
    assert coin_envs.evaluate(MINI, agent, saved, games=20).illegal_actions == [0, 0]


def test_saving_it_again_takes_the_new_weights_without_a_new_trace(tmp_path, monkeypatch):
    module = sequential()
    coin_envs.save_agent(module, tmp_path / "first.onnx", MINI)
    monkeypatch.delattr(torch.onnx, "export")
    torch.nn.init.normal_(module[2].weight)
    saved = coin_envs.load_agent(coin_envs.save_agent(module, tmp_path / "second.onnx", MINI), MINI)
    assert np.array_equal(saved.module_weights["2.weight"], module[2].weight.detach())
