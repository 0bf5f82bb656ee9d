"""Marks actions on any game's picture, for hints and reviews. The picture's controls say where each action is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.jit.compiling import Array
from ..core.position import Position
from . import strokes
from .labels import disc_area, distance_to, find_labels, flattened
from .shapes import Box, Control, Disc, Drawing, Polygon, Shape
from .widgets import IVORY, TAG_HEIGHT, tag, tag_width

ADVISED = "#7a2fe0"
PLAYED = "#3a3f47"

_TAG_SIZE = 20
_RING_WIDTH = 5
_ROUND_RING_GAP = 8  # A round area is filled by its piece, so its ring lies this far outside it.
_BANNER_INSET = 72  # The distance from the picture's edge to the gap between a name plate and the board.
_SEARCH_STEPS = np.arange(-120, 121, 4)
_SEARCH_GRID = (_SEARCH_STEPS + 1j * _SEARCH_STEPS[:, None]).ravel()  # The offsets at which a tag may be placed.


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


@dataclass(frozen=True)
class _Tag:
    """A mark's text, before it has been given a place."""

    text: str
    colour: str
    wanted: complex
    """The best place for its centre, if nothing is in the way."""
    path: Array
    """Points along the ring or arrow that it names, which it should touch."""
    size: float = _TAG_SIZE


def name_action(position: Position, action: int, viewer: int | None) -> str:
    """Name a legal action so that any square in the name is labelled that way on the viewer's picture."""
    text = position.game.text
    if hasattr(text, "action_seen"):
        return str(text.action_seen(position, action, viewer))
    return text.action_here(position, action)


