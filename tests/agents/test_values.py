"""`value`: a user's `Policy` and every network give it alike, and hints, reviews and both searches use it."""

from pathlib import Path

import numpy as np
import pytest
import torch

import coin_envs
from coin_envs.play.analysis import Analysis
from coin_envs.play.series import Series, play_out

MINI = "WhichCoinMini-v0"
FIXTURES = Path(__file__).parents[1] / "fixtures"
NETWORKS = [
    *((id, name) for id in coin_envs.IDS for name in ("champion", "grandmaster")),
    (MINI, FIXTURES / "agent-v2-lstm.safetensors"),
    (MINI, FIXTURES / "agent-v1.onnx"),
]


class WithoutValues(coin_envs.Policy):
    """Plays as a loaded agent does."""

    def __init__(self, agent):
        self.agent = agent
        self.observation = agent.observation
        self.memory_size = agent.memory_size

    def decide(self, observations, action_masks, memory):
        return self.agent.decide(observations, action_masks, memory)


class WithValues(WithoutValues):
    def value(self, observations, action_masks, memory):
        return self.agent.value(observations, action_masks, memory)


class Even(coin_envs.Policy):
    def decide(self, observations, action_masks, memory):
        return action_masks, memory


class Valuing(Even):
    def __init__(self, answer):
        self.answer = answer

    def value(self, observations, action_masks, memory):
        return self.answer(len(observations))


def first_hint(spec, id=MINI):
    adviser = coin_envs.load_agent(spec, id)
    return Series(adviser.game, coin_envs.load_agent("random", id), seed=0).hint(adviser)


def network_and_wrappers(id, spec):
    """A network, the same as a user's policy, and the same without its values."""
    network = coin_envs.load_agent(spec, id)
    return network, WithValues(network), WithoutValues(network)


@pytest.mark.parametrize(("id", "spec"), NETWORKS)
def test_a_network_gives_each_game_a_value_that_does_not_depend_on_the_batch(id, spec):
    agent = coin_envs.load_agent(spec, id)
    step = coin_envs.make_batch(id, 300, observation=agent.observation).reset(seed=0)
    inputs = step.observation, step.action_mask, np.random.default_rng(0).random((300, agent.memory_size), np.float32)
    values = agent.value(*inputs)
    assert values.shape == (300,) and values.any()
    assert agent.value(*(each[-1:] for each in inputs)) == pytest.approx(values[-1:], abs=1e-5)


def test_an_mlps_value_is_that_of_its_value_head():
    rng = np.random.default_rng(0)
    tensors = {"policy.0.weight": np.zeros((11, 32)), "policy.0.bias": np.zeros(11)}
    tensors |= {"value.0.weight": rng.normal(size=(1, 32)), "value.0.bias": np.ones(1)}
    observations = rng.random((5, 32))
    values = coin_envs.network_agent(MINI, "mlp", tensors).value(observations, np.ones((5, 11), bool), None)
    assert values == pytest.approx(observations @ tensors["value.0.weight"][0] + 1, abs=1e-5)


@pytest.mark.parametrize("spec", ["random", "greedy", "search:2:champion", Even()])
def test_an_agent_without_values_has_no_value(spec):
    assert not hasattr(coin_envs.load_agent(spec, MINI), "value")


@pytest.mark.parametrize(("id", "spec"), NETWORKS)
def test_a_hint_shows_a_policys_value(id, spec):
    own, wrapped, without = (first_hint(each, id)["value"] for each in network_and_wrappers(id, spec))
    assert own is not None and (wrapped, without) == (own, None)


@pytest.mark.parametrize("spec", ["champion", FIXTURES / "agent-v2-lstm.safetensors"])
def test_a_review_uses_a_policys_value(spec):
    player = coin_envs.load_agent("random", MINI)
    record = play_out(player.game, [player, player], seed=3)

    def chances(adviser):
        analysis = Analysis(record, coin_envs.load_agent(adviser, MINI), 0)
        while not (result := analysis.work())["is_done"]:
            pass
        return [(point["revision"], point["luck"]) for point in result["points"]]

    own, wrapped, without = map(chances, network_and_wrappers(MINI, spec))
    assert own == wrapped != without


def test_a_search_uses_a_policys_value(monkeypatch):
    def outcomes(guide):
        monkeypatch.setitem(globals(), "GUIDE", guide)
        return coin_envs.evaluate("WhichCoin-v0", f"search:48:python:{__name__}:GUIDE", "greedy", 10).outcomes

    own, wrapped, without = map(outcomes, network_and_wrappers("WhichCoin-v0", "champion"))
    assert own == wrapped != without


def test_a_local_best_response_uses_a_policys_value():
    own, wrapped, without = (
        coin_envs.exploitability("WhichCoin-v0", each, games=2, rollouts=8).score
        for each in network_and_wrappers("WhichCoin-v0", "champion")
    )
    assert wrapped == pytest.approx(own, abs=1e-12) and without != pytest.approx(own, abs=1e-6)


@pytest.mark.parametrize(("answer", "shown"), [(lambda n: torch.full((n,), 0.25), 0.25), (lambda n: [7] * n, 1)])
def test_a_value_may_be_a_tensor_or_a_list_and_is_shown_within_the_range_of_rewards(answer, shown):
    assert first_hint(Valuing(answer))["value"] == shown


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda n: np.zeros((n, 2)), r"values of shape \(1,\), not \(1, 2\)"),
        (lambda n: np.full(n, np.nan), "NaN or infinite values"),
        (lambda n: "high", "arrays of numbers"),
        (lambda n: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_bad_value_names_the_agent_and_the_cause(answer, cause):
    with pytest.raises(coin_envs.AgentError, match=f"Valuing.*{cause}"):
        first_hint(Valuing(answer))


class WithAValueHead(coin_envs.Policy, torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.value = torch.nn.Linear(32, 1)

    def decide(self, observations, action_masks, memory):
        assert self.value(torch.from_numpy(observations)).shape == (len(observations), 1)
        return action_masks, memory


class WithAHelper(Even):
    def value(self, observations):
        raise AssertionError("this is not the method that Policy describes")


@pytest.mark.parametrize("policy", [WithAValueHead, WithAHelper])
def test_a_policy_may_use_the_name_for_something_else(policy):
    assert first_hint(policy())["value"] is None
