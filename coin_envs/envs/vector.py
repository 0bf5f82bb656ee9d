"""The natively batched Gymnasium env."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ..core import batch_record
from ..core.compiling import Array
from ..utils import checks
from .common import FacesOpponents, metadata, observation_space_of, state_space_of
from .stepper import Stepper, rewards_of

Info = dict[str, Any]


class CoinVectorEnv(FacesOpponents, gym.vector.VectorEnv[Array, Array, Array]):
    """Env `i` of a batch reset with `seed` plays the same games as a single env reset with `seed + i`."""

    def __init__(
        self, game_id: str, num_envs: int, autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP, **options: Any
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            values = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(checks.one_of("autoreset_mode", autoreset_mode, values))
        self.batch = Stepper(game_id, num_envs, **options)
        game = self.batch.game
        self.num_envs = self.batch.count
        self.autoreset_mode = autoreset_mode
        self.metadata = {**metadata(), "autoreset_mode": autoreset_mode}
        self.render_mode = self.batch.renderer.render_mode
        self.single_observation_space = observation_space_of(game)
        self.single_action_space = gym.spaces.Discrete(game.action_count)
        self.single_state_space = state_space_of(game)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.state_space = batch_space(self.single_state_space, self.num_envs)
        self._everywhere = np.ones(self.num_envs, bool)
        self._nothing = np.full(self.num_envs, None, object)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Array, Info]:
        rows = self.batch.games.rows
        if isinstance(options, dict) and "reset_mask" in options:
            options = dict(options)
            chosen = checks.array("reset_mask", options.pop("reset_mask"))
            if chosen.dtype != bool or chosen.shape != (self.num_envs,):
                raise ValueError(f"reset_mask must be {self.num_envs} booleans, not {chosen.dtype} {chosen.shape}")
            if not chosen.all():
                self.batch.check_ready()
            rows = rows[chosen]
        script, seeds = self.batch.script(options), self._seeds(seed)
        if seeds[0] is not None:
            super().reset(seed=seeds[0])
        self.batch.reset(rows, [seeds[row] for row in rows], script)
        observations, masks = self.batch.look()
        return observations, self._info(masks, self._everywhere)

    def _seeds(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if checks.array("seed", seed).ndim == 0:
            start = checks.seed_or_entropy(seed)
            return [(start + row) % (checks.MAX_SEED + 1) for row in range(self.num_envs)]
        if len(seeds := checks.listing("seed", seed)) != self.num_envs:
            raise ValueError(f"seed must be one number, or a list of {self.num_envs}; not a list of {len(seeds)}")
        return [None if each is None else checks.seed_or_entropy(each) for each in seeds]

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        batch = self.batch
        if self.autoreset_mode is AutoresetMode.DISABLED and batch.games.records["reported"].any():
            raise ResetNeeded("a game has ended: call reset(options={'reset_mask': ...}) before the next step")
        observations, masks, flags = batch.step(batch.checked(actions))
        terminated, truncated = (
            (flags & batch_record.TERMINATED).astype(bool),
            (flags & batch_record.TRUNCATED).astype(bool),
        )
        illegal, ended = (flags & batch_record.ILLEGAL).astype(bool), terminated | truncated

        if self.autoreset_mode is AutoresetMode.SAME_STEP and len(rows := ended.nonzero()[0]):
            final_info = self._info(masks * ended[:, None], ended) | self._endings(flags, ended)
            self._add_illegal(final_info, illegal & ended)
            final_observations = self._nothing.copy()
            final_observations[rows] = np.fromiter(observations[rows], object, len(rows))
            batch.deal_again(rows, observations, masks)
            info = self._info(masks, self._everywhere)
            info.update(final_obs=final_observations, _final_obs=ended, final_info=final_info, _final_info=ended.copy())
            self._add_illegal(info, illegal & ~ended)
        else:
            info = self._info(masks, self._everywhere) | self._endings(flags, ended)
            self._add_illegal(info, illegal)
        return observations, rewards_of(flags), terminated, truncated, info

    def _info(self, masks: Array, present: Array) -> Info:
        batch = self.batch
        info = {"action_mask": masks, "_action_mask": present.copy()}
        if batch.state_in_info:
            info.update(state=self.state() * present[:, None], _state=present.copy())
        if batch.events:
            info.update(events=self._nothing.copy(), _events=present.copy())
            for row in present.nonzero()[0].tolist():
                info["events"][row] = batch.renderer.events(row, 0)
        if self.render_mode == "human" and present is self._everywhere:
            self.render()
        return info

    def _endings(self, flags: Array, ended: Array) -> Info:
        info = {}
        if len(rows := ended.nonzero()[0]):
            for key, values in self.batch.endings(flags, rows).items():
                info[key], info[f"_{key}"] = values, ended.copy()
        return info

    def _add_illegal(self, info: Info, illegal: Array) -> None:
        if np.count_nonzero(illegal):
            info.update(illegal_action=illegal, _illegal_action=illegal.copy())
            self.batch.warn_of_illegal_action()

    def action_masks(self) -> Array:
        self.batch.check_ready()
        return np.asarray(self.batch.look()[1].view(bool))

    def state(self) -> Array:
        self.batch.check_ready()
        return self.batch.games.full_states(self.batch.games.rows)

    def render(self) -> Any:
        """A frame for each env. The window of `human` shows the first."""
        self.batch.check_ready()
        if self.render_mode in (None, "human"):
            return self.batch.renderer.render(0, 0)
        return tuple(self.batch.renderer.render(row, 0) for row in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "batch"):  # Gymnasium also closes an env whose options were refused
            self.batch.renderer.close()
