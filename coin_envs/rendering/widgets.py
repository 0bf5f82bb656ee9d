"""Drawing helpers that all games share: colours, the background with a name plate for each seat, and some figures.

The "near" seat is the viewer, whose plate is at the bottom. For an onlooker (a `seat` of None) it is seat 0.
Coordinates are pixels from the top left, and `x` and `y` give a figure's centre.
"""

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
DANGER = "#d92b1c"
TRANSPARENT = "#00000000"
SIDES = ("#2f74d0", "#c8402f")
"""The near seat's colour, then the far seat's."""

PLATE_HEIGHT = 60
PLATE_MARGIN = 36
PLATE_YS = (HEIGHT - 38, 38)
"""The vertical centres of the near plate and of the far plate."""
MIDDLE = (WIDTH / 2, HEIGHT / 2)
PLAY_AREA = 568
"""The side length of the square area between the plates."""

_TAG_HEIGHT = 1.25  # The height of a tag, as a multiple of its font size.
_ARROW_HEAD_LENGTH = 2.2  # The length of an arrow's head, as a multiple of the width of its shaft.


def seat_to_play(position: Position) -> int | None:
    """Return the seat whose turn it is, even during a die roll, or None before the first turn and after the end."""
    first = int(position.state["status"]["first"])
    return None if first == NOBODY or position.done else (first + position.turn) % 2


def seat_name(owner: int, seat: int | None) -> str:
    """Return what the viewer `seat` calls `owner`: "You", "Opponent" or, for an onlooker, "Seat 0" or "Seat 1"."""
    return f"Seat {owner}" if seat is None else "You" if owner == seat else "Opponent"


def standing(position: Position, owner: int) -> str:
    """Return the short status shown under a seat's name, such as "turn 3" or "won"."""
    if position.done:
        return "out of turns" if position.winner is None else "won" if position.winner == owner else "lost"
    if seat_to_play(position) is None:
        return "setting up"
    return f"turn {position.turn + 1}" if seat_to_play(position) == owner else "waiting"


def background(position: Position, seat: int | None) -> list[Shape]:
    """Draw the tablecloth and the two name plates, as the viewer `seat` sees them."""
    shapes: list[Shape] = [Box(0, 0, WIDTH, HEIGHT, FELT)]
    for owner in (0, 1):
        side = owner ^ (seat or 0)
        y = PLATE_YS[side]
        is_lit = owner in (seat_to_play(position), position.winner)
        edges = (PLATE_MARGIN, y - PLATE_HEIGHT / 2, WIDTH - 2 * PLATE_MARGIN, PLATE_HEIGHT)
        shapes += [
            Box(*edges, PLATE, 14),
            Box(*edges, GOLD if is_lit else "#ffffff14", 14, outline=2),
            badge(PLATE_MARGIN + 30, y, 13, side),
            Text(PLATE_MARGIN + 56, y - 12, seat_name(owner, seat), 22, IVORY, "start"),
            Text(PLATE_MARGIN + 56, y + 13, standing(position, owner), 19, GOLD if is_lit else MUTED, "start"),
        ]
    return shapes


def badge(x: float, y: float, radius: float, side: int, colour: str | None = None) -> Shape:
    """Draw a seat's symbol, by default in that seat's colour.

    The near seat (`side` 0) gets a circle and the far seat an octagon, so that they differ without colour too.
    """
    if side == 0:
        return Disc(x, y, radius, colour or SIDES[side])
    return star(x, y, [radius * 1.06] * 8, colour or SIDES[side], turn=1 / 16)


def star(x: float, y: float, radii: list[float], colour: str, turn: float = 0) -> Polygon:
    """Draw a star or a regular polygon.

    The corners are evenly spaced in angle, at the distances `radii` from the centre. `turn` is the direction of the
    first corner, as a fraction of a full turn.
    """
    corners = (cmath.rect(radius, math.tau * (turn + index / len(radii))) for index, radius in enumerate(radii))
    return polygon((complex(x, y) + corner for corner in corners), colour)


def polygon(corners: Iterable[complex], colour: str) -> Polygon:
    """Make a polygon from corners given as complex numbers x + yj, which are easy to rotate and shift."""
    return Polygon(tuple((corner.real, corner.imag) for corner in corners), colour)


def arrow(start: Point, end: Point, width: float, colour: str, gaps: Point) -> Polygon:
    """Draw a straight arrow between two different points.

    `width` is the width of the shaft. `gaps` is the space to leave after `start` and before `end`.
    """
    tail = complex(*start)
    tip = complex(*end)
    along = (tip - tail) / abs(tip - tail)
    tail = tail + along * gaps[0]
    tip = tip - along * gaps[1]
    across = along * 1j * width / 2
    neck = tip - along * min(_ARROW_HEAD_LENGTH * width, abs(tip - tail))
    corners = (tail + across, neck + across, neck + 2.6 * across, tip, neck - 2.6 * across, neck - across)
    return polygon((*corners, tail - across), colour)


def square(centre: Point, side: float, colour: str = TRANSPARENT, radius: float = 0, outline: float = 0) -> Box:
    """Make a square `Box` around a point. By default it is transparent, which suits a control's click area."""
    return Box(centre[0] - side / 2, centre[1] - side / 2, side, side, colour, radius, outline)


def tag(x: float, y: float, text: str, size: float, colour: str, ink: str = IVORY) -> list[Shape]:
    """Draw a label: text in the colour `ink` and font size `size`, on a rounded background of `colour`."""
    height = size * _TAG_HEIGHT
    width = max(height, size * (0.56 * len(text) + 0.6))  # This is an estimate, since the font depends on the machine.
    return [Box(x - width / 2, y - height / 2, width, height, colour, height / 2), Text(x, y, text, size, ink)]


def blank_die(centre: Point, side: float) -> list[Shape]:
    """Draw a die without pips. The caller draws the face on top."""
    x, y = centre
    return [square((x, y + 2), side, "#b9ae94", side / 5), square((x, y - 1), side, IVORY, side / 5)]
