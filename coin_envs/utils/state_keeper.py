"""Keeps a recurrent policy's state for callers of `predict` that drop it."""

from typing import Any

import numpy as np


class StateKeeper:
    """Remembers the recurrent state between calls of `predict`, for callers that never pass it back.

    sb3-contrib's maskable `evaluate_policy` is such a caller. Its first call has `state=None` and marks every episode
    as new. Its later calls pass `episode_start`, but still no state.
    """

    def __init__(self) -> None:
        self._kept: tuple[Any, int] | None = None
        self._is_keeping = False

    def recall(self, state: Any, episode_start: Any) -> Any:
        """Return the state to use in this call: the caller's if it passed one, and otherwise the remembered one."""
        kept = self._kept
        self._kept = None
        self._is_keeping = state is None and episode_start is not None
        if self._is_keeping and kept is not None and kept[1] == np.size(episode_start):
            return kept[0]
        self._is_keeping = self._is_keeping and bool(np.all(episode_start))
        return state

    def keep(self, state: Any, envs: int) -> None:
        """Remember the state that this call returns, if the caller is one that won't pass it back."""
        self._kept = (state, envs) if self._is_keeping else None
