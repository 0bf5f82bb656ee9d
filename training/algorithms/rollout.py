"""The decisions that one update learns from."""

import numpy as np
import torch

from coin_envs.core.jit.compiling import Array

from . import kernels


class Rollout:
    """Arrays by time and game. A last row holds where the games then stood, for its values."""

    def __init__(
        self, n_steps: int, n_envs: int, observation_size: int, action_count: int, memory_size: int, aux_size: int,
        dtype: torch.dtype, keeps_other_views: bool,
    ) -> None:  # fmt: skip
        shape = (n_steps + 1, n_envs)
        self.capacity = self.length = n_steps
        self.observations = torch.empty((*shape, observation_size), dtype=dtype)
        self.other_views = torch.empty((*shape, observation_size * keeps_other_views), dtype=dtype)
        """What the seat that waits sees."""
        self.masks = np.empty((*shape, action_count), bool)
        self.memory = np.empty((*shape, memory_size), np.float32)
        """What the seat to act remembered before each decision."""
        self.aux_targets = torch.empty((*shape, aux_size))
        self.steps = np.zeros(shape, kernels.STEP)

    def flat_steps(self) -> Array:
        return self.steps[: self.length].ravel()

    def usable_rows(self) -> Array:
        return np.asarray((self.flat_steps()["seat"] != kernels.NO_SEAT).nonzero()[0])

    def observations_at(self, rows: Array) -> torch.Tensor:
        return self.observations.flatten(0, 1).index_select(0, torch.from_numpy(rows))

    def other_views_at(self, rows: Array) -> torch.Tensor:
        return self.other_views.flatten(0, 1).index_select(0, torch.from_numpy(rows))

    def masks_at(self, rows: Array) -> Array:
        return self.masks.reshape(self.steps.size, -1).take(rows, axis=0)

    def memory_at(self, rows: Array) -> Array:
        return self.memory.reshape(self.steps.size, -1).take(rows, axis=0)

    def sequences(self) -> tuple[Array, Array, Array]:
        """The usable rows, grouped by game and seat; and each group's start and length."""
        steps, rows = self.steps[: self.length], self.usable_rows()
        games_before = steps["ends"].cumsum(axis=0) - steps["ends"]
        keys = (2 * (games_before * steps.shape[1] + np.arange(steps.shape[1])) + steps["seat"]).ravel()[rows]
        order = np.argsort(keys, kind="stable")
        _, starts, lengths = np.unique(keys[order], return_index=True, return_counts=True)
        return rows[order], starts, lengths
