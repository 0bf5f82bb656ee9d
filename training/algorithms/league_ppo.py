"""MaskablePPO on the batch's own arrays, against a league."""

import copy
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from coin_envs.agents.network_agent import NetworkAgent
from coin_envs.agents.sb3 import copy_model
from coin_envs.core import batch_record
from coin_envs.core.compiling import Array
from coin_envs.core.status import MAX_ACTIONS
from coin_envs.envs.batch import rewards_of

from ..networks.mlp import SharedTrunkPolicy, policy_keywords, product_type
from ..sb3.vec_env import CoinVecEnv
from ..settings.config import Config
from . import kernels
from .league import LATEST, League


class LeaguePPO(MaskablePPO):
    """It skips SB3's per-env Python (infos, buffers, distributions), so its time goes to matrix products.

    A game cut off at `max_turns` is not bootstrapped: the turn is in the observation, and the game does end there.
    """

    policy: SharedTrunkPolicy

    def __init__(self, config: Config, league: League) -> None:
        self.config, self.league = config, league
        self.games = CoinVecEnv(config.id, config.n_envs, observation=config.observation, **config.options)
        self.games.set_opponent(league.pool)
        self.game = self.games.batch.game
        with torch.random.fork_rng(devices=[]):  # SB3's own `seed` would reseed the global generators
            torch.manual_seed(config.seed)
            super().__init__(
                SharedTrunkPolicy,
                self.games,
                learning_rate=lambda remaining: config.learning_rate * remaining,
                n_steps=config.n_steps,
                batch_size=config.batch_size,
                n_epochs=config.n_epochs,
                gamma=config.gamma,
                gae_lambda=config.gae_lambda,
                clip_range=config.clip_range,
                ent_coef=config.ent_coef,
                vf_coef=config.vf_coef,
                max_grad_norm=config.max_grad_norm,
                policy_kwargs=policy_keywords(config.layers) | {"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
                device="cpu",
            )
        self.averaged = copy.deepcopy(self.policy) if config.averaging else self.policy
        """What is saved. Weights circle round a mixed equilibrium, and their average lies nearer to it."""
        self.trained_steps = 0
        """Steps learned from. `num_timesteps` also counts those of a rollout that is under way."""
        shape = (config.n_steps + 1, config.n_envs)
        self._observations = torch.empty((*shape, self.game.observation_size), dtype=product_type(config.precision))
        self._masks = np.empty((*shape, self.game.action_count), np.int8)
        self._steps = np.zeros(shape, kernels.STEP)
        self._length = 0
        self._scratch = np.empty(MAX_ACTIONS + 1, np.int64), np.empty(MAX_ACTIONS, np.float32)

    def snapshot(self, name: str) -> NetworkAgent:
        policy = self.policy if name == LATEST else self.averaged
        return NetworkAgent.trained_on(self.game, copy_model(policy).network, name)

    def finish_training(self, callback: Any) -> None:
        """Train up to `total_steps`. The games follow from the seed and the steps so far: a resumed run's are new."""
        self._rng = np.random.default_rng([self.config.seed, self.trained_steps])
        self.games.seed(int(self._rng.integers(2**63)))
        self._refresh_league()
        self.num_timesteps, self._last_obs = self.trained_steps, None
        remaining = self.config.total_steps - self.trained_steps
        self.learn(remaining, callback, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]

    def _refresh_league(self) -> None:
        self.league.is_plain = self.trained_steps < self.config.plain_start * self.config.total_steps
        self.league.refresh(None if self.config.league.both_seats else self.snapshot(LATEST), self._rng)

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int, use_masking: bool = True
    ) -> bool:
        callback.on_rollout_start()
        self._refresh_league()
        batch = self.games.batch
        self._length = min(n_rollout_steps, -(-(self.config.total_steps - self.num_timesteps) // self.n_envs))
        # Where the learner has both seats, either may be to act; `look` would show seat 0 alone.
        observations, masks = batch.look()
        second = batch.games.waiting(batch.games.rows, 1)
        observations[second], masks[second] = batch.games.observe(second, 1)
        endings: list[tuple[Array, Array]] = []
        for time in range(self._length):
            steps = self._decide(time, observations, masks)
            observations, masks, flags = batch.step(steps["action"].astype(np.int64))
            steps["flags"] = flags
            ended = (flags & batch_record.ENDED).nonzero()[0]
            endings.append((batch.opponents.names(ended), flags[ended]))
            batch.deal_again(ended, observations, masks)
            self.num_timesteps += self.n_envs
            callback.update_locals(locals())
            if not callback.on_step():
                return False
        self._decide(self._length, observations, masks)
        config = self.config
        costs = (0.0, 0.0) if self.league.is_plain else (config.unfinished_penalty, config.turn_cost)
        kernels.estimate_advantages(self._steps[: self._length + 1], config.gamma, config.gae_lambda, *costs)
        names, flags = (np.concatenate(column) for column in zip(*endings, strict=True))
        self.league.record(names, rewards_of(flags))
        if len(flags):
            self.logger.record_mean("rollout/unfinished", float(np.mean(flags & batch_record.TRUNCATED != 0)))
            self.logger.record_mean("rollout/steps_per_game", self._length * self.n_envs / len(flags))
        callback.on_rollout_end()
        return True

    def _decide(self, time: int, observations: Array, masks: Array) -> Array:
        self._observations[time], self._masks[time] = torch.from_numpy(observations).flatten(1), masks
        with torch.inference_mode():
            outputs = self.policy.outputs(self._observations[time]).numpy()
        steps, status = self._steps[time], self.games.batch.games.status
        steps["seat"], steps["turn"], steps["value"] = status["actor"], status["turn"], outputs[:, kernels.VALUE]
        kernels.sample_actions(outputs, masks, self._rng.random(self.n_envs), *self._scratch, steps)
        return np.asarray(steps)

    def train(self) -> None:
        config, optimizer = self.config, self.policy.optimizer
        self._current_progress_remaining = remaining = 1 - self.trained_steps / config.total_steps
        self._update_learning_rate(optimizer)
        if config.final_ent_coef is not None:
            self.ent_coef = config.final_ent_coef + remaining * (config.ent_coef - config.final_ent_coef)
        weights = np.zeros(1, kernels.LOSS_WEIGHTS)
        weights["clip"], weights["value"], weights["kl"] = config.clip_range, config.vf_coef, config.kl_coef
        weights["entropy"] = self.ent_coef
        weights["barrier"] = config.barrier_coef * max(0.0, 1 - (1 - remaining) / config.barrier_span)
        totals = np.zeros(1, kernels.LOSS_TOTALS)
        steps = self._steps[: self._length].ravel()
        usable = (steps["seat"] >= 0).nonzero()[0]
        for _ in range(config.n_epochs if len(usable) else 0):
            advantages = steps["advantage"][usable]
            scaling = float(advantages.mean()), float(advantages.std()) + 1e-8
            for rows in np.array_split(self._rng.permutation(usable), -(-len(usable) // config.batch_size)):
                self._update(rows, steps, scaling, weights, totals)
            self._n_updates += 1
        self._average(self.num_timesteps - self.trained_steps)
        self.trained_steps = self.num_timesteps
        for name in kernels.LOSS_TOTALS.names or ():
            self.logger.record_mean(f"train/{name}", totals[name].item() / max(1, config.n_epochs * len(usable)))

    def _average(self, new_steps: int) -> None:
        if self.averaged is not self.policy:
            span = min(self.num_timesteps, self.config.averaging * self.config.total_steps)
            for average, latest in zip(self.averaged.parameters(), self.policy.parameters(), strict=True):
                average.detach().lerp_(latest.detach(), min(1.0, new_steps / span))

    def _update(self, rows: Array, steps: Array, scaling: tuple[float, float], weights: Array, totals: Array) -> None:
        observations = self._observations.flatten(0, 1).index_select(0, torch.from_numpy(rows))
        outputs = self.policy.outputs(observations)
        gradients, masks = torch.empty_like(outputs), self._masks.reshape(-1, self.game.action_count)
        kernels.loss_gradients(
            outputs.detach().numpy(), rows, masks, steps, *scaling, weights, *self._scratch, gradients.numpy(), totals
        )
        self.policy.optimizer.zero_grad()
        torch.autograd.backward(outputs, gradients)
        torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm, foreach=True)
        self.policy.optimizer.step()
