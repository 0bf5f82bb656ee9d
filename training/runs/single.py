"""Starting and resuming runs."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback

import coin_envs
from coin_envs.utils import checks, specs
from coin_envs.utils.files import StrPath, user_path

from ..algorithms.equilibrium_fit import solution
from ..settings.config import SPEC_KEYS, Config, load_config, read_overrides, spec_list
from ..settings.sizes import check_room
from .checkpoint import Point
from .folder import RunFolder
from .outside_agents import OutsideAgents
from .progress import ProgressBar
from .threads import torch_threads
from .trainer import Trainer, says_stop

_CHANGEABLE = ("total_steps", "threads")


@dataclass(frozen=True)
class Run:
    """A run folder, and its best agent's score on fresh games. It is itself a path, and so a spec.

    Attributes:
        folder: Where the run's files are.
        id: The env id.
        options: The rule options that differ from the id's own.
        seed: The run's seed.
        steps: The decisions that it has learned from.
        finished: False if a callback stopped it; it can then be resumed.
        seconds: The time spent in training.
        best_steps: The steps of the snapshot that was chosen as its best agent.
        games: How many games that agent was scored on.
        score: Its score, with `low` and `high` as the 95% interval.
        opponent: Whom that was against: the config's `eval_opponent`.
    """

    folder: Path
    id: str
    options: dict[str, Any]
    seed: int
    steps: int
    finished: bool
    seconds: float
    best_steps: int
    games: int
    score: float
    low: float
    high: float
    opponent: str = "greedy"

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    preset_or_file: StrPath,
    out: StrPath | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    callback: Any = None,
    *,
    progress_bar: bool = True,
) -> Run:
    """Train an agent by self-play, in a new run folder.

    Args:
        preset_or_file: A preset's name, or the path of a TOML config.
        out: A new or empty folder. By default, one is made under `runs/`.
        seed: Instead of the config's.
        overrides: Config keys to change, which may be dotted, as in `{"league.latest": 0.9}`.
        callback: A Stable-Baselines3 callback, a list of them, or a function that takes each snapshot's `steps`,
            `score`, `low` and `high` as one object. Any of them stops the run by returning False.
        progress_bar: Whether to show progress on standard error.

    Returns:
        The run, with its best agent's score.
    """
    config = load_config(preset_or_file, overrides, seed)
    check_room(config)
    if config.algorithm == "exact":
        solution(config)  # A game that can't be solved is refused before it has a folder
    outside, callbacks = OutsideAgents.load(config), _sort_callbacks(callback)
    folder = lay_out(folder_for(preset_or_file, out), config, outside)
    return continue_run(folder, config, outside, progress_bar, *callbacks)


def resume(
    folder: StrPath, callback: Any = None, *, overrides: Mapping[str, Any] | None = None, progress_bar: bool = True
) -> Run:
    """Take a run on from its last checkpoint. A finished run is only scored again, unless it is given more steps.

    Args:
        folder: The run folder.
        callback: As for `train`.
        overrides: A new `total_steps` or `threads`, which the run's config then keeps.
        progress_bar: Whether to show progress on standard error.

    Returns:
        The run, with its best agent's score.
    """
    run_folder, callbacks = RunFolder(folder), _sort_callbacks(callback)
    config = config_to_resume(run_folder, overrides)
    check_room(config)
    return continue_run(run_folder, config, OutsideAgents.load(config, run_folder), progress_bar, *callbacks)


def config_to_resume(folder: RunFolder, overrides: Mapping[str, Any] | None) -> Config:
    changes = read_overrides(overrides)
    # A `python:` spec is never taken from a file, so it has to be given again.
    repeated = {
        key: value
        for key, value in changes.items()
        if key in SPEC_KEYS and any(map(specs.imports_code, spec_list(value)))
    }
    if fixed := [key for key in changes if key not in (*_CHANGEABLE, *repeated)]:
        raise ValueError(
            f"resume can change only {' and '.join(_CHANGEABLE)}, not {fixed[0]}; for other settings, start a new run"
            " with init set to this one's folder"
        )
    folder.read_summary()  # Refuses a newer format before anything is written
    return folder.read_config(changes)


def folder_for(preset_or_file: StrPath, out: StrPath | None) -> Path:
    if out is not None and not isinstance(out, str | os.PathLike):
        raise ValueError(f"out must be a folder's path, not {checks.shown(out)}")
    return RunFolder.unused(Path(preset_or_file).stem.lower()) if out is None else user_path(out)


def lay_out(path: Path, config: Config, outside: OutsideAgents) -> RunFolder:
    """Make the folder of a run that has taken no step yet."""
    folder = RunFolder(path)
    folder.check_free()
    with folder.locked():
        folder.check_free()  # Another run may have come and gone before the lock was ours
        folder.write_config(config)
        outside.keep(config, folder)
    return folder


def continue_run(
    folder: RunFolder,
    config: Config,
    outside: OutsideAgents,
    progress_bar: bool,
    callbacks: Sequence[BaseCallback] = (),
    on_snapshot: Callable[[Point], object] | None = None,
) -> Run:
    bar = ProgressBar(f"{config.id} seed {config.seed}", config.total_steps, progress_bar, config.eval_opponent)
    with folder.locked(), torch_threads(config):
        trainer = Trainer(folder, config, outside)
        folder.update_config(config, trainer.progress.steps)
        outside.keep(config, folder)  # A kill may have cut `lay_out` short
        try:
            with bar.running():
                trainer.train(bar, callbacks, on_snapshot)
            best_steps, result = trainer.choose_best()
        except KeyboardInterrupt:
            raise KeyboardInterrupt(f"go on with: {folder.resume_command}") from None
        steps = trainer.progress.steps
        fields: dict[str, Any] = {
            "steps": steps,
            "finished": steps >= config.total_steps,
            "seconds": round(trainer.progress.seconds, 1),
            "best_steps": best_steps,
            **{name: getattr(result, name) for name in ("games", "score", "low", "high")},
        }
        folder.write_summary(config, **fields, curve=[point.model_dump() for point in trainer.progress.curve])
    standard = coin_envs.describe(config.id).options
    options = {name: value for name, value in config.options.items() if value != standard[name]}
    return Run(folder.path, config.id, options, config.seed, **fields, opponent=config.eval_opponent)


def _sort_callbacks(callback: Any) -> tuple[list[BaseCallback], Callable[[Point], object] | None]:
    """SB3's callbacks, and the function for snapshots."""
    if callback is None:
        return [], None
    listed = list(callback) if isinstance(callback, list | tuple) else [callback]
    if all(isinstance(each, BaseCallback) for each in listed):
        return listed, None
    if not callable(callback):
        raise ValueError(f"callback must be a function or SB3 callbacks, not {checks.shown(callback)}")
    try:
        inspect.signature(callback).bind(None)
    except TypeError:  # SB3's own form of function, which takes locals and globals
        return [ConvertCallback(lambda *scopes: not says_stop(callback(*scopes)))], None
    return [], callback
