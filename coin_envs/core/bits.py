"""Sets of up to 64 small numbers, as the bits of one integer."""

import sys
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from .compiling import Array, compiled

EMPTY = np.uint64(0)
_ONE = np.uint64(1)
_BITS, _BYTES = 64, 8
_ONE_IN_EACH_BYTE = np.uint64(0x0101010101010101)


def _count_trailing_zeros(_typing_context: Any, _bits: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), generate


def _count_ones(_typing_context: Any, _bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), generate


def _store_word(_typing_context: Any, array: Any, _start: Any, _word: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        target, start, word = arguments
        first = builder.gep(context.make_array(array)(context, builder, target).data, [start])
        builder.store(word, builder.bitcast(first, word.type.as_pointer()), align=1)
        return context.get_dummy_value()

    return numba.void(array, numba.int64, numba.uint64), generate


lowest = intrinsic(_count_trailing_zeros)
"""The least member of a set: one machine instruction."""
size = intrinsic(_count_ones)
"""The number of members: one machine instruction."""
_store = intrinsic(_store_word)


@compiled
def bit(member: int) -> np.uint64:
    return _ONE << np.uint64(member)


@compiled
def holds(members: np.uint64, member: int) -> bool:
    return bool(members & bit(member) != EMPTY)


@compiled
def without_lowest(members: np.uint64) -> np.uint64:
    return members & (members - _ONE)


@compiled
def rotated(members: np.uint64, first: int) -> np.uint64:
    """Each member less `first`, modulo 64."""
    return members >> np.uint64(first & (_BITS - 1)) | members << np.uint64(-first & (_BITS - 1))


def packed_bytes(numbers: list[int]) -> int:
    """The word that `store_bytes` writes as these numbers, and then zeros."""
    return int.from_bytes(bytes(numbers).ljust(_BYTES, b"\0"), sys.byteorder)


@compiled
def in_each_byte(number: int) -> np.uint64:
    return np.uint64(number) * _ONE_IN_EACH_BYTE


@compiled
def store_bytes(array: Array, start: int, word: np.uint64) -> None:
    """Write a word's eight bytes into an array of bytes, in one machine instruction."""
    array[start + _BYTES - 1] = 0  # So that a run with bounds checks covers the store
    _store(array, start, word)
