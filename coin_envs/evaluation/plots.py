"""Plots of tournaments and comparisons. Each takes the result as a dict, in the form that `--json` prints."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ..utils.escaping import printable, shortened
from ..utils.figures import draw_band, log_scale, new_figure, new_panels, with_plain_text

_NAME_LENGTH = 32
_MOST_AGENTS_WITH_NUMBERS = 24
_POINT_KEYS = ("steps", "score", "low", "high")
_MARKERS = "osD^v"
_RATING_LABEL = "Rating (Elo scale, mean 0), with 95% interval"


def _labels(result: dict[str, Any]) -> list[str]:
    """Label each agent with its rank too, which tells apart names that are cut short or that the font can't draw."""
    return [f"{rank}. {shortened(row['name'], _NAME_LENGTH)}" for rank, row in enumerate(result["ratings"], start=1)]


def _title(result: dict[str, Any]) -> str:
    return f"{result['id']}, {result['games']:,} games a match"


def cross_table(result: dict[str, Any]) -> Figure:
    """Plot every agent's score against every other."""
    places = {row["name"]: place for place, row in enumerate(result["ratings"])}
    count = len(places)
    scores = np.full((count, count), np.nan)
    for match in result["matches"]:
        a = places[match["a"]]
        b = places[match["b"]]
        scores[a, b] = match["score"]
        scores[b, a] = 1 - match["score"]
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
    return with_plain_text(figure)


def ratings(result: dict[str, Any]) -> Figure:
    """Plot the ratings, with their intervals."""
    rows = result["ratings"]
    figure, axes = new_figure(8, 1.4 + 0.3 * len(rows))
    axes.hlines(range(len(rows)), [row["low"] for row in rows], [row["high"] for row in rows])
    axes.plot([row["rating"] for row in rows], range(len(rows)), "o", markersize=4)
    axes.set_yticks(range(len(rows)), _labels(result))
    axes.set(title=_title(result), xlabel=_RATING_LABEL, ylim=(len(rows) - 0.5, -0.5))
    axes.grid(color="0.9")
    return with_plain_text(figure)


