"""Draws the picture of a run's learning curve."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from coin_envs.utils.escaping import shortened
from coin_envs.utils.figures import save_figure
from coin_envs.utils.run_folder import CurvePoint

_NAME_LENGTH = 20


def draw_curve(path: Path, id: str, opponent: str, curve: Sequence[CurvePoint]) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    steps = [point.steps for point in curve]
    axes.fill_between(steps, [point.low for point in curve], [point.high for point in curve], alpha=0.2, linewidth=0)
    axes.plot(steps, [point.score for point in curve], marker="o", markersize=3)
    axes.axhline(0.5, color="grey", linestyle="--", linewidth=1)
    axes.set(
        title=id,
        xlabel="Training steps",
        ylabel=f"Score against {shortened(opponent, _NAME_LENGTH)}, with 95% interval",
    )
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    save_figure(figure, path)
