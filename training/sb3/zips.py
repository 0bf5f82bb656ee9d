"""Writes a run's network as a zip that stock `MaskablePPO.load` reads."""

import io
import os
import warnings
import zipfile
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

import coin_envs
from coin_envs.core.jit.compiling import Array
from coin_envs.utils import files
from coin_envs.utils.agent_paths import ZIP_MEMBER

from ..networks.base import LeaguePolicy
from ..networks.building import seeded_torch
from ..settings.schema import Config

HYPERPARAMETERS = (
    *("learning_rate", "clip_range", "ent_coef", "vf_coef", "max_grad_norm", "gamma", "gae_lambda"),
    *("n_steps", "n_epochs", "batch_size", "normalize_advantage", "target_kl"),
)
"""These config keys are also arguments and attributes of MaskablePPO."""


def model_keywords(settings: Config, policy: LeaguePolicy) -> dict[str, Any]:
    """Give the arguments for a MaskablePPO that has these hyperparameters and this architecture."""
    policy_keywords: dict[str, Any] = {"net_arch": policy.net_arch, "activation_fn": policy.activation_fn}
    if policy.kind != "mlp":
        policy_keywords["game"] = policy.game
    keywords = {name: getattr(settings, name) for name in HYPERPARAMETERS}
    return keywords | {"policy_kwargs": policy_keywords, "device": "cpu"}


def write_zip(path: Any, settings: Config, policy: LeaguePolicy, steps: int) -> None:
    """Write the policy's weights with these hyperparameters, to a path or to an open file.

    An `mlp` is written as the stock `MlpPolicy`, so loading it needs no code of ours. Any other network's zip also
    holds an agent file, so that `coin_envs` can play it without torch.
    """
    if policy.user_code is not None:
        raise ValueError(
            f"a Stable-Baselines3 zip can't hold {policy.user_code}; the run folder has each snapshot as ONNX"
        )
    is_stock = policy.kind == "mlp"
    with seeded_torch(0), warnings.catch_warnings(action="ignore"):
        # The zip records a single env, because loading it allocates a rollout buffer for that many envs.
        stock = MaskablePPO(
            "MlpPolicy" if is_stock else type(policy), ReadOnlyEnv(policy), **model_keywords(settings, policy)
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


class ReadOnlyEnv(VecEnv):
    """A callback's `training_env`. It has the policy's spaces and the games' masks, but can't be stepped or changed."""

    render_mode = None

    def __init__(
        self, policy: LeaguePolicy, games: coin_envs.Batch | None = None, observation_mode: str | None = None
    ) -> None:
        self.games = games
        self.observation_mode = observation_mode
        super().__init__(1 if games is None else games.num_games, policy.observation_space, policy.action_space)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def action_masks(self) -> Array:
        assert self.games is not None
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
            "a callback can read the training games, but not step or change them: choose opponents with the config's"
            " league, and evaluate on an env of your own, such as coin_training.make_vec_env gives"
        )

    reset = step_async = step_wait = set_attr = _refuse
