"""A match between two agents."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.jit.compiling import Array
from ..utils import checks
from ..utils.display import Summary, Table, summary_html
from ..utils.files import StrPath
from ..utils.limits import DEFAULT_GAMES, MAX_BEST_OF
from .arena import Arena, Progress, pairs_for
from .pairs import pair_seeds
from .recording import Recorder
from .results import NOT_IN_JSON, Result, agent_fields, score_fields, tally

_PLAY = {True: "samples", False: "takes its likeliest action", None: "chooses by its own code"}


@dataclass(frozen=True, kw_only=True)
class MatchResult(Result):
    """The result of `evaluate`, from the first agent's side.

    With `best_of` above 1, the fields from `games` to `score_second` count series.

    Attributes:
        best_of: The games in a series.
        games: How many were played: the sum of `wins`, `losses` and `unfinished`.
        score: The mean of 1 for a win, 0 for a loss and a half for an unfinished game.
        low: The low end of the score's 95% interval.
        high: Its high end.
        score_first: The score in the games that the agent started.
        score_second: The score in the others.
        first_mover_score: The score of whichever of these two agents started, with `first_mover_low` and
            `first_mover_high` as its 95% interval. It describes their play as much as the rules.
        mean_turns: The mean length of a game.
        endings: The wins, losses and unfinished games for each way that a game can end.
        illegal_actions: How many each agent played.
        outcomes: +1, -1 or 0 for each single game. Games 2i and 2i + 1 are a pair.
        records: The paths of the records written.
    """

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
    first_mover_low: float
    first_mover_high: float
    mean_turns: float
    endings: dict[str, dict[str, int]]
    illegal_actions: list[int]
    outcomes: list[int] = field(repr=False, metadata=NOT_IN_JSON)
    records: list[str] = field(repr=False, compare=False, metadata=NOT_IN_JSON)

    def summary(self) -> Summary:
        a, b = (agent["name"] for agent in self.agents)
        unit = "games" if self.best_of == 1 else f"best-of-{self.best_of} series"
        endings = [
            (reason, *(f"{count:,}" for count in counts.values()))
            for reason, counts in self.endings.items()
            if any(counts.values())
        ]
        agents = [
            (agent["name"], agent["observation"], _PLAY[agent["sampled"]], f"{illegal:,}")
            for agent, illegal in zip(self.agents, self.illegal_actions, strict=True)
        ]
        return [
            f"{a} scores {self.score:.3f} against {b} (95% interval {self.low:.3f} to {self.high:.3f})",
            f"{self.games:,} {unit} of {self.id}, seed {self.seed}:"
            f" {self.wins:,} won, {self.losses:,} lost, {self.unfinished:,} unfinished",
            f"Going first it scores {self.score_first:.3f}, and going second {self.score_second:.3f}.",
            f"As these two agents play, a game lasts {self.mean_turns:.1f} turns, and the one that starts it scores"
            f" {self.first_mover_score:.3f} (95% interval {self.first_mover_low:.3f} to {self.first_mover_high:.3f}).",
            "",
            Table([("Games ended by", "Won", "Lost", "Unfinished"), *endings]),
            "",
            Table([("Agent", "Observation", "Play", "Illegal actions"), *agents], left=3),
            *self._closing_notes(),
        ]

    def _repr_html_(self) -> str:
        return summary_html(self.summary())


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

    Args:
        a: The agent to score: any spec that `docs/agents.md` lists.
        games: How many to play, rounded up to an even number. With `best_of`, how many series.
        seed: Fixes the games; None for fresh ones. Equal seeds give equal deals, whoever plays.
        best_of: The odd number of games in a series.
        deterministic: Whether networks take their likeliest action.
        record: A folder to add a record of each game to.
        losses_only: Record only the games that `a` lost.
        jobs: Worker processes. The results are the same for any number.
        scheduler: The address of a Dask cluster to play on instead.
        progress: Called with the number of games played, and the number in all.
        **options: Rule options, `first`, `illegal`, and `observation` for agents that name no mode.
    """
    arena = Arena(id, options)
    best_of = checks.whole_number("best_of", best_of, 1, MAX_BEST_OF)
    if best_of % 2 == 0:
        raise ValueError(f"best_of must be odd, not {best_of}")
    pairs = pairs_for(games, best_of)
    seed = checks.seed_or_entropy(seed)
    if checks.flag("losses_only", losses_only) and record is None:
        raise ValueError("losses_only needs a folder to record the games in: also give record (--record)")
    agents = arena.agent(a, deterministic), arena.agent(b, deterministic)
    recorder = None if record is None else Recorder(record, losses_only)

    (played,) = arena.play([agents], [pair_seeds(seed, pairs * best_of)], jobs, scheduler, progress, recorder)

    series = _series(played.outcomes, best_of)
    points = (series + 1) / 2
    went_first = played.went_first[::best_of].astype(bool)
    first_mover = score_fields(np.where(played.went_first, played.outcomes, -played.outcomes))
    return MatchResult(
        id=arena.game.id,
        options=arena.options,
        seed=seed,
        agents=agent_fields(agents, (a, b), [agents], [played]),
        best_of=best_of,
        games=series.size,
        **score_fields(series),
        score_first=float(points[went_first].mean()),
        score_second=float(points[~went_first].mean()),
        first_mover_score=first_mover["score"],
        first_mover_low=first_mover["low"],
        first_mover_high=first_mover["high"],
        mean_turns=float(played.turns.mean()),
        endings={
            reason: tally(played.outcomes[played.reasons == number]) for number, reason in enumerate(arena.game.reasons)
        },
        illegal_actions=played.illegal_actions.tolist(),
        outcomes=played.outcomes.ravel().tolist(),
        records=recorder.paths if recorder else [],
    )


def _series(outcomes: Array, best_of: int) -> Array:
    """Group pairs of games into pairs of series. A series takes one game of each pair, alternating the seats."""
    grouped = outcomes.reshape(-1, best_of, 2)
    return np.asarray(np.sign(grouped[:, ::2].sum(axis=1) + grouped[:, 1::2, ::-1].sum(axis=1)))
