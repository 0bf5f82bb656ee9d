"""Several seeds of one config, side by side: in worker processes, or on a Dask cluster."""

import json
import tempfile
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib

from coin_envs.utils import checks, files
from coin_envs.utils.jobs import MAX_JOBS, run_jobs
from coin_envs.utils.seed_folders import FORMAT_VERSION, MAX_SEEDS, seed_folder, seed_folders
from coin_envs.utils.seed_statistics import mean_interval

from ..settings.config import Config, load_config
from ..settings.sizes import check_room
from .folder import RunFolder
from .outside_agents import OutsideAgents
from .single import Run, config_to_resume, continue_run, folder_for, lay_out


@dataclass(frozen=True)
class SeedRuns:
    """The runs' mean score against their `eval_opponent`, with Student's 95% interval over the seeds."""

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
    """Train several seeds of one config side by side, each on one core.

    Args:
        preset_or_file: A preset's name, or the path of a TOML config.
        seeds: The seeds, all different.
        out: A new or empty folder, which gets a run folder `seed-N` for each. By default, one is made under `runs/`.
        overrides: Config keys to change, as for `train`.
        jobs: Worker processes; by default, one for each core.
        scheduler: A Dask address, whose cluster then does the work.
        progress_bar: Whether to show progress on standard error.

    Returns:
        The `runs`, and their mean `score` with Student's 95% interval from `low` to `high`.
    """
    if isinstance(seeds, Sized):
        checks.whole_number("the number of seeds", len(seeds), 1, MAX_SEEDS)
    seeds = checks.whole_numbers("seeds", seeds, 0, checks.MAX_SEED)
    if len(set(seeds)) != len(seeds):
        raise ValueError(f"seeds must all differ, not {checks.shown(seeds)}")
    jobs = _job_count(jobs, seeds)
    configs = [load_config(preset_or_file, overrides, seed).model_copy(update={"threads": 1}) for seed in seeds]
    check_room(configs[0], 1 if scheduler else min(jobs, len(seeds)))
    agents = OutsideAgents.load(configs[0])
    parent = RunFolder(folder_for(preset_or_file, out))
    parent.check_free()
    work = [(lay_out(seed_folder(parent.path, config.seed), config, agents), config, agents) for config in configs]
    _write_summary(parent, seeds=seeds)
    return _train_all(parent, work, jobs, scheduler, progress_bar)


def resume_seeds(
    folder: files.StrPath,
    *,
    jobs: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress_bar: bool = True,
) -> SeedRuns:
    """Take each run of `train_seeds` on from its last checkpoint, on this machine.

    Args:
        folder: The folder of all the seeds.
        jobs: Worker processes; by default, one for each core.
        overrides: A new `total_steps`, as for `resume`.
        progress_bar: Whether to show progress on standard error.

    Returns:
        The same as `train_seeds`.
    """
    parent = RunFolder(folder)
    folders = [RunFolder(path) for path in seed_folders(parent.path)]
    work = [(each, config := config_to_resume(each, overrides), OutsideAgents.load(config, each)) for each in folders]
    return _train_all(parent, work, _job_count(jobs, folders), None, progress_bar)


def _job_count(jobs: int | None, seeds: Sized) -> int:
    return min(joblib.cpu_count(), len(seeds)) if jobs is None else checks.whole_number("jobs", jobs, 1, MAX_JOBS)


def _write_summary(parent: RunFolder, **fields: Any) -> None:
    files.write_atomically(parent.seeds, json.dumps({"format_version": FORMAT_VERSION, **fields}, indent=2))


def _train_all(
    parent: RunFolder,
    work: Sequence[tuple[RunFolder, Config, OutsideAgents]],
    jobs: int,
    scheduler: str | None,
    progress_bar: bool,
) -> SeedRuns:
    paths = [folder.path for folder, *_ in work]

    def bring_home(index: int, result: tuple[Run, dict[str, bytes]]) -> None:
        for name, content in result[1].items():
            files.write_atomically(paths[index] / name, content)
        result[1].clear()

    arguments = [(None if scheduler else folder.path.absolute(), *rest, progress_bar) for folder, *rest in work]
    try:
        results = list(run_jobs(_train_one, arguments, jobs, scheduler, bring_home))
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"go on with: {parent.resume_command}") from None
    runs = [replace(run, folder=path) for (run, _), path in zip(results, paths, strict=True)]
    scores = [run.score for run in runs]
    score, low, high = mean_interval(scores)
    _write_summary(parent, seeds=[run.seed for run in runs], scores=scores, score=score, low=low, high=high)
    return SeedRuns(parent.path, runs, score, low, high)


def _train_one(
    path: Path | None, config: Config, agents: OutsideAgents, progress_bar: bool
) -> tuple[Run, dict[str, bytes]]:
    """With no path, the worker shares no folder with the caller, and sends the run's files back."""
    if path is not None:
        return continue_run(RunFolder(path), config, agents, progress_bar), {}
    with tempfile.TemporaryDirectory() as scratch:
        run = continue_run(lay_out(Path(scratch), config, agents), config, agents, progress_bar=False)
        written = sorted(file for file in run.folder.rglob("*") if file.is_file())
        return run, {file.relative_to(scratch).as_posix(): file.read_bytes() for file in written}
