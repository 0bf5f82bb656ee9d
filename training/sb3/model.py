"""A thin MaskablePPO around a run's network, for Stable-Baselines3's callbacks, which need a model."""

from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.save_util import load_from_zip_file

import coin_envs

from ..networks.base import LeaguePolicy
from ..settings.schema import Config
from .zips import HYPERPARAMETERS, ReadOnlyEnv, model_keywords, write_zip


class RunModel(MaskablePPO):
    """Shows a run's policy, which it shares, and the config's hyperparameters under MaskablePPO's names.

    It does no training itself. As in MaskablePPO, `learning_rate`, `lr_schedule` and `clip_range` are functions of the
    share of the run that remains.
    """

    policy: LeaguePolicy

    def __init__(self, config: Config, policy: LeaguePolicy, games: coin_envs.Batch) -> None:
        keywords = model_keywords(config, policy)
        keywords["learning_rate"] = lambda progress_remaining: config.at(progress_remaining).learning_rate
        keywords["clip_range"] = lambda progress_remaining: config.clip_range
        # Setting the model up would build another policy, and a rollout buffer.
        env = ReadOnlyEnv(policy, games, config.observation)
        super().__init__(type(policy), env, _init_setup_model=False, **keywords)
        self.policy = policy
        self.lr_schedule = keywords["learning_rate"]
        self._config = config
        self._shown = {name: getattr(self, name) for name in (*HYPERPARAMETERS, "lr_schedule")}
        """Each attribute as it was last seen. One that differs from this has been set by a callback."""
        self._changes: dict[str, Any] = {}

    def settings(self, progress_remaining: float) -> Config:
        """Give the config at this point of the run. A value that a callback has set replaces its schedule."""
        if self.clip_range_vf is not None:
            raise ValueError("coin-train's PPO doesn't clip the value function, so a callback can't set clip_range_vf")
        for name, shown in self._shown.items():
            if (value := getattr(self, name)) is not shown:
                self._changes["learning_rate" if name == "lr_schedule" else name] = self._shown[name] = value
        changes = {name: each(progress_remaining) if callable(each) else each for name, each in self._changes.items()}
        return self._config.at(progress_remaining).model_copy(update=changes)

    def show(self, progress_remaining: float) -> None:
        """Bring the scheduled attributes up to date, for callbacks that read them."""
        self.ent_coef = self._shown["ent_coef"] = self.settings(progress_remaining).ent_coef
        self._current_progress_remaining = progress_remaining

    def learn(self, *_arguments: Any, **_keywords: Any) -> Any:
        raise NotImplementedError("this model belongs to a run in progress; to train longer, use coin_training.resume")

    def save(self, path: Any, exclude: Any = None, include: Any = None) -> None:
        """Write the latest weights, with the hyperparameters as their schedules start."""
        write_zip(path, self.settings(1.0), self.policy, self.num_timesteps)

    def set_parameters(self, load_path_or_dict: Any, exact_match: bool = True, device: Any = "auto") -> None:
        """Load the weights from a zip that `save` wrote, or everything from the result of `get_parameters`.

        A zip has no optimiser state, auxiliary head or onlooker, so loading one leaves those as they are.
        """
        if isinstance(load_path_or_dict, dict):
            super().set_parameters(load_path_or_dict, exact_match, device)
            return
        _, parameters, _ = load_from_zip_file(load_path_or_dict, load_data=False, device=device)
        loaded: Any = parameters.get("policy", {})
        current = self.policy.playing_weights()
        names = current.keys() | loaded.keys() if exact_match else current.keys() & loaded.keys()
        # A layer that the policy and the value share appears under two names, which must get the same weights.
        by_storage: dict[int, torch.Tensor] = {}
        for name in sorted(names):
            if name not in current or name not in loaded or current[name].shape != loaded[name].shape:
                raise ValueError(f"the zip holds a different network than this run's: its {name} doesn't match")
            if not torch.equal(by_storage.setdefault(current[name].data_ptr(), loaded[name]), loaded[name]):
                raise ValueError("the zip has separate policy and value layers, and this run's network shares them")
        self.policy.load_state_dict(loaded, strict=False)
