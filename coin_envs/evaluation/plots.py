"""A tournament's plots, from its JSON fields."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ..utils.escaping import shortened
from .figures import new_figure

_NAME_LENGTH = 32
_MOST_AGENTS_WITH_NUMBERS = 24
_RATING_LABEL = "Rating (Elo scale, mean 0), with 95% interval"


def _labels(result: dict[str, Any]) -> list[str]:
    """Ranks tell apart names that are cut short, or that the font can't draw."""
    return [f"{rank}. {shortened(row['name'], _NAME_LENGTH)}" for rank, row in enumerate(result["ratings"], start=1)]


def _title(result: dict[str, Any]) -> str:
    return f"{result['id']}, {result['games']:,} games a match"


def cross_table(result: dict[str, Any]) -> Figure:
    places = {row["name"]: place for place, row in enumerate(result["ratings"])}
    count = len(places)
    scores = np.full((count, count), np.nan)
    for match in result["matches"]:
        a, b = places[match["a"]], places[match["b"]]
        scores[a, b], scores[b, a] = match["score"], 1 - match["score"]
    has_numbers = count <= _MOST_AGENTS_WITH_NUMBERS
    side = max(3.0, count * (0.45 if has_numbers else 0.25))
    labels = _labels(result)
    figure, axes = new_figure(side + 1.8 + 0.09 * max(map(len, labels)), side + 1)
    image = axes.imshow(scores, cmap="RdBu", vmin=0, vmax=1, aspect="auto")
    figure.colorbar(image, label="Row's score against column", aspect=6 * side)
    axes.set_yticks(range(count), labels)
    axes.set_xticks(range(count), [str(rank + 1) for rank in range(count)], fontsize=10 if has_numbers else 8)
    axes.set(title=_title(result), xlabel="Opponent, by rank", facecolor="0.8")
    axes.spines[:].set_visible(False)
    for row, column in np.argwhere(np.isfinite(scores)) if has_numbers else ():
        score = scores[row, column]
        colour = "white" if abs(score - 0.5) > 0.3 else "black"
        axes.text(column, row, f"{score:.2f}", ha="center", va="center", color=colour, fontsize=9)
    return figure


def ratings(result: dict[str, Any]) -> Figure:
    rows = result["ratings"]
    figure, axes = new_figure(8, 1.4 + 0.3 * len(rows))
    axes.hlines(range(len(rows)), [row["low"] for row in rows], [row["high"] for row in rows])
    axes.plot([row["rating"] for row in rows], range(len(rows)), "o", markersize=4)
    axes.set_yticks(range(len(rows)), _labels(result))
    axes.set(title=_title(result), xlabel=_RATING_LABEL, ylim=(len(rows) - 0.5, -0.5))
    axes.grid(color="0.9")
    return figure


def strength(result: dict[str, Any]) -> Figure:
    """Each run's snapshots over their steps, with the other agents as level lines."""
    figure, axes = new_figure(9, 4.5)
    runs = sorted({row["run"] for row in result["ratings"]} - {None})
    for number, run in enumerate(runs):
        rows = sorted((row for row in result["ratings"] if row["run"] == run), key=lambda row: row["step"])
        steps, middle, low, high = ([row[key] for row in rows] for key in ("step", "rating", "low", "high"))
        axes.plot(steps, middle, "o-", color=f"C{number}", markersize=4, label=f"Run {shortened(run, _NAME_LENGTH)}")
        axes.fill_between(steps, low, high, color=f"C{number}", alpha=0.2, linewidth=0)
    others = [(label, row) for label, row in zip(_labels(result), result["ratings"], strict=True) if row["run"] is None]
    for number, (label, row) in enumerate(others, start=len(runs)):
        axes.axhline(row["rating"], color=f"C{number}", linestyle="--", label=label)
        axes.axhspan(row["low"], row["high"], color=f"C{number}", alpha=0.1, linewidth=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(title=_title(result), xlabel="Training steps", ylabel=_RATING_LABEL)
    axes.grid(color="0.9")
    figure.legend(loc="outside right upper", frameon=False)
    return figure
