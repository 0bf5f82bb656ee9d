"""What Stable-Baselines3's callbacks expect of a model: an env, the locals of each step, and a zip."""

import io
import os
import warnings
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from coin_envs.core.jit.compiling import Array
from coin_envs.utils import files
from coin_envs.utils.agent_paths import ZIP_MEMBER

from ..networks.base import LeaguePolicy
from ..networks.building import own_generator

_OUTCOMES = {1: "win", -1: "loss", 0: "unfinished"}
_SAVED_SETTINGS = (
    "n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "ent_coef", "vf_coef", "max_grad_norm",
    "normalize_advantage", "target_kl",
)  # fmt: skip


class GamesView(VecEnv):
    """The trainer's games as a callback's `training_env`. They can be read, but only the trainer steps them."""

    render_mode = None

    def __init__(self, games: Any, observation_mode: str | None, num_envs: int | None = None) -> None:
        self.games, self.observation_mode = games, observation_mode
        super().__init__(num_envs or games.num_games, games.observation_space, games.action_space)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def action_masks(self) -> Array:
        return np.asarray(self.games.current().action_mask)

    def env_method(
        self, method_name: str, *_arguments: Any, indices: VecEnvIndices = None, **_keywords: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            self._refuse()
        return list(self.action_masks()[list(self._get_indices(indices))])

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        return

    def _refuse(self, *_arguments: Any, **_keywords: Any) -> Any:
        raise ValueError(
            "a callback can read our trainer's games, but not step or change them: choose opponents with the config's"
            " league, and evaluate on an env of your own, such as coin_training.make_vec_env gives"
        )

    reset = step_async = step_wait = set_attr = _refuse


class StepLocals:
    """Builds the names that MaskablePPO's own loop shows its callbacks. Rewards are seat 0's."""

    def __init__(self, model: MaskablePPO) -> None:
        self._model = model
        self._lengths = np.zeros(model.n_envs, np.int64)
        self._steps_taken = 0

    def start_rollout(self) -> None:
        self._steps_taken = 0

    def of(self, steps: Array, before: Any, after: Any) -> dict[str, Any]:
        model, rewards, dones = self._model, after.rewards[:, 0], steps["ends"].copy()
        infos: Sequence[dict[str, Any]] = [{} for _ in dones]
        self._lengths += 1
        for row in dones.nonzero()[0].tolist():
            episode = {"r": float(rewards[row]), "l": int(self._lengths[row])}
            infos[row].update({"episode": episode, "outcome": _OUTCOMES[int(rewards[row])]})
            infos[row]["TimeLimit.truncated"] = bool(after.truncated[row])
        self._lengths[dones] = 0
        model._update_info_buffer(list(infos), dones)
        model._last_obs, model._last_episode_starts = before.observation, dones
        self._steps_taken += 1
        return {
            "self": model,
            "env": model.env,
            "n_steps": self._steps_taken - 1,
            "n_rollout_steps": model.n_steps,
            "obs_tensor": torch.from_numpy(before.observation),
            "action_masks": before.action_mask,
            "seats": before.seat,
            "actions": steps["action"].astype(np.int64),
            "values": torch.from_numpy(steps["value"].copy())[:, None],
            "log_probs": torch.from_numpy(steps["log_probability"].copy()),
            "new_obs": after.observation,
            "rewards": rewards,
            "dones": dones,
            "infos": infos,
        }


def write_zip(path: Any, model: Any, policy: LeaguePolicy, steps: int) -> None:
    """Write a policy with a model's settings, for `MaskablePPO.load`. An `mlp` then needs no code of ours."""
    is_stock = policy.kind == "mlp"
    keywords = {"net_arch": policy.net_arch, "activation_fn": torch.nn.ReLU} | (
        {} if is_stock else {"game": policy.game}
    )
    rate = model.learning_rate
    with own_generator(0), warnings.catch_warnings(action="ignore"):
        stock = MaskablePPO(
            "MlpPolicy" if is_stock else type(policy),
            # One env, since SB3 sizes a rollout buffer by their number whenever the zip is loaded.
            GamesView(model.actor.games, None, num_envs=1),
            learning_rate=rate(1.0) if callable(rate) else rate,
            clip_range=FloatSchedule(model.clip_range)(1.0),
            policy_kwargs=keywords,
            device="cpu",
            **{name: getattr(model, name) for name in _SAVED_SETTINGS},
        )
    stock.policy.load_state_dict(policy.playing_weights())
    stock.num_timesteps = steps
    content = io.BytesIO()
    stock.save(content)
    if not is_stock:
        with zipfile.ZipFile(content, "a") as archive:
            archive.writestr(ZIP_MEMBER, policy.agent(policy.kind).to_bytes())
    if isinstance(path, str | os.PathLike):
        target = files.user_path(path)
        files.write_atomically(target if target.suffix else target.with_suffix(".zip"), content.getvalue())
    else:
        path.write(content.getvalue())
