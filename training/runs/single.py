"""Starting and resuming runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import coin_envs
from coin_envs.registry import id_with_module
from coin_envs.utils.display import Summary, summary_html
from coin_envs.utils.escaping import python_path
from coin_envs.utils.files import StrPath
from coin_envs.utils.run_folder import CurvePoint, RunFolder

from ..networks.building import check_device
from .callbacks import UserCallbacks, sort_callbacks
from .curve import plot_curve
from .folder import advising_resume, folder_for, locked, update_config, write_summary
from .plan import Plan, lay_out, plan_new_run, plan_resume
from .progress import ProgressBar
from .scoring import score_text
from .threads import torch_threads
from .trainer import Trainer


@dataclass(frozen=True)
class Run:
    """A run folder, and its agent's score on fresh games. It can be used as a path or as an agent spec.

    Attributes:
        folder: Where the run's files are.
        id: The env id.
        options: The rule options that differ from the id's own.
        seed: The run's seed.
        steps: The steps that the run has learned from.
        finished: False if a callback stopped it; it can then be resumed.
        seconds: The time spent in training.
        best_steps: The steps of its agent, which is its last snapshot.
        games: How many games that agent was scored on.
        score: That agent's score, with `low` and `high` as the 95% interval.
        opponent: The opponent in those games, which is the config's `eval_opponent`.
        random_score: The score of `random` against that opponent, for comparison.
        curve: The learning curve: each snapshot's `steps`, `score`, `low`, `high`, `exploitability` and `losses`.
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
    opponent: str
    random_score: float
    curve: list[CurvePoint] = field(repr=False, compare=False)

    def __fspath__(self) -> str:
        return str(self.folder)

    def plot(self) -> Figure:
        """Draw the learning curve, as in `learning-curve.png`, on a figure that is not one of pyplot's."""
        return plot_curve(self.id, self.opponent, self.curve)

    def summary(self) -> Summary:
        arguments = "".join(f", {name}={value!r}" for name, value in self.options.items())
        exploitability = next(point.exploitability for point in self.curve if point.steps == self.best_steps)
        return [
            f"Trained for {self.steps:,} steps in {self.seconds:.0f} s.",
            f"Score against {self.opponent}: {score_text(self.score, self.low, self.high)} over {self.games:,} fresh"
            f" games. Random play scores {self.random_score:.2f}.",
            *([] if exploitability is None else [f"Exploitability: {exploitability:.4f}"]),
            f'Load it with: gym.make("{id_with_module(self.id)}", opponent={python_path(self.folder)}{arguments})',
        ]

    def _repr_html_(self) -> str:
        return summary_html(self.summary(), self.plot())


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

    If the config names a `previous_stage`, that stage is trained first, in a subfolder, unless `init` is overridden.
    The seed and the overrides apply to every stage, and the callback only to the last.

    Args:
        preset_or_file: An id, which stands for the best recipe for it; a preset's name; or a TOML config's path.
        out: A new or empty folder. By default, one is made under `runs/`.
        seed: The run's seed, in place of the config's.
        overrides: Config keys to change, which may be dotted, as in `{"league.latest": 0.9}`. `network`, `loss`
            and `algorithm` take your own code, as `docs/methods.md` describes.
        callback: A function that takes each new point of `Run.curve`; a Stable-Baselines3 callback; or a list of
            both kinds. Any of them stops the run by returning False.
    """
    plan = plan_new_run(preset_or_file, overrides, seed)
    callbacks = sort_callbacks(callback, plan.config)
    check_device(plan.config)
    folder = folder_for(preset_or_file, out)
    lay_out(folder, plan)
    with advising_resume(folder, plan.config):
        return continue_run(folder, plan, callbacks, progress_bar)


def resume(
    folder: StrPath, callback: Any = None, *, overrides: Mapping[str, Any] | None = None, progress_bar: bool = True
) -> Run:
    """Continue a run from its last checkpoint. A finished run is only scored again, unless it is given more steps.

    Args:
        callback: As for `train`.
        overrides: A new `total_steps`, `threads` or `device`, which the run's config then keeps. A run that was
            trained with code of your own also needs that again.
    """
    run_folder = RunFolder(folder)
    plan = plan_resume(run_folder, overrides)
    with advising_resume(run_folder, plan.config):
        return continue_run(run_folder, plan, sort_callbacks(callback, plan.config), progress_bar)


def continue_run(
    folder: RunFolder, plan: Plan, callbacks: UserCallbacks, progress_bar: bool, later_stages: int = 0
) -> Run:
    """Train whatever remains of the run in a folder that has been laid out, earlier stages first."""
    config = plan.config
    label = f"{config.id} seed {config.seed}" + (f" (stages to follow: {later_stages})" if later_stages else "")
    with locked(folder):
        if plan.previous_stage is not None:
            subfolder = folder.previous_stage()
            continue_run(subfolder, plan.previous_stage, UserCallbacks(), progress_bar, later_stages + 1)
            plan = replace(plan, agents=plan.agents.starting_from(config, subfolder))
        bar = ProgressBar(label, config.total_steps, progress_bar, config.eval_opponent)
        return _train_stage(folder, plan, callbacks, bar)


def _train_stage(folder: RunFolder, plan: Plan, callbacks: UserCallbacks, bar: ProgressBar) -> Run:
    config = plan.config
    with torch_threads(config):
        trainer = Trainer(folder, config, plan.agents, callbacks, bar)
        progress = trainer.progress
        update_config(folder, config, progress.steps)
        plan.agents.save_copies(folder)  # `lay_out` may have been interrupted, and had no earlier stage's agent.
        with bar.running():
            trainer.train()
        match, random_match = trainer.final_matches()
    results: dict[str, Any] = {
        "steps": progress.steps,
        "finished": trainer.is_finished,
        "seconds": round(progress.seconds, 1),
        "best_steps": trainer.best_steps,
        "games": match.games,
        "score": match.score,
        "low": match.low,
        "high": match.high,
        "random_score": random_match.score,
    }
    write_summary(folder, config, **results, curve=progress.curve)
    default_options = coin_envs.describe(config.id).options
    options = {name: value for name, value in config.options.items() if value != default_options[name]}
    opponent = str(config.eval_opponent)
    return Run(folder.path, config.id, options, config.seed, **results, opponent=opponent, curve=progress.curve)
