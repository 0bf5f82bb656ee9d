"""Making and saving figures, without pyplot and its global state."""

import io
import warnings
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from ..utils import files

_DOTS_PER_INCH = 130


def new_figure(width: float, height: float) -> tuple[Figure, Axes]:
    """One plot, of this size in inches."""
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    return figure, axes


def save_figure(figure: Figure, path: files.StrPath) -> Path:
    """Write atomically, in the format of the path's suffix. Text is drawn as it stands, never as mathtext or TeX."""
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
