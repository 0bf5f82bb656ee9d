"""The tutorial's commands work in the order given, with less training and fewer games."""

import io
import re
import shlex
from pathlib import Path

from commands import output_of
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from coin_training.commands.main import main as coin_train

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
SMALL = ["--set=n_envs=16", "--set=n_steps=8", "--set=eval_games=10", "--set=final_games=10", "--set=threads=1"]
SHORTENED = {
    "run": [*SMALL, "--set=total_steps=256"],
    "resume": ["--set=total_steps=384"],
    "exploit": [*SMALL, "--steps=128", "--games=10"],
    "evaluate": ["--games=10"],
    "tournament": ["--games=10"],
    "play": ["--terminal"],
}


def test_its_commands_run_and_print_what_it_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO())
    commands_run = set()
    for line, shown in re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", TUTORIAL, re.MULTILINE):
        program, command, *arguments = shlex.split(line)
        if program == "tensorboard":
            (log,) = Path(arguments[0]).glob("*/tensorboard")
            assert EventAccumulator(str(log)).Reload().Scalars("eval/score_against_greedy")
            continue
        keywords = {"main": coin_train} if program == "coin-train" else {}
        printed = output_of(capsys, command, *arguments, *SHORTENED[command], **keywords)
        # The figures differ, and so may the way that the best response chooses its actions.
        words = re.findall(r"[A-Za-z]+", shown.replace("taking its likeliest action", ""))
        assert set(words) <= set(re.findall(r"[A-Za-z]+", printed)), line
        commands_run.add(command)
    assert commands_run == set(SHORTENED)
    assert Path("runs/first/learning-curve.png").is_file()
