"""Bad input gets one line, anything else keeps its traceback, and losing the output never costs a command its work."""

import json
import os
import subprocess
import sys
import traceback

import numpy as np
import pytest
from commands import run_command

from coin_envs.utils.progress import Bar

ID = "WhichCoinMini-v0"
TOURNAMENT = ["tournament", ID, "greedy", "random", "--games=2"]
BOTS = """
def refusing(observation, mask):
    raise ValueError("oops")

def reading(observation, mask):
    return open("no such file")

def never_legal(observation, mask):
    return int(mask.argmin())
"""


@pytest.fixture
def my_bots(tmp_path, monkeypatch):
    (tmp_path / "my_bots.py").write_text(BOTS)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    del sys.modules["my_bots"]


@pytest.mark.parametrize("bot", ["refusing", "reading"])
def test_a_users_exception_keeps_its_traceback(my_bots, bot):
    with pytest.raises((ValueError, OSError)) as failure:
        run_command("evaluate", ID, f"python:my_bots:{bot}", "random")
    assert f"in {bot}\n" in "".join(traceback.format_exception(failure.value))


def test_so_does_a_bug_of_ours(monkeypatch):
    monkeypatch.setattr("coin_envs.evaluation.matches.pair_seeds", np.reshape)
    with pytest.raises(ValueError, match="cannot reshape"):
        run_command("evaluate", ID, "greedy", "random")


def test_even_while_a_file_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("coin_envs.utils.formats.load_json", int)
    (tmp_path / "seeds.json").write_text("{}")
    with pytest.raises(ValueError, match=r"seeds\.json: invalid literal"):
        run_command("tournament", ID, tmp_path)


def test_a_refusal_in_a_worker_is_one_line(my_bots):
    error = run_command("evaluate", ID, "python:my_bots:never_legal", "random", "--set=illegal=raise", "--jobs=2")
    assert error.startswith("error: ") and "illegal action" in error


@pytest.fixture
def broken_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb", buffering=0) as stream:
        yield stream


@pytest.mark.skipif(os.name == "nt", reason="Windows has another error for a closed pipe")
def test_results_are_saved_before_a_closed_pipe_quietly_ends_the_command(tmp_path, broken_pipe):
    command = [sys.executable, "-c", "from coin_envs.commands.main import main; main()", *TOURNAMENT, "--out", tmp_path]
    assert subprocess.run(command, stdout=broken_pipe, stderr=subprocess.PIPE).stderr == b""
    assert json.loads((tmp_path / "tournament.json").read_text())["games"] == 2


def test_a_result_that_cannot_be_saved_is_still_printed(tmp_path, capsys):
    (tmp_path / "tournament.json").mkdir()
    assert "tournament.json" in run_command(*TOURNAMENT, "--json", "--out", tmp_path)
    assert json.loads(capsys.readouterr().out)["games"] == 2


def test_a_log_gets_ten_lines_of_progress_and_may_be_closed(capsys, monkeypatch):
    def broken(text):
        raise BrokenPipeError

    bar = Bar("steps", "run")
    for done in range(1001):
        with monkeypatch.context() as patch:
            if done == 500:
                patch.setattr(sys.stderr, "write", broken)
            bar.show(done, 1000)
    lines = [f"run: {done:,} of 1,000 steps" for done in range(100, 1001, 100) if done != 500]
    assert capsys.readouterr().err.splitlines() == lines
