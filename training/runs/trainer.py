"""Drives a learner through one run: snapshots, exploiters and checkpoints.

Each file is written atomically, and a checkpoint only after the files that it names. The checkpoint decides what the
run is: the folder's agent follows it, and a snapshot that it never came to name is dropped. So a run can resume however
it was stopped.
"""

import collections
import statistics
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

import coin_envs
from coin_envs.agents.networks.agent import NetworkAgent
from coin_envs.utils import files, formats
from coin_envs.utils.figures import save_figure
from coin_envs.utils.run_folder import CurvePoint, RunFolder

from ..learners.base import Context, Learner
from ..learners.best_response import BEST_RESPONSE_OVERRIDES, TARGET, learn_response
from ..learners.league import League
from ..learners.loops import learn, new_learner
from ..learners.ppo.learner import PPOLearner
from ..learners.table import learner_class
from ..settings.agents import load_opponent, save_agent
from ..settings.schema import Config
from ..settings.user_objects import UserObject
from .callbacks import UserCallbacks
from .checkpoint import Progress, load_checkpoint, save_checkpoint
from .curve import plot_curve
from .folder import check_resumable, write_summary
from .outside_agents import OutsideAgents
from .progress import ProgressBar
from .scoring import Purpose, curve_exploitability, play_match, seed_for

_DEFAULT_SNAPSHOT_COUNT = 25


