"""A compiled dot product that the `entities` network needs both in play and in training."""

import numpy as np

from .compiling import Array, reordered


@reordered
def dot_with_bytes(floats: Array, small_integers: Array) -> np.float32:
    """Return the dot product of a float32 vector with a vector of bytes, without a converted copy of the bytes."""
    total = np.float32(0)
    for index in range(len(small_integers)):
        total += floats[index] * np.float32(small_integers[index])
    return total