def draw_marks(position: Position, viewer: int | None, marks: Sequence[Mark], drawing: Drawing) -> tuple[Shape, ...]:
    """Draw a ring where each action is played. An action with no place on the board gets a text banner instead.

    No shape covers a label of the picture, and no tag covers another tag or a label that a control may show.

    Args:
        position: A game in which a seat is to act.
        viewer: The seat to act, or None for the picture that shows everything.
        marks: The actions, the most important first.
        drawing: The viewer's picture, on which the marks will lie.

    Returns:
        The rings and arrows, which belong under the shapes of the picture's controls, and then a filled `Box` and a
        `Text` for each tag, which belong over them.
    """
    picture = position.game.picture
    # An onlooker's picture has no controls. A game's picture may have an optional `controls` function to supply them.
    if viewer is None and hasattr(picture, "controls"):
        controls = picture.controls(position, None)
    else:
        controls = picture.draw(position, viewer).controls
    labels = find_labels(drawing.shapes)
    lines: list[Shape] = []
    tags: list[_Tag] = []
    banners = []
    for index, mark in enumerate(marks):
        own = [control for control in controls if control.action == mark.action]
        areas = [control.area for control in own if control.area]
        if not areas:
            lines += [part for control in own for shape in control.marks for part in _uncovering(shape, labels)]
            banners.append((f"{mark.label}: {name_action(position, mark.action, viewer)}", mark.colour))
        # An action that can be clicked in two orders has no direction, and gets no arrow.
        start = _start(controls, own[0]) if len(own) == 1 else None
        for area in areas:
            ring = _ring_around(area, mark.colour)
            lines += strokes.rimmed_ring(ring, IVORY, labels)
            path = strokes.border(ring)
            is_number = mark.label.isdigit()
            # The tag goes on the side away from the arrow, so as not to hide the arrow's head.
            down = 0.9 if start is not None and start.imag < area.y else 0.1
            wanted = complex(area.x + area.width * (0.85 if is_number else 0.5), area.y + area.height * down)
            if start is not None and start != _centre(area):
                shaft = _shaft(start, area, labels)
                lines += strokes.broken_arrow(shaft, 9 if index == 0 else 6, mark.colour + "d0", labels)
                # Several arrows may point at one square, so a number goes on its arrow if that is long enough.
                if is_number and abs(shaft[-1] - shaft[0]) > area.width:
                    path = shaft[: len(shaft) * 2 // 3]
                    wanted = (shaft[0] + shaft[-1]) / 2
            tags.append(_Tag(mark.label, mark.colour, wanted, path))
    y = drawing.height - _BANNER_INSET if position.seat == (viewer or 0) else _BANNER_INSET
    tags = _banners(banners, drawing.width, y) + tags
    return (*lines, *_placed(tags, labels + _control_labels(drawing.controls), drawing))


def _centre(area: Box) -> complex:
    return complex(area.x + area.width / 2, area.y + area.height / 2)


def _start(controls: Sequence[Control], control: Control) -> complex | None:
    """Return the centre of the control that must be selected before `control`, or None if there is none."""
    areas = [other.area for other in controls if control.after and other.selects == control.after and other.area]
    return _centre(areas[0]) if areas else None


def _shaft(start: complex, area: Box, labels: Sequence[Box]) -> Array:
    """Return the path of an arrow to an area's centre. A long arrow stops at the edge of a labelled piece there."""
    end = _centre(area)
    along = (end - start) / abs(end - start)
    stops_short = abs(end - start) > 1.5 * area.width and not strokes.is_clear(labels, np.array([end]), 0)[0]
    return strokes.line(start + along * area.width * 0.3, end - along * area.width * (0.4 if stops_short else 0))


def _ring_around(area: Box, colour: str) -> Box:
    gap = _ROUND_RING_GAP if area.radius >= area.width / 2 else 0
    sides = (area.width + 2 * gap, area.height + 2 * gap)
    return Box(area.x - gap, area.y - gap, *sides, colour, max(area.radius + gap, 8), _RING_WIDTH)


def _uncovering(shape: Shape, labels: Sequence[Box]) -> list[Shape]:
    """Return the parts of a control's shape that a hint may draw: a ring's arcs or a polygon that cover no label."""
    if isinstance(shape, Disc) and shape.outline:
        return strokes.ring(replace(disc_area(shape), colour=shape.colour, outline=shape.outline), labels)
    if isinstance(shape, Polygon) and strokes.is_clear(labels, strokes.edges(shape), 0).all():
        return [shape]
    return []


def _control_labels(controls: Sequence[Control]) -> list[Box]:
    """Return the areas that tags must avoid: every control's labels, and the discs shown before any selection."""
    shapes = {shape for control in controls for shape in control.marks}
    always = {shape for control in controls if control.after is None for shape in control.marks}
    return find_labels(shapes) + [disc_area(shape) for shape in flattened(always) if isinstance(shape, Disc)]


def _banners(banners: list[tuple[str, str]], width: float, y: float) -> list[_Tag]:
    """Lay out tags side by side, in a smaller font if they would not fit the width."""
    if not banners:
        return []
    size = _TAG_SIZE * min(1, width / sum(tag_width(text, _TAG_SIZE) + _TAG_SIZE for text, _ in banners))
    widths = [tag_width(text, size) + size / 2 for text, _ in banners]
    x = (width - sum(widths)) / 2
    tags = []
    for (text, colour), room in zip(banners, widths, strict=True):
        place = complex(x + room / 2, y)
        tags.append(_Tag(text, colour, place, np.array([place]), size))
        x += room
    return tags


def _placed(tags: Sequence[_Tag], labels: Sequence[Box], drawing: Drawing) -> list[Shape]:
    """Put each tag in turn at the free place that is nearest to what it names."""
    taken = list(labels)
    placed: list[Shape] = []
    for each in tags:
        half_width = tag_width(each.text, each.size) / 2
        half_height = each.size * TAG_HEIGHT / 2
        places = each.wanted + _SEARCH_GRID
        places.real = places.real.clip(half_width, drawing.width - half_width)
        places.imag = places.imag.clip(half_height, drawing.height - half_height)
        overlap = np.maximum(half_height + 1 - distance_to(taken, places, spread=half_width - half_height), 0)
        # Any overlap costs more than any distance. Touching another mark costs too, as the tag would seem to name it.
        costs = 1e4 * overlap + 3 * _distance_from(each.path, places) + np.abs(places - each.wanted)
        for other in tags:
            if not np.array_equal(other.path, each.path):
                costs += 4 * np.maximum(half_height + _RING_WIDTH - _distance_from(other.path, places), 0)
        place = complex(places[costs.argmin()])
        shapes = tag(place.real, place.imag, each.text, each.size, each.colour)
        placed += shapes
        taken += find_labels(shapes)
    return placed


def _distance_from(path: Array, places: Array) -> Array:
    """Return each place's distance from a path. A few of the path's points are accurate enough to place a tag."""
    return np.asarray(np.abs(places[:, None] - path[::4]).min(axis=1))
