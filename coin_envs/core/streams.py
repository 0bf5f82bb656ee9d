"""Random number streams whose whole state is one integer in a record, so copying a game also copies its dice.

The generator is SplitMix64 (Steele, Lea and Flood, "Fast Splittable Pseudorandom Number Generators", 2014).
"""

import numpy as np

from .jit.compiling import Array, Record, compiled, record

STREAM = record(key=np.uint64)

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_MIX_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_MIX_SECOND = np.uint64(0x94D049BB133111EB)


@compiled
def scramble(bits: np.uint64) -> np.uint64:
    """Apply SplitMix64's output function, which also serves as a 64-bit hash."""
    bits = (bits ^ (bits >> np.uint64(30))) * _MIX_FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_SECOND
    return bits ^ (bits >> np.uint64(31))


@compiled
def next_bits(stream: Record) -> np.uint64:
    stream.key += _INCREMENT
    return scramble(stream.key)


@compiled
def uniform(stream: Record) -> float:
    """Draw a number from 0 to just below 1, from a stream such as the one that `resample` receives."""
    return float(np.int64(next_bits(stream) >> np.uint64(11))) * 2.0**-53


@compiled
def below(stream: Record, count: int) -> int:
    """Draw a whole number from 0 to `count - 1`, from a stream such as the one that `resample` receives."""
    return int(uniform(stream) * count)


@compiled
def weighted(stream: Record, weights: Array, count: int) -> int:
    """Draw an index below `count`, with probability proportional to its weight."""
    total = 0.0
    for index in range(count):
        total += weights[index]
    remaining = uniform(stream) * total
    chosen = 0
    for index in range(count):
        if weights[index] > 0:
            chosen = index
            remaining -= weights[index]
            if remaining < 0:
                break
    return chosen
