"""The disk cache of compiled code never goes stale, is never needed, and doesn't hide bounds checking."""

import os
import runpy
import shutil
from pathlib import Path

import numba
import numpy as np
import pytest

import coin_envs
from coin_envs.core.position import Position
from coin_envs.registry import make_game

PACKAGE = Path(coin_envs.__file__).parent


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of the compiled sources, with a cache of its own."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for folder in ("core", "games"):
        shutil.copytree(PACKAGE / folder, tmp_path / "package" / folder, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path / "package"


def compiled_afresh(package):
    """A function compiled as at a new start. Until it is called, that costs nothing."""

    def double(number):
        return 2 * number

    return runpy.run_path(str(package / "core" / "compiling.py"))["compiled"](double)


def test_every_file_with_compiled_code_changes_the_cache_folder(package):
    sources = [path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py") if b"@compiled" in path.read_bytes()]
    folders = {compiled_afresh(package).stats.cache_path for _ in range(2)}
    assert len(folders) == 1 and len(sources) > 10
    for source in [*sources, "games/tactical/state.py"]:  # Constants are compiled in too
        with (package / source).open("a") as file:
            file.write("\n")
        folders.add(compiled_afresh(package).stats.cache_path)
    assert len(folders) == len(sources) + 2


def test_the_cache_is_used_at_the_next_start_but_not_with_other_bounds_checking(package, monkeypatch):
    first, second = compiled_afresh(package), compiled_afresh(package)
    assert first(2) == second(2) == 4 and second.stats.cache_hits and not first.stats.cache_hits
    assert Path(first.stats.cache_path).is_relative_to(package.parent / "cache")
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert compiled_afresh(package).stats.cache_path != first.stats.cache_path


def test_with_no_folder_to_write_to_it_compiles_in_memory(package):
    (package.parent / "cache").write_text("A file in the folder's place stops even the superuser.")
    function = compiled_afresh(package)
    assert function(2) == 4 and function.stats.cache_path is None


@pytest.mark.property
@pytest.mark.skipif(os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="for the run with NUMBA_BOUNDSCHECK=1")
@pytest.mark.parametrize("id", coin_envs.IDS)
def test_bounds_checking_reaches_the_games_own_functions(id):
    game = make_game(id)
    games, masks = Position(game).games, np.empty((1, game.action_count), np.int8)
    too_short = np.empty((1, 2), np.float32)
    with pytest.raises(IndexError):
        game.loop.observe_rows(games.records, game.rules, games.rows, 0, too_short, masks)
