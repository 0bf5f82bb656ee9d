"""What the results of matches, tournaments and comparisons share."""

import copy
import csv
import dataclasses
import io
import warnings
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ..agents.agent import Agent
from ..core.jit.compiling import Array
from ..core.status import FORFEIT
from ..utils.checks import ResultWarning
from ..utils.display import Summary
from ..utils.escaping import printable, spreadsheet_text
from ..version import __version__
from .entrants import is_finished
from .intervals import pair_scores, score_interval
from .pairs import Played

FORMAT_VERSION = 2

NOT_IN_JSON = {"in_json": False}
"""Marks a dataclass field that `to_dict` leaves out, because it is too long to print."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Result(ABC):
    """The fields that every result has. `agent_fields` describes those of `agents`."""

    format_version: int = FORMAT_VERSION
    version: str = __version__
    id: str
    options: dict[str, Any]
    seed: int
    agents: list[dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        """Return the object that the command prints with `--json`."""
        names = [field.name for field in dataclasses.fields(self) if field.metadata != NOT_IN_JSON]
        return {name: copy.deepcopy(getattr(self, name)) for name in names}

    @abstractmethod
    def summary(self) -> Summary:
        """Return the lines and tables that the command prints, and that a notebook shows."""

    def _closing_notes(self) -> list[str]:
        notes = notes_on(self.agents)
        return ["", *notes] if notes else []


def agent_fields(
    agents: Sequence[Agent], specs: Sequence[Any], meetings: Sequence[tuple[Agent, Agent]], matches: Sequence[Played]
) -> list[dict[str, Any]]:
    """Describe a result's agents, with what spoils their figures, and warn of that.

    Returns:
        For each agent: its `name`, `hash` and `observation` mode, whether it `sampled` its actions, how many `games` it
        played and its `forfeits` among them, whether its training `finished` (None unless its spec is a run folder),
        the id and options that it was `trained_with` where they differ from these, and that in words as `other_rules`.
    """
    games: Counter[Agent] = Counter()
    forfeits: Counter[Agent] = Counter()
    for meeting, match in zip(meetings, matches, strict=True):
        for agent, loss in zip(meeting, (-1, 1), strict=True):
            games[agent] += match.outcomes.size
            forfeits[agent] += int(((match.reasons == FORFEIT) & (match.outcomes == loss)).sum())
    described = [
        {
            "name": agent.name,
            "hash": agent.digest,
            "observation": agent.game.observation,
            "sampled": agent.samples,
            "games": games[agent],
            "forfeits": forfeits[agent],
            "finished": is_finished(spec),
            "trained_with": agent.trained_with,
            "other_rules": agent.other_rules,
        }
        for agent, spec in zip(agents, specs, strict=True)
    ]
    # Loading an agent has already warned of other rules.
    for note in notes_on(fields | {"other_rules": None} for fields in described):
        warnings.warn(printable(note), ResultWarning, stacklevel=3)
    return described


def notes_on(agents: Iterable[dict[str, Any]]) -> list[str]:
    """Put into sentences what spoils the figures of agents that `agent_fields` has described."""
    notes = []
    for agent in agents:
        name = f"'{agent['name']}'"
        if agent["finished"] is False:
            notes.append(f"{name} has not finished training. `coin-train resume` goes on with a run.")
        if agent["other_rules"]:
            notes.append(f"{name} {agent['other_rules']}.")
        if agent["forfeits"]:
            notes.append(
                f"{name} forfeited {agent['forfeits']:,} of its {agent['games']:,} games by illegal actions. Have it"
                " keep to the legal ones, or pass illegal='random' (--set illegal=random) to play a random legal"
                " action in their place."
            )
    return notes


def tally(outcomes: Array) -> dict[str, int]:
    return {name: int((outcomes == value).sum()) for name, value in (("wins", 1), ("losses", -1), ("unfinished", 0))}


def score_fields(outcomes: Array) -> dict[str, Any]:
    """Sum up outcomes of shape (pairs, 2) as a tally, and a `score` with the `low` and `high` ends of its interval."""
    scores = pair_scores(outcomes)
    low, high = score_interval(scores)
    return {**tally(outcomes), "score": float(scores.mean()), "low": low, "high": high}


def estimate_cells(fields: dict[str, Any], key: str, style: str) -> tuple[str, str]:
    """Format an estimate and its interval for a table."""
    return f"{fields[key]:{style}}", f"{fields['low']:{style}} to {fields['high']:{style}}"


def csv_text(rows: list[dict[str, Any]]) -> str:
    """Write rows as CSV, with the first one's keys as the header."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(rows[0])
    writer.writerows(
        [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row.values()] for row in rows
    )
    return text.getvalue()
