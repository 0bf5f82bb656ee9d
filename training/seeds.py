"""Several seeds of one config, side by side: in worker processes, or on a Dask cluster."""

import json
import statistics
import tempfile
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
from scipy import stats

from coin_envs import checks, files
from coin_envs.agents.agent import Agent
from coin_envs.evaluation.intervals import LEVEL
from coin_envs.jobs import MAX_JOBS, run_jobs

from .config import MAX_SEEDS, Config, load_config
from .folder import RunFolder
from .runs import Run, folder_for, league_agents, start

FORMAT_VERSION = 1


@dataclass(frozen=True)
class SeedRuns:
    """The runs' mean score against `greedy`, with Student's 95% interval over the seeds."""

    folder: Path
    runs: list[Run]
    score: float
    low: float
    high: float


def train_seeds(
    preset_or_file: files.StrPath,
    seeds: Sequence[int],
    out: files.StrPath | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress_bar: bool = True,
) -> SeedRuns:
    """Train each seed on one thread, into `seed-N` inside one new folder. `jobs` is by default one for each core."""
    if isinstance(seeds, Sized):
        checks.whole_number("the number of seeds", len(seeds), 1, MAX_SEEDS)
    seeds = checks.whole_numbers("seeds", seeds, 0, checks.MAX_SEED)
    if len(set(seeds)) != len(seeds):
        raise ValueError(f"seeds must all differ, not {checks.shown(seeds)}")
    jobs = min(joblib.cpu_count(), len(seeds)) if jobs is None else checks.whole_number("jobs", jobs, 1, MAX_JOBS)
    configs = [load_config(preset_or_file, overrides, seed).model_copy(update={"threads": 1}) for seed in seeds]
    agents = league_agents(configs[0])
    folder = folder_for(preset_or_file, out)
    RunFolder(folder).check_free()
    paths = [folder / f"seed-{seed}" for seed in seeds]

    def bring_home(index: int, result: tuple[Run, dict[str, bytes]]) -> None:
        for name, content in result[1].items():
            files.write_atomically(paths[index] / name, content)
        result[1].clear()

    arguments = [
        (None if scheduler else path.absolute(), config, agents, progress_bar)
        for path, config in zip(paths, configs, strict=True)
    ]
    results = run_jobs(_train_one, arguments, jobs, scheduler, bring_home)
    runs = [replace(run, folder=path) for (run, _), path in zip(list(results), paths, strict=True)]
    summary = SeedRuns(folder, runs, *_mean_and_interval([run.score for run in runs]))
    fields: dict[str, Any] = {"seeds": seeds, "scores": [run.score for run in runs]}
    fields |= {name: getattr(summary, name) for name in ("score", "low", "high")}
    files.write_atomically(folder / "seeds.json", json.dumps({"format_version": FORMAT_VERSION, **fields}, indent=2))
    return summary


def _train_one(
    path: Path | None, config: Config, agents: Sequence[Agent], progress_bar: bool
) -> tuple[Run, dict[str, bytes]]:
    """With no path, the worker shares no folder with the caller, and sends the run's files back."""
    if path is not None:
        return start(path, config, agents, progress_bar), {}
    with tempfile.TemporaryDirectory() as scratch:
        run = start(Path(scratch), config, agents, progress_bar=False)
        written = sorted(file for file in run.folder.rglob("*") if file.is_file())
        return run, {file.relative_to(scratch).as_posix(): file.read_bytes() for file in written}


def _mean_and_interval(scores: Sequence[float]) -> tuple[float, float, float]:
    mean = statistics.fmean(scores)
    if len(scores) == 1:
        return mean, 0.0, 1.0  # One seed says nothing of how seeds vary
    reach = float(stats.t.ppf((1 + LEVEL) / 2, len(scores) - 1) * stats.sem(scores))
    return mean, max(0.0, mean - reach), min(1.0, mean + reach)
