"""Finds the labels of a picture, so that shapes drawn over the picture can keep clear of them.

Points are complex numbers x + yj, so that one array can hold a whole path or a whole grid of candidate places.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..core.jit.compiling import Array
from .shapes import Box, Disc, Piece, Polygon, Shape, Text
from .widgets import TRANSPARENT

# These bound a line of text, as multiples of its font size. The font depends on the viewer's machine.
_LETTER_WIDTH = 0.62
_ABOVE_MIDDLE = 0.42
_BELOW_MIDDLE = 0.58
_TALLEST_BACKGROUND = 1.5
_ANCHORS = {"start": 0.0, "middle": 0.5, "end": 1.0}


def flattened(shapes: Iterable[Shape], x: float = 0, y: float = 0) -> Iterator[Box | Disc | Text]:
    """Yield the boxes, discs and texts among `shapes` and inside their pieces, in the picture's coordinates."""
    for shape in shapes:
        if isinstance(shape, Piece):
            yield from flattened(shape.shapes, x + shape.x, y + shape.y)
        elif not isinstance(shape, Polygon):
            yield replace(shape, x=x + shape.x, y=y + shape.y)


def find_labels(shapes: Iterable[Shape]) -> list[Box]:
    """Return the area of every label: each text, the small box behind a text, and each transparent box.

    A picture puts a transparent box over a symbol that is not text, such as an icon, to make it count as a label.
    """
    flat = list(flattened(shapes))
    texts = [shape for shape in flat if isinstance(shape, Text)]
    boxes = [shape for shape in flat if isinstance(shape, Box) and not shape.outline]
    kept = [box for box in boxes if box.colour == TRANSPARENT or any(_is_behind(box, text) for text in texts)]
    return kept + [_around(text) for text in texts if not any(_is_behind(box, text) for box in kept)]


def _is_behind(box: Box, text: Text) -> bool:
    is_small = text.size <= box.height <= _TALLEST_BACKGROUND * text.size
    return is_small and box.x <= text.x <= box.x + box.width and abs(box.y + box.height / 2 - text.y) < 1


def _around(text: Text) -> Box:
    width = _LETTER_WIDTH * text.size * len(text.text)
    height = (_ABOVE_MIDDLE + _BELOW_MIDDLE) * text.size
    return Box(text.x - width * _ANCHORS[text.anchor], text.y - _ABOVE_MIDDLE * text.size, width, height, TRANSPARENT)


def disc_area(disc: Disc) -> Box:
    """Return a fully rounded box that covers the same area as a disc."""
    return Box(disc.x - disc.radius, disc.y - disc.radius, 2 * disc.radius, 2 * disc.radius, TRANSPARENT, disc.radius)


def distance_to(areas: Sequence[Box], points: Array, spread: float = 0) -> Array:
    """Return each point's distance from the nearest of some rounded boxes. It is negative inside one.

    With `spread`, each point stands for a horizontal line that reaches that far to both sides of it.
    """
    table = np.array([(area.x, area.y, area.width, area.height, area.radius) for area in areas], np.float32)
    x, y, width, height, radius = table.reshape(-1, 5).T[:, :, None]
    radius = np.minimum(radius, np.minimum(width, height) / 2)
    across = np.abs(points.real.astype(np.float32) - (x + width / 2)) - (width / 2 - radius + spread)
    down = np.abs(points.imag.astype(np.float32) - (y + height / 2)) - (height / 2 - radius)
    outside = np.sqrt(np.maximum(across, 0) ** 2 + np.maximum(down, 0) ** 2)
    inside = np.minimum(np.maximum(across, down), 0)
    return np.asarray((outside + inside - radius).min(axis=0, initial=np.inf), float)
