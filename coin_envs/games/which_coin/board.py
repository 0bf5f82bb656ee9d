"""The boards of Which Coin, and the lookup tables of moves that follow from one."""

import functools
import itertools
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from ...core.game import Game
from ...utils import checks

Cell = tuple[int, int]
"""Row and column."""

_MAX_COORDINATE = 99


def beside(cell: Cell) -> list[Cell]:
    """Return the four cells that share an edge with `cell`."""
    row, column = cell
    return [(row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column)]


@dataclass(frozen=True)
class Board:
    """The geometry of a board.

    Attributes:
        spaces: The cells that the pawn can move to.
        hole: The cell where the pawn starts. The pawn can never return to it.
        slots: The cells on the rim that each hold one coin.
    """

    spaces: tuple[Cell, ...]
    hole: Cell
    slots: tuple[Cell, ...]

    @property
    def places(self) -> tuple[Cell, ...]:
        """The cells where the pawn can stand: every space, followed by the hole."""
        return (*self.spaces, self.hole)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Every pair of slots, in the order of the actions that pick them."""
        return list(itertools.combinations(range(len(self.slots)), 2))

    @property
    def rim(self) -> list[Cell]:
        """The cells just outside the board, where a coin may lie."""
        return sorted({cell for space in self.spaces for cell in beside(space)} - set(self.places))

    def slots_beside(self, space: Cell) -> list[int]:
        return [slot for slot, cell in enumerate(self.slots) if cell in beside(space)]

    def with_layout(self, layout: Any) -> Self:
        """Return a copy of this board whose slots are the (row, column) positions in `layout`, after checking them."""
        cells = checks.listing("layout", layout)
        numbers = [checks.whole_numbers("a layout position", cell, -1, _MAX_COORDINATE, length=2) for cell in cells]
        board = replace(self, slots=tuple((row, column) for row, column in numbers))
        if len(cells) != len(self.slots) or len(set(board.slots) & set(self.rim)) != len(cells):
            raise ValueError(
                f"layout must be {len(self.slots)} different (row, column) positions out of {self.rim};"
                f" not {checks.shown(layout)}"
            )
        for number, space in enumerate(self.spaces):
            if len(board.slots_beside(space)) > 1:
                raise ValueError(f"in a layout no space may touch two coins, but space {number} at {space} does")
        return board


class WhichCoinBase(Game):
    """What the text and the picture read of a `WhichCoin`, which imports them."""

    standard_board: ClassVar[Board]
    board: Board
    first_pair: int
    """The first action that picks up a pair of coins."""
    put_back: int


@functools.lru_cache(maxsize=4096)
def moves(board: Board, start: Cell, roll: int) -> list[int]:
    """Return the legal actions from `start` for a roll of 1 or more: moves to spaces, then landings on slots."""
    reached = {start}
    for _ in range(roll):
        reached = {step for cell in reached - set(board.slots) for step in beside(cell)}
        reached &= {*board.spaces, *board.slots}
    return [action for action, cell in enumerate((*board.spaces, *board.slots)) if cell in reached]


def _parse_board(*rows: str) -> Board:
    """Parse a picture of a board, in which `#` is a space, `o` is the hole and capital letters are slots."""
    cells = {(row, column): mark for row, line in enumerate(rows) for column, mark in enumerate(line)}
    return Board(
        spaces=tuple(cell for cell, mark in cells.items() if mark == "#"),
        hole=next(cell for cell, mark in cells.items() if mark == "o"),
        slots=tuple(sorted((cell for cell, mark in cells.items() if mark.isupper()), key=cells.__getitem__)),
    )


PINWHEEL = _parse_board(
    "..A....",
    "..##B..",
    ".F####.",
    ".##o##.",
    ".####C.",
    "..E##..",
    "....D..",
)

MINI = _parse_board(
    ".A.",
    ".#.",
    "B#.",
    ".#C",
    ".o.",
)
