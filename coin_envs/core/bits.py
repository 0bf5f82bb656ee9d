"""Sets of up to 64 small numbers, as the bits of one integer."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from .compiling import compiled

EMPTY = np.uint64(0)
_ONE = np.uint64(1)


def _count_trailing_zeros(_typing_context: Any, _bits: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), generate


def _count_ones(_typing_context: Any, _bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), generate


lowest = intrinsic(_count_trailing_zeros)
"""The least member of a set: one machine instruction."""
size = intrinsic(_count_ones)
"""The number of members: one machine instruction."""


@compiled
def bit(member: int) -> np.uint64:
    return _ONE << np.uint64(member)


@compiled
def holds(members: np.uint64, member: int) -> bool:
    return bool(members & bit(member) != EMPTY)


@compiled
def without_lowest(members: np.uint64) -> np.uint64:
    return members & (members - _ONE)
