"""A picture as a list of simple shapes. Each game draws itself once, and pygame and the page both render the result.

Coordinates are pixels from the top left, and colours are `#rrggbb` or `#rrggbbaa`.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal

WIDTH, HEIGHT = 640, 720

Point = tuple[float, float]


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float
    colour: str
    radius: float = 0
    outline: float = 0
    """If above 0, only a border this thick is painted, inside the edge."""


@dataclass(frozen=True)
class Disc:
    x: float
    y: float
    radius: float
    colour: str
    outline: float = 0


@dataclass(frozen=True)
class Polygon:
    points: tuple[Point, ...]
    colour: str


@dataclass(frozen=True)
class Text:
    """One bold line, with `y` halfway up its capitals."""

    x: float
    y: float
    text: str
    size: float
    colour: str
    anchor: Literal["start", "middle", "end"] = "middle"


@dataclass(frozen=True)
class Piece:
    """Shapes placed relative to a point. The page slides a piece whose key was also in the last picture."""

    key: str
    x: float
    y: float
    shapes: tuple["Shape", ...]


Shape = Box | Disc | Polygon | Text | Piece


@dataclass(frozen=True)
class Control:
    """Something to click: it either plays `action`, or selects, which offers the controls that come `after` it."""

    label: str
    area: Box | None = None
    """Where to click. A control with none is a button beside the board."""
    marks: tuple[Shape, ...] = ()
    """Drawn while the control is on offer."""
    action: int | None = None
    selects: str | None = None
    after: str | None = None


@dataclass(frozen=True)
class Drawing:
    shapes: tuple[Shape, ...]
    controls: tuple[Control, ...] = ()
    width: int = WIDTH
    height: int = HEIGHT


def to_json(value: Any) -> Any:
    """A drawing, or any part of one, as JSON values; each object has its class's name as `kind`."""
    if dataclasses.is_dataclass(value):
        return {"kind": type(value).__name__.lower(), **{name: to_json(part) for name, part in vars(value).items()}}
    if isinstance(value, tuple):
        return [to_json(part) for part in value]
    return round(value, 1) if isinstance(value, float) else value
