"""What agents remember between their decisions, kept with the batch for each game and seat."""

from typing import Any

import numpy as np

from .jit.compiling import Array

_NO_GAME = -1


class Memory:
    """Each entry records the number of the game that wrote it. A new deal changes that number, which expires it."""

    def __init__(self) -> None:
        self.states: dict[tuple[int, int], tuple[int, Any]] = {}
        """The game number and recurrent state of a user's object with `predict`, by (row, seat)."""
        self._vectors: dict[int, tuple[Array, Array]] = {}
        """Policies' memories by `memory_size`: game numbers of shape (games, 2), and vectors (games, 2, size)."""

    def read(self, records: Array, rows: Array, seat: int, size: int) -> Array:
        """Return the seat's memory in these rows of a batch. It is zeros until the seat's first decision of a game."""
        if size not in self._vectors:
            return np.zeros((len(rows), size), np.float32)
        numbers, vectors = self._vectors[size]
        memory: Array = vectors[rows, seat]
        memory[numbers[rows, seat] != records["game_number"][rows]] = 0
        return memory

    def write(self, records: Array, rows: Array, seat: int, values: Array) -> None:
        """Store the seat's memory in these rows of a batch."""
        size = values.shape[1]
        if not size:
            return
        if size not in self._vectors:
            self._vectors[size] = np.full((len(records), 2), _NO_GAME), np.zeros((len(records), 2, size), np.float32)
        numbers, vectors = self._vectors[size]
        numbers[rows, seat] = records["game_number"][rows]
        vectors[rows, seat] = values

    def forget(self, rows: Array, seats: Array) -> None:
        """Erase one seat's memory in each of these rows."""
        for numbers, vectors in self._vectors.values():
            numbers[rows, seats] = _NO_GAME
            vectors[rows, seats] = 0

    def copy(self, rows: Array | None = None) -> "Memory":
        """Copy the policies' memories, for a copy of these rows that keeps their game numbers. None copies all."""
        twin = Memory()
        for size, arrays in self._vectors.items():
            numbers, vectors = (array.copy() if rows is None else array[rows] for array in arrays)
            twin._vectors[size] = numbers, vectors
        return twin
