import ast
import os
import subprocess
from pathlib import Path

import pytest
from evaluation_agents import run_folder

import coin_envs
from coin_envs.utils.escaping import python_path, shell_path
from coin_envs.utils.files import user_path

NAMES = [
    "a b",
    "🪙",
    "👩‍🔬 it's",
    'say "hi"\\',
    "$(true)`true`;*",
    "line\nbreak",
    "-x",
    "~",
    "greedy",
    "search:9/a",
    "\udcff",
]


@pytest.mark.parametrize("name", NAMES)
def test_a_pasted_shell_word_is_the_path(name):
    word = shell_path(Path(name))
    read = os.fsdecode(subprocess.run(["bash", "-c", f"printf %s {word}"], capture_output=True, check=True).stdout)
    assert word.isprintable() and not read.startswith("-")
    assert user_path(read).absolute() == Path(name).absolute()


@pytest.mark.parametrize("name", NAMES)
def test_a_pasted_python_string_loads_the_run(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    id, literal = "WhichCoinMini-v0", python_path(Path(name))
    folder = run_folder(tmp_path / name, id, [1])
    assert literal.isprintable()
    assert coin_envs.load_agent(ast.literal_eval(literal), id).digest == coin_envs.load_agent(folder, id).digest
