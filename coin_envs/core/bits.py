"""Sets of up to 64 small numbers, as the bits of one integer."""

import sys

import numpy as np

from .jit.compiling import Array, compiled
from .jit.intrinsics import count_ones, count_trailing_zeros, store_word

EMPTY = np.uint64(0)
_ONE = np.uint64(1)
_BITS, _BYTES = 64, 8
_ONE_IN_EACH_BYTE = np.uint64(0x0101010101010101)


lowest = count_trailing_zeros
"""The least member of a set: one machine instruction."""
size = count_ones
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
    store_word(array, start, word)
