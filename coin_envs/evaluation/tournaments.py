"""A round robin."""

import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..utils import checks
from ..utils.display import Summary, Table, summary_html
from ..utils.files import StrPath, output_folder, remove, write_atomically
from ..utils.limits import DEFAULT_GAMES, DEFAULT_MAX_SNAPSHOTS
from .arena import Arena, Progress, pairs_for
from .entrants import list_entries, load_entries
from .intervals import pair_scores
from .pairs import pair_seeds
from .ratings import find_cycles, rate
from .results import NOT_IN_JSON, Result, agent_fields, csv_text, estimate_cells, score_fields

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class TournamentResult(Result):
    """The result of `tournament`.

    Attributes:
        games: The games in each match.
        ratings: Each agent's `name`, `rating`, `low`, `high` and mean `score`, the best first. A snapshot also has its
            `run` and `step`.
        matches: Each match's agents `a` and `b`, with the results of `a`.
        cycles: Lists of agents in which each clearly beats the next, and the last beats the first.
        outcomes: +1, -1 or 0 for `a` in each game, by the `(a, b)` of each match.
    """

    games: int
    ratings: list[dict[str, Any]]
    matches: list[dict[str, Any]]
    cycles: list[list[str]]
    outcomes: dict[tuple[str, str], list[int]] = field(repr=False, metadata=NOT_IN_JSON)

    def save(self, folder: StrPath) -> list[Path]:
        """Write the JSON, CSV files and plots in place of any earlier tournament's, and return their paths."""
        from ..utils.figures import save_figure

        folder = output_folder("out", folder)
        paths = [
            write_atomically(folder / "tournament.json", json.dumps(self.to_dict(), indent=1) + "\n"),
            write_atomically(folder / "ratings.csv", csv_text(self.ratings)),
            write_atomically(folder / "matches.csv", csv_text(self.matches)),
            save_figure(self.plot("cross-table"), folder / "cross-table.png"),
            save_figure(self.plot("ratings"), folder / "ratings.png"),
        ]
        strength = folder / "strength.png"
        if any(row["run"] is not None for row in self.ratings):
            paths.append(save_figure(self.plot("strength"), strength))
        else:
            remove(strength)  # An earlier tournament in this folder may have left one.
        return paths

    def plot(self, kind: str = "cross-table") -> "Figure":
        """Draw one of the plots that `save` writes, in a figure that is not one of pyplot's.

        Args:
            kind: "cross-table" for each agent's score against each other, "ratings", or "strength" for the ratings of
                snapshots over their runs' steps.
        """
        from . import plots

        kinds = {"cross-table": plots.cross_table, "ratings": plots.ratings, "strength": plots.strength}
        if checks.one_of("kind", kind, kinds) == "strength" and all(row["run"] is None for row in self.ratings):
            raise ValueError("the strength plot needs a tournament of run folders, played with snapshots=True")
        return kinds[kind](self.to_dict())

    def summary(self) -> Summary:
        rows = [
            (rank, row["name"], *estimate_cells(row, "rating", "+z.0f"), f"{row['score']:.3f}")
            for rank, row in enumerate(self.ratings, start=1)
        ]
        summary: list[str | Table] = [
            f"{self.id}, {self.games:,} games per match, seed {self.seed}",
            "",
            Table([("", "Agent", "Rating", "95% interval", "Score"), *rows], left=2),
        ]
        for cycle in self.cycles:
            chain = " beats ".join([*cycle, cycle[0]])
            summary += ["", f"These results form a cycle, which ratings can't show: {chain}."]
        return [*summary, *self._closing_notes()]

    def _repr_html_(self) -> str:
        return summary_html(self.summary(), self.plot())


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
    """Rate agents by a round robin, in which every two play the match that `evaluate` would.

    The arguments that are not listed here are those of `evaluate`.

    Args:
        agents: A list of agent specs, or a dict of them by name. A folder of runs stands for all of them.
        games: How many in each match, rounded up to an even number.
        snapshots: Enter each run's snapshots instead of its agent.
        max_snapshots: The most snapshots of one run, evenly spread from first to last.
    """
    arena = Arena(id, options)
    entries = list_entries(agents, snapshots, max_snapshots)
    count = len(entries)
    pairs = pairs_for(games, count * (count - 1) // 2)
    seed = checks.seed_or_entropy(seed)
    players = load_entries(entries, arena, deterministic)
    meetings = list(itertools.combinations(players, 2))

    played = arena.play(meetings, [pair_seeds(seed, pairs)] * len(meetings), jobs, scheduler, progress)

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
        agents=agent_fields(players, [entry.spec for entry in entries], meetings, played),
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
