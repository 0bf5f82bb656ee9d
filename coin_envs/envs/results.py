"""The keys of `info` that tell how a step went, in words or as numbers."""

from typing import Any

import numpy as np

from ..core.batch_record import ENDED, ILLEGAL, REASON_SHIFT, TERMINATED, WON
from ..core.game import Game
from ..core.jit.compiling import Array

NUMERIC_OUTCOMES = {None: 0, "win": 1, "loss": -1, "unfinished": 2}
_NO_REASON = -1
_ALL_FLAGS = range(256)


class Results:
    """Looks the keys up by a step's flags. In words, a key is there only when it applies; as numbers, always."""

    def __init__(self, game: Game, is_numeric: bool) -> None:
        self.is_numeric = is_numeric
        outcomes: list[Any] = [_outcome(flags) for flags in _ALL_FLAGS]
        reasons: list[Any] = [flags >> REASON_SHIFT if flags & ENDED else _NO_REASON for flags in _ALL_FLAGS]
        if is_numeric:
            outcomes = [NUMERIC_OUTCOMES[outcome] for outcome in outcomes]
        else:
            reasons = list(map(dict(enumerate(game.reasons)).get, reasons))
        self._outcomes, self._reasons = outcomes, reasons
        self._arrays = [np.array(values, np.int64 if is_numeric else object) for values in (outcomes, reasons)]

    def add(self, info: dict[str, Any], flags: int, opponent: str) -> None:
        """For one game."""
        if self.is_numeric:
            info["outcome"], info["reason"] = np.int64(self._outcomes[flags]), np.int64(self._reasons[flags])
            info["illegal_action"] = np.bool_(flags & ILLEGAL)
            return
        if flags & ILLEGAL:
            info["illegal_action"] = True
        if flags & ENDED:
            info["outcome"], info["reason"], info["opponent"] = self._outcomes[flags], self._reasons[flags], opponent

    def add_batch(self, info: dict[str, Any], flags: Array, opponents: Array, present: Array) -> None:
        """For a Gymnasium batch, in which each key has a mask `_key`. `flags` is 0 outside the games in `present`."""
        illegal, ended = (flags & ILLEGAL).astype(bool), (flags & ENDED).astype(bool)
        if self.is_numeric or np.count_nonzero(illegal):
            info["illegal_action"], info["_illegal_action"] = illegal, (present if self.is_numeric else illegal).copy()
        if self.is_numeric:
            for key, table in zip(("outcome", "reason"), self._arrays, strict=True):
                info[key], info[f"_{key}"] = table.take(flags), present.copy()
        elif len(rows := ended.nonzero()[0]):
            last_flags = flags.take(rows)
            columns = (*(table.take(last_flags) for table in self._arrays), opponents.take(rows))
            for key, values in zip(("outcome", "reason", "opponent"), columns, strict=True):
                info[key], info[f"_{key}"] = np.empty(len(flags), object), ended.copy()
                info[key][rows] = values


def _outcome(flags: int) -> str | None:
    """For seat 0."""
    return None if not flags & ENDED else "win" if flags & WON else "loss" if flags & TERMINATED else "unfinished"
