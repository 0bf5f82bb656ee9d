"""Shows a result's summary, which is a list of lines and tables, in a terminal or in a notebook."""

import base64
import html
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from .escaping import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A browser would otherwise drop a row's indent, and merge the spaces in a path that the user is to copy.
_KEEP_SPACES = "white-space: pre-wrap"


class Table(NamedTuple):
    """A table of a summary. The first `left` columns are left-aligned, and the others right-aligned."""

    rows: Sequence[Sequence[object]]
    left: int = 1
    has_header: bool = True


Summary = Sequence[str | Table]
"""Each string is one line. Lines and cells may hold users' text, since both ways of showing them escape it."""


def print_summary(summary: Summary) -> None:
    for part in summary:
        if isinstance(part, Table):
            print_table(part.rows, part.left)
        else:
            print(printable(part))


def print_table(rows: Sequence[Sequence[object]], left: int = 1) -> None:
    """Print aligned columns without cutting or wrapping any cell. The first `left` columns are left-aligned."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        print("  ".join(cell + gaps[n] if n < left else gaps[n] + cell for n, cell in enumerate(row)).rstrip())


def summary_html(summary: Summary, figure: "Figure | None" = None) -> str:
    """Return a summary as HTML for a notebook, with a plot below it if one is given."""
    parts = []
    # Consecutive lines form one paragraph, as in a terminal, since a sentence may run over several of them.
    for is_text, group in itertools.groupby(summary, key=lambda part: isinstance(part, str) and part != ""):
        if is_text:
            parts.append(f'<p style="{_KEEP_SPACES}">{"<br>".join(map(_escaped, group))}</p>')
        else:
            parts += [_table_html(part) for part in group if isinstance(part, Table)]
    if figure is not None:
        from .figures import image_of  # This imports Matplotlib, which is slow.

        png = base64.b64encode(image_of(figure)).decode()
        parts.append(f'<img alt="Plot" src="data:image/png;base64,{png}">')
    content = "\n".join(parts)
    # A notebook would typeset the text between two dollar signs as a formula. MathJax 2 skips the elements of the first
    # class, and later versions those of the second.
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def _escaped(text: object) -> str:
    """Return HTML that shows text literally."""
    return html.escape(printable(text))


def _table_html(table: Table) -> str:
    lines = []
    for number, row in enumerate(table.rows):
        tag = "th" if table.has_header and number == 0 else "td"
        cells = []
        for column, cell in enumerate(row):
            side = "left" if column < table.left else "right"
            cells.append(f'<{tag} style="text-align: {side}; {_KEEP_SPACES}">{_escaped(cell)}</{tag}>')
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return f'<table style="margin: 0 0 1em">{"".join(lines)}</table>'
