"""The compile cache never goes stale, is never needed, never runs a damaged file, and doesn't hide bounds checking."""

import errno
import importlib
import io
import os
import subprocess
import sys

import numba
import numpy as np
import pytest

import coin_envs
from coin_envs.core.jit import compiling, numba_internals
from coin_envs.core.position import Position
from coin_envs.games.toolkit import compiled
from coin_envs.registry import make_game

SOURCES = {
    "tiny_constants": "FACTOR = 2",
    "tiny_callee": """
import tiny_constants
from coin_envs.games.toolkit import compiled
OFFSET = 0
@compiled
def scaled(number):
    return tiny_constants.FACTOR * number + OFFSET + 0
""",
    "tiny_caller": """
from coin_envs.games.toolkit import compiled
from tiny_callee import scaled
@compiled
def answer(number):
    return scaled(number)
""",
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def start(tmp_path, monkeypatch, cache):
    """Import a user's three modules as a new process would. Return `answer(10)`, and whether it was a cache hit."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def start(old="", new=""):
        for name, source in SOURCES.items():
            (tmp_path / f"{name}.py").write_text(source.replace(old, new))
            monkeypatch.delitem(sys.modules, name, raising=False)
        importlib.invalidate_caches()
        function = importlib.import_module("tiny_caller").answer
        return function(10), bool(function.stats.cache_hits)

    return start


def test_an_edit_in_any_file_that_a_function_uses_compiles_it_again(start):
    assert [start(), start()] == [(20, False), (20, True)]
    assert start("FACTOR = 2", "FACTOR = 3") == (30, False)
    assert start("OFFSET = 0", "OFFSET = 1") == (21, False)
    assert start("+ 0", "+ 5") == (25, False)
    assert start("OFFSET = 0", "OFFSET = 0  # A comment changes no code") == (20, True)


def test_bounds_checking_has_files_of_its_own(start, monkeypatch):
    start()
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert start() == (20, False)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data[:900] + bytes(900) + data[1800:]],
    ids=["emptied", "halved", "partly zeroed"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(start, cache, damage):
    start()
    (file,) = (cache / "coin-envs").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [start(), start()] == [(20, False), (20, True)]


def test_with_no_folder_to_write_to_it_compiles_in_memory(start, cache):
    cache.write_text("A file in the folder's place stops even the superuser.")
    assert [start(), start()] == [(20, False), (20, False)]


def test_on_a_full_disk_it_compiles_in_memory_and_leaves_nothing(start, cache, monkeypatch):
    def fail(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    assert start() == (20, False)
    assert not list((cache / "coin-envs").iterdir())


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_terminal_is_told_once_why_it_waits(start, monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    numba_internals._explain_the_wait.cache_clear()
    start(), start("+ 0", "+ 1")
    assert ["compiling" in line for line in screen.getvalue().splitlines()] == [True] * is_terminal


def test_without_numbas_private_parts_it_still_compiles(start, monkeypatch):
    monkeypatch.setattr(compiling, "Entry", None)
    assert [start(), start()] == [(20, False), (20, False)]


@compiled
def _say(number):
    print(number)


def test_a_games_author_can_print_from_a_callee(cache, capsys):
    compiled(lambda: _say(7))()
    assert capsys.readouterr().out == "7\n"


def test_a_later_start_imports_neither_numbas_implementations_nor_pydantic():
    """Importing those two would double the time of a start from a warm cache."""
    program = """
import sys, gymnasium, coin_envs
gymnasium.make("WhichCoin-v0").reset()
print(sorted({"numba.np.linalg", "pydantic"} & set(sys.modules)))
"""
    runs = [subprocess.run([sys.executable, "-c", program], capture_output=True, text=True) for _ in range(2)]
    assert runs[1].stdout == "[]\n"


def test_with_the_compiler_turned_off_a_command_says_so_in_a_line():
    program = "from coin_envs.commands.main import main; main()"
    command = [sys.executable, "-c", program, "evaluate", "WhichCoin-v0", "greedy", "random"]
    done = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1 and "NUMBA_DISABLE_JIT" in done.stderr


@pytest.mark.property
@pytest.mark.skipif(os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="for the run with NUMBA_BOUNDSCHECK=1")
@pytest.mark.parametrize("id", coin_envs.IDS)
def test_bounds_checking_reaches_the_games_own_functions(id):
    game = make_game(id)
    games, masks = Position(game).games, np.empty((1, game.action_count), np.int8)
    too_short = np.empty((1, 2), np.float32)
    with pytest.raises(IndexError):
        game.loop.observe_rows(games.records, game.rules, games.rows, 0, too_short, masks)
