"""A run folder's files. Each is written atomically, and the checkpoint last, so a run resumes after any stop."""

import contextlib
import importlib.metadata
import itertools
import json
import platform
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import tomli_w

from coin_envs import __version__
from coin_envs.utils import files, formats
from coin_envs.utils.agent_paths import BEST_AGENT, SNAPSHOTS, SUFFIX, snapshot_files
from coin_envs.utils.escaping import shell_path
from coin_envs.utils.seed_folders import SEEDS_FILE

from ..settings.config import MAX_CONFIG_BYTES, Config, load_config

FORMAT_VERSION = 1
_LOCK = ".lock"
_LIBRARIES = ("gymnasium", "numba", "numpy", "sb3-contrib", "stable-baselines3", "torch")


class RunFolder:
    def __init__(self, path: files.StrPath) -> None:
        self.path = files.user_path(path)
        self.config = self.path / "config.toml"
        self.summary = self.path / "run.json"
        self.checkpoint = self.path / f"checkpoint{SUFFIX}"
        self.best = self.path / BEST_AGENT
        self.start = self.path / f"init{SUFFIX}"
        """The run's own copy of `init`."""
        self.snapshots = self.path / SNAPSHOTS
        self.opponents = self.path / "opponents"
        self.model = self.path / "model.zip"
        self.curve = self.path / "learning-curve.png"
        self.tensorboard = self.path / "tensorboard"
        self.seeds = self.path / SEEDS_FILE
        """Only in a folder that holds a run for each of several seeds."""

    @staticmethod
    def unused(name: str) -> Path:
        """Make a new folder under `runs/`."""
        for number in itertools.count(1):
            path = Path("runs") / (name if number == 1 else f"{name}-{number}")
            path.parent.mkdir(exist_ok=True)
            with contextlib.suppress(FileExistsError):
                path.mkdir()
                break
        return path

    def snapshot(self, steps: int) -> Path:
        return self.snapshots / f"{steps:012d}{SUFFIX}"

    def exploiter(self, steps: int) -> Path:
        return self.path / "exploiters" / self.snapshot(steps).name

    @property
    def resume_command(self) -> str:
        return f"coin-train resume {shell_path(self.path)}"

    def check_resumable(self, steps: int) -> None:
        """Refuse to go on from a checkpoint of so many steps, 0 for none, if that would replace a later agent."""
        taken = snapshot_files(self.path)
        reported = self.read_summary().get("steps")
        # A kill between a snapshot and its checkpoint leaves one snapshot ahead.
        is_behind = sum(step > steps for step in taken) > 1 or (isinstance(reported, int) and reported > steps)
        if is_behind or (self.best.exists() and not taken and not steps):
            fault = "is older than the run's agents" if self.checkpoint.exists() else "is missing"
            raise ValueError(
                f"{self.checkpoint} {fault}, so resuming would replace a better-trained agent: put the last checkpoint"
                f" back, or start a new run from this one's agent with `coin-train run {shell_path(self.config)}"
                f" --set init={shell_path(self.path.absolute())}`"
            )

    def check_free(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise FileExistsError(f"{self.path} is a file, not a folder")
        if any(entry.name != _LOCK and entry.suffix != files.PARTIAL_SUFFIX for entry in self.path.glob("*")):
            is_ours = self.config.exists() or self.seeds.exists()
            advice = f", or go on with `{self.resume_command}`" if is_ours else ""
            raise FileExistsError(
                f"{self.path} is not empty, and a run overwrites nothing: choose another folder{advice}"
            )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out. The system lifts the lock if this one is killed."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / _LOCK)
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            raise ValueError(f"{self.path} is in use by another training process") from None
        try:
            for leftover in self.path.rglob(f".*{files.PARTIAL_SUFFIX}"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def write_config(self, config: Config) -> None:
        files.write_atomically(self.config, tomli_w.dumps(config.model_dump(exclude_none=True)))

    def update_config(self, config: Config, steps_taken: int) -> None:
        """Keep a new `total_steps` or `threads`."""
        stored = self.read_config(config.model_dump(include={"init", "eval_opponent"}) | {
            "league.bots": config.league.bots, "league.agents": config.league.agents
        })  # fmt: skip
        if config.total_steps < min(steps_taken, stored.total_steps):
            raise ValueError(f"total_steps must be at least the {steps_taken:,} that the run has taken already")
        if stored != config:
            self.write_config(config)

    def read_config(self, overrides: Mapping[str, Any] | None = None) -> Config:
        if self.seeds.is_file():
            raise ValueError(f"{self.path} holds the runs of several seeds: use resume_seeds")
        if not self.config.is_file():
            raise ValueError(f"{self.path} is not a run folder: it has no {self.config.name}")
        return load_config(self.config, overrides)

    def write_summary(self, config: Config, **fields: Any) -> None:
        versions = {"coin-envs": __version__, "python": platform.python_version()}
        versions |= {library: importlib.metadata.version(library) for library in _LIBRARIES}
        summary = {"format_version": FORMAT_VERSION, "id": config.id, "seed": config.seed, "versions": versions}
        summary["opponent"] = config.eval_opponent
        files.write_atomically(self.summary, json.dumps(summary | fields, indent=2) + "\n")

    def read_summary(self) -> dict[str, Any]:
        if not self.summary.exists():
            return {}
        text = files.read_text(self.summary, MAX_CONFIG_BYTES, "a run's summary")
        with formats.errors_naming(self.summary):
            summary = formats.load_json(text)
            formats.check_version(summary.get("format_version") if isinstance(summary, dict) else None, FORMAT_VERSION)
        return dict(summary)
