"""The batch of games as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from coin_envs.core import batch_record
from coin_envs.core.compiling import Array
from coin_envs.envs.common import FacesOpponents, metadata, observation_space_of, state_space_of
from coin_envs.envs.stepper import Stepper, rewards_of
from coin_envs.utils import checks


class CoinVecEnv(FacesOpponents, VecEnv):
    """A finished game is dealt again in the same step. That step's `info` belongs to the finished one."""

    def __init__(self, id: str, n_envs: int, **options: Any) -> None:
        self.batch = Stepper(id, n_envs, **options)
        game = self.batch.game
        self.render_mode = self.batch.renderer.render_mode
        self.state_space = state_space_of(game)
        super().__init__(self.batch.count, observation_space_of(game), gym.spaces.Discrete(game.action_count))
        self.metadata = metadata()
        self._lengths = np.zeros(self.num_envs, np.int64)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        first = checks.seed_or_entropy(seed)  # SB3's own would draw from NumPy's global generator
        self._seeds = [(first + row) % (checks.MAX_SEED + 1) for row in range(self.num_envs)]
        return self._seeds

    def reset(self) -> Array:
        batch = self.batch
        scripts = [batch.script(options or None) for options in self._options]
        for row, script in enumerate(scripts):
            batch.games.set_script(batch.games.rows[row : row + 1], script)
        batch.reset(batch.games.rows, self._seeds, batch.script(None))
        self._reset_seeds()
        self._reset_options()
        self._lengths[:] = 0
        observations, masks = batch.look()
        self.reset_infos = self._infos(batch.games.rows, masks)
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = self.batch.checked(actions)

    def step_wait(self) -> VecEnvStepReturn:
        batch = self.batch
        observations, masks, flags = batch.step(self._actions)
        rewards, dones = rewards_of(flags), (flags & batch_record.ENDED).astype(bool)
        infos = self._infos(batch.games.rows, masks)
        self._lengths += 1
        ended = dones.nonzero()[0]
        endings = batch.endings(flags, ended)
        for row in ended.tolist():
            infos[row].update(
                {key: values[row] for key, values in endings.items()},
                terminal_observation=observations[row].copy(),
                episode={"r": float(rewards[row]), "l": int(self._lengths[row])},  # As SB3's Monitor gives it
            )
            infos[row]["TimeLimit.truncated"] = bool(flags[row] & batch_record.TRUNCATED)
        if len(ended):
            self._lengths[ended] = 0
            new_masks = np.empty_like(masks)
            batch.deal_again(ended, observations, new_masks)
            for row, info in zip(ended.tolist(), self._infos(ended, new_masks), strict=True):
                self.reset_infos[row] = info
        for row in (flags & batch_record.ILLEGAL).nonzero()[0].tolist():
            infos[row]["illegal_action"] = True
            batch.warn_of_illegal_action()
        return observations, rewards, dones, infos

    def _infos(self, rows: Array, masks: Array) -> list[dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        infos = [{"action_mask": mask} for mask in masks[rows]]
        if self.batch.events or self.batch.state_in_info:
            for row, info in zip(rows.tolist(), infos, strict=True):
                info.update(self.batch.extras(row))
        return infos

    def action_masks(self) -> Array:
        self.batch.check_ready()
        return np.asarray(self.batch.look()[1].view(bool))

    def state(self) -> Array:
        self.batch.check_ready()
        return self.batch.games.full_states(self.batch.games.rows)

    def get_images(self) -> Sequence[Any]:
        self.batch.check_ready()
        return [self.batch.renderer.render(row, 0) for row in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode in ("human", "ansi"):
            self.batch.check_ready()
            return self.batch.renderer.render(0, 0)
        return super().render(mode)

    def close(self) -> None:
        self.batch.renderer.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_all(attr_name, indices)
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        """The envs are one object, so the method is called once. Those that give a row for each env are split."""
        if method_name in ("action_masks", "state", "render"):
            rows = self.get_images() if method_name == "render" else getattr(self, method_name)()
            return list(rows) if indices is None else [rows[row] for row in self._get_indices(indices)]
        self._require_all(method_name, indices)
        return [getattr(self, method_name)(*arguments, **keywords)] * self.num_envs

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        # We fill info["episode"] as a Monitor does, and SB3's evaluation helpers ask for one.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def _require_all(self, name: str, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError(f"{name} applies to the whole batch, so it takes no indices")


def make_vec_env(id: str, n_envs: int, seed: int | None = None, **options: Any) -> CoinVecEnv:
    """A natively batched SB3 `VecEnv`, with the options of `gym.make`."""
    env = CoinVecEnv(id, n_envs, **options)
    env.seed(seed)
    return env
