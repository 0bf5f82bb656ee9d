"""The table of old names. `test_release.py` plays the pools that each release pickled."""

import importlib
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import released

from coin_envs import compat

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("module", [module for module in compat.OLD_NAMES if module.startswith("coin_envs.")])
def test_every_old_module_imports_and_every_old_name_is_a_class(module):
    old = importlib.import_module(module)
    assert all(isinstance(getattr(old, name), type) for name in compat.OLD_NAMES[module] if name != "*")
    assert not hasattr(old, "__all__")


def test_a_pool_with_release_1s_wrapper_of_an_sb3_policy_plays_as_it_did():
    """The fixture and its digests come from commit aae1cf1, which still had that class."""
    pool = pickle.loads((FIXTURES / "pool-with-actor-critic-v1.pickle").read_bytes())
    expected = {"deterministic": "b3100b1c23101366", "sampling": "0082f62c84476cc1"}
    assert released.pool_digests(pool, "WhichCoinMini-v0") == expected
    assert released.pool_digests(pickle.loads(pickle.dumps(pool)), "WhichCoinMini-v0") == expected


def test_version_1_of_a_pools_data_plays_as_the_pool_that_it_was_pickled_from():
    then = json.loads((FIXTURES / "release-3" / "promises.json").read_text())["pools"]["new-pool.pickle"]
    digests = released.pool_digests(pickle.loads((FIXTURES / "pool-data-v1.pickle").read_bytes()), then["id"])
    assert {member: digests[member] for member in then["play"]} == then["play"]


def test_an_old_zip_opens_in_a_process_that_has_not_imported_the_trainer():
    path = FIXTURES / "release-1" / "callback.zip"
    load = f"sb3_contrib.MaskablePPO.load({str(path)!r}, custom_objects={released.FIRST_ZIP_OBJECTS})"
    program = f"import coin_envs, sb3_contrib; print(type({load}).__name__)"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert result.stdout == "MaskablePPO\n"
