"""What agents remember between their decisions, kept with the batch for each game and seat."""

from typing import Any

import numpy as np

from .jit.compiling import Array

_NO_GAME = -1


class Memory:
    """Each entry carries the number of the game that wrote it, so a new deal clears it at no cost."""

    def __init__(self) -> None:
        self.states: dict[tuple[int, int], tuple[int, Any]] = {}
        """For users' objects with `predict`: (row, seat) to the game's number and that object's state."""
        self._vectors: dict[int, tuple[Array, Array]] = {}
        """For policies, by their `memory_size`: game numbers of shape (games, 2), and vectors (games, 2, size)."""

    def read(self, records: Array, rows: Array, seat: int, size: int) -> Array:
        """The seat's vectors in these games of a batch's `records`: zeros where it has not decided since the deal."""
        if size not in self._vectors:
            return np.zeros((len(rows), size), np.float32)
        numbers, vectors = self._vectors[size]
        is_current = numbers[rows, seat] == records["game_number"][rows]
        return np.where(is_current[:, None], vectors[rows, seat], np.float32(0))

    def write(self, records: Array, rows: Array, seat: int, values: Array) -> None:
        size = values.shape[1]
        if not size:
            return
        if size not in self._vectors:
            self._vectors[size] = np.full((len(records), 2), _NO_GAME), np.zeros((len(records), 2, size), np.float32)
        numbers, vectors = self._vectors[size]
        numbers[rows, seat], vectors[rows, seat] = records["game_number"][rows], values

    def forget(self, rows: Array, seats: Array) -> None:
        """Wipe one seat's vectors in each of these games."""
        for numbers, vectors in self._vectors.values():
            numbers[rows, seats], vectors[rows, seats] = _NO_GAME, 0

    def copy(self, rows: Array | None = None) -> "Memory":
        """The policies' vectors, for a copy of the batch or of some of its games, whose game numbers are kept."""
        twin = Memory()
        for size, arrays in self._vectors.items():
            numbers, vectors = (array.copy() if rows is None else array[rows] for array in arrays)
            twin._vectors[size] = numbers, vectors
        return twin
