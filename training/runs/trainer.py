"""Drives one run: snapshots, the league's membership, checkpoints, and the choice of the best agent."""

import time
from collections.abc import Callable, Sequence

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

import coin_envs
from coin_envs.agents.agent import Agent
from coin_envs.agents.agent_file import write_agent
from coin_envs.agents.loading import agent_for
from coin_envs.agents.network_agent import NetworkAgent
from coin_envs.evaluation.matches import MatchResult
from coin_envs.evaluation.pairs import pair_seeds, play_pairs
from coin_envs.utils import files

from ..algorithms.league import League
from ..algorithms.league_ppo import LeaguePPO
from ..networks.mlp import stock_zip
from ..settings.config import Config
from .checkpoint import Point, Progress, load_checkpoint, save_checkpoint
from .curve import draw_curve
from .folder import RunFolder
from .progress import ProgressBar

YARDSTICK = "greedy"
_SNAPSHOTS_BY_DEFAULT = 25
_LAST_FINALISTS = 3
_CURVE_GAMES, _SELECTION_GAMES, FINAL_GAMES = range(1, 4)  # Each has deals of its own


def seed_for(config: Config, purpose: int) -> int:
    return int(np.random.default_rng([config.seed, 0, purpose]).integers(2**63))


def says_stop(answer: object) -> bool:
    """A callback's False, be it Python's or NumPy's. One that returns nothing goes on."""
    return answer is not None and not answer


class Trainer:
    def __init__(self, folder: RunFolder, config: Config, fixed: dict[str, Agent]) -> None:
        self.folder, self.config = folder, config
        self.league = League(config.league, fixed)
        self.model = LeaguePPO(config, self.league)
        self.progress = Progress()
        self._interval = config.snapshot_every or max(1, config.total_steps // _SNAPSHOTS_BY_DEFAULT)
        self._is_stopping = False
        if folder.checkpoint.exists():
            self.progress = load_checkpoint(folder.checkpoint, self.model)
            self.league.snapshots = {str(steps): self._read_snapshot(steps) for steps in self.progress.pool}
            self.league.restore(self.progress.standings)

    def train(
        self, bar: ProgressBar, callbacks: Sequence[BaseCallback], on_snapshot: Callable[[Point], object] | None
    ) -> None:
        """Go on to `total_steps`, or until a callback or Ctrl-C stops it. Either way it leaves a checkpoint."""
        model = self.model
        self._clock = time.monotonic()

        def between_updates() -> None:
            if model.trained_steps // self._interval > self.progress.steps // self._interval:
                point = self._take_snapshot()
                self._is_stopping = on_snapshot is not None and says_stop(on_snapshot(point))
            bar.show(model.trained_steps, self.progress.curve[-1].score if self.progress.curve else None)

        if model.trained_steps < self.config.total_steps:
            model.set_logger(Logger(None, [TensorBoardOutputFormat(str(self.folder.tensorboard))]))
            try:
                hooks = Hooks(between_updates, lambda: not (self._is_stopping or bar.is_interrupted))
                model.finish_training([hooks, *callbacks])
                if not self.progress.curve or model.trained_steps > self.progress.steps:
                    point = self._take_snapshot()
                    bar.show(point.steps, point.score)
                    if on_snapshot is not None:
                        on_snapshot(point)
            finally:
                model.logger.close()
        weights = model.averaged.state_dict()
        files.write_atomically(self.folder.model, stock_zip(weights, self.config, self.progress.steps))
        draw_curve(self.folder.curve, self.config.id, self.progress.curve)

    def _take_snapshot(self) -> Point:
        model, progress, steps = self.model, self.progress, self.model.trained_steps
        agent = model.snapshot(str(steps))
        write_agent(self.folder.snapshot(steps), agent)
        write_agent(self.folder.best, agent)  # Until the run ends and `choose_best` has its say
        result = self._score(agent, self.config.eval_games, _CURVE_GAMES)
        point = Point(steps=steps, score=result.score, low=result.low, high=result.high)
        self.league.admit(agent.name, agent)

        now = time.monotonic()
        model.logger.record("time/fps", (steps - progress.steps) / (now - self._clock))
        model.logger.record(f"eval/score_against_{YARDSTICK}", point.score)
        model.logger.record("league/lowest_score", min((s.score for s in self.league.standings.values()), default=0.5))
        model.logger.dump(steps)
        progress.curve.append(point)
        progress.steps, progress.seconds, self._clock = steps, progress.seconds + now - self._clock, now
        progress.pool, progress.standings = [int(name) for name in self.league.snapshots], self.league.standings
        save_checkpoint(self.folder.checkpoint, model, progress)
        return point

    def choose_best(self) -> tuple[int, MatchResult]:
        """Write the finalist with the best mean score against the whole pool, and score it on fresh games.

        The finalists are the last few snapshots and the one that scored highest against the yardstick.
        """
        curve = self.progress.curve
        steps = {point.steps for point in (*curve[-_LAST_FINALISTS:], max(curve, key=lambda point: point.score))}
        finalists = {step: self._read_snapshot(step) for step in sorted(steps, reverse=True)}
        pool = (self.league.opponents | {agent.name: agent for agent in finalists.values()}).values()
        pairs = max(1, self.config.final_games // (2 * len(pool)))
        seeds = pair_seeds(seed_for(self.config, _SELECTION_GAMES), pairs * len(pool)).reshape(len(pool), pairs)

        def mean_score(step: int) -> float:
            matches = zip(pool, seeds, strict=True)
            return float(np.mean([play_pairs(self.model.game, finalists[step], *match).score for match in matches]))

        best = max(finalists, key=mean_score) if len(finalists) > 1 else curve[-1].steps
        write_agent(self.folder.best, finalists[best])
        return best, self._score(finalists[best], self.config.final_games, FINAL_GAMES)

    def _score(self, agent: Agent, games: int, purpose: int) -> MatchResult:
        config = self.config
        return coin_envs.evaluate(config.id, agent, YARDSTICK, games, seed_for(config, purpose), **config.options)

    def _read_snapshot(self, steps: int) -> NetworkAgent:
        if not (path := self.folder.snapshot(steps)).is_file():
            raise FileNotFoundError(f"{path}: the run needs this snapshot to go on, and it is missing")
        agent = agent_for(path, self.model.game)
        assert isinstance(agent, NetworkAgent)
        agent.name = str(steps)
        return agent


class Hooks(BaseCallback):
    def __init__(self, between_updates: Callable[[], None], goes_on: Callable[[], bool]) -> None:
        super().__init__()
        self._between_updates, self._goes_on = between_updates, goes_on

    def _on_rollout_start(self) -> None:
        self._between_updates()

    def _on_step(self) -> bool:
        return self._goes_on()
