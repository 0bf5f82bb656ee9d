"""Random openings. Self-play settles on one way to start, and an agent that has met no other is lost against them."""

import numpy as np

from coin_envs.core.compiling import Array

from .config import LeagueConfig

NOT_LEARNED = -1


class Openings:
    """For each seat of each game, how many decisions are still to be made at random."""

    def __init__(self, config: LeagueConfig, n_envs: int, rng: np.random.Generator) -> None:
        self._config, self._rng = config, rng
        self._left = np.zeros((n_envs, 2), np.int64)
        self.deal(np.arange(n_envs))

    def deal(self, rows: Array) -> None:
        if self._config.random_openings:
            is_random = self._rng.random((len(rows), 2)) < self._config.random_openings
            self._left[rows] = is_random * self._config.opening_length

    def overrule(self, steps: Array, masks: Array) -> None:
        """Replace the actions that are due to be random. They open a seat's game, so no earlier step depends on them."""
        if not self._config.random_openings:
            return
        seats = steps["seat"]
        rows = np.flatnonzero((seats >= 0) & (np.where(seats == 0, self._left[:, 0], self._left[:, 1]) > 0))
        self._left[rows, seats[rows]] -= 1
        steps["action"][rows] = (self._rng.random((len(rows), masks.shape[1]), np.float32) + 2 * masks[rows]).argmax(1)
        seats[rows] = NOT_LEARNED
