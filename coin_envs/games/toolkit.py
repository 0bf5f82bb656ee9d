"""The public names for writing a game outside this package. `docs/add-a-game.md` shows how to use them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from ..core.contract import GameFunctions, GamePicture, GameText, no_secrets
from ..core.game import FULL_STATE, Game, Secrets
from ..core.jit.compiling import Array, Record, record
from ..core.jit.linking import CachedDispatcher
from ..core.layout import Layout, Part, rules_record
from ..core.position import Position
from ..core.status import (
    CHANCE,
    DIE,
    FIRST,
    NOBODY,
    OVER,
    OWN_CHANCES,
    OWN_REASONS,
    STATUS,
    TURN_LIMIT,
    allow,
    await_chance,
    await_seat,
    begin,
    finish,
    keep_best,
    mover,
)
from ..core.streams import below, uniform
from ..rendering.shapes import Box, Control, Disc, Drawing, Piece, Polygon, Text
from .simple import PlainPicture, PlainText, SimpleGame

__all__ = [
    "CHANCE",
    "DIE",
    "FIRST",
    "FULL_STATE",
    "NOBODY",
    "OVER",
    "OWN_CHANCES",
    "OWN_REASONS",
    "STATUS",
    "TURN_LIMIT",
    "Array",
    "Box",
    "Control",
    "Disc",
    "Drawing",
    "Game",
    "GameFunctions",
    "GamePicture",
    "GameText",
    "Layout",
    "Part",
    "Piece",
    "PlainPicture",
    "PlainText",
    "Polygon",
    "Position",
    "Record",
    "Secrets",
    "SimpleGame",
    "Text",
    "allow",
    "await_chance",
    "await_seat",
    "begin",
    "below",
    "compiled",
    "finish",
    "keep_best",
    "mover",
    "no_secrets",
    "record",
    "rules_record",
    "uniform",
]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function, *, inline: bool = False, nogil: bool = False, reorder: bool = False) -> _Function:
    """Compile a function as `numba.njit` does, but with a disk cache that can't go stale.

    Args:
        inline: Whether to inline the function into each compiled caller.
        nogil: Whether to release the GIL while the function runs.
        reorder: Whether the compiler may reorder floating-point sums, which lets it vectorise them.
    """
    fastmath = {"contract", "reassoc"} if reorder else False
    return cast(_Function, CachedDispatcher(function, {"fastmath": fastmath, "forceinline": inline, "nogil": nogil}))
