"""The batched Gymnasium env as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any, cast

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

import coin_envs
from coin_envs.utils import checks

_SHARED = ("set_opponent", "observation_mode", "pool_members", "update_pool", "action_masks", "state")
"""The attributes of the Gymnasium env that this VecEnv exposes as its own."""
_FIXED_OPTIONS = (
    "observation",
    "first",
    "illegal",
    "events",
    "state_in_info",
    "numeric_info",
    "mask_in_observation",
    "threads",
)
_FINAL_KEYS = ("final_obs", "final_info")


class CoinVecEnv(VecEnv):
    """A `VecEnv` that steps all its games in one compiled call. The options are those of `gym.make`.

    As SB3 expects, a finished game is reset in the same step, and that step's `info` describes the finished game.
    """

    def __init__(self, id: str, n_envs: int, **options: Any) -> None:
        described = coin_envs.describe(id)
        self._fixed = (*_FIXED_OPTIONS, *described.options)
        env: Any = gym.make_vec(
            described.id, n_envs, "vector_entry_point", autoreset_mode=gym.vector.AutoresetMode.SAME_STEP, **options
        )
        self.batched_env = env
        self.render_mode = env.render_mode
        self.state_space = env.single_state_space
        self.spec = None
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self.metadata = {name: env.metadata[name] for name in ("render_modes", "render_fps")}
        self._lengths = np.zeros(self.num_envs, np.int64)

    def __getattr__(self, name: str) -> Any:
        if name not in _SHARED:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return getattr(self.batched_env, name)

    @property
    def opponent(self) -> Any:
        """The agent or pool that new episodes face."""
        return self.batched_env.opponent

    @opponent.setter
    def opponent(self, opponent: Any) -> None:
        self.batched_env.set_opponent(opponent)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        first = checks.seed_or_entropy(seed)  # SB3's version would draw from NumPy's global generator.
        self._seeds = [(first + row) % (checks.MAX_SEED + 1) for row in range(self.num_envs)]
        return self._seeds

    def reset(self) -> VecEnvObs:
        scripts = [options or None for options in self._options]
        observations, info = self.batched_env.reset(seed=self._seeds, options=scripts if any(scripts) else None)
        self._reset_seeds()
        self._reset_options()
        self._lengths[:] = 0
        self.reset_infos = _by_env(info, np.arange(self.num_envs))
        return cast(VecEnvObs, observations)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, _, info = self.batched_env.step(self._actions)
        infos = _by_env(info, np.arange(self.num_envs))
        self._lengths += 1
        if len(ended := dones.nonzero()[0]):
            for row, final in zip(ended.tolist(), _by_env(info["final_info"], ended), strict=True):
                self.reset_infos[row] = infos[row]
                infos[row] = final
                final["terminal_observation"] = _row_of(info["final_obs"], row)
                # SB3 logs episodes from this key, which its Monitor wrapper normally fills.
                final["episode"] = {"r": float(rewards[row]), "l": int(self._lengths[row])}
                # SB3 would add a value to the reward of a truncated episode, but a game at `max_turns` is worth 0.
                final["TimeLimit.truncated"] = False
            self._lengths[ended] = 0
        return observations, rewards, dones, infos

    def get_images(self) -> Sequence[Any]:
        frames = self.batched_env.render()
        return list(frames) if frames else [None] * self.num_envs

    def render(self, mode: str | None = None) -> Any:
        return self.get_images()[0] if self.render_mode in ("human", "ansi") else super().render(mode)

    def close(self) -> None:
        self.batched_env.close()

    def get_wrapper_attr(self, name: str) -> Any:
        """Read an attribute that all the envs share, as Gymnasium's `Env.get_wrapper_attr` does."""
        return getattr(self, name)

    def set_wrapper_attr(self, name: str, value: Any) -> None:
        """Set an attribute for all the envs. Of the options, only `opponent` can be changed."""
        if name in self._fixed:
            raise ValueError(f"{name} is fixed once an env is made; of its options, only opponent can be set")
        setattr(self, name, value)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_all(attr_name, indices)
        self.set_wrapper_attr(attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        """Call a method once for the whole batch. If it returns a row for each env, each env gets its own row."""
        if method_name in ("action_masks", "state", "render"):
            rows = self.get_images() if method_name == "render" else getattr(self, method_name)()
            return list(rows) if indices is None else [rows[row] for row in self._get_indices(indices)]
        if method_name != "get_wrapper_attr":
            self._require_all(method_name, indices)
        return [getattr(self, method_name)(*arguments, **keywords)] * len(list(self._get_indices(indices)))

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        # SB3's evaluation helpers warn without a Monitor wrapper, and this env does a Monitor's job itself.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def _require_all(self, name: str, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError(f"{name} applies to the whole batch, so it takes no indices")


def _row_of(observations: Any, row: int) -> Any:
    """Return one env's observation from a batch, which may be a dict of arrays."""
    if isinstance(observations, dict):
        return {key: values[row] for key, values in observations.items()}
    return observations[row]


def _by_env(info: dict[str, Any], rows: NDArray[Any]) -> list[dict[str, Any]]:
    """Split Gymnasium's batched `info` into a dict for each of `rows`. `info["_KEY"]` says which envs have KEY."""
    infos = [{"action_mask": mask} for mask in info["action_mask"][rows]]
    for key, values in info.items():
        if not key.startswith("_") and key not in ("action_mask", *_FINAL_KEYS):
            places = info[f"_{key}"][rows].nonzero()[0]
            chosen = values[rows[places]]
            for place, value in zip(places.tolist(), chosen.tolist() if chosen.ndim == 1 else chosen, strict=True):
                infos[place][key] = value
    return infos


def make_vec_env(id: str, n_envs: int, seed: int | None = None, **options: Any) -> CoinVecEnv:
    """Make a natively batched Stable-Baselines3 `VecEnv`.

    It has the `action_masks()` method that MaskablePPO needs. Env `i` is seeded with `seed + i`, and the options are
    those of `gym.make`.
    """
    env = CoinVecEnv(id, n_envs, **options)
    env.seed(seed)
    return env
