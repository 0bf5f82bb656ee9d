"""A round robin."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..utils import checks
from ..utils.files import StrPath, output_folder
from .arena import Arena, Progress, pairs_for
from .entrants import list_entries, load_entries
from .intervals import pair_scores
from .limits import DEFAULT_GAMES, DEFAULT_MAX_SNAPSHOTS
from .pairs import pair_seeds
from .ratings import find_cycles, rate
from .reports import write_reports
from .results import NOT_IN_JSON, Result, agent_fields, score_fields


@dataclass(frozen=True, kw_only=True)
class TournamentResult(Result):
    games: int
    """In each match."""
    ratings: list[dict[str, Any]]
    """The best first."""
    matches: list[dict[str, Any]]
    cycles: list[list[str]]
    """In each, every agent clearly beats the next, and the last beats the first."""
    outcomes: dict[tuple[str, str], list[int]] = field(repr=False, metadata=NOT_IN_JSON)
    """Each game's outcome for `a`, by the `(a, b)` of each match."""

    def save(self, folder: StrPath) -> list[Path]:
        """Write the JSON, CSV files and plots, in place of any earlier tournament's, and return their paths."""
        return write_reports(self.to_dict(), output_folder("out", folder))


def tournament(
    id: str,
    agents: Sequence[Any] | Mapping[str, Any],
    games: int = DEFAULT_GAMES,
    seed: int | None = 0,
    *,
    snapshots: bool = False,
    max_snapshots: int = DEFAULT_MAX_SNAPSHOTS,
    deterministic: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> TournamentResult:
    """Rate a list of agents, or a dict of them by name. Every two play the match that `evaluate` would.

    With `snapshots`, a run folder enters up to `max_snapshots` of its snapshots, evenly spread from first to last.
    """
    arena = Arena(id, options)
    entries = list_entries(agents, snapshots, max_snapshots)
    count = len(entries)
    pairs, seed = pairs_for(games, count * (count - 1) // 2), checks.seed_or_entropy(seed)
    players = load_entries(entries, arena, deterministic)
    meetings = list(itertools.combinations(players, 2))

    played = arena.play(meetings, pair_seeds(seed, pairs), jobs, scheduler, progress)

    scores = np.array([pair_scores(match.outcomes) for match in played])
    ratings, lows, highs = rate(scores, count, seed)
    earlier, later = np.triu_indices(count, 1)
    means = scores.mean(axis=1)
    totals = np.bincount(earlier, means, count) + np.bincount(later, 1 - means, count)
    by_names = {(a.name, b.name): match for (a, b), match in zip(meetings, played, strict=True)}
    return TournamentResult(
        id=arena.game.id,
        options=arena.options,
        seed=seed,
        agents=[agent_fields(player) for player in players],
        games=2 * pairs,
        ratings=[
            {
                "name": players[index].name,
                "rating": float(ratings[index]),
                "low": float(lows[index]),
                "high": float(highs[index]),
                "score": float(totals[index] / (count - 1)),
                "run": entries[index].run,
                "step": entries[index].step,
            }
            for index in np.argsort(-ratings, kind="stable")
        ],
        matches=[
            {"a": a, "b": b, **score_fields(match.outcomes)}
            | dict(zip(("illegal_a", "illegal_b"), match.illegal_actions.tolist(), strict=True))
            for (a, b), match in by_names.items()
        ],
        cycles=[[players[index].name for index in cycle] for cycle in find_cycles(scores, count)],
        outcomes={names: match.outcomes.ravel().tolist() for names, match in by_names.items()},
    )
