"""Calls Stable-Baselines3's callbacks from our PPO, with the `locals` that MaskablePPO's own loop gives them."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import CallbackList

import coin_envs
from coin_envs.core.jit.compiling import Array

from ...networks.base import LeaguePolicy
from ...sb3.model import RunModel
from ...settings.schema import Config
from ..base import Context, Learner
from .actor import Row

_OUTCOMES = {1: "win", -1: "loss", 0: "unfinished"}


class Callbacks:
    """A run's callbacks, which may be none. The learner can hold both seats, so all rewards shown are seat 0's."""

    def __init__(self, context: Context, policy: LeaguePolicy, games: coin_envs.Batch) -> None:
        self._model = RunModel(context.config, policy, games)
        self._model.set_logger(context.logger)
        self._callback = CallbackList(list(context.callbacks))
        self._episode_lengths = np.zeros(games.num_games, np.int64)
        self._step_in_rollout = 0

    def settings(self, progress_remaining: float) -> Config:
        """Give the config at this point of the run, with any change that a callback has made."""
        return self._model.settings(progress_remaining)

    def on_training_start(self, learner: Learner, observations: Array) -> None:
        model = self._model
        total_timesteps = learner.config.total_steps
        model.num_timesteps = learner.steps
        model._last_obs = observations
        model._setup_learn(total_timesteps - learner.steps, self._callback, reset_num_timesteps=False)
        names = {"self": model, "learner": learner, "total_timesteps": total_timesteps, "callback": self._callback}
        self._callback.on_training_start(names, {})

    def on_rollout_start(self, progress_remaining: float) -> None:
        self._model.show(progress_remaining)
        self._step_in_rollout = 0
        self._callback.on_rollout_start()

    def on_step(self, row: Row, after: coin_envs.Step) -> bool:
        """Show the callbacks one step of every game. Returns False if one of them stops the run."""
        if not self._callback.callbacks:
            return True  # Building the locals takes a Python loop over the games.
        model = self._model
        dones = row["ends"].copy()
        infos = self._infos(dones, after)
        model.num_timesteps += model.n_envs
        model._update_info_buffer(infos, dones)
        model._last_obs = row["observations"]
        model._last_episode_starts = dones
        self._callback.update_locals(
            {
                "self": model,
                "env": model.env,
                "n_steps": self._step_in_rollout,
                "n_rollout_steps": model.n_steps,
                "obs_tensor": torch.from_numpy(row["observations"]),
                "action_masks": row["action_masks"],
                "seats": row["seats"].clip(min=0),
                "actions": row["actions"].copy(),
                "values": torch.from_numpy(row["values"].copy())[:, None],
                "log_probs": torch.from_numpy(row["log_probabilities"].copy()),
                "new_obs": after.observation,
                "rewards": after.rewards[:, 0],
                "dones": dones,
                "infos": infos,
            }
        )
        self._step_in_rollout += 1
        return self._callback.on_step()

    def on_rollout_end(self) -> None:
        self._callback.on_rollout_end()

    def on_update_end(self) -> None:
        self._model._n_updates += self._model.n_epochs

    def on_training_end(self) -> None:
        self._callback.on_training_end()

    def _infos(self, dones: Array, after: coin_envs.Step) -> list[dict[str, Any]]:
        infos: list[dict[str, Any]] = [{} for _ in dones]
        self._episode_lengths += 1
        for row in dones.nonzero()[0].tolist():
            reward = after.rewards[row, 0]
            infos[row] = {
                "episode": {"r": float(reward), "l": int(self._episode_lengths[row])},
                "outcome": _OUTCOMES[int(reward)],
                "TimeLimit.truncated": False,  # The end at `max_turns` is a true end.
            }
        self._episode_lengths[dones] = 0
        return infos
