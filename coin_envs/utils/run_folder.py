"""The format of a run folder. The trainer writes these folders, and `coin_envs` reads them without it."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field, StrictInt

from . import files, formats
from .agent_paths import ONNX_SUFFIX, SUFFIX, in_any_format, with_implied_suffix

FORMAT_VERSION = 1
"""The version of `run.json` and of `seeds.json`."""
MAX_SEEDS = 1000
PREVIOUS_STAGE = "previous-stage"
_MAX_SUMMARY_BYTES = 16 * files.MEGABYTE


class CurvePoint(BaseModel):
    """A snapshot's place on the learning curve: its score against `eval_opponent`, with a 95% interval."""

    steps: int = Field(ge=0, lt=2**63)
    score: float = Field(ge=0, le=1)
    low: float = 0.0
    high: float = 1.0
    exploitability: float | None = Field(default=None, ge=0, le=1)
    """The snapshot's exact exploitability, if the config sets `eval_exploitability`."""
    losses: dict[str, float] | None = None
    """The mean of each figure that the learner's updates gave since the last snapshot. Older runs have none."""


class RunSummary(BaseModel):
    """The content of `run.json`. While the run is training, the fields after `finished` are left out."""

    format_version: int = FORMAT_VERSION
    id: str
    seed: int | None = None
    versions: dict[str, str] = {}
    opponent: str = "greedy"
    steps: int = 0
    finished: bool = True
    seconds: float | None = None
    best_steps: int | None = None
    games: int | None = None
    score: float | None = None
    low: float | None = None
    high: float | None = None
    random_score: float | None = None
    """The score of `random` against the same opponent. Older runs have none."""
    curve: list[CurvePoint] | None = None


class _SeedList(BaseModel):
    """The part of `seeds.json` that is read back."""

    seeds: list[StrictInt] = Field(min_length=1, max_length=MAX_SEEDS)


class RunFolder:
    """The paths in one run's folder, or in a folder that holds a run for each of several seeds.

    Nothing needs to exist yet. `docs/formats.md` says what each file holds. An agent's path has the suffix of the file
    that is there, such as `.onnx` for a user's own network, and otherwise that of our own format.
    """

    def __init__(self, path: files.StrPath) -> None:
        self.path = files.user_path(path)
        self.config = self.path / "config.toml"
        self.summary = self.path / "run.json"
        self.checkpoint = self.path / f"checkpoint{SUFFIX}"
        self.snapshots = self.path / "snapshots"
        self.model = self.path / "model.zip"
        self.curve_picture = self.path / "learning-curve.png"
        self.tensorboard = self.path / "tensorboard"
        self.lock = self.path / ".lock"
        self.seed_list = self.path / "seeds.json"

    @property
    def best(self) -> Path:
        return in_any_format(self.path / "best")

    @property
    def init(self) -> Path:
        return in_any_format(self.path / "init")

    def snapshot(self, steps: int) -> Path:
        return in_any_format(self.snapshots / f"{steps:012d}")

    def exploiter(self, steps: int, number: int = 1) -> Path:
        """Name the file of a best response to the snapshot taken at `steps`. `number` counts them from 1."""
        return in_any_format(self.path / "exploiters" / (f"{steps:012d}" + (f"-{number}" if number > 1 else "")))

    def opponent(self, name: str) -> Path:
        """Name the run's copy of an opponent that its config names."""
        return in_any_format(self.path / "opponents" / name)

    def set_best(self, steps: int) -> None:
        """Make a snapshot the agent that the folder stands for."""
        snapshot = self.snapshot(steps)
        previous = self.best
        best = files.write_atomically(previous.with_suffix(snapshot.suffix), snapshot.read_bytes())
        if previous != best and previous.exists():
            files.remove(previous)

    def previous_stage(self) -> "RunFolder":
        """Name the folder of the run that this one starts from, in a recipe with several stages."""
        return RunFolder(self.path / PREVIOUS_STAGE)

    def seed_run(self, seed: int) -> "RunFolder":
        return RunFolder(self.path / f"seed-{seed}")

    def snapshot_files(self) -> dict[int, Path]:
        """Find the snapshots that exist, by their steps in rising order."""
        paths = [path for path in self.snapshots.glob("*") if path.suffix in (SUFFIX, ONNX_SUFFIX)]
        return dict(sorted((int(path.stem), path) for path in paths if path.stem.isdecimal()))

    def read_summary(self) -> RunSummary | None:
        """Read `run.json`, or return None if the folder has none."""
        if not self.summary.exists():
            return None
        text = files.read_text(self.summary, _MAX_SUMMARY_BYTES, "a run's summary")
        with formats.errors_naming(self.summary):
            return formats.parse(RunSummary, formats.load_json(text), FORMAT_VERSION, "a run's summary")

    def write_summary(self, summary: RunSummary) -> None:
        files.write_atomically(self.summary, json.dumps(summary.model_dump(exclude_none=True), indent=2) + "\n")

    def read_seed_runs(self) -> list["RunFolder"]:
        """List the runs that `seeds.json` names, in its order."""
        text = files.read_text(self.seed_list, files.MEGABYTE, "a list of seeds")
        with formats.errors_naming(self.seed_list):
            seeds = formats.parse(_SeedList, formats.load_json(text), FORMAT_VERSION, "a list of seeds").seeds
            if len(set(seeds)) != len(seeds):
                raise ValueError("it lists a seed twice")
        return [self.seed_run(seed) for seed in seeds]

    def write_seed_list(self, seeds: Sequence[int], **results: float | list[float]) -> None:
        """Write `seeds.json`. Once every run has finished, `results` are `scores`, `score`, `low` and `high`."""
        content = {"format_version": FORMAT_VERSION, "seeds": list(seeds), **results}
        files.write_atomically(self.seed_list, json.dumps(content, indent=2))


def agent_file(spec: str) -> Path:
    """Find the file that an agent's path stands for. For a run folder, that is the run's agent."""
    path = with_implied_suffix(spec)
    return RunFolder(path).best if path.is_dir() else path
