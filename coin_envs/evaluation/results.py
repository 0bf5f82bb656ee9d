"""What the results of matches and tournaments share."""

import copy
import dataclasses
import os
import tempfile
from pathlib import Path
from typing import Any

from .. import checks
from ..agents.agent import Agent
from ..core.compiling import Array
from ..version import __version__
from .intervals import pair_scores, score_interval

FORMAT_VERSION = 1

NOT_IN_JSON = {"in_json": False}
"""The metadata of a field that is too long to print."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Result:
    """Its JSON fields can be read as attributes or by key."""

    format_version: int = FORMAT_VERSION
    version: str = __version__
    id: str
    options: dict[str, Any]
    seed: int
    agents: list[dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        """The object that the command prints with `--json`."""
        names = [field.name for field in dataclasses.fields(self) if field.metadata != NOT_IN_JSON]
        return {name: copy.deepcopy(getattr(self, name)) for name in names}

    def __getitem__(self, name: str) -> Any:
        if name not in vars(self):
            raise KeyError(name)
        return getattr(self, name)


def agent_fields(agent: Agent) -> dict[str, Any]:
    return {"name": agent.name, "hash": agent.digest, "observation": agent.game.observation, "sampled": agent.samples}


def tally(outcomes: Array) -> dict[str, int]:
    return {name: int((outcomes == value).sum()) for name, value in (("wins", 1), ("losses", -1), ("unfinished", 0))}


def score_fields(outcomes: Array) -> dict[str, Any]:
    """The tally, score and interval of outcomes of shape (pairs, 2)."""
    scores = pair_scores(outcomes)
    low, high = score_interval(scores)
    return {**tally(outcomes), "score": float(scores.mean()), "low": low, "high": high}


def output_folder(name: str, folder: Any) -> Path:
    """Make a folder and try it, so that no games are played for results that can't be written."""
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise ValueError(f"{name} must be the path of a folder, not {checks.shown(folder)}")
    path = Path(os.path.expanduser(folder))  # noqa: PTH111 (Path's own raises for a name like ~x)
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except FileExistsError:
        raise ValueError(f"{path}: {name} must be a folder, and this is a file") from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    return path
