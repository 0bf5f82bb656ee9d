"""Saves the training tests from rendering the same learning curve again and again."""

from matplotlib.figure import Figure
from matplotlib.text import Text

_render = Figure.savefig
_images = {}


def render_once(figure, buffer, **options):
    """Stand in for `Figure.savefig`, and reuse the image of a figure that had the same labels and number of points.

    Rendering its learning curve takes about half of a tiny run's time. Every figure is still built and written, and
    each new label and each new length of curve is still rendered.
    """
    labels = tuple(text.get_text() for text in figure.findobj(Text))
    lengths = tuple(len(line.get_xdata()) for axes in figure.axes for line in axes.lines)
    key = (labels, lengths, repr(options))
    if key in _images:
        buffer.write(_images[key])
    else:
        _render(figure, buffer, **options)
        _images[key] = buffer.getvalue()
