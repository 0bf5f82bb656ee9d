"""A compiled dot product, which the networks need both in play and in training."""

import numpy as np

from .compiling import Array, reordered


@reordered
def dot(floats: Array, numbers: Array) -> np.float32:
    """Return the dot product of `numbers`, which may be float32 or bytes, with the start of a float32 vector."""
    total = np.float32(0)
    for index in range(len(numbers)):
        total += floats[index] * np.float32(numbers[index])
    return total