class Trainer:
    """Builds the config's learner and league, from the folder's checkpoint if it has one."""

    def __init__(
        self, folder: RunFolder, config: Config, agents: OutsideAgents, callbacks: UserCallbacks, bar: ProgressBar
    ) -> None:
        self._folder = folder
        self._config = config
        self._eval_opponent = agents.eval_opponent
        self._callbacks = callbacks
        self._bar = bar
        self._snapshot_every = config.snapshot_every or max(1, config.total_steps // _DEFAULT_SNAPSHOT_COUNT)
        self._callback_said_stop = False
        self._logger = Logger(None, [])
        self._losses: dict[str, list[float]] = collections.defaultdict(list)
        """What the updates since the last snapshot have given, by name."""

        is_resuming = folder.checkpoint.exists()
        self.progress, tensors = load_checkpoint(folder.checkpoint) if is_resuming else (Progress(), {})
        check_resumable(folder, self.progress.steps)
        self._league = self._restore_league(agents)
        context = Context(
            config=config,
            league=self._league,
            should_stop=self._should_stop,
            init=agents.init,
            steps=self.progress.steps,
            logger=self._logger,
            callbacks=callbacks.sb3,
        )
        self._learner = new_learner(learner_class(config), context)
        if is_resuming:
            self._restore_learner(tensors)
        else:
            self._learner_checkpoint()  # A learner whose state no checkpoint can hold is refused before it trains.
        for steps, path in folder.snapshot_files().items():
            if steps > self.progress.steps:
                files.remove(path)

    def _restore_learner(self, tensors: dict[str, torch.Tensor]) -> None:
        with formats.errors_naming(self._folder.checkpoint):
            self._learner.restore(tensors)
        if not isinstance(self._config.algorithm, UserObject) or self.is_finished:
            return
        saved = self._load(self._folder.snapshot(self.progress.steps))
        restored = self._snapshot(self._learner, saved.name)
        if isinstance(saved, NetworkAgent) and isinstance(restored, NetworkAgent):
            is_same = restored.plays_as(saved)
        else:
            is_same = restored.digest in (None, saved.digest)
        if not is_same:
            raise ValueError(
                f"{type(self._learner).__qualname__} has state that its checkpoint lacks, so resuming would replace the"
                " run's agent by another: have its `checkpoint` and `restore` methods exchange that state, in a new run"
            )

    @property
    def is_finished(self) -> bool:
        return self._learner.steps >= self._config.total_steps and not self._is_exploiter_due()

    @property
    def best_steps(self) -> int:
        """The steps of the run's agent: its last snapshot, unless an earlier release finished it and chose another."""
        summary = self._folder.read_summary()
        return summary.best_steps if summary and summary.finished and summary.best_steps else self.progress.steps

    def train(self) -> None:
        """Train until `total_steps`, or until a callback or Ctrl-C stops the run. Either way, leave a checkpoint."""
        if not self.is_finished:
            # Clear the stale score from run.json, since training is about to replace the agent that earned it.
            write_summary(self._folder, self._config, finished=False, steps=self.progress.steps)
            self._last_checkpoint_time = time.monotonic()
            self._logger.output_formats.append(TensorBoardOutputFormat(str(self._folder.tensorboard)))
            try:
                self._add_due_exploiters()  # The run may have been stopped while it was training one.
                learn(self._learner, self._after_update)
                if not self.progress.curve or self._learner.steps > self.progress.steps:
                    self._take_snapshot()
                    self._show_progress()
            finally:
                self._logger.close()
        self._folder.set_best(self.best_steps)
        self._learner.export(self._folder)
        figure = plot_curve(self._config.id, self._config.eval_opponent, self.progress.curve)
        save_figure(figure, self._folder.curve_picture)

    def final_matches(self) -> tuple[Any, Any]:
        """Play the run's agent, and then `random`, against `eval_opponent` on fresh games."""
        config = self._config
        agent = self._load(self._folder.snapshot(self.best_steps))
        own = play_match(config, agent, self._eval_opponent, config.final_games, Purpose.FINAL_SCORE)
        games = min(config.final_games, config.eval_games)
        return own, play_match(config, "random", self._eval_opponent, games, Purpose.FINAL_SCORE)

    def _restore_league(self, agents: OutsideAgents) -> League:
        league = League(self._config.league, agents.for_league())
        league.snapshots = {str(steps): self._load(self._folder.snapshot(steps)) for steps in self.progress.pool}
        for steps, count in collections.Counter(self.progress.exploiters).items():
            for number in range(1, count + 1):
                path = self._folder.exploiter(steps, number)
                league.add_exploiter(_exploiter_name(path), self._load(path))
        league.restore(self.progress.standings)
        return league

    def _should_stop(self) -> bool:
        return self._callback_said_stop or self._bar.is_interrupted

    def _after_update(self, losses: dict[str, float]) -> None:
        for name, value in losses.items():
            self._losses[name].append(value)
        is_snapshot_due = self._learner.steps // self._snapshot_every > self.progress.steps // self._snapshot_every
        if is_snapshot_due or self._is_exploiter_due():
            self._take_snapshot()
            self._add_due_exploiters()
        self._show_progress()

    def _show_progress(self) -> None:
        self._bar.show(self._learner.steps, self.progress.curve[-1].score if self.progress.curve else None)

    def _take_snapshot(self) -> None:
        config = self._config
        steps = self._learner.steps
        agent = self._save_snapshot(self._learner, str(steps), self._folder.snapshot(steps))
        result = play_match(config, agent, self._eval_opponent, config.eval_games, Purpose.LEARNING_CURVE)
        point = CurvePoint(steps=steps, score=result.score, low=result.low, high=result.high)
        point.exploitability = curve_exploitability(config, agent)
        point.losses = {name: statistics.fmean(values) for name, values in self._losses.items()}
        self._losses.clear()

        for name, mean in point.losses.items():
            self._logger.record(f"train/{name}", mean)
        if self._learner.uses_league:
            self._league.add_snapshot(agent.name, agent)
            scores = [standing.score for standing in self._league.standings.values()]
            self._logger.record("league/lowest_score", min(scores, default=0.5))
        self._logger.record("time/fps", (steps - self.progress.steps) / (time.monotonic() - self._last_checkpoint_time))
        self._logger.record(f"eval/score_against_{config.eval_opponent}", point.score)
        if point.exploitability is not None:
            self._logger.record("eval/exploitability", point.exploitability)
        self._logger.dump(steps)

        self.progress.curve.append(point)
        self.progress.steps = steps
        self._save_checkpoint()
        self._folder.set_best(steps)
        if not self._callbacks.on_snapshot(point):
            self._callback_said_stop = True

    def _snapshot(self, learner: Learner, name: str) -> coin_envs.Agent:
        agent = load_opponent(self._config, learner.snapshot(name))
        agent.name = name
        return agent

    def _save_snapshot(self, learner: Learner, name: str, path: Path) -> coin_envs.Agent:
        agent = self._snapshot(learner, name)
        save_agent(self._config, agent, path)
        return agent

    def _save_checkpoint(self) -> None:
        now = time.monotonic()
        self.progress.seconds += now - self._last_checkpoint_time
        self._last_checkpoint_time = now
        self.progress.pool = [int(name) for name in self._league.snapshots]
        self.progress.standings = self._league.standings
        save_checkpoint(self._folder.checkpoint, self.progress, self._learner_checkpoint())

    def _learner_checkpoint(self) -> dict[str, torch.Tensor]:
        tensors = self._learner.checkpoint()
        if not (isinstance(tensors, Mapping) and all(map(torch.is_tensor, tensors.values()))):
            raise ValueError(f"{self._learner.checkpoint.__qualname__} must return a dict of tensors")
        return tensors

    def _is_exploiter_due(self) -> bool:
        """Exploiters are evenly spaced: with three, they are due after a quarter, a half and three quarters."""
        wanted = self._config.league.exploiters
        due_so_far = min(wanted, self._learner.steps * (wanted + 1) // self._config.total_steps)
        return self._learner.uses_league and len(self.progress.exploiters) < due_so_far

    def _add_due_exploiters(self) -> None:
        """Train each exploiter that is due. Several are, if the run has fewer updates than exploiters."""
        while self._is_exploiter_due() and not self._should_stop():
            self._add_exploiter()

    def _add_exploiter(self) -> None:
        """Train a copy of the last snapshot to beat that snapshot, and add the copy to the league."""
        steps = self.progress.steps
        earlier = self.progress.exploiters.count(steps)
        snapshot = self._load(self._folder.snapshot(steps))
        changes: dict[str, Any] = {
            "total_steps": self._config.league.exploiter_steps,
            "seed": seed_for(self._config, Purpose.TRAINING_AN_EXPLOITER, steps + earlier),
        }
        algorithm = type(self._learner)
        if issubclass(algorithm, PPOLearner):
            # A variant of PPO has its own aim, such as staying close to a magnet, where an exploiter should only win.
            algorithm = PPOLearner
            changes["learner"] = {}
        config = self._config.model_copy(update=BEST_RESPONSE_OVERRIDES | changes)
        learner = learn_response(algorithm, config, target=snapshot, init=snapshot, should_stop=self._should_stop)
        if learner.steps < config.total_steps:
            if not self._should_stop():
                raise ValueError(f"{learner.collect.__qualname__} returned 0 before an exploiter was trained")
            return  # After a resume, this exploiter is due again.
        path = self._folder.exploiter(steps, earlier + 1)
        exploiter = self._save_snapshot(learner, _exploiter_name(path), path)
        self._league.add_exploiter(exploiter.name, exploiter)
        self.progress.exploiters.append(steps)
        self._logger.record("league/exploiter_score", learner.context.league.standings[TARGET].score)
        self._save_checkpoint()

    def _load(self, path: Path) -> coin_envs.Agent:
        if not path.is_file():
            raise FileNotFoundError(f"{path}: the run needs this snapshot to go on, and it is missing")
        return load_opponent(self._config, path)


def _exploiter_name(path: Path) -> str:
    return f"exploiter {path.stem.lstrip('0')}"
