"""What the games' pictures share: colours, the table with a plate for each seat, and a few figures."""

import cmath
import math
from collections.abc import Iterable

from ..core.position import Position
from ..core.status import NOBODY
from .shapes import HEIGHT, WIDTH, Box, Disc, Point, Polygon, Shape, Text

FELT = "#1b4038"
PLATE = "#122d28"
INK = "#2a2118"
IVORY = "#fbf5e6"
MUTED = "#a5c2b9"
GOLD = "#ffcf56"
SHADOW = "#00000045"
LEGAL = "#12805c"
SIDES = ("#2f74d0", "#c8402f")
"""The near seat's colour, then the far seat's."""

PLATE_HEIGHT = 60
PLATE_MARGIN = 36
PLATE_YS = (HEIGHT - 38, 38)
"""Halfway up the near plate, and the far one."""
MIDDLE = (WIDTH / 2, HEIGHT / 2)
PLAY_AREA = 568
"""The side of the square between the plates."""


def seat_to_play(position: Position) -> int | None:
    """Whose turn it is, through its rolls too; None before the first turn and after the end."""
    first = int(position.state["status"]["first"])
    return None if first == NOBODY or position.done else (first + position.turn) % 2


def seat_name(owner: int, seat: int | None) -> str:
    return f"Seat {owner}" if seat is None else "You" if owner == seat else "Opponent"


def standing(position: Position, owner: int) -> str:
    """A few words for under a seat's name."""
    if position.done:
        return "out of turns" if position.winner is None else "won" if position.winner == owner else "lost"
    if seat_to_play(position) is None:
        return "setting up"
    return f"turn {position.turn + 1}" if seat_to_play(position) == owner else "waiting"


def background(position: Position, seat: int | None) -> list[Shape]:
    """The felt and the two plates. The viewer sits at the near side, as seat 0 does when everything is shown."""
    shapes: list[Shape] = [Box(0, 0, WIDTH, HEIGHT, FELT)]
    for owner in (0, 1):
        side = owner ^ (seat or 0)
        y, is_lit = PLATE_YS[side], owner in (seat_to_play(position), position.winner)
        edges = (PLATE_MARGIN, y - PLATE_HEIGHT / 2, WIDTH - 2 * PLATE_MARGIN, PLATE_HEIGHT)
        shapes += [
            Box(*edges, PLATE, 14),
            Box(*edges, GOLD if is_lit else "#ffffff14", 14, outline=2),
            badge(PLATE_MARGIN + 30, y, 13, side),
            Text(PLATE_MARGIN + 56, y - 10, seat_name(owner, seat), 20, IVORY, "start"),
            Text(PLATE_MARGIN + 56, y + 13, standing(position, owner), 15, GOLD if is_lit else MUTED, "start"),
        ]
    return shapes


def badge(x: float, y: float, radius: float, side: int, colour: str | None = None) -> Shape:
    """A seat's sign: round for the near seat and eight-sided for the far one, so that colour is not needed."""
    if side == 0:
        return Disc(x, y, radius, colour or SIDES[side])
    return star(x, y, [radius * 1.06] * 8, colour or SIDES[side], turn=1 / 16)


def star(x: float, y: float, radii: list[float], colour: str, turn: float = 0) -> Polygon:
    """A polygon with a corner at each of these distances from a point, evenly spread around it."""
    corners = (cmath.rect(radius, math.tau * (turn + index / len(radii))) for index, radius in enumerate(radii))
    return polygon((complex(x, y) + corner for corner in corners), colour)


def polygon(corners: Iterable[complex], colour: str) -> Polygon:
    return Polygon(tuple((corner.real, corner.imag) for corner in corners), colour)


def arrow(start: Point, end: Point, width: float, colour: str, gaps: Point = (0, 0)) -> Polygon:
    """An arrow that leaves a gap after `start` and before `end`."""
    tail, tip = complex(*start), complex(*end)
    along = (tip - tail) / abs(tip - tail)
    tail, tip, across = tail + along * gaps[0], tip - along * gaps[1], along * 1j * width / 2
    neck = tip - along * min(2.2 * width, abs(tip - tail))
    corners = (tail + across, neck + across, neck + 2.6 * across, tip, neck - 2.6 * across, neck - across)
    return polygon((*corners, tail - across), colour)


def square(centre: Point, side: float, colour: str = "#00000000", radius: float = 0, outline: float = 0) -> Box:
    return Box(centre[0] - side / 2, centre[1] - side / 2, side, side, colour, radius, outline)


def tag(x: float, y: float, text: str, size: float, colour: str, ink: str = IVORY) -> list[Shape]:
    """Text on a pill."""
    height = size * 1.4
    width = max(height, size * (0.62 * len(text) + 0.8))
    return [Box(x - width / 2, y - height / 2, width, height, colour, height / 2), Text(x, y, text, size, ink)]


def blank_die(centre: Point, side: float) -> list[Shape]:
    x, y = centre
    return [square((x, y + 2), side, "#b9ae94", side / 5), square((x, y - 1), side, IVORY, side / 5)]
