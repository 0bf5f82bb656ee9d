"""The spec python:MODULE:NAME."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import coin_envs
from coin_envs.utils import specs

MINI = "WhichCoinMini-v0"
CODE = """
import coin_envs

class First(coin_envs.Policy):
    def decide(self, observations, action_masks, memory):
        return action_masks.cumsum(axis=1) == 1, memory

class Needy(First):
    def __init__(self, weights): ...

def first(observation, mask):
    return mask.argmax()

instance, number, loop = First(), 3, "python:my_bots:loop"
"""


@pytest.fixture(autouse=True)
def in_a_users_folder(tmp_path, monkeypatch):
    (tmp_path / "my_bots.py").write_text(CODE)
    (tmp_path / "my_broken.py").write_text("import not_installed_anywhere")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    yield
    sys.modules.pop("my_bots", None)


@pytest.mark.parametrize("name", ["First", "instance", "first"])
def test_it_names_a_class_an_instance_or_a_function(name):
    found = coin_envs.evaluate(MINI, f"python:my_bots:{name}", "random", 40)
    assert found.outcomes == coin_envs.evaluate(MINI, lambda _, mask: mask.argmax(), "random", 40).outcomes
    assert found.agents[0]["name"] == f"python:my_bots:{name}"


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("python:my_bots", "must be python:MODULE:NAME"),
        ("python:../my_bots:first", "must be python:MODULE:NAME"),
        ("python:my_bots.py:first", "importing my_bots.py raised"),
        ("python:my_boats:first", "no module 'my_boats'"),
        ("python:my_broken:first", "raised ModuleNotFoundError.*not_installed_anywhere"),
        ("python:my_bots:frist", "my_bots.py has no 'frist'.*did you mean 'first'"),
        ("python:my_bots:Needy", r"Needy\(\) raised TypeError"),
        ("python:my_bots:number", "number: an agent must be"),
        ("python:my_bots:loop", "is itself a python: spec"),
    ],
)
def test_a_mistake_is_named(spec, cause):
    with pytest.raises(ValueError, match=cause):
        coin_envs.load_agent(spec, MINI)


def test_a_command_finds_it_in_the_working_folder():
    command = [Path(sys.executable).with_name("coin-envs"), "evaluate", MINI, "python:my_bots:First", "random"]
    printed = subprocess.run([*command, "--games", "10", "--json"], capture_output=True, check=True).stdout
    assert json.loads(printed)["agents"][0]["name"] == "python:my_bots:First"


def test_readers_of_files_can_tell_every_spelling_of_it():
    for spec in ("python:my_bots:first", "PYTHON:my_bots:first", "Search:5:Python:my_bots:First"):
        with pytest.raises(ValueError, match="would run code, so it can't come from a config file"):
            specs.refuse_code(spec, "a config file")
    assert not any(map(specs.imports_code, ["greedy", "./python:a:b", Path("python:a:b"), "search:5:champion", None]))
    with pytest.raises(ValueError, match="there is no agent"):
        coin_envs.load_agent(Path("python:my_bots:first"), MINI)
    assert "my_bots" not in sys.modules
