"""The simple shapes that make up a picture. A game draws itself as shapes, and pygame and the web page render them.

Coordinates and sizes are pixels from the top left, and colours are `#rrggbb` or `#rrggbbaa`. A shape whose `outline` is
above 0 is only a border of that thickness, inside its edge.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal

WIDTH = 640
HEIGHT = 720

Point = tuple[float, float]


@dataclass(frozen=True)
class Box:
    """A rectangle whose top left is at `x` and `y`, and whose corners are rounded by `radius`."""

    x: float
    y: float
    width: float
    height: float
    colour: str
    radius: float = 0
    outline: float = 0


@dataclass(frozen=True)
class Disc:
    """A circle around `x` and `y`."""

    x: float
    y: float
    radius: float
    colour: str
    outline: float = 0


@dataclass(frozen=True)
class Polygon:
    """A filled polygon."""

    points: tuple[Point, ...]
    colour: str


@dataclass(frozen=True)
class Text:
    """One line of bold text. A phone shows a picture at about half size, so keep `size` at 18 or more.

    Args:
        x: The horizontal position of the point that `anchor` names.
        y: The vertical position of the middle of the capital letters.
    """

    x: float
    y: float
    text: str
    size: float
    colour: str
    anchor: Literal["start", "middle", "end"] = "middle"


@dataclass(frozen=True)
class Piece:
    """Shapes that move together.

    Args:
        key: The piece's identity. If the previous picture had a piece with the same key, the web page animates the
            move.
        shapes: The piece's shapes, with coordinates relative to `x` and `y`.
    """

    key: str
    x: float
    y: float
    shapes: tuple["Shape", ...]


Shape = Box | Disc | Polygon | Text | Piece


@dataclass(frozen=True)
class Control:
    """Something that a player can click. It either plays an action, or makes a selection that enables more controls.

    Args:
        label: A description of what the control does.
        area: The area to click. A control without one is shown as a button beside the board.
        marks: Shapes that are drawn while the control is available.
        action: The action that the control plays, if any.
        selects: The name of what the control selects, such as a coin, if it plays no action.
        after: If given, the control is available only while the selection with this name is active.
        warning: If given, the web page shows this text and asks for confirmation before it plays the action.
    """

    label: str
    area: Box | None = None
    marks: tuple[Shape, ...] = ()
    action: int | None = None
    selects: str | None = None
    after: str | None = None
    warning: str | None = None


@dataclass(frozen=True)
class Drawing:
    """A whole picture: its shapes from back to front, and the viewer's choices if it is to act."""

    shapes: tuple[Shape, ...]
    controls: tuple[Control, ...] = ()
    width: int = WIDTH
    height: int = HEIGHT


def to_json(value: Any) -> Any:
    """Convert a drawing, or any part of one, to JSON values for the web page. A `kind` field names each class."""
    if dataclasses.is_dataclass(value):
        return {"kind": type(value).__name__.lower(), **{name: to_json(part) for name, part in vars(value).items()}}
    if isinstance(value, tuple):
        return [to_json(part) for part in value]
    return round(value, 1) if isinstance(value, float) else value
