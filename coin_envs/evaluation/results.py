"""What the results of matches and tournaments share."""

import copy
import dataclasses
from collections.abc import Iterator
from typing import Any

from ..agents.agent import Agent
from ..core.jit.compiling import Array
from ..version import __version__
from .intervals import pair_scores, score_interval

FORMAT_VERSION = 1

NOT_IN_JSON = {"in_json": False}
"""Marks a dataclass field that `to_dict` leaves out, because it is too long to print."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Result:
    """The fields that every result has. They can be read as attributes or by key."""

    format_version: int = FORMAT_VERSION
    version: str = __version__
    id: str
    options: dict[str, Any]
    seed: int
    agents: list[dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        """Convert the result for JSON.

        Returns:
            The object that the command prints with `--json`.
        """
        names = [field.name for field in dataclasses.fields(self) if field.metadata != NOT_IN_JSON]
        return {name: copy.deepcopy(getattr(self, name)) for name in names}

    def __getitem__(self, name: str) -> Any:
        if name not in vars(self):
            raise KeyError(name)
        return getattr(self, name)

    def keys(self) -> list[str]:
        """List the fields, so that `dict(result)` works.

        Returns:
            Their names.
        """
        return list(vars(self))

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())


def agent_fields(agent: Agent) -> dict[str, Any]:
    """Describe an agent for a result.

    Args:
        agent: An agent that is bound to a game.

    Returns:
        Its `name`, `hash`, `observation` mode, and whether it `sampled` its actions.
    """
    return {"name": agent.name, "hash": agent.digest, "observation": agent.game.observation, "sampled": agent.samples}


def tally(outcomes: Array) -> dict[str, int]:
    """Count outcomes.

    Args:
        outcomes: +1, -1 or 0 for each game.

    Returns:
        The numbers of `wins`, `losses` and `unfinished` games.
    """
    return {name: int((outcomes == value).sum()) for name, value in (("wins", 1), ("losses", -1), ("unfinished", 0))}


def score_fields(outcomes: Array) -> dict[str, Any]:
    """Sum up a match.

    Args:
        outcomes: +1, -1 or 0, in an array of shape (pairs, 2).

    Returns:
        The tally, and the `score` with the `low` and `high` ends of its interval.
    """
    scores = pair_scores(outcomes)
    low, high = score_interval(scores)
    return {**tally(outcomes), "score": float(scores.mean()), "low": low, "high": high}
