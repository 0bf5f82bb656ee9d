"""The kinds of network as agents: their files, their features, and what they refuse."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

import coin_envs

FIXTURES = Path(__file__).parents[1] / "fixtures"
FEATURE_DIGESTS = {
    "WhichCoin-v0": "ba29140abde6b7f6",
    "WhichCoinMini-v0": "a70964c28b43fbf9",
    "TacticalGame-v0": "2581e757d569833f",
    "TacticalGame6x6-v0": "193bf4c5a37ee5a6",
    "TacticalGameFog-v0": "7258ed39decf2385",
}
SAVED = {"lstm": ("WhichCoinMini-v0", 0.4617480), "entities": ("TacticalGameFog-v0", 0.0065430)}
"""Each fixture's id, and its probability of the first legal action in `probe`."""


def positions(id, games=16, steps=60, **options):
    """Observations and masks from seeded games of random legal actions."""
    batch, rng = coin_envs.make_batch(id, games, **options), np.random.default_rng(0)
    seen = [batch.reset(seed=0)]
    for _ in range(steps):
        seen.append(batch.step((rng.random(seen[-1].action_mask.shape) + seen[-1].action_mask).argmax(1)))
    return np.concatenate([step.observation for step in seen]), np.concatenate([step.action_mask for step in seen])


def probe(agent, id):
    observations, masks = positions(id, 1, 30, observation=agent.observation)
    memory = np.zeros((1, agent.memory_size), np.float32)
    for row in range(len(masks)):
        probabilities, memory = agent.decide(observations[[row]], masks[[row]], memory)
    return float(probabilities[0, masks[-1].argmax()])


def digest_of_features(id):
    features = coin_envs.entity_features(id)
    arrays = features(*positions(id, observation=features.observation))[:4]
    return hashlib.sha256(b"".join(map(bytes, arrays))).hexdigest()[:16]


@pytest.mark.property
@pytest.mark.parametrize("id", FEATURE_DIGESTS)
def test_the_features_that_saved_agents_stand_on_never_change(id):
    assert digest_of_features(id) == FEATURE_DIGESTS[id]


@pytest.mark.property
@pytest.mark.parametrize("id", [id for id in FEATURE_DIGESTS if id.startswith("Tactical")])
def test_any_numbers_and_any_mask_give_probabilities(id):
    agent, rng = coin_envs.load_agent("grandmaster", id), np.random.default_rng(0)
    size = coin_envs.describe(id).observation.shape[0]
    observations = rng.choice([0, 0, 1, 0.4, -3, 1e30, 1e-30, np.nan, np.inf], (500, size))
    probabilities, _ = agent.decide(observations, np.ones((500, 201), bool), None)
    np.testing.assert_allclose(probabilities.sum(1), 1)


@pytest.mark.parametrize(
    ("id", "spec"),
    [
        ("WhichCoin-v0", "champion"),
        ("WhichCoin-v0", "grandmaster"),
        ("WhichCoin-v0", "bayes"),
        ("WhichCoinMini-v0", FIXTURES / "agent-v2-lstm.safetensors"),
        ("WhichCoinMini-v0", FIXTURES / "agent-v1.onnx"),
    ],
)
def test_decide_is_deterministic_when_asked_for_every_kind_of_network(id, spec):
    sampling, fixed = (coin_envs.load_agent(spec, id, deterministic=flag) for flag in (False, True))
    observations, masks = positions(id, steps=0, observation=sampling.observation)
    inputs = observations, masks, np.zeros((len(masks), sampling.memory_size))
    probabilities = sampling.decide(*inputs)[0]
    assert probabilities.max(axis=1).min() < 1
    np.testing.assert_array_equal(fixed.decide(*inputs)[0], np.eye(probabilities.shape[1])[probabilities.argmax(1)])


@pytest.mark.parametrize("kind", SAVED)
def test_a_stored_file_plays_as_it_did_and_is_written_again_alike(tmp_path, kind):
    id, probability = SAVED[kind]
    agent = coin_envs.load_agent(FIXTURES / f"agent-v2-{kind}.safetensors", id)
    assert (agent.kind, probe(agent, id)) == (kind, pytest.approx(probability, abs=1e-6))
    again = coin_envs.load_agent(agent.save(tmp_path / "again"), id)
    assert (again.digest, again.observation) == (agent.digest, agent.observation)


@pytest.mark.parametrize("kind", SAVED)
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tensors: tensors.pop("head.bias"), "head.bias is missing"),
        (lambda tensors: tensors.pop("head.weight"), "head.weight is missing"),
        (lambda tensors: tensors.update({"head.weight": tensors["head.weight"][:, 1:]}), "head.weight must have shape"),
        (lambda tensors: tensors.update({"head.bias": tensors["head.bias"] * np.nan}), "NaN"),
        (lambda tensors: tensors.update({"extra.bias": np.ones(2)}), "no place for the tensor 'extra.bias'"),
    ],
)
def test_tensors_that_do_not_fit_are_refused(kind, change, cause):
    agent = coin_envs.load_agent(FIXTURES / f"agent-v2-{kind}.safetensors", SAVED[kind][0])
    change(tensors := dict(agent.tensors))
    with pytest.raises(ValueError, match=cause):
        coin_envs.network_agent(SAVED[kind][0], kind, tensors, observation=agent.observation)
