"""Drives one run: snapshots, exploiters, checkpoints, and the choice of the best agent."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

import coin_envs

from ..algorithms.best_response import FOR_SCORE_ALONE, train_response
from ..algorithms.equilibrium_fit import EquilibriumFit
from ..algorithms.league import League
from ..algorithms.league_ppo import LeaguePPO
from ..algorithms.sb3_contract import write_zip
from ..settings.agents import load_opponent
from ..settings.config import Config
from .checkpoint import Point, Progress, load_checkpoint, save_checkpoint
from .curve import draw_curve
from .folder import RunFolder
from .outside_agents import OutsideAgents
from .progress import ProgressBar

_SNAPSHOTS_BY_DEFAULT = 25
_LAST_FINALISTS = 3
_CURVE_GAMES, _SELECTION_GAMES, FINAL_GAMES, TRIAL_GAMES, _EXPLOITER = range(1, 6)  # Each has deals of its own


def seed_for(config: Config, *purpose: int) -> int:
    return int(np.random.default_rng([config.seed, 0, *purpose]).integers(2**63))


def score(config: Config, agent: Any, opponent: Any, games: int, *purpose: int) -> Any:
    """A match. As in training, an opponent that takes no mask gets a random legal action for an illegal one."""
    illegal = "forfeit" if getattr(opponent, "takes_mask", True) else "random"
    seed = seed_for(config, *purpose)
    return coin_envs.evaluate(config.id, agent, opponent, games, seed, illegal=illegal, **config.options)


def says_stop(answer: object) -> bool:
    """A callback's False, be it Python's or NumPy's. One that returns nothing goes on."""
    return answer is not None and not answer


