"""Keeps a recurrent policy's state for callers of `predict` that drop it."""

from typing import Any

import numpy as np


class StateKeeper:
    """sb3-contrib's maskable `evaluate_policy` never hands the state back.

    It starts with `state=None` and every episode new, and goes on giving `episode_start` without a state.
    """

    def __init__(self) -> None:
        self._kept: tuple[Any, int] | None = None
        self._is_keeping = False

    def recall(self, state: Any, episode_start: Any) -> Any:
        """The state for this call: the caller's own, or else the one kept for it."""
        kept, self._kept = self._kept, None
        self._is_keeping = state is None and episode_start is not None
        if self._is_keeping and kept is not None and kept[1] == np.size(episode_start):
            return kept[0]
        self._is_keeping = self._is_keeping and bool(np.all(episode_start))
        return state

    def keep(self, state: Any, envs: int) -> None:
        """Take the state that this call returns."""
        self._kept = (state, envs) if self._is_keeping else None
