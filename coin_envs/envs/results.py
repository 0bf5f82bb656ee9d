"""Turns a step's flags into the `info` keys `outcome`, `reason`, `opponent` and `illegal_action`."""

from typing import Any

import numpy as np

from ..core.batch_record import ENDED, ILLEGAL, REASON_SHIFT, UNFINISHED, WON
from ..core.game import Game
from ..core.jit.compiling import Array

NUMERIC_OUTCOMES = {None: 0, "win": 1, "loss": -1, "unfinished": 2}
_NO_REASON = -1
_ALL_FLAGS = range(256)


class Results:
    """Adds a step's result to `info`, from tables indexed by the step's flags.

    By default the values are strings, and a key is present only when it applies. With `is_numeric` the values are
    numbers, and every step has the same keys.
    """

    def __init__(self, game: Game, is_numeric: bool) -> None:
        self.is_numeric = is_numeric
        outcomes: list[Any] = [_outcome(flags) for flags in _ALL_FLAGS]
        reasons: list[Any] = [flags >> REASON_SHIFT if flags & ENDED else _NO_REASON for flags in _ALL_FLAGS]
        if is_numeric:
            outcomes = [NUMERIC_OUTCOMES[outcome] for outcome in outcomes]
        else:
            reasons = list(map(dict(enumerate(game.reasons)).get, reasons))
        self._outcomes = outcomes
        self._reasons = reasons
        self._arrays = [np.array(values, np.int64 if is_numeric else object) for values in (outcomes, reasons)]

    def add(self, info: dict[str, Any], flags: int, opponent: str) -> None:
        """Add the result of one game's step to `info`."""
        if self.is_numeric:
            info["outcome"] = np.int64(self._outcomes[flags])
            info["reason"] = np.int64(self._reasons[flags])
            info["illegal_action"] = np.bool_(flags & ILLEGAL)
            return
        if flags & ILLEGAL:
            info["illegal_action"] = True
        if flags & ENDED:
            info["outcome"] = self._outcomes[flags]
            info["reason"] = self._reasons[flags]
            info["opponent"] = opponent

    def add_batch(self, info: dict[str, Any], flags: Array, opponents: Array, present: Array) -> None:
        """Add the results of a vector env's step to `info`, each key with the `_key` mask that Gymnasium expects.

        `present` marks the games that this `info` is about. `flags` must be 0 for the others.
        """
        illegal = (flags & ILLEGAL).astype(bool)
        ended = (flags & ENDED).astype(bool)
        if self.is_numeric or np.count_nonzero(illegal):
            info["illegal_action"] = illegal
            info["_illegal_action"] = (present if self.is_numeric else illegal).copy()
        if self.is_numeric:
            for key, table in zip(("outcome", "reason"), self._arrays, strict=True):
                info[key] = table.take(flags)
                info[f"_{key}"] = present.copy()
        elif len(rows := ended.nonzero()[0]):
            last_flags = flags.take(rows)
            columns = (*(table.take(last_flags) for table in self._arrays), opponents.take(rows))
            for key, values in zip(("outcome", "reason", "opponent"), columns, strict=True):
                info[key] = np.empty(len(flags), object)
                info[f"_{key}"] = ended.copy()
                info[key][rows] = values


def _outcome(flags: int) -> str | None:
    """Return seat 0's outcome, or None if the game has not ended."""
    return None if not flags & ENDED else "win" if flags & WON else "unfinished" if flags & UNFINISHED else "loss"
