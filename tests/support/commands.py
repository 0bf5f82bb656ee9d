"""Runs our commands in this process."""

import sys
import warnings

import pytest

from coin_envs.commands.main import main as coin_envs_main


def run_command(*arguments, main=coin_envs_main):
    """Run a command, and return its exit status or its error message."""
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "argv", ["command", *map(str, arguments)])
        main()
    return stop.value.code


def output_of(capsys, *arguments, main=coin_envs_main):
    assert run_command(*arguments, main=main) == 0
    return capsys.readouterr().out
