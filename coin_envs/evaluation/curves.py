"""Reads the learning curves of run folders, and averages those that measure the same thing."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..agents.blueprint import Origin
from ..agents.loading import agent_for
from ..core.game import Game
from ..utils.run_folder import RunFolder
from ..utils.seed_statistics import mean_interval
from .exploitability.exact import solve

BEST_RESPONSE = "best response"
"""The opponent's name in a curve or a comparison whose scores are exploitabilities."""


@dataclass(frozen=True)
class Curve:
    """One run's scores over its training, and the game and opponent that they were measured with."""

    id: str
    options: dict[str, Any]
    opponent: str
    steps: list[int]
    """In a recipe with stages, these include the steps of the earlier stages."""
    scores: list[float]
    widths: list[float]
    """The width of each score's 95% interval."""


def steps_trained(folder: RunFolder) -> int:
    """Count the steps that a run has learned from, those of its earlier stages included."""
    summary = folder.read_summary()
    # A run that was killed has snapshots from after its summary was last written.
    own_steps = max([summary.steps if summary else 0, *folder.snapshot_files()])
    return _steps_before(folder) + own_steps


def _steps_before(folder: RunFolder) -> int:
    previous = folder.previous_stage()
    return steps_trained(previous) if previous.path.is_dir() else 0


def read_curve(folder: RunFolder, options: dict[str, Any]) -> Curve | None:
    """Read the learning curve, if it has one, of a run that was trained with these rule options."""
    summary = folder.read_summary()
    if summary is None or not summary.curve:
        return None
    start = _steps_before(folder)
    points = sorted(summary.curve, key=lambda point: point.steps)
    steps = [start + point.steps for point in points]
    widths = [point.high - point.low for point in points]
    return Curve(summary.id, options, summary.opponent, steps, [point.score for point in points], widths)


def exploitability_curve(folder: RunFolder, origin: Origin | None, game: Game, deterministic: bool) -> Curve | None:
    """Get the exact exploitability of each of a run's snapshots, or None if it has neither figures nor snapshots.

    The figures that the run recorded are used if its agent's `origin` is the same game, played in the same way. Any
    other snapshot is measured here.
    """
    summary = folder.read_summary()
    found: dict[int, float] = {}
    if summary and not deterministic and origin and (origin.id, origin.options) == (game.id, game.options):
        found = {point.steps: point.exploitability for point in summary.curve or () if point.exploitability is not None}
    # The caller has loaded the run's agent, and so has been warned once if the run was trained on other rules.
    with warnings.catch_warnings(action="ignore"):
        for steps, snapshot in folder.snapshot_files().items():
            if steps not in found:
                found[steps] = solve(agent_for(snapshot, game, deterministic=deterministic)).exploitability
    if not found:
        return None
    start = _steps_before(folder)
    found = {start + steps: found[steps] for steps in sorted(found)}
    return Curve(game.id, game.options, BEST_RESPONSE, list(found), list(found.values()), [0.0] * len(found))


def mean_curves(curves: Sequence[Curve]) -> list[dict[str, Any]]:
    """Average a method's curves, keeping apart those with different games or opponents.

    Returns:
        For each game and opponent: its `id`, `options` and `opponent`, the number of `runs`, and `points` with `steps`,
        `score`, `low` and `high`. The points span the steps that all of those runs cover, and are interpolated where
        the runs were scored at different steps.
    """
    groups: dict[str, list[Curve]] = {}
    for curve in curves:
        groups.setdefault(json.dumps([curve.id, curve.options, curve.opponent], sort_keys=True), []).append(curve)
    return [_mean_curve(group) for group in groups.values()]


def _mean_curve(curves: list[Curve]) -> dict[str, Any]:
    start = max(curve.steps[0] for curve in curves)
    end = min(curve.steps[-1] for curve in curves)
    steps = sorted({step for curve in curves for step in curve.steps if start <= step <= end})
    scores = np.array([np.interp(steps, curve.steps, curve.scores) for curve in curves])
    widths = np.array([np.interp(steps, curve.steps, curve.widths) for curve in curves])
    points = [
        dict(zip(("steps", "score", "low", "high"), (step, *mean_interval(*sample)), strict=True))
        for step, *sample in zip(steps, scores.T.tolist(), widths.T.tolist(), strict=True)
    ]
    first = curves[0]
    return {"id": first.id, "options": first.options, "opponent": first.opponent, "runs": len(curves), "points": points}
