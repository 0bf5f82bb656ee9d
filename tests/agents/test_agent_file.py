"""Damaged, foreign and oversized files in our agent format."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from damage import damaged_bytes, damaged_json, loads_or_is_refused

from coin_envs import load_agent, save_agent
from coin_envs.utils import files

ID = "WhichCoinMini-v0"
FIXTURE = Path(__file__).parents[1] / "fixtures" / "agent-v1.safetensors"
TENSORS = safetensors.numpy.load_file(FIXTURE)
with safetensors.safe_open(FIXTURE, "numpy") as file:
    METADATA = json.loads(file.metadata()["coin_envs"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agent.safetensors"


def write(path, tensors=TENSORS, metadata=METADATA):
    safetensors.numpy.save_file(tensors, path, {"coin_envs": json.dumps(metadata)})
    return path


@pytest.mark.parametrize(
    ("tensors", "metadata", "message"),
    [
        ({}, {"format_version": 6, "architecture": "new"}, "format version 6, but coin-envs .* reads up to version 5"),
        ({}, {"observation": "telepathy"}, "observation='telepathy', but WhichCoinMini-v0 has only belief"),
        ({}, {"observation_shape": [3]}, r"takes observations of shape \(3,\)"),
        ({"trunk.0.bias": np.array([np.nan, 0], np.float32)}, {}, "NaN or infinity"),
        ({"trunk.0.bias": np.array([1e300, 0])}, {}, "NaN or infinity"),
        ({"trunk.0.bias": np.zeros(2, int)}, {}, "array of floats"),
        ({"policy.0.weight": np.zeros((11, 3), np.float32)}, {}, "doesn't join 2 inputs to 11 units"),
        ({"normaliser.mean": np.zeros(1, np.float32)}, {}, "statistics don't fit"),
        ({"spare": np.zeros(1, np.float32)}, {}, "no place for the tensor 'spare'"),
    ],
)
def test_a_faulty_file_is_refused_with_its_name_and_the_cause(path, tensors, metadata, message):
    with pytest.raises(ValueError, match=f"agent.safetensors.*{message}"):
        load_agent(write(path, TENSORS | tensors, METADATA | metadata), ID)


def test_another_projects_file_points_to_save_agent(path):
    safetensors.numpy.save_file(TENSORS, path)
    with pytest.raises(ValueError, match=r"not a coin-envs agent.*save_agent"):
        load_agent(path, ID)


@pytest.mark.property
def test_weights_that_overflow_still_give_a_legal_action(path):
    assert loads_or_is_refused(write(path, {name: np.full_like(part, 3e38) for name, part in TENSORS.items()}), ID)


@pytest.mark.property
def test_a_damaged_file_loads_or_is_refused_by_name(path, rounds=300):
    rng, whole, loaded = random.Random(0), FIXTURE.read_bytes(), 0
    for _ in range(rounds):
        path.write_bytes(damaged_bytes(whole, rng))
        loaded += loads_or_is_refused(path, ID)
        loaded += loads_or_is_refused(write(path, metadata=damaged_json(METADATA, rng)), ID)
    assert 0 < loaded < rounds


@pytest.mark.parametrize("name", ["agent.safetensors", "agent.zip"])
def test_a_file_past_256_mb_is_refused(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.truncate(256 * 2**20 + 1)
    with pytest.raises(ValueError, match=f"{name}: larger than the limit of 256 MB"):
        load_agent(tmp_path / name, ID)


def test_a_file_that_would_be_too_large_to_load_is_not_written(path, monkeypatch):
    agent = load_agent(FIXTURE, ID)
    monkeypatch.setattr(files, "MAX_AGENT_BYTES", 100)
    with pytest.raises(ValueError, match="can't be saved: it is larger than the limit"):
        save_agent(agent, path, ID)
    with pytest.raises(ValueError, match="larger than the limit"):
        agent.save(path)
    assert not path.exists()


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(path, monkeypatch):
    def disk_is_full(descriptor):
        raise OSError(28, "No space left on device")

    files.write_atomically(path, b"old")
    monkeypatch.setattr("os.fsync", disk_is_full)
    with pytest.raises(OSError, match=r"No space left.*agent\.safetensors"):
        files.write_atomically(path, b"new")
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == b"old"


def test_a_stored_mlp_with_no_value_branch_gives_no_values():
    """The logit of action n is n / 10 times the tanh of the mean input."""
    agent = load_agent(FIXTURE.with_name("agent-v5-no-values.safetensors"), ID)
    weights = np.exp(np.tanh(1) * np.arange(11) / 10)
    assert agent.probabilities(np.ones(32)) == pytest.approx(weights / weights.sum(), abs=1e-6)
    assert not hasattr(agent, "value")
