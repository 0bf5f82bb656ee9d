"""Compares two training methods over their seeds."""

import itertools
import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..utils import checks
from ..utils.files import StrPath, output_folder, write_atomically
from ..utils.limits import DEFAULT_GAMES, MAX_AGENTS
from ..utils.seed_statistics import half_width, mean_interval, probability_higher
from .arena import Arena, Progress, pairs_for
from .curves import mean_curves, read_curve
from .entrants import Entry, folder_of, load_entries, runs_of
from .pairs import Played, pair_seeds
from .results import Result, agent_fields, score_fields


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    """The result of `compare`. Each `low` and `high` is a 95% interval: over the runs, or over one run's games.

    Attributes:
        games: The games that each run played against the opponent.
        against: That opponent's name. It is the last of `agents`, after the runs of both methods.
        methods: For A and then B: its `name`, its mean `score`, `low` and `high`, its `runs` with each one's own
            score, and its mean learning `curves`.
        difference: A's mean score less B's, as `value`, `low` and `high`.
        probability: That a run of A scores higher than a run of B, as `value`, `low` and `high`.
        head_to_head: The `score`, `low` and `high` of A's runs playing B's, and the number of `games` in all.
    """

    games: int
    against: str
    methods: list[dict[str, Any]]
    difference: dict[str, float]
    probability: dict[str, float]
    head_to_head: dict[str, Any]

    def save(self, folder: StrPath) -> list[Path]:
        """Write `comparison.json` and `comparison.png`, in place of any earlier comparison's.

        Args:
            folder: The folder to write to. It is made if need be.

        Returns:
            The paths written.
        """
        from ..utils.figures import save_figure
        from .plots import comparison

        folder = output_folder("out", folder)
        fields = self.to_dict()
        return [
            write_atomically(folder / "comparison.json", json.dumps(fields, indent=1) + "\n"),
            save_figure(comparison(fields), folder / "comparison.png"),
        ]


def compare(
    id: str,
    a: Any,
    b: Any,
    games: int = DEFAULT_GAMES,
    seed: int | None = 0,
    *,
    against: Any = "greedy",
    deterministic: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Find out whether one training method is better than another, allowing for the luck of their seeds.

    Args:
        id: The env id.
        a: The first method's runs: a folder from `coin-train run --seeds`, or a list of agents of any kind.
        b: The second method's runs.
        games: The games that each run plays against the opponent. It plays about as many against the other method.
        seed: Fixes the games; None for fresh ones. A method's run number k plays the deals of `seed + k`.
        against: The opponent that every run is scored against.
        deterministic: Whether networks take their likeliest action.
        jobs: Worker processes. The results are the same for any number.
        scheduler: The address of a Dask cluster to play on instead.
        progress: Called with the number of games played, and the number in all.
        **options: Rule options, `first`, `illegal`, and `observation` for agents that name no mode.

    Returns:
        Each method's mean score and learning curve, and how sure it is that one is ahead.
    """
    arena = Arena(id, options)
    seed = checks.seed_or_entropy(seed)
    entries = _runs("a", a), _runs("b", b)
    count_a, count_b = map(len, entries)
    pairs = pairs_for(games, count_a + count_b + min(count_a, count_b))
    agents = load_entries([*entries[0], *entries[1], Entry(against, None)], arena, deterministic)
    runs_a = agents[:count_a]
    runs_b = agents[count_a:-1]
    opponent = agents[-1]
    curves = _curves(entries[0], runs_a), _curves(entries[1], runs_b)

    # Each of a method's matches has deals of its own, so that an interval over runs covers the luck of the deals too.
    meetings = [(run, opponent) for run in (*runs_a, *runs_b)]
    seeds = [pair_seeds(seed + number, pairs) for number in (*range(count_a), *range(count_b))]
    longest = max(count_a, count_b)
    for number, meeting in enumerate(itertools.product(runs_a, runs_b), start=longest):
        meetings.append(meeting)
        seeds.append(pair_seeds(seed + number, math.ceil(pairs / longest)))
    played = arena.play(meetings, seeds, jobs, scheduler, progress)

    played_a = played[:count_a]
    played_b = played[count_a : count_a + count_b]
    head_to_head = played[count_a + count_b :]
    scores_a, scores_b = ([match.score for match in matches] for matches in (played_a, played_b))
    difference = float(np.mean(scores_a) - np.mean(scores_b))
    margin = half_width(scores_a, scores_b)
    return Comparison(
        id=arena.game.id,
        options=arena.options,
        seed=seed,
        agents=[agent_fields(agent) for agent in agents],
        games=2 * pairs,
        against=opponent.name,
        methods=[
            _method(_name(a, "A"), runs_a, played_a, curves[0]),
            _method(_name(b, "B"), runs_b, played_b, curves[1]),
        ],
        difference={"value": difference, "low": max(-1.0, difference - margin), "high": min(1.0, difference + margin)},
        probability=dict(zip(("value", "low", "high"), probability_higher(scores_a, scores_b), strict=True)),
        head_to_head=_head_to_head(head_to_head, count_a),
    )


def _runs(name: str, method: Any) -> list[Entry]:
    specs = method if isinstance(method, list | tuple) else [method]
    entries = [run for spec in specs for run in runs_of(Entry(spec, None))]
    checks.whole_number(f"the number of runs in {name}", len(entries), 1, MAX_AGENTS)
    return entries


def _name(method: Any, otherwise: str) -> str:
    return str(Path(method)) if isinstance(method, str | os.PathLike) else otherwise


def _curves(entries: list[Entry], agents: list[Agent]) -> list[dict[str, Any]]:
    curves = [
        read_curve(folder, agent.origin.options if agent.origin else {})
        for entry, agent in zip(entries, agents, strict=True)
        if (folder := folder_of(entry.spec))
    ]
    return mean_curves([curve for curve in curves if curve])


def _method(name: str, agents: list[Agent], played: list[Played], curves: list[dict[str, Any]]) -> dict[str, Any]:
    runs = [{"name": agent.name, **score_fields(match.outcomes)} for agent, match in zip(agents, played, strict=True)]
    score, low, high = mean_interval([run["score"] for run in runs])
    return {"name": name, "score": score, "low": low, "high": high, "runs": runs, "curves": curves}


def _head_to_head(played: list[Played], count_a: int) -> dict[str, Any]:
    """Score A's runs against B's. Both methods' seeds vary, so the interval combines the variance of each."""
    table = np.reshape([match.score for match in played], (count_a, -1))
    score = float(table.mean())
    margin = half_width(table.mean(axis=1).tolist(), table.mean(axis=0).tolist())
    games = sum(match.outcomes.size for match in played)
    return {"score": score, "low": max(0.0, score - margin), "high": min(1.0, score + margin), "games": games}
