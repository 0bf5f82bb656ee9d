"""Marks actions on any game's picture, for hints and reviews. The picture's controls say where each action is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.position import Position
from .shapes import Box, Control, Point, Shape
from .widgets import IVORY, arrow, tag, tag_width

ADVISED = "#7a2fe0"
PLAYED = "#3a3f47"

_TAG_SIZE = 20
# The offsets of the labels from a square's centre, as fractions of its size. Each mark has its own offset, so that
# labels on the same square don't overlap.
_NUMBER_PLACES = ((0.34, -0.38), (-0.34, 0.38), (0.06, 0.38))
_WORD_PLACES = ((0, -0.3), (0, 0.3))
_BANNER_INSET = 72  # The distance from the picture's edge to the gap between a name plate and the board.


@dataclass(frozen=True)
class Mark:
    """An action to point out.

    Args:
        action: A legal action.
        label: A word or a number to write beside it.
        colour: The colour of its ring, arrow and label.
    """

    action: int
    label: str
    colour: str = ADVISED


def draw_marks(position: Position, viewer: int | None, marks: Sequence[Mark]) -> tuple[Shape, ...]:
    """Draw a ring where each action is played. An action with no place on the board gets a text banner instead.

    Args:
        position: A game in which a seat is to act.
        viewer: The seat to act, or None for the picture that shows everything.
        marks: The actions, the most important first.

    Returns:
        Shapes to lay over the viewer's picture.
    """
    picture = position.game.picture
    drawing = picture.draw(position, viewer)
    controls = drawing.controls
    # An onlooker's picture has no controls. A game's picture may have an optional `controls` function to supply them.
    if viewer is None and hasattr(picture, "controls"):
        controls = picture.controls(position, None)
    lines: list[Shape] = []
    tags: list[Shape] = []
    banners = []
    for index, mark in enumerate(marks):
        own = [control for control in controls if control.action == mark.action]
        areas = [control.area for control in own if control.area]
        if not areas:
            lines += [shape for control in own for shape in control.marks]
            banners.append((f"{mark.label}: {position.game.text.action_here(position, mark.action)}", mark.colour))
        # An action that can be clicked in two orders has no direction, and gets no arrow.
        start = _start(controls, own[0]) if len(own) == 1 else None
        places = _NUMBER_PLACES if mark.label.isdigit() else _WORD_PLACES
        across, down = places[index % len(places)]
        for area in areas:
            x, y = end = _centre(area)
            lines += [_ring(area, IVORY, 7), _ring(area, mark.colour, 5)]
            place = x + across * area.width, y + down * area.height
            if start and start != end:
                gaps = area.width * 0.3, area.width * (0.4 if math.dist(start, end) > 1.5 * area.width else 0)
                lines.append(arrow(start, end, 9 if index == 0 else 6, mark.colour + "d0", gaps))
                # Several arrows may point at one square, so each number goes on the middle of its arrow.
                if mark.label.isdigit():
                    place = (start[0] + x) / 2, (start[1] + y) / 2
            tags = tag(*place, mark.label, _TAG_SIZE, mark.colour) + tags
    y = drawing.height - _BANNER_INSET if position.seat == (viewer or 0) else _BANNER_INSET
    return (*lines, *tags, *_banners(banners, drawing.width, y))


def _centre(area: Box) -> Point:
    return area.x + area.width / 2, area.y + area.height / 2


def _start(controls: Sequence[Control], control: Control) -> Point | None:
    """Return the centre of the control that must be selected before `control`, or None if there is none."""
    areas = [other.area for other in controls if control.after and other.selects == control.after and other.area]
    return _centre(areas[0]) if areas else None


def _ring(area: Box, colour: str, width: float) -> Box:
    return Box(area.x, area.y, area.width, area.height, colour, max(area.radius, 8), width)


def _banners(banners: list[tuple[str, str]], width: float, y: float) -> list[Shape]:
    """Draw labels side by side, in a smaller font if they would not fit the width."""
    if not banners:
        return []
    size = _TAG_SIZE * min(1, width / sum(tag_width(text, _TAG_SIZE) + _TAG_SIZE for text, _ in banners))
    widths = [tag_width(text, size) + size / 2 for text, _ in banners]
    x = (width - sum(widths)) / 2
    shapes = []
    for (text, colour), room in zip(banners, widths, strict=True):
        shapes += tag(x + room / 2, y, text, size, colour)
        x += room
    return shapes
