"""Reads the learning curves of run folders, and averages those that measure the same thing."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from ..utils import files, formats
from ..utils.seed_statistics import mean_interval

_SUMMARY_FILE = "run.json"
_SUMMARY_VERSION = 1
_MAX_SUMMARY_BYTES = 16 * files.MEGABYTE


class _Point(BaseModel):
    steps: int = Field(ge=0, lt=2**63)
    score: float = Field(ge=0, le=1)


class _Summary(BaseModel):
    """What a comparison needs of a `run.json`."""

    id: str
    opponent: str = "greedy"
    finished: bool = True
    curve: list[_Point] = []


@dataclass(frozen=True)
class Curve:
    """One run's scores over its training, and the game and opponent that they were measured with."""

    id: str
    options: dict[str, Any]
    opponent: str
    steps: list[int]
    scores: list[float]


def read_curve(folder: Path, options: dict[str, Any]) -> Curve | None:
    """Read a run's learning curve, and warn if the run has not finished.

    Args:
        folder: The run folder.
        options: The rule options that it was trained with.

    Returns:
        The curve, or None if the folder has none.
    """
    path = folder / _SUMMARY_FILE
    if not path.exists():
        return None
    text = files.read_text(path, _MAX_SUMMARY_BYTES, "a run's summary")
    with formats.errors_naming(path):
        summary = formats.parse(_Summary, formats.load_json(text), _SUMMARY_VERSION)
    if not summary.finished:
        warnings.warn(f"{folder} has not finished training, so it is scored by its best agent so far", stacklevel=2)
    scores = dict(sorted((point.steps, point.score) for point in summary.curve))
    return Curve(summary.id, options, summary.opponent, list(scores), list(scores.values())) if scores else None


def mean_curves(curves: Sequence[Curve]) -> list[dict[str, Any]]:
    """Average a method's curves, keeping apart those with different games or opponents.

    Args:
        curves: One for each run.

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
    start, end = max(curve.steps[0] for curve in curves), min(curve.steps[-1] for curve in curves)
    steps = sorted({step for curve in curves for step in curve.steps if start <= step <= end})
    scores = np.array([np.interp(steps, curve.steps, curve.scores) for curve in curves])
    points = [
        dict(zip(("steps", "score", "low", "high"), (step, *mean_interval(column)), strict=True))
        for step, column in zip(steps, scores.T.tolist(), strict=True)
    ]
    first = curves[0]
    return {"id": first.id, "options": first.options, "opponent": first.opponent, "runs": len(curves), "points": points}
