"""A match between two agents."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.compiling import Array
from ..utils import checks
from ..utils.files import StrPath
from .arena import Arena, Progress, pairs_for
from .limits import DEFAULT_GAMES, MAX_BEST_OF
from .pairs import pair_seeds
from .recording import Recorder
from .results import NOT_IN_JSON, Result, agent_fields, score_fields, tally


@dataclass(frozen=True, kw_only=True)
class MatchResult(Result):
    """All for the first agent. With `best_of` above 1, the fields from `games` to `score_second` count series."""

    best_of: int
    games: int
    wins: int
    losses: int
    unfinished: int
    score: float
    low: float
    high: float
    score_first: float
    score_second: float
    first_mover_score: float
    mean_turns: float
    endings: dict[str, dict[str, int]]
    illegal_actions: list[int]
    outcomes: list[int] = field(repr=False, metadata=NOT_IN_JSON)
    """+1, -1 or 0 for each single game. Games 2i and 2i + 1 are a pair."""
    records: list[str] = field(repr=False, compare=False, metadata=NOT_IN_JSON)
    """The paths of the records written."""


def evaluate(
    id: str,
    a: Any,
    b: Any,
    games: int = DEFAULT_GAMES,
    seed: int | None = 0,
    *,
    best_of: int = 1,
    deterministic: bool = False,
    record: StrPath | None = None,
    losses_only: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> MatchResult:
    """Score agent `a` against `b`, over pairs of games with the same deal and dice and their seats exchanged.

    An odd `games` is rounded up. With `best_of`, it counts series of that many games. `record` is a folder for a
    record of each game, or with `losses_only` of each that `a` lost. `options` are the game's own, `first`, `illegal`,
    and `observation` for agents that name no mode. See `docs/evaluation.md`.
    """
    arena = Arena(id, options)
    best_of = checks.whole_number("best_of", best_of, 1, MAX_BEST_OF)
    if best_of % 2 == 0:
        raise ValueError(f"best_of must be odd, not {best_of}")
    pairs, seed = pairs_for(games, best_of), checks.seed_or_entropy(seed)
    if checks.flag("losses_only", losses_only) and record is None:
        raise ValueError("to keep only the losses, also give a folder to record them in")
    agents = arena.agent(a, deterministic), arena.agent(b, deterministic)
    recorder = None if record is None else Recorder(record, losses_only)

    (played,) = arena.play([agents], pair_seeds(seed, pairs * best_of), jobs, scheduler, progress, recorder)

    series = _series(played.outcomes, best_of)
    points = (series + 1) / 2
    opened = played.went_first[::best_of].astype(bool)
    return MatchResult(
        id=arena.game.id,
        options=arena.options,
        seed=seed,
        agents=[agent_fields(agent) for agent in agents],
        best_of=best_of,
        games=series.size,
        **score_fields(series),
        score_first=float(points[opened].mean()),
        score_second=float(points[~opened].mean()),
        first_mover_score=float((np.where(played.went_first, played.outcomes, -played.outcomes).mean() + 1) / 2),
        mean_turns=float(played.turns.mean()),
        endings={
            reason: tally(played.outcomes[played.reasons == number]) for number, reason in enumerate(arena.game.reasons)
        },
        illegal_actions=played.illegal_actions.tolist(),
        outcomes=played.outcomes.ravel().tolist(),
        records=recorder.paths if recorder else [],
    )


def _series(outcomes: Array, best_of: int) -> Array:
    """The outcomes of pairs of series. Each takes one game from each of `best_of` pairs, changing seats every game."""
    grouped = outcomes.reshape(-1, best_of, 2)
    return np.asarray(np.sign(grouped[:, ::2].sum(axis=1) + grouped[:, 1::2, ::-1].sum(axis=1)))