class Trainer:
    def __init__(self, folder: RunFolder, config: Config, outside: OutsideAgents) -> None:
        self.folder, self.config, self._eval_opponent = folder, config, outside.eval_opponent
        self.league = League(config.league, outside.for_league())
        self.model = (EquilibriumFit if config.algorithm == "exact" else LeaguePPO)(config, self.league, outside.start)
        self.progress = load_checkpoint(folder.checkpoint, self.model) if folder.checkpoint.exists() else Progress()
        folder.check_resumable(self.progress.steps)
        self.league.snapshots = {str(steps): self._read(folder.snapshot(steps)) for steps in self.progress.pool}
        for steps in self.progress.exploiters:
            self.league.admit_exploiter(f"exploiter {steps}", self._read(folder.exploiter(steps)))
        self.league.restore(self.progress.standings)
        self._interval = config.snapshot_every or max(1, config.total_steps // _SNAPSHOTS_BY_DEFAULT)
        self._is_stopping = False

    def train(
        self, bar: ProgressBar, callbacks: Sequence[BaseCallback], on_snapshot: Callable[[Point], object] | None
    ) -> None:
        """Go on to `total_steps`, or until a callback or Ctrl-C stops it. Either way it leaves a checkpoint."""
        model, progress = self.model, self.progress
        self._clock = time.monotonic()

        def goes_on() -> bool:
            return not (self._is_stopping or bar.is_interrupted)

        def take_snapshot() -> None:
            point = self._take_snapshot()
            self._is_stopping |= on_snapshot is not None and says_stop(on_snapshot(point))

        def between_updates() -> None:
            if model.trained_steps // self._interval > progress.steps // self._interval:
                take_snapshot()
                if self._is_exploiter_due() and goes_on():
                    self._add_exploiter(goes_on)
            bar.show(model.trained_steps, progress.curve[-1].score if progress.curve else None)

        if model.trained_steps < self.config.total_steps:
            # The last score is about to be another agent's.
            self.folder.write_summary(self.config, finished=False, steps=progress.steps)
            model.set_logger(Logger(None, [TensorBoardOutputFormat(str(self.folder.tensorboard))]))
            try:
                model.finish_training(between_updates, goes_on, callbacks)
                if not progress.curve or model.trained_steps > progress.steps:
                    take_snapshot()
                    bar.show(progress.steps, progress.curve[-1].score)
            finally:
                model.logger.close()
        write_zip(self.folder.model, model, model.averaged, progress.steps)
        draw_curve(self.folder.curve, self.config.id, self.config.eval_opponent, progress.curve)

    def _take_snapshot(self) -> Point:
        model, progress, steps = self.model, self.progress, self.model.trained_steps
        agent = model.snapshot(str(steps))
        agent.save(self.folder.snapshot(steps))
        agent.save(self.folder.best)  # Until the run ends and `choose_best` has its say
        result = score(self.config, agent, self._eval_opponent, self.config.eval_games, _CURVE_GAMES)
        point = Point(steps=steps, score=result.score, low=result.low, high=result.high)
        self.league.admit(agent.name, agent)

        model.logger.record("time/fps", (steps - progress.steps) / (time.monotonic() - self._clock))
        model.logger.record(f"eval/score_against_{self.config.eval_opponent}", point.score)
        model.logger.record("league/lowest_score", min((s.score for s in self.league.standings.values()), default=0.5))
        model.logger.dump(steps)
        progress.curve.append(point)
        progress.steps = steps
        self._save_checkpoint()
        return point

    def _save_checkpoint(self) -> None:
        progress, now = self.progress, time.monotonic()
        progress.seconds, self._clock = progress.seconds + now - self._clock, now
        progress.pool, progress.standings = [int(name) for name in self.league.snapshots], self.league.standings
        save_checkpoint(self.folder.checkpoint, self.model, progress)

    def _is_exploiter_due(self) -> bool:
        """They cut the run into equal parts."""
        wanted, steps, total = self.config.league.exploiters, self.progress.steps, self.config.total_steps
        return steps < total and len(self.progress.exploiters) < steps * (wanted + 1) // total

    def _add_exploiter(self, goes_on: Callable[[], bool]) -> None:
        """A copy of the last snapshot learns to beat that snapshot, and joins the league."""
        steps, target = self.progress.steps, self.model.snapshot("target")
        changes = {"total_steps": self.config.league.exploiter_steps, "seed": seed_for(self.config, _EXPLOITER, steps)}
        config = self.config.model_copy(update=FOR_SCORE_ALONE | changes)
        response = train_response(config, target, target, lambda *_: None, goes_on)
        if response.trained_steps >= config.total_steps:
            exploiter = response.snapshot(f"exploiter {steps}")
            exploiter.save(self.folder.exploiter(steps))
            self.league.admit_exploiter(exploiter.name, exploiter)
            self.progress.exploiters.append(steps)
            self.model.logger.record("league/exploiter_score", response.league.standings["target"].score)
            self._save_checkpoint()

    def choose_best(self) -> tuple[int, Any]:
        """Write the finalist with the best mean score against the whole pool, and score it on fresh games.

        The finalists are the last few snapshots and the one that scored highest on the learning curve.
        """
        config, curve = self.config, self.progress.curve
        steps = {point.steps for point in (*curve[-_LAST_FINALISTS:], max(curve, key=lambda point: point.score))}
        if config.algorithm == "exact":  # The last is nearest to the equilibrium, whichever scores highest
            steps = {curve[-1].steps}
        finalists = {step: self._read(self.folder.snapshot(step)) for step in sorted(steps, reverse=True)}
        pool = (self.league.opponents | {str(step): agent for step, agent in finalists.items()}).values()
        games = max(2, config.final_games // len(pool))

        def total_score(step: int) -> float:
            matches = enumerate(pool)
            return float(
                sum(score(config, finalists[step], each, games, _SELECTION_GAMES, n).score for n, each in matches)
            )

        best = max(finalists, key=total_score) if len(finalists) > 1 else curve[-1].steps
        finalists[best].save(self.folder.best)
        return best, score(config, finalists[best], self._eval_opponent, config.final_games, FINAL_GAMES)

    def _read(self, path: Path) -> Any:
        if not path.is_file():
            raise FileNotFoundError(f"{path}: the run needs this snapshot to go on, and it is missing")
        return load_opponent(self.config, path)
