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
    """A rectangle.

    Args:
        x: The left edge.
        y: The top edge.
        width: In pixels.
        height: In pixels.
        colour: `#rrggbb` or `#rrggbbaa`.
        radius: Of the corners.
        outline: If above 0, only a border this thick is painted, inside the edge.
    """

    x: float
    y: float
    width: float
    height: float
    colour: str
    radius: float = 0
    outline: float = 0


@dataclass(frozen=True)
class Disc:
    """A circle.

    Args:
        x: The centre, from the left.
        y: The centre, from the top.
        radius: In pixels.
        colour: `#rrggbb` or `#rrggbbaa`.
        outline: If above 0, only a border this thick is painted, inside the edge.
    """

    x: float
    y: float
    radius: float
    colour: str
    outline: float = 0


@dataclass(frozen=True)
class Polygon:
    """A filled polygon.

    Args:
        points: Its corners, in order.
        colour: `#rrggbb` or `#rrggbbaa`.
    """

    points: tuple[Point, ...]
    colour: str


@dataclass(frozen=True)
class Text:
    """One line of bold text. A phone shows a picture at about half size, so keep `size` at 18 or more.

    Args:
        x: Where `anchor` lies.
        y: Halfway up the capitals.
        text: The words.
        size: The font's size in pixels.
        colour: `#rrggbb` or `#rrggbbaa`.
        anchor: Which part of the line lies at `x`.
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
        key: The page slides a piece whose key was also in the last picture.
        x: The centre, from the left.
        y: The centre, from the top.
        shapes: Placed relative to the centre.
    """

    key: str
    x: float
    y: float
    shapes: tuple["Shape", ...]


Shape = Box | Disc | Polygon | Text | Piece


@dataclass(frozen=True)
class Control:
    """Something to click. It either plays an action, or selects, which offers further controls.

    Args:
        label: What it does, in words.
        area: Where to click. A control with none is a button beside the board.
        marks: Drawn while the control is on offer.
        action: The action that it plays.
        selects: Or the name of what it selects, such as a coin.
        after: If given, it is offered only while that name is selected.
        warning: If given, the page shows this and asks before it plays the action.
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
    """A whole picture.

    Args:
        shapes: From back to front.
        controls: The viewer's choices, if it is to act.
        width: In pixels.
        height: In pixels.
    """

    shapes: tuple[Shape, ...]
    controls: tuple[Control, ...] = ()
    width: int = WIDTH
    height: int = HEIGHT


def to_json(value: Any) -> Any:
    """Prepare a drawing for the page.

    Args:
        value: A drawing, or any part of one.

    Returns:
        JSON values. Each object has its class's name as `kind`.
    """
    if dataclasses.is_dataclass(value):
        return {"kind": type(value).__name__.lower(), **{name: to_json(part) for name, part in vars(value).items()}}
    if isinstance(value, tuple):
        return [to_json(part) for part in value]
    return round(value, 1) if isinstance(value, float) else value
