"""Keeps the policy network's last hidden layer for recent beliefs.

Games share their openings, and the roll-outs of a search or a local best response share most of their beliefs. The
network's output for a belief is always bit-identical, so the cache changes nothing but the speed.
"""

import numpy as np

from ....core.jit.compiling import Array, Record, compiled, record
from ....core.streams import scramble
from ..state import NONE
from .beliefs import TYPE_CODES
from .forward import BELIEFS_AT_ONCE, MAX_WIDTH

_ENTRIES = 1 << 14
_CAPACITY = 1 << 22
# The cache is a ring buffer, and `look_up` treats an entry as gone once it is this close to being overwritten. Between
# a look-up and the read, the other beliefs of a batch may be stored, and `store` may skip the end of the ring.
_MARGIN = (BELIEFS_AT_ONCE + 2) * TYPE_CODES * MAX_WIDTH

CACHE = record(
    written=np.int64,  # How many numbers have ever been written to the ring.
    keys=(np.uint64, _ENTRIES),  # A direct-mapped table of `cache_key`s.
    starts=(np.int64, _ENTRIES),  # For each key, the value of `written` at which its numbers start.
    ring=(np.float32, _CAPACITY),
)


@compiled
def cache_key(plan: Record, belief: Record) -> np.uint64:
    """Return a 64-bit hash of everything that the policy network's outputs depend on."""
    key = scramble(scramble(plan.serial_number) + np.uint64(belief.turn) + (np.uint64(belief.pawn) << np.uint64(32)))
    for index in range(belief.world_count):
        world = belief.worlds[index]
        weight_bits = np.uint64(np.float32(world.weight).view(np.uint32))
        key = scramble(key + np.uint64(world.key) + (weight_bits << np.uint64(32)))
    return key


@compiled
def look_up(cache: Record, key: np.uint64) -> int:
    """Return where in `cache.ring` the numbers for this key start, or NONE."""
    entry = key % np.uint64(_ENTRIES)
    is_intact = cache.written - cache.starts[entry] < _CAPACITY - _MARGIN
    return int(cache.starts[entry] % _CAPACITY) if cache.keys[entry] == key and is_intact else NONE


@compiled
def store(cache: Record, key: np.uint64, numbers: Array) -> int:
    """Copy numbers into the ring, over the oldest, and return where they start."""
    if cache.written % _CAPACITY + len(numbers) > _CAPACITY:
        cache.written += -cache.written % _CAPACITY
    entry = key % np.uint64(_ENTRIES)
    cache.keys[entry] = key
    cache.starts[entry] = cache.written
    start = cache.written % _CAPACITY
    target = cache.ring[start:]
    for index in range(len(numbers)):
        target[index] = numbers[index]
    cache.written += len(numbers)
    return int(start)
