"""Sparse storage for game states, for solvers that keep many thousands of them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from .jit.compiling import Array


class PackedGames(NamedTuple):
    """Rows of a `GameBatch`, without the 64-bit words that are zero in every row. Nearly all words are.

    Attributes:
        places: The index, within a row, of each word that is kept.
        words: The words that are kept, with one row for each game.
    """

    places: Array
    words: Array

    @classmethod
    def of(cls, records: Array) -> Self:
        """Pack the one game that `records` holds."""
        words = records.view(np.uint64)
        places = words.nonzero()[0].astype(np.uint32)
        return cls(places, words[None, places])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Combine packs of one game each into a single pack, in order."""
        places = np.unique(np.concatenate([np.empty(0, np.uint32), *(part.places for part in parts)]))
        words = np.zeros((len(parts), len(places)), np.uint64)
        for row, part in enumerate(parts):
            words[row, places.searchsorted(part.places)] = part.words[0]
        return cls(places, words)

    def unpack(self, rows: Array | slice, records: Array) -> None:
        """Unpack the games selected by `rows` into the first rows of `records`, overwriting those completely."""
        words = self.words[rows]
        target = records.view(np.uint64).reshape(len(records), -1)[: len(words)]
        target[:] = 0
        target[:, self.places] = words
