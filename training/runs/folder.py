"""Claims, locks and checks a run folder, and keeps its config. `coin_envs.utils.run_folder` has the folder's format."""

import contextlib
import importlib.metadata
import itertools
import json
import os
import platform
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import tomli_w

from coin_envs import __version__
from coin_envs.utils import checks, files
from coin_envs.utils.escaping import python_path, shell_path
from coin_envs.utils.run_folder import RunFolder, RunSummary

from ..settings.config import SPEC_KEYS, load_config, settings_with_code, spec_list
from ..settings.dotted_keys import dotted_settings
from ..settings.presets import read_config_file, source_title
from ..settings.schema import Config
from ..settings.user_objects import CODE_KEYS, is_importable

_LIBRARIES = ("gymnasium", "numba", "numpy", "sb3-contrib", "stable-baselines3", "torch")


def folder_for(preset_or_file: files.StrPath, out: files.StrPath | None) -> RunFolder:
    """Choose a new run's folder: `out`, or else the first of `runs/NAME`, `runs/NAME-2`... that can be created."""
    if out is not None:
        if not isinstance(out, str | os.PathLike):
            raise ValueError(f"out must be a folder's path, not {checks.shown(out)}")
        return RunFolder(out)
    name = source_title(preset_or_file)
    for number in itertools.count(1):
        path = Path("runs") / (name if number == 1 else f"{name}-{number}")
        path.parent.mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError):
            path.mkdir()
            break
    return RunFolder(path)


def resume_command(folder: RunFolder) -> str:
    return f"coin-train resume {shell_path(folder.path)}"


def code_flags(code: Mapping[str, Any]) -> str | None:
    """Write the `--set` flags that give a run its code again, or return None if only Python can give it."""
    if not all(is_importable(spec) for value in code.values() for spec in spec_list(value)):
        return None
    texts = {key: json.dumps(value) if isinstance(value, list) else value for key, value in code.items()}
    return "".join(f" --set {shell_path(f'{key}={text}')}" for key, text in texts.items())


def code_overrides(code: Mapping[str, Any]) -> str:
    """Sketch the argument that gives a run its code again in Python."""
    return "overrides={" + ", ".join(f'"{key}": ...' for key in code) + "}"


@contextlib.contextmanager
def advising_resume(folder: RunFolder, config: Config) -> Iterator[None]:
    """Say how to go on, if Ctrl-C or a mistake in the user's code stops the block. The folder may be one of seeds."""

    def advice() -> str:
        code = settings_with_code(dotted_settings(config))
        if (flags := code_flags(code)) is not None:
            return f"go on with: {resume_command(folder)}{flags}"
        function = "resume_seeds" if folder.seed_list.exists() else "resume"
        return f"go on with: coin_training.{function}({python_path(folder.path)}, {code_overrides(code)})"

    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(advice()) from None
    except Exception as error:
        if config.has_user_code:
            error.add_note(f"If the fault is in your code, mend it and {advice()}")
        raise


def check_empty(folder: RunFolder) -> None:
    """Refuse a folder that holds anything but a lock file or the remains of an interrupted write."""
    if folder.path.exists() and not folder.path.is_dir():
        raise FileExistsError(f"{folder.path} is a file, not a folder")
    if any(entry != folder.lock and entry.suffix != files.PARTIAL_SUFFIX for entry in folder.path.glob("*")):
        holds_runs = folder.config.exists() or folder.seed_list.exists()
        advice = f", or go on with `{resume_command(folder)}`" if holds_runs else ""
        raise FileExistsError(
            f"{folder.path} is not empty, and a run overwrites nothing: choose another folder{advice}"
        )


def check_resumable(folder: RunFolder, checkpoint_steps: int) -> None:
    """Refuse to resume if the folder holds agents trained beyond the checkpoint. Without a checkpoint, pass 0."""
    snapshots = folder.snapshot_files()
    summary = folder.read_summary()
    # One later snapshot is normal: the process may have been killed between saving it and saving its checkpoint.
    has_later_snapshots = sum(steps > checkpoint_steps for steps in snapshots) > 1
    has_later_summary = summary is not None and summary.steps > checkpoint_steps
    has_only_best_agent = folder.best.exists() and not snapshots and not checkpoint_steps
    if has_later_snapshots or has_later_summary or has_only_best_agent:
        fault = "is older than the run's agents" if folder.checkpoint.exists() else "is missing"
        raise ValueError(
            f"{folder.checkpoint} {fault}, so resuming would replace a better-trained agent: put the last checkpoint"
            f" back. Or, if that agent is one of our own networks, start a new run from it with"
            f" `coin-train run {shell_path(folder.config)}"
            f" --set init={shell_path(folder.path.absolute())}`"
        )


@contextlib.contextmanager
def locked(folder: RunFolder) -> Iterator[None]:
    """Keep other processes out of the folder. The operating system releases the lock if this process is killed."""
    folder.path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder.lock)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise ValueError(f"{folder.path} is in use by another training process") from None
    try:
        for leftover in folder.path.rglob(f".*{files.PARTIAL_SUFFIX}"):
            files.remove(leftover)
        yield
    finally:
        lock.release()


def stored_settings(folder: RunFolder) -> dict[str, Any]:
    """Read a run's config by dotted keys, without checking its values or importing the code that it names."""
    if folder.seed_list.is_file():
        raise ValueError(f"{folder.path} holds the runs of several seeds: use resume_seeds")
    if not folder.config.is_file():
        raise ValueError(f"{folder.path} is not a run folder: it has no {folder.config.name}")
    return read_config_file(folder.config).settings


def write_config(folder: RunFolder, config: Config) -> None:
    files.write_atomically(folder.config, tomli_w.dumps(config.model_dump(exclude_none=True)))


def update_config(folder: RunFolder, config: Config, steps_taken: int) -> None:
    """Store the config of a resumed run, if the user has changed it."""
    # The stored config may hold `python:` specs, which load only when they are given as overrides.
    given = {key: value for key, value in dotted_settings(config).items() if key in (*SPEC_KEYS, *CODE_KEYS)}
    stored = load_config(folder.config, given)
    if config.total_steps < min(steps_taken, stored.total_steps):
        raise ValueError(f"total_steps must be at least the {steps_taken:,} that the run has taken already")
    if stored != config or settings_with_code(stored_settings(folder)) != settings_with_code(given):
        write_config(folder, config)


def write_summary(folder: RunFolder, config: Config, **results: Any) -> None:
    """Write `run.json`, with the versions in use and `results`, which are further fields of `RunSummary`."""
    versions = {"coin-envs": __version__, "python": platform.python_version()}
    versions |= {library: importlib.metadata.version(library) for library in _LIBRARIES}
    summary = RunSummary(id=config.id, seed=config.seed, versions=versions, opponent=config.eval_opponent, **results)
    folder.write_summary(summary)
