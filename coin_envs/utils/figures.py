"""Making and saving figures, without pyplot and its global state."""

import io
import warnings
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from . import files

_DOTS_PER_INCH = 130


def new_figure(width: float, height: float) -> tuple[Figure, Axes]:
    """Make a figure with one plot.

    Args:
        width: In inches.
        height: In inches.

    Returns:
        The figure, and its plot.
    """
    figure, (axes,) = new_panels([width], height)
    return figure, axes


def new_panels(widths: list[float], height: float) -> tuple[Figure, list[Axes]]:
    """Make a figure with plots side by side.

    Args:
        widths: Each plot's, in inches.
        height: In inches.

    Returns:
        The figure, and its plots from left to right.
    """
    figure = Figure(figsize=(sum(widths), height), layout="constrained")
    row = list(figure.subplots(1, len(widths), squeeze=False, width_ratios=widths)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_axisbelow(True)
    return figure, row


def save_figure(figure: Figure, path: files.StrPath) -> Path:
    """Write a figure atomically. Its text is drawn as it stands, never as mathtext or TeX.

    Args:
        figure: The figure.
        path: Its suffix gives the image format.

    Returns:
        The path written.
    """
    for text in figure.findobj(Text):
        # A log axis's own numbers are mathtext, and blank until first drawn.
        if text.get_text() and not text.get_text().startswith(r"$\mathdefault"):
            text.set_parse_math(False)
            text.set_usetex(False)
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(image, format=Path(path).suffix.removeprefix(".") or "png", dpi=_DOTS_PER_INCH)
    return files.write_atomically(path, image.getvalue())
