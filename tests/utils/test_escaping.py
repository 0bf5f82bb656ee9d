import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest
from evaluation_agents import run_folder

import coin_envs
from coin_envs.utils.escaping import python_path, shell_path
from coin_envs.utils.files import user_path

NAMES = ["a b", "🪙", "it's (1) & 2,3;^", "-x", "~", "greedy", "runs/best"]
"""Every system allows these names for a file, and every shell can spell them."""
if os.name != "nt":
    NAMES += ['say "hi"\\', "$(true)`true`;*", "search:9/a"]
UNPRINTABLE_NAMES = ["👩\u200d🔬 it's"]
if sys.platform == "linux":
    UNPRINTABLE_NAMES += ["line\nbreak", "\udcff"]


def read_by_the_shell(word):
    """Paste a word into cmd or bash, and return the argument that a program then gets."""
    if os.name == "nt":
        command = f'"{sys.executable}" -c "import sys; print(ascii(sys.argv[1]))" {word}'
        return ast.literal_eval(subprocess.check_output(command, shell=True, text=True))
    return os.fsdecode(subprocess.check_output(["bash", "-c", f"printf %s {word}"]))


@pytest.mark.parametrize("name", NAMES)
def test_a_pasted_shell_word_is_the_path(name):
    word = shell_path(Path(name))
    read = read_by_the_shell(word)
    assert word.isprintable() and not read.startswith("-")
    assert user_path(read).absolute() == Path(name).absolute()


@pytest.mark.parametrize("name", UNPRINTABLE_NAMES)
def test_a_shell_word_cannot_forge_a_line(name):
    assert shell_path(name).isprintable()


@pytest.mark.parametrize("name", NAMES + UNPRINTABLE_NAMES)
def test_a_pasted_python_string_loads_the_run(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    id, literal = "WhichCoinMini-v0", python_path(Path(name))
    folder = run_folder(tmp_path / name, id, [1])
    assert literal.isprintable()
    assert coin_envs.load_agent(ast.literal_eval(literal), id).digest == coin_envs.load_agent(folder, id).digest
