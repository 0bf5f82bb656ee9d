"""Plays the learner's games against its league, and fills rollouts."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import coin_envs
from coin_envs.core.jit.compiling import Array

from ..networks.base import LeaguePolicy
from ..settings.config import Config
from . import kernels
from .league import League
from .rollout import Rollout

StepCallback = Callable[[Array, Any, Any], bool]
"""Takes a row of `Rollout.steps`, and the batch's `Step` before and after it. False ends the rollout early."""


class Actor:
    def __init__(self, config: Config, league: League) -> None:
        self.league = league
        # Our own actions are legal, so `illegal` only serves opponents that take no mask.
        self.games = coin_envs.make_batch(num_games=config.n_envs, illegal="random", **config.game_keywords())
        self.statistics: dict[str, float] = {}
        """Of the last rollout."""
        self._luck_coef = config.luck_coef
        self._luck_at = coin_envs.describe(**config.game_keywords()).slices.get("luck")
        self._aux_mode, self._aux_columns = config.aux_observation, config.aux_columns()
        self._rows = np.arange(config.n_envs)
        self._scratch = kernels.scratch(int(self.games.action_space.n))

    def new_rollout(self, n_steps: int, policy: LeaguePolicy, dtype: torch.dtype) -> Rollout:
        sizes = math.prod(self.games.observation_space.shape), int(self.games.action_space.n), policy.memory_size
        return Rollout(n_steps, self.games.num_games, *sizes, policy.aux_size, dtype, policy.onlooker is not None)

    def start(self, rng: np.random.Generator, policy: LeaguePolicy) -> None:
        """Deal new games, which follow from `rng`."""
        self._rng = rng
        self._seat_opponents(policy)
        self.step = self.games.reset(seed=int(rng.integers(2**63)))
        self._memory = np.zeros((self.games.num_games, 2, policy.memory_size), np.float32)

    def _seat_opponents(self, policy: LeaguePolicy) -> None:
        latest = None if self.league.config.both_seats else policy.agent("latest")
        self.games.set_opponents(*self.league.lineup(latest, self._rng))

    def collect(self, policy: LeaguePolicy, rollout: Rollout, on_step: StepCallback) -> bool:
        """Fill the rollout to its `length`, unless `on_step` stops it. Returns whether it is whole."""
        self._seat_opponents(policy)
        names, rewards = [], []
        for time in range(rollout.length):
            before, steps = self.step, rollout.steps[time]
            self._memory[self._rows, before.seat] = self._decide(policy, rollout, time)
            opponents = self.games.opponent_names()
            after = self.step = self.games.step(steps["action"])
            steps["ends"] = ends = after.terminated | after.truncated
            steps["reward"] = after.rewards[:, 0]
            self._memory[ends] = 0
            names.append(opponents[ends])
            rewards.append(after.rewards[ends, 0])
            if not on_step(steps, before, after):
                return False
        self._decide(policy, rollout, rollout.length)
        self.league.record(np.concatenate(names), results := np.concatenate(rewards))
        if len(results):
            decisions = rollout.length * self.games.num_games
            self.statistics = {"unfinished": float(np.mean(results == 0)), "steps_per_game": decisions / len(results)}
        return True

    def _decide(self, policy: LeaguePolicy, rollout: Rollout, time: int) -> Array:
        """Draw an action in each game, and return the new memory of the seats that act."""
        step, steps = self.step, rollout.steps[time]
        rollout.observations[time], rollout.masks[time] = (
            torch.from_numpy(step.observation).flatten(1),
            step.action_mask,
        )
        rollout.memory[time] = self._memory[self._rows, step.seat]
        if policy.onlooker is not None:
            rollout.other_views[time] = torch.from_numpy(self.games.observe(1 - step.seat)).flatten(1)
        if self._aux_columns:
            richer = self.games.observe(step.seat, self._aux_mode)
            rollout.aux_targets[time] = torch.from_numpy(richer[:, self._aux_columns])
        with torch.inference_mode():
            outputs, memory = policy.step(rollout.observations[time], step.action_mask, rollout.memory[time])
        steps["seat"] = np.where(self.games.finished(), kernels.NO_SEAT, step.seat.astype(np.int8))
        steps["turn"], steps["value"] = self.games.turns(), outputs[:, kernels.VALUE]
        if self._luck_at is not None:
            steps["luck"] = self._luck_coef * (2 * step.observation[:, self._luck_at.start] - 1)
        kernels.sample_actions(outputs, step.action_mask, self._rng.random(len(steps)), *self._scratch, steps)
        return memory
