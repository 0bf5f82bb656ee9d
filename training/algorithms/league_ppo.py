"""Our trainer as a Stable-Baselines3 model: MaskablePPO's settings and callbacks, on a faster loop of its own."""

import contextlib
import copy
import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import FloatSchedule

from coin_envs.core.jit.compiling import Array

from ..networks.base import LeaguePolicy
from ..networks.building import new_policy, policy_keywords, product_type
from ..settings.config import Config
from .actor import Actor
from .league import League
from .rollout import Rollout
from .sb3_contract import GamesView, StepLocals, write_zip
from .update import UpdateSettings, update

_SHARED_SETTINGS = (
    "n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "clip_range", "ent_coef", "vf_coef", "max_grad_norm"
)  # fmt: skip
"""Config keys that are also the model's attributes, which a callback may change."""


class _Lesson(NamedTuple):
    """A rollout that waits for its update."""

    rollout: Rollout
    settings: UpdateSettings
    steps: int
    """The run's, at its end."""


def _actor_thread() -> ThreadPoolExecutor:
    # A new thread would start torch's own threads for every core.
    return ThreadPoolExecutor(1, "coin-train", torch.set_num_threads, (torch.get_num_threads(),))


class LeaguePPO(MaskablePPO):
    """It skips SB3's per-env Python (infos, buffers, distributions), so its time goes to matrix products.

    A game cut off at `max_turns` is not bootstrapped: the turn is in the observation, and the game does end there.
    """

    policy: LeaguePolicy

    def __init__(self, config: Config, league: League, start: Any = None) -> None:
        self.config, self.league, self.actor = config, league, Actor(config, league)
        super().__init__(
            "MlpPolicy",
            GamesView(self.actor.games, config.observation),
            learning_rate=lambda remaining: config.learning_rate * remaining,
            policy_kwargs=policy_keywords(config),
            device="cpu",
            **{name: getattr(config, name) for name in _SHARED_SETTINGS},
        )
        if start is not None:
            self.policy.start_from(start)
        self.averaged = copy.deepcopy(self.policy) if config.averaging else self.policy
        """What is saved. Weights circle round a mixed equilibrium, and their average lies nearer to it."""
        self.trained_steps = 0
        """Steps learned from. `num_timesteps` also counts those of a rollout that is under way."""
        self._rate_in_use, self._scheduled_ent_coef = self.learning_rate, self.ent_coef
        self._rollouts: list[Rollout] = []

    def _setup_model(self) -> None:
        """As MaskablePPO's, but with no rollout buffer, and without reseeding the global generators."""
        self._setup_lr_schedule()
        self.clip_range = FloatSchedule(self.clip_range)
        self.policy = new_policy(self.config, self.observation_space, self.action_space)

    def snapshot(self, name: str) -> Any:
        return self.averaged.agent(name)

    def save(self, path: Any, exclude: Any = None, include: Any = None) -> None:
        """Write the latest weights and the settings as a stock MaskablePPO, without the games or the league."""
        write_zip(path, self, self.policy, self.num_timesteps)

    def learn(self, *_arguments: Any, **_keywords: Any) -> Any:
        raise NotImplementedError("this model is in a run already; to train for longer, use coin_training.resume")

    def finish_training(
        self, between_updates: Callable[[], None], goes_on: Callable[[], bool], callbacks: Sequence[BaseCallback] = ()
    ) -> None:
        """Train up to `total_steps`. The games follow from the seed and the steps so far: a resumed run's are new.

        With two threads, each rollout is played during the update from the last one, and so by weights that are one
        update old. Which weights play never depends on timing, so the seed still fixes the run.
        """
        games_rng, update_rng = np.random.default_rng([self.config.seed, self.trained_steps]).spawn(2)
        self.num_timesteps, total_timesteps = self.trained_steps, self.config.total_steps
        self._set_phase()
        self.actor.start(games_rng, self.policy)
        self._last_obs = self.actor.step.observation
        _, callback = self._setup_learn(total_timesteps - self.num_timesteps, list(callbacks), False)
        callback.on_training_start({"self": self, "total_timesteps": total_timesteps, "callback": callback}, {})
        step_locals = StepLocals(self)

        def on_step(steps: Array, before: Any, after: Any) -> bool:
            self.num_timesteps += self.n_envs
            if callbacks:
                callback.update_locals(step_locals.of(steps, before, after))
            return goes_on() and callback.on_step()

        # SB3's callbacks read and change the model during a rollout, so no update may run then.
        overlaps = self.config.threads != 1 and not callbacks
        player = copy.deepcopy(self.policy) if overlaps else self.policy
        with _actor_thread() if overlaps else contextlib.nullcontext() as helper:
            waiting: _Lesson | None = None
            is_going = True
            while is_going:
                if is_going := self.num_timesteps < total_timesteps:
                    self._set_phase()
                    callback.on_rollout_start()
                    step_locals.start_rollout()
                    rollout = self._next_rollout(kept=1 + overlaps)
                    collect = functools.partial(self.actor.collect, player, rollout, on_step)
                    finish_rollout = collect if helper is None else helper.submit(collect).result
                if waiting is not None:
                    losses = update(self.policy, waiting.rollout, waiting.settings, update_rng, helper)
                is_going = is_going and finish_rollout()
                if waiting is not None:
                    self._finish_update(losses, waiting.steps)
                    between_updates()
                    player.load_state_dict(self.policy.state_dict())
                if is_going := is_going and goes_on():
                    callback.on_rollout_end()
                    if overlaps:
                        waiting = _Lesson(rollout, self._settings(), self.num_timesteps)
                    else:
                        losses = update(self.policy, rollout, self._settings(), update_rng)
                        self._finish_update(losses, self.num_timesteps)
                        between_updates()
        callback.on_training_end()

    def _set_phase(self) -> None:
        self.league.is_plain = self.num_timesteps < self.config.plain_start * self.config.total_steps

    def _next_rollout(self, kept: int) -> Rollout:
        rollout = self._rollouts.pop(0) if len(self._rollouts) >= kept else None
        if rollout is None or rollout.capacity != self.n_steps:
            rollout = self.actor.new_rollout(self.n_steps, self.policy, product_type(self.config))
        rollout.length = min(self.n_steps, -(-(self.config.total_steps - self.num_timesteps) // self.n_envs))
        self._rollouts.append(rollout)
        return rollout

    def _settings(self) -> UpdateSettings:
        config = self.config
        self._current_progress_remaining = remaining = 1 - self.trained_steps / config.total_steps
        if self.learning_rate is not self._rate_in_use:
            self._setup_lr_schedule()
            self._rate_in_use = self.learning_rate
        # A value that a callback has set ends the schedule.
        if config.final_ent_coef is not None and self.ent_coef == self._scheduled_ent_coef:
            self.ent_coef = config.final_ent_coef + remaining * (config.ent_coef - config.final_ent_coef)
            self._scheduled_ent_coef = self.ent_coef
        if self.clip_range_vf is not None:
            raise ValueError("our trainer doesn't clip the value, so a callback can't set clip_range_vf")
        has_costs = not self.league.is_plain
        return UpdateSettings(
            learning_rate=self.lr_schedule(remaining),
            clip_range=FloatSchedule(self.clip_range)(remaining),
            barrier_coef=config.barrier_coef * max(0.0, 1 - (1 - remaining) / config.barrier_span),
            kl_coef=config.kl_coef,
            aux_coef=config.aux_coef,
            leak_cost=config.leak_cost,
            unfinished_penalty=config.unfinished_penalty * has_costs,
            turn_cost=config.turn_cost * has_costs,
            ent_coef=float(self.ent_coef),
            vf_coef=float(self.vf_coef),
            max_grad_norm=float(self.max_grad_norm),
            gamma=float(self.gamma),
            gae_lambda=float(self.gae_lambda),
            n_epochs=self.n_epochs,
            batch_size=self.batch_size or self.n_envs * self.n_steps,
            normalize_advantage=self.normalize_advantage,
            target_kl=self.target_kl,
        )

    def _finish_update(self, losses: dict[str, float], steps: int) -> None:
        if self.averaged is not self.policy:
            share = (steps - self.trained_steps) / min(steps, self.config.averaging * self.config.total_steps)
            with torch.no_grad():
                for average, latest in zip(self.averaged.parameters(), self.policy.parameters(), strict=True):
                    average.lerp_(latest, min(1.0, share))
        self.trained_steps = steps
        self._n_updates += self.n_epochs
        for group, values in (("train", losses), ("rollout", self.actor.statistics)):
            for name, value in values.items():
                self.logger.record_mean(f"{group}/{name}", value)
