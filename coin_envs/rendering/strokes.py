"""Draws rings and arrows that are interrupted wherever they would cover a label. Points are complex numbers x + yj."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.jit.compiling import Array
from .labels import distance_to
from .shapes import Box, Polygon, Shape
from .widgets import ARROW_HEAD_LENGTH, arrow, polygon

_SPACING = 2.5  # Paths are checked against the labels at points about this many pixels apart.
_MARGIN = 1
_LEAST_POINTS = 3  # A shorter part of a path would look like a speck, so it is left out.


def line(start: complex, end: complex) -> Array:
    """Return closely spaced points on a straight line, including both of its ends."""
    return np.linspace(start, end, 2 + int(abs(end - start) / _SPACING))


def border(box: Box) -> Array:
    """Return closely spaced points along the middle of a rounded box's outline, clockwise and back to the first."""
    inset = box.outline / 2
    radius = max(min(box.radius, box.width / 2 - inset, box.height / 2 - inset), _SPACING)
    centre = complex(box.x + box.width / 2, box.y + box.height / 2)
    across = box.width / 2 - inset - radius
    down = box.height / 2 - inset - radius
    turn = np.exp(1j * np.linspace(0, math.pi / 2, 2 + int(radius * math.pi / 2 / _SPACING)))
    corners = [
        centre + complex(right * across, below * down) + radius * turn * 1j**quarter
        for quarter, (right, below) in enumerate(((1, 1), (-1, 1), (-1, -1), (1, -1)))
    ]
    parts: list[Array] = []
    for corner, following in zip(corners, corners[1:] + corners[:1], strict=True):
        parts.append(corner[:-1])
        if abs(following[0] - corner[-1]) > 1:  # A circle has no straight sides.
            parts.append(line(corner[-1], following[0])[:-1])
    return np.concatenate([*parts, corners[0][:1]])


def is_clear(labels: Sequence[Box], path: Array, width: float) -> Array:
    """Return, for each point of a path, whether a stroke of this width misses all the labels there."""
    return np.asarray(distance_to(labels, path) >= width / 2 + _MARGIN)


def ring(box: Box, labels: Sequence[Box]) -> list[Shape]:
    """Draw a box's outline, or only those arcs of it that are clear of the labels."""
    path = border(box)
    clear = is_clear(labels, path, box.outline)
    if clear.all():
        return [box]
    return [_stroke(run, box.outline, box.colour) for run in _runs(path, clear)]


def rimmed_ring(box: Box, rim: str, labels: Sequence[Box]) -> list[Shape]:
    """Draw a ring with a thin inner rim of another colour, which keeps it visible on any background."""
    return ring(replace(box, colour=rim, outline=box.outline + 2), labels) + ring(box, labels)


def broken_arrow(path: Array, width: float, colour: str, labels: Sequence[Box]) -> list[Shape]:
    """Draw an arrow along a `line`. Its head stops short of any label, and its shaft skips those that it crosses."""
    along = (path[-1] - path[0]) / abs(path[-1] - path[0])
    length = ARROW_HEAD_LENGTH * width
    for tip in path[::-1]:
        neck = tip - along * length
        head = arrow((neck.real, neck.imag), (tip.real, tip.imag), width, colour)
        if is_clear(labels, edges(head), 0).all():
            shaft = path[((neck - path) / along).real > 0]
            shaft = np.append(shaft, neck)
            runs = _runs(shaft, is_clear(labels, shaft, width))
            return [*(_stroke(run[[0, -1]], width, colour) for run in runs), head]
    return []


def edges(shape: Polygon) -> Array:
    """Return closely spaced points along all the edges of a polygon."""
    corners = [complex(*point) for point in shape.points]
    return np.concatenate([line(start, end) for start, end in zip(corners, corners[1:] + corners[:1], strict=True)])


def _runs(path: Array, clear: Array) -> list[Array]:
    """Split a path into its unbroken runs of clear points."""
    changes = np.flatnonzero(np.diff(clear)) + 1
    parts = zip(np.split(path, changes), np.split(clear, changes), strict=True)
    return [run for run, flags in parts if flags[0] and len(run) >= _LEAST_POINTS]


def _stroke(path: Array, width: float, colour: str) -> Polygon:
    direction = np.gradient(path)
    sideways = 1j * direction / np.abs(direction) * width / 2
    return polygon(np.concatenate([path + sideways, (path - sideways)[::-1]]).tolist(), colour)
