"""Renders a drawing with pygame: to an array, which needs no display, or in a window."""

import contextlib
import functools
import io
import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ..utils.checks import MissingExtraError
from .shapes import Box, Disc, Drawing, Piece, Polygon, Shape, Text

try:
    with contextlib.redirect_stdout(io.StringIO()):  # pygame prints a greeting when it is imported.
        import pygame
        import pygame.draw
        import pygame.font
        from pygame.image import tobytes
except (ImportError, AttributeError) as error:
    raise MissingExtraError(
        f"pictures need pygame-ce, which is missing or damaged ({error}). Classic pygame shares its folder, so"
        " installing or removing that can break it: run `pip uninstall -y pygame pygame-ce`, and then"
        " `pip install pygame-ce`"
    ) from error

_SCALE = 2  # Pictures are painted this many times larger and then scaled down, which anti-aliases every edge.
_CAPITAL_HEIGHT = 0.72  # The height of a capital letter, as a fraction of the font size.
_ANCHORS = {"start": 0.0, "middle": 0.5, "end": 1.0}


def to_array(drawing: Drawing) -> NDArray[np.uint8]:
    """Render a drawing to RGB pixels of shape (height, width, 3). This needs no display."""
    pixels = bytearray(tobytes(_surface(drawing), "RGB"))
    return np.frombuffer(pixels, np.uint8).reshape(drawing.height, drawing.width, 3)


class _Display:
    """Stands in for `pygame.Window`, which classic pygame lacks. It uses the process's single display window."""

    def __init__(self, title: str, size: tuple[int, int]) -> None:
        self._title = title
        self._size = size

    def get_surface(self) -> pygame.Surface:
        pygame.display.set_caption(self._title)
        surface = pygame.display.get_surface()
        return surface if surface and surface.get_size() == self._size else pygame.display.set_mode(self._size)

    def flip(self) -> None:
        pygame.display.flip()

    def destroy(self) -> None:
        pygame.display.quit()


class Window:
    """Shows at most `fps` drawings a second in a window. Once the user closes it, further drawings are ignored."""

    def __init__(self, title: str, fps: float) -> None:
        self._title = title
        self._fps = fps
        self._clock = pygame.time.Clock()
        self._window: pygame.Window | _Display | None = None
        self._is_closed = False

    def show(self, drawing: Drawing) -> None:
        """Show a drawing. The first call opens the window."""
        if self._is_closed:
            return
        pygame.display.init()
        if self._window is None:
            self._window = getattr(pygame, "Window", _Display)(self._title, (drawing.width, drawing.height))
        self._window.get_surface().blit(_surface(drawing), (0, 0))
        self._window.flip()
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE and (
                isinstance(self._window, _Display) or event.window is self._window
            ):
                self.close()
        self._clock.tick(self._fps)

    def close(self) -> None:
        """Close the window for good."""
        self._is_closed = True
        if self._window is not None:
            self._window.destroy()
            self._window = None


def _surface(drawing: Drawing) -> pygame.Surface:
    large = pygame.Surface((drawing.width * _SCALE, drawing.height * _SCALE), depth=32)
    _paint(large, drawing.shapes, 0j)
    _paint(large, (mark for control in drawing.controls if control.after is None for mark in control.marks), 0j)
    return pygame.transform.smoothscale(large, (drawing.width, drawing.height))


def _paint(surface: pygame.Surface, shapes: Iterable[Shape], origin: complex) -> None:
    for shape in shapes:
        if isinstance(shape, Piece):
            _paint(surface, shape.shapes, origin + complex(shape.x, shape.y))
        elif isinstance(shape, Text):
            _write(surface, shape, origin)
        elif pygame.Color(shape.colour).a == 255:
            _fill(surface, shape, origin)
        else:  # pygame draws shapes without alpha blending, so a translucent one is drawn on its own layer and blitted.
            left, top, right, bottom = _bounds(shape)
            corner = complex(math.floor(left + origin.real), math.floor(top + origin.imag))
            layer = pygame.Surface(_pixel(complex(right - left + 2, bottom - top + 2)), pygame.SRCALPHA)
            _fill(layer, shape, origin - corner)
            surface.blit(layer, _pixel(corner))


def _pixel(point: complex) -> tuple[int, int]:
    return round(point.real * _SCALE), round(point.imag * _SCALE)


def _bounds(shape: Box | Disc | Polygon) -> tuple[float, float, float, float]:
    if isinstance(shape, Box):
        return shape.x, shape.y, shape.x + shape.width, shape.y + shape.height
    if isinstance(shape, Disc):
        return shape.x - shape.radius, shape.y - shape.radius, shape.x + shape.radius, shape.y + shape.radius
    xs, ys = zip(*shape.points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _fill(surface: pygame.Surface, shape: Box | Disc | Polygon, origin: complex) -> None:
    if isinstance(shape, Polygon):
        pygame.draw.polygon(surface, shape.colour, [_pixel(origin + complex(*point)) for point in shape.points])
        return
    corner = _pixel(origin + complex(shape.x, shape.y))
    outline = round(shape.outline * _SCALE)
    if isinstance(shape, Disc):
        pygame.draw.circle(surface, shape.colour, corner, shape.radius * _SCALE, outline)
    else:
        size = _pixel(complex(shape.width, shape.height))
        pygame.draw.rect(surface, shape.colour, (corner, size), outline, round(shape.radius * _SCALE))


def _write(surface: pygame.Surface, text: Text, origin: complex) -> None:
    image, ascent = _render_text(text.text, round(text.size * _SCALE), text.colour)
    x, baseline = _pixel(origin + complex(text.x, text.y + text.size * _CAPITAL_HEIGHT / 2))
    surface.blit(image, (x - image.get_width() * _ANCHORS[text.anchor], baseline - ascent))


@functools.lru_cache(maxsize=512)
def _render_text(text: str, size: int, colour: str) -> tuple[pygame.Surface, int]:
    # The font object is not cached, because a `pygame.quit()` elsewhere in the user's program would invalidate it.
    pygame.font.init()
    font = pygame.font.Font(pygame.font.get_default_font(), size)
    return font.render(text, True, colour), font.get_ascent()
