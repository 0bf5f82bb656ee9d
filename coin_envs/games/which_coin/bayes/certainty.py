"""Tracks exactly which orders of the coins one seat's sightings still allow, whatever its opponent's policy is.

A type (see `beliefs.py`) forgets the coins that are no target, and stands for several histories. So its odds can miss
that a landing is certain to lose, or to win.

A set of orders is a bit set in `WORDS` words. Each word has 24 bits, so that an agent's float32 memory can hold it.
"""

import itertools

import numpy as np

from ....core.bits import EMPTY, bit, lowest, size, without_lowest
from ....core.jit.compiling import Array, Record, compiled
from ..state import MAX_COINS

_WORD_BITS = 24
ALL_ORDERS = 2**_WORD_BITS - 1
"""The value of each word of the set that holds every order."""

_ORDERS = np.array(list(itertools.permutations(range(MAX_COINS))))
WORDS = len(_ORDERS) // _WORD_BITS


def _placements() -> Array:
    """Return, for each slot and value, the set of the orders that have that value in that slot."""
    is_member = _ORDERS.T[:, None] == np.arange(MAX_COINS)[:, None]
    words = is_member.reshape(MAX_COINS, MAX_COINS, WORDS, _WORD_BITS) @ (1 << np.arange(_WORD_BITS))
    # Numba refers to an array that isn't contiguous by its address, and such code can't be cached.
    return np.ascontiguousarray(words)


def _exchanges() -> Array:
    """Return, for two slots and each order, the index of the order that has those slots' coins exchanged."""
    digits = MAX_COINS ** np.arange(MAX_COINS)[::-1]
    codes = _ORDERS @ digits
    changes = (_ORDERS.T[:, None] - _ORDERS.T) * (digits - digits[:, None])[:, :, None]
    return np.asarray(codes.searchsorted(codes + changes), np.int16)


_PLACEMENTS = _placements()
_EXCHANGES = _exchanges()


@compiled
def see(orders: Array, slot: int, value: int) -> None:
    """Keep the orders that have `value` in `slot`."""
    for word in range(WORDS):
        orders[word] &= _PLACEMENTS[slot, value, word]


@compiled
def exchange(orders: Array, first: int, second: int, is_certain: bool, scratch: Array) -> None:
    """Exchange two slots' coins in each order. If the swap is not certain, the old orders stay in the set too."""
    for word in range(WORDS):
        scratch[word] = orders[word]
        if is_certain:
            orders[word] = 0
    for word in range(WORDS):
        members = np.uint64(scratch[word])
        while members != EMPTY:
            exchanged = _EXCHANGES[first, second, word * _WORD_BITS + lowest(members)]
            orders[exchanged // _WORD_BITS] |= 1 << exchanged % _WORD_BITS
            members = without_lowest(members)


@compiled
def sound_actions(orders: Array, rules: Record, target: int, legal: np.uint64) -> np.uint64:
    """Narrow a set of legal actions to the landing that is certain to win, or else to those not certain to lose."""
    may_win = loses = EMPTY
    for slot in range(rules.coins):
        matches = 0
        for word in range(WORDS):
            matches |= orders[word] & _PLACEMENTS[slot, target, word]
        if matches:
            may_win |= bit(rules.spaces + slot)
        else:
            loses |= bit(rules.spaces + slot)
    return may_win if size(may_win) == 1 and may_win & legal else legal & ~loses
