"""An observation's layout: the one list from which the writer's offsets, `describe` and the docs all come."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .jit.compiling import Record, record


@dataclass(frozen=True)
class Part:
    """A named stretch of an observation.

    Attributes:
        name: Compiled code finds its offset as `rules.at.NAME`.
        shape: Its shape, which is flattened in the observation.
        meaning: A short description, for `describe`.
    """

    name: str
    shape: tuple[int, ...]
    meaning: str


@dataclass(frozen=True)
class Layout:
    """An observation's named parts, laid end to end. Every value lies from 0 to 1.

    Attributes:
        parts: The parts, in order.
        plane: For a stack of planes, one plane's shape. The parts then count channels.
    """

    parts: tuple[Part, ...]
    plane: tuple[int, ...] = ()

    @property
    def slices(self) -> dict[str, slice]:
        """Where each part lies along the first axis."""
        slices, start = {}, 0
        for part in self.parts:
            stop = start + math.prod(part.shape)
            slices[part.name] = slice(start, stop)
            start = stop
        return slices

    @property
    def shape(self) -> tuple[int, ...]:
        """The observation's shape."""
        return (sum(math.prod(part.shape) for part in self.parts), *self.plane)

    @property
    def size(self) -> int:
        """How many numbers it holds."""
        return math.prod(self.shape)

    def fill_offsets(self, offsets: Record) -> None:
        """Tell compiled code where each part starts in the flattened array.

        Args:
            offsets: The field `at` of a rules record.
        """
        for name, where in self.slices.items():
            offsets[name] = where.start * math.prod(self.plane)


def offsets_record(layouts: Iterable[Layout]) -> np.dtype[np.void]:
    """A record type with an offset for each part of any of the layouts."""
    return record(**{part.name: np.uint32 for layout in layouts for part in layout.parts})


def rules_record(layouts: Iterable[Layout], **fields: Any) -> np.dtype[Any]:
    """Make a game's `rules_type`.

    Args:
        layouts: Those of all its observation modes, and of its full state.
        **fields: Its own options and tables, as for `record`.

    Returns:
        A record type with those fields, and `max_turns`, `mode` and the offsets `at`.
    """
    return record(max_turns=np.int32, mode=np.int8, at=offsets_record(layouts), **fields)
