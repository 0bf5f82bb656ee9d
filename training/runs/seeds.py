"""Several seeds of one config, side by side: in worker processes, or on a Dask cluster."""

import tempfile
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib

from coin_envs.utils import checks, files
from coin_envs.utils.display import Summary, summary_html
from coin_envs.utils.jobs import MAX_JOBS, run_jobs
from coin_envs.utils.run_folder import MAX_SEEDS, RunFolder
from coin_envs.utils.seed_statistics import mean_interval

from ..networks.building import check_device
from .callbacks import UserCallbacks
from .folder import advising_resume, check_empty, folder_for
from .plan import Plan, lay_out, plan_new_run, plan_resume
from .scoring import score_text
from .single import Run, continue_run


@dataclass(frozen=True)
class SeedRuns:
    """The runs' mean score against their `eval_opponent`, with Student's 95% interval over the seeds."""

    folder: Path
    runs: list[Run]
    score: float
    low: float
    high: float

    def __fspath__(self) -> str:
        return str(self.folder)

    def summary(self) -> Summary:
        first = self.runs[0]
        return [
            *(f"Seed {run.seed}: {score_text(run.score, run.low, run.high)} in {run.folder}" for run in self.runs),
            f"Mean score against {first.opponent} over {len(self.runs)} seeds:"
            f" {score_text(self.score, self.low, self.high)}. Random play scores {first.random_score:.2f}.",
        ]

    def _repr_html_(self) -> str:
        return summary_html(self.summary())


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
        seeds: The seeds, all different.
        out: A new or empty folder, which gets a run folder `seed-N` for each. By default, one is made under `runs/`.
        overrides: Config keys to change, as for `train`.
        jobs: Worker processes; by default, one for each core.
        scheduler: A Dask address, whose cluster then does the work.

    Returns:
        The `runs`, and their mean `score` with Student's 95% interval from `low` to `high`.
    """
    if isinstance(seeds, Sized):
        checks.whole_number("the number of seeds", len(seeds), 1, MAX_SEEDS)
    seeds = checks.whole_numbers("seeds", seeds, 0, checks.MAX_SEED)
    if len(set(seeds)) != len(seeds):
        raise ValueError(f"seeds must all differ, not {checks.shown(seeds)}")
    jobs = _job_count(jobs, seeds)
    # Planning with the largest seed checks that all of them are within the config's limit.
    plan = plan_new_run(preset_or_file, overrides, max(seeds))
    if scheduler is None:
        check_device(plan.config)
    parent = folder_for(preset_or_file, out)
    check_empty(parent)
    work = []
    for seed in seeds:
        folder = parent.seed_run(seed)
        seed_plan = plan.with_seed(seed)
        lay_out(folder, seed_plan)
        work.append((folder, seed_plan))
    parent.write_seed_list(seeds)
    return _train_all(parent, work, jobs, scheduler, progress_bar)


def resume_seeds(
    folder: files.StrPath,
    *,
    jobs: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress_bar: bool = True,
) -> SeedRuns:
    """Continue each run of `train_seeds` from its last checkpoint, on this machine.

    Args:
        jobs: Worker processes; by default, one for each core.
        overrides: A new `total_steps`, and any code of your own, as for `resume`.
    """
    parent = RunFolder(folder)
    work = [(run, plan_resume(run, overrides)) for run in parent.read_seed_runs()]
    return _train_all(parent, work, _job_count(jobs, work), None, progress_bar)


def _job_count(jobs: int | None, seeds: Sized) -> int:
    return min(joblib.cpu_count(), len(seeds)) if jobs is None else checks.whole_number("jobs", jobs, 1, MAX_JOBS)


def _train_all(
    parent: RunFolder, work: Sequence[tuple[RunFolder, Plan]], jobs: int, scheduler: str | None, progress_bar: bool
) -> SeedRuns:
    paths = [folder.path for folder, _ in work]

    def save_returned_files(index: int, result: tuple[Run, dict[str, bytes]]) -> None:
        _, contents = result
        for name, content in contents.items():
            files.write_atomically(paths[index] / name, content)
        contents.clear()  # `run_jobs` keeps every result, and the files could fill the memory.

    arguments = [(None if scheduler else folder.path.absolute(), plan, progress_bar) for folder, plan in work]
    _, first_plan = work[0]
    with advising_resume(parent, first_plan.config):
        results = list(run_jobs(_train_one, arguments, jobs, scheduler, save_returned_files))
    runs = [replace(run, folder=path) for (run, _), path in zip(results, paths, strict=True)]
    scores = [run.score for run in runs]
    score, low, high = mean_interval(scores, [run.high - run.low for run in runs])
    parent.write_seed_list([run.seed for run in runs], scores=scores, score=score, low=low, high=high)
    return SeedRuns(parent.path, runs, score, low, high)


def _train_one(path: Path | None, plan: Plan, progress_bar: bool) -> tuple[Run, dict[str, bytes]]:
    """Train one seed. A Dask worker shares no folder with the caller, so it gets no path, and returns its files."""
    if path is not None:
        return continue_run(RunFolder(path), plan, UserCallbacks(), progress_bar), {}
    # On Windows, a file that a virus scanner has open can't be removed, which must not cost the finished run.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = RunFolder(scratch)
        lay_out(folder, plan)
        run = continue_run(folder, plan, UserCallbacks(), progress_bar=False)
        written = sorted(file for file in folder.path.rglob("*") if file.is_file())
        return run, {file.relative_to(scratch).as_posix(): file.read_bytes() for file in written}
