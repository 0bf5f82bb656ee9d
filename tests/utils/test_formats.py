"""A stray file is said not to be the stored format that was expected."""

import json

import numpy as np
import pytest
import safetensors.numpy

from coin_envs import load_agent
from coin_envs.utils.run_folder import RunFolder

STRAY_JSON = ["{}", "[1]", '{"name": "another program"}']
ANOTHER_FORMAT = json.dumps({"format_version": 1, "speeds": []})


def write_tensors(path, metadata):
    safetensors.numpy.save_file({"weight": np.zeros(1, np.float32)}, path, metadata)
    return path


@pytest.mark.parametrize("text", [*STRAY_JSON, ANOTHER_FORMAT])
def test_a_stray_file_in_a_run_folder(tmp_path, text):
    folder = RunFolder(tmp_path)
    folder.summary.write_text(text)
    folder.seed_list.write_text(text)
    with pytest.raises(ValueError, match=r"run\.json: not a run's summary: "):
        folder.read_summary()
    with pytest.raises(ValueError, match=r"seeds\.json: not a list of seeds: "):
        folder.read_seed_runs()


@pytest.mark.parametrize("text", [*STRAY_JSON, ANOTHER_FORMAT])
def test_stray_metadata_in_an_agent_file(tmp_path, text):
    path = write_tensors(tmp_path / "other.safetensors", {"coin_envs": text})
    with pytest.raises(ValueError, match=r"other\.safetensors.*not a coin-envs agent: "):
        load_agent(path, "WhichCoinMini-v0")