def strength(result: dict[str, Any]) -> Figure:
    """Plot the ratings of each run's snapshots over their steps, with the other agents as level lines."""
    figure, axes = new_figure(9, 4.5)
    runs = sorted({row["run"] for row in result["ratings"]} - {None})
    for number, run in enumerate(runs):
        rows = sorted((row for row in result["ratings"] if row["run"] == run), key=lambda row: row["step"])
        steps, middle, low, high = ([row[key] for row in rows] for key in ("step", "rating", "low", "high"))
        axes.plot(steps, middle, "o-", color=f"C{number}", markersize=4, label=f"Run {shortened(run, _NAME_LENGTH)}")
        draw_band(axes, steps, low, high, f"C{number}")
    others = [(label, row) for label, row in zip(_labels(result), result["ratings"], strict=True) if row["run"] is None]
    for number, (label, row) in enumerate(others, start=len(runs)):
        axes.axhline(row["rating"], color=f"C{number}", linestyle="--", label=label)
        axes.axhspan(row["low"], row["high"], color=f"C{number}", alpha=0.1, linewidth=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(title=_title(result), xlabel="Training steps", ylabel=_RATING_LABEL)
    axes.grid(color="0.9")
    figure.legend(loc="outside right upper", frameon=False)
    return with_plain_text(figure)


def comparison(result: dict[str, Any]) -> Figure:
    """Plot the methods' learning curves, and their runs' final scores.

    Curves share a panel only if they were measured in the same game against the same opponent.
    """
    methods = result["methods"]
    panels: dict[tuple[str, str], list[tuple[int, dict[str, Any]]]] = {}
    for number, method in enumerate(methods):
        for curve in method["curves"]:
            if curve["points"]:
                panels.setdefault((_game_words(curve, result), curve["opponent"]), []).append((number, curve))
    figure, row = new_panels([5.5] * len(panels) + [5.5], max(4.2, 1.4 + 0.6 * len(methods)))
    for axes, ((game, opponent), curves) in zip(row, panels.items(), strict=False):
        for number, curve in curves:
            steps, score, low, high = ([point[key] for point in curve["points"]] for key in _POINT_KEYS)
            axes.plot(steps, score, **_style(number), markersize=3)
            if curve["runs"] > 1:
                draw_band(axes, steps, low, high, f"C{number}")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        label = _metric_label(result, opponent)
        axes.set(title=f"During training{game}", xlabel="Training steps", ylabel=label, xlim=(0, None))
        if _is_by_exploitability(result):
            log_scale(axes, [point["score"] for _, curve in curves for point in curve["points"]])
        axes.grid(color="0.9")
    _final_scores(row[-1], result)
    figure.suptitle(f"{result['id']}: means over runs, with 95% intervals")
    return with_plain_text(figure)


def _game_words(curve: dict[str, Any], result: dict[str, Any]) -> str:
    """Say how a curve's game differs from the comparison's, in words to append to a title."""
    words = [curve["id"]] if curve["id"] != result["id"] else []
    words += [f"{name}={value}" for name, value in curve["options"].items() if result["options"].get(name) != value]
    return f" ({printable(', '.join(words))})" if words else ""


def _is_by_exploitability(result: dict[str, Any]) -> bool:
    return result.get("metric") == "exploitability"  # A stored comparison without this field is by score.


def _metric_label(result: dict[str, Any], opponent: str) -> str:
    if _is_by_exploitability(result):
        return "Exploitability (lower is better)"
    return f"Score against {shortened(opponent, _NAME_LENGTH)}"


def _style(number: int) -> dict[str, Any]:
    """Give a method its colour. Matplotlib has ten, so each further ten methods get another marker."""
    return {"color": f"C{number}", "marker": _MARKERS[number // 10 % len(_MARKERS)]}


def _final_scores(axes: Axes, result: dict[str, Any]) -> None:
    """Draw a row for each method, with its name and its colour, so that this panel is the curves' legend too."""
    methods = result["methods"]
    for number, method in enumerate(methods):
        scores = [run["score"] for run in method["runs"]]
        axes.plot(scores, np.linspace(0.15, 0.3, len(scores)) + number, ".", color=f"C{number}", alpha=0.6)
        axes.plot(method["score"], number, **_style(number))
        if (method["low"], method["high"]) != (0, 1):  # An interval that says nothing would only squeeze the others.
            axes.hlines(number, method["low"], method["high"], color=f"C{number}")
    axes.set_yticks(range(len(methods)), [_method_label(method, result) for method in methods])
    for number, label in enumerate(axes.get_yticklabels()):
        label.set_color(f"C{number}")
    detail = "exact" if _is_by_exploitability(result) else f"{result['games']:,} games each"
    axes.set(title=f"The runs' agents ({detail})", ylim=(len(methods) - 0.4, -0.5))
    axes.set_xlabel(_metric_label(result, result["against"]))
    axes.locator_params("x", nbins=6)
    axes.grid(color="0.9", axis="x")


def _method_label(method: dict[str, Any], result: dict[str, Any]) -> str:
    """Name a method, with its budget and its unfinished runs. A stored comparison of version 1 knows of neither."""
    names = {run["name"] for run in method["runs"]}
    lines = [shortened(method["name"], _NAME_LENGTH), f"{len(names)} runs" if len(names) > 1 else "1 run"]
    if steps := method.get("steps"):
        rounded = float(f"{steps:.3g}")
        lines[-1] += f" of {EngFormatter(sep='')(rounded)} steps"
    if unfinished := sum(agent.get("finished") is False for agent in result["agents"] if agent["name"] in names):
        lines.append(f"{unfinished} unfinished")
    return "\n".join(lines)
