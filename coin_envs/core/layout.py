"""Observation layouts. The offsets used by compiled code, `describe` and the docs' tables are all derived from them."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .jit.compiling import Record, record


@dataclass(frozen=True)
class Part:
    """One named part of an observation.

    Attributes:
        name: The part's name. Compiled code finds the part's offset as `rules.at.NAME`.
        shape: The part's shape. The observation holds the part flattened.
        meaning: A short description, for `describe`.
    """

    name: str
    shape: tuple[int, ...]
    meaning: str


@dataclass(frozen=True)
class Layout:
    """The named parts that are concatenated to make an observation. Every value lies between 0 and 1.

    Attributes:
        parts: The parts, in order.
        plane: The shape of one plane, if the observation is a stack of planes. Each part's shape then counts channels.
    """

    parts: tuple[Part, ...]
    plane: tuple[int, ...] = ()

    @property
    def slices(self) -> dict[str, slice]:
        """The slice of the observation's first axis that each part occupies, by name."""
        slices = {}
        start = 0
        for part in self.parts:
            stop = start + math.prod(part.shape)
            slices[part.name] = slice(start, stop)
            start = stop
        return slices

    @functools.cached_property
    def shape(self) -> tuple[int, ...]:
        """The observation's shape."""
        return (sum(math.prod(part.shape) for part in self.parts), *self.plane)

    @property
    def size(self) -> int:
        """The number of values in the observation."""
        return math.prod(self.shape)

    def fill_offsets(self, offsets: Record) -> None:
        """Write where each part starts in the flattened array into the field `at` of a rules record."""
        for name, where in self.slices.items():
            offsets[name] = where.start * math.prod(self.plane)


def offsets_record(layouts: Iterable[Layout]) -> np.dtype[np.void]:
    """Make a record type with an offset field for every part name in any of the layouts."""
    return record(**{part.name: np.uint32 for layout in layouts for part in layout.parts})


def rules_record(layouts: Iterable[Layout], **fields: Any) -> np.dtype[Any]:
    """Make a game's `rules_type`, which has `max_turns`, `mode` and the offsets `at` besides these fields.

    Args:
        layouts: The layouts of all of the game's observation modes, and of its full state.
        **fields: The game's own options and lookup tables, as for `record`.
    """
    return record(max_turns=np.int32, mode=np.int8, at=offsets_record(layouts), **fields)
