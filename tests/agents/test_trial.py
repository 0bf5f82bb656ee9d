"""A policy or network whose answers depend on more than its inputs is refused wherever that would mislead."""

import numpy as np
import pyspiel
import pytest
import torch
from sample_policies import Counting
from tiny_runs import train

import coin_envs
from coin_envs import AgentError, OpponentPool
from coin_envs.openspiel import AgentPolicy
from coin_envs.play.menu import Menu

MINI = "WhichCoinMini-v0"
SHORT = {"max_turns": 2}
OWN_STATE = "random numbers of its own, or keeps state outside its memory"
OTHER_ROWS = "depends on its row or on the other games"


def leaning(slopes, action_masks):
    return np.exp(slopes * np.arange(action_masks.shape[1]) / 4)


class Style(coin_envs.Policy):
    def __init__(self, slope):
        self.slope = slope

    def decide(self, observations, action_masks, memory):
        return leaning(np.full((len(memory), 1), self.slope), action_masks), memory


class WithDice(coin_envs.Policy):
    def __init__(self):
        self.rng = np.random.default_rng(0)


class StyleInMemory(WithDice):
    memory_size = 1

    def decide(self, observations, action_masks, memory):
        memory = np.where(memory == 0, self.rng.choice([-1, 1], memory.shape), memory)
        return leaning(memory, action_masks), memory


class StyleInAttribute(WithDice):
    memory_size = 1

    def decide(self, observations, action_masks, memory):
        if not memory.any():
            self.slope = self.rng.choice([-1, 1])
        return leaning(np.full(memory.shape, self.slope), action_masks), memory + 1


class SometimesRandom(WithDice):
    rate = 0.02

    def decide(self, observations, action_masks, memory):
        return leaning(self.rng.random((len(memory), 1)) > self.rate, action_masks), memory


class CountsItsCalls(coin_envs.Policy):
    calls = 0

    def decide(self, observations, action_masks, memory):
        self.calls += 1
        return leaning(np.full((len(memory), 1), self.calls % 2), action_masks), memory


class CentresTheBatch(coin_envs.Policy):
    def decide(self, observations, action_masks, memory):
        totals = observations @ np.linspace(0, 1, observations.shape[1])[:, None]
        return leaning(totals - totals.mean(), action_masks), memory


class SeedsEachCall(coin_envs.Policy):
    def decide(self, observations, action_masks, memory):
        return np.random.default_rng(0).random(action_masks.shape), memory


FAULTS = {
    StyleInMemory: OWN_STATE,
    StyleInAttribute: OWN_STATE,
    SometimesRandom: OWN_STATE,
    CountsItsCalls: OWN_STATE,
    CentresTheBatch: OTHER_ROWS,
    SeedsEachCall: OTHER_ROWS,
}


@pytest.mark.parametrize(("faulty", "cause"), FAULTS.items())
@pytest.mark.parametrize("method", ["exact", "local"])
def test_exploitability_is_refused_with_the_cause(faulty, cause, method):
    for spec in (faulty(), OpponentPool(["greedy", faulty()])):
        with pytest.raises(AgentError, match=f"'{faulty.__name__}' .*{cause}"):
            coin_envs.exploitability(MINI, spec, method=method, games=2, **SHORT)


def test_a_comparison_and_an_openspiel_policy_are_refused():
    with pytest.raises(AgentError, match=OWN_STATE):
        coin_envs.compare(MINI, StyleInMemory(), "greedy", metric="exploitability", **SHORT)
    with pytest.raises(AgentError, match=OWN_STATE):
        AgentPolicy(pyspiel.load_game(MINI), StyleInMemory())


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_search_refuses_its_guide_only_if_it_is_inconsistent(id):
    with pytest.raises(AgentError, match=f"search:4:.*{OWN_STATE}"):
        coin_envs.load_agent(f"search:4:python:{__name__}:CountsItsCalls", id)
    assert coin_envs.load_agent("search:4:python:sample_policies:Counting", id).memory_size == 1


def test_the_page_takes_an_inconsistent_policy_as_an_opponent_but_not_as_an_adviser():
    with pytest.raises(AgentError, match=f"CentresTheBatch.*{OTHER_ROWS}"):
        Menu(MINI, adviser=CentresTheBatch())
    offer = Menu(MINI, [CentresTheBatch()]).offers[MINI]
    assert "CentresTheBatch" in offer.opponents.keys() - offer.advisers.keys()


class Changed(torch.nn.Linear):
    def __init__(self, change):
        super().__init__(32, 12)
        self.change = change

    def forward(self, observations):
        outputs = super().forward(observations)
        return self.change(outputs[:, 1:], outputs[:, 0])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda logits, values: (logits.softmax(1), values), "gives probabilities, and must give logits"),
        (lambda logits, values: (logits - logits.mean(0), values), OTHER_ROWS),
        (lambda logits, values: (logits, values / values.std().nan_to_num(1)), OTHER_ROWS),
        (lambda logits, values: (logits.squeeze(), values), r"logits of shape \(1, 11\), not \(11,\)"),
    ],
)
def test_a_network_that_would_be_misread_is_refused_when_it_is_loaded(change, cause):
    with pytest.raises(AgentError, match=f"Changed.*{cause}"):
        coin_envs.load_agent(Changed(change), MINI)


def test_a_network_that_gives_log_probabilities_plays_by_them():
    module = Changed(lambda logits, values: logits.log_softmax(1))
    expected = module(torch.ones(1, 32)).exp().detach()[0]
    assert np.allclose(coin_envs.load_agent(module, MINI).probabilities(np.ones(32)), expected, atol=1e-6)


def test_a_noisy_network_plays_but_has_no_exploitability():
    noisy = Changed(lambda logits, values: logits + torch.randn_like(logits))
    assert coin_envs.evaluate(MINI, noisy, "random", 10).illegal_actions == [0, 0]
    with pytest.raises(AgentError, match=OWN_STATE):
        coin_envs.exploitability(MINI, noisy, **SHORT)


def test_a_network_that_mixes_games_behind_a_head_of_zeros_is_refused_before_training(tmp_path):
    def network(observation_space, action_space):
        module = Changed(lambda logits, values: (logits - logits.mean(0), values))
        for parameter in module.parameters():
            torch.nn.init.zeros_(parameter)
        return module

    with pytest.raises(ValueError, match=OTHER_ROWS):
        train(tmp_path / "run", "which-coin-mini", network=network)
    assert not list(tmp_path.iterdir())


def test_the_advised_pool_plays_as_the_refused_policy_does_and_has_an_exploitability():
    pool = OpponentPool([Style(-1), Style(1)], weights=[1, 1])
    advised, refused = (coin_envs.evaluate(MINI, spec, "greedy", 20_000) for spec in (pool, StyleInMemory()))
    assert advised.low < refused.high and refused.low < advised.high
    assert coin_envs.exploitability(MINI, pool).score > 1 - advised.low


def test_a_policy_may_overwrite_its_arguments_and_count_its_calls():
    class Untidy(Counting):
        calls = 0

        def decide(self, observations, action_masks, memory):
            self.calls += 1
            probabilities, _ = super().decide(observations, action_masks, memory)
            memory += 1
            observations[:] = 0
            return probabilities, memory

    untidy, tidy = (coin_envs.exploitability(MINI, spec, **SHORT).exploitability for spec in (Untidy(), Counting()))
    assert untidy == tidy
