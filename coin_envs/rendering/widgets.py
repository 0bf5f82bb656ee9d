"""What the games' pictures share: colours, the background with a name plate for each seat, and a few figures."""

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
SIDES = ("#2f74d0", "#c8402f")
"""The near seat's colour, then the far seat's."""

PLATE_HEIGHT = 60
PLATE_MARGIN = 36
PLATE_YS = (HEIGHT - 38, 38)
"""Halfway up the near plate, and the far one."""
MIDDLE = (WIDTH / 2, HEIGHT / 2)
PLAY_AREA = 568
"""The side of the square between the plates."""

_TAG_HEIGHT = 1.25  # Of the font's size


def seat_to_play(position: Position) -> int | None:
    """Find whose turn it is, while its dice are rolled too.

    Args:
        position: The game.

    Returns:
        The seat; None before the first turn and after the end.
    """
    first = int(position.state["status"]["first"])
    return None if first == NOBODY or position.done else (first + position.turn) % 2


def seat_name(owner: int, seat: int | None) -> str:
    """Name a seat for a viewer.

    Args:
        owner: The seat that is spoken of.
        seat: The viewer. None is an onlooker who sees everything.

    Returns:
        "You", "Opponent" or, for an onlooker, such as "Seat 0".
    """
    return f"Seat {owner}" if seat is None else "You" if owner == seat else "Opponent"


def standing(position: Position, owner: int) -> str:
    """Say how a seat stands.

    Args:
        position: The game.
        owner: The seat that is spoken of.

    Returns:
        A few words for under its name, such as "turn 3" or "won".
    """
    if position.done:
        return "out of turns" if position.winner is None else "won" if position.winner == owner else "lost"
    if seat_to_play(position) is None:
        return "setting up"
    return f"turn {position.turn + 1}" if seat_to_play(position) == owner else "waiting"


def background(position: Position, seat: int | None) -> list[Shape]:
    """Draw the cloth and the two name plates.

    Args:
        position: The game.
        seat: The viewer. None is an onlooker who sees everything.

    Returns:
        Shapes. The viewer has the near plate, as seat 0 does when everything is shown.
    """
    shapes: list[Shape] = [Box(0, 0, WIDTH, HEIGHT, FELT)]
    for owner in (0, 1):
        side = owner ^ (seat or 0)
        y, is_lit = PLATE_YS[side], owner in (seat_to_play(position), position.winner)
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
    """Draw a seat's sign.

    Args:
        x: The centre, from the left.
        y: The centre, from the top.
        radius: In pixels.
        side: 0 for the near seat, 1 for the far one.
        colour: The side's own if None.

    Returns:
        A circle for the near seat and an octagon for the far one, so that colour is not needed.
    """
    if side == 0:
        return Disc(x, y, radius, colour or SIDES[side])
    return star(x, y, [radius * 1.06] * 8, colour or SIDES[side], turn=1 / 16)


def star(x: float, y: float, radii: list[float], colour: str, turn: float = 0) -> Polygon:
    """Draw a star or a regular polygon.

    Args:
        x: The centre, from the left.
        y: The centre, from the top.
        radii: Each corner's distance from the centre. The corners are evenly spread around it.
        colour: `#rrggbb` or `#rrggbbaa`.
        turn: The first corner's direction, as a share of a full turn.

    Returns:
        The polygon.
    """
    corners = (cmath.rect(radius, math.tau * (turn + index / len(radii))) for index, radius in enumerate(radii))
    return polygon((complex(x, y) + corner for corner in corners), colour)


def polygon(corners: Iterable[complex], colour: str) -> Polygon:
    """Make a polygon from complex numbers, which are easy to turn and shift.

    Args:
        corners: Each as x + yj.
        colour: `#rrggbb` or `#rrggbbaa`.

    Returns:
        The polygon.
    """
    return Polygon(tuple((corner.real, corner.imag) for corner in corners), colour)


def arrow(start: Point, end: Point, width: float, colour: str, gaps: Point = (0, 0)) -> Polygon:
    """Draw a straight arrow.

    Args:
        start: Where it points from.
        end: Where it points to; not `start`.
        width: Of its shaft.
        colour: `#rrggbb` or `#rrggbbaa`.
        gaps: The room left after `start`, and before `end`.

    Returns:
        Its outline, filled.
    """
    tail, tip = complex(*start), complex(*end)
    along = (tip - tail) / abs(tip - tail)
    tail, tip, across = tail + along * gaps[0], tip - along * gaps[1], along * 1j * width / 2
    neck = tip - along * min(2.2 * width, abs(tip - tail))
    corners = (tail + across, neck + across, neck + 2.6 * across, tip, neck - 2.6 * across, neck - across)
    return polygon((*corners, tail - across), colour)


def square(centre: Point, side: float, colour: str = "#00000000", radius: float = 0, outline: float = 0) -> Box:
    """Draw a square around a point.

    Args:
        centre: The middle, as (x, y).
        side: The length of an edge.
        colour: Clear if left out, as for a control's area.
        radius: Of the corners.
        outline: If above 0, only a border this thick is painted, inside the edge.

    Returns:
        The box.
    """
    return Box(centre[0] - side / 2, centre[1] - side / 2, side, side, colour, radius, outline)


def tag(x: float, y: float, text: str, size: float, colour: str, ink: str = IVORY) -> list[Shape]:
    """Draw text on a pill.

    Args:
        x: The centre, from the left.
        y: The centre, from the top.
        text: The words.
        size: The font's size.
        colour: The pill's colour.
        ink: The text's colour.

    Returns:
        The pill and the text.
    """
    width, height = tag_width(text, size), size * _TAG_HEIGHT
    return [Box(x - width / 2, y - height / 2, width, height, colour, height / 2), Text(x, y, text, size, ink)]


def tag_width(text: str, size: float) -> float:
    """Measure a tag.

    Args:
        text: The words.
        size: The font's size.

    Returns:
        Its width in pixels.
    """
    return size * max(_TAG_HEIGHT, 0.56 * len(text) + 0.6)


def blank_die(centre: Point, side: float) -> list[Shape]:
    """Draw a die with no face.

    Args:
        centre: The middle, as (x, y).
        side: The length of an edge.

    Returns:
        Shapes, for a face to be drawn over.
    """
    x, y = centre
    return [square((x, y + 2), side, "#b9ae94", side / 5), square((x, y - 1), side, IVORY, side / 5)]
