"""What matches and tournaments share: checked options, bound agents, and the split of their games into jobs."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..agents.loading import agent_for
from ..core.batch_record import ILLEGAL_MODES
from ..core.compiling import Array
from ..registry import game_class, make_game
from ..utils import checks
from ..utils.jobs import MAX_JOBS, run_jobs
from .limits import MAX_GAMES
from .pairs import GAMES_AT_ONCE, Played, play_pairs
from .recording import Collector, Recorder

_PIECES = 64
_PIECES_A_WORKER = 12  # More would even out the ends, but each costs a millisecond or two to hand over

Progress = Callable[[int, int], None]
"""Told how many games have been played, and how many there are."""


class Arena:
    """One id, with the options of its games."""

    def __init__(self, id: str, options: Mapping[str, Any]) -> None:
        rule_options = known_options(id, options)
        self.first = checks.first_seat(rule_options.pop("first", None))
        self.illegal = checks.one_of("illegal", rule_options.pop("illegal", "forfeit"), ILLEGAL_MODES)
        self.game = make_game(id, **rule_options)

    @property
    def options(self) -> dict[str, Any]:
        return {**self.game.options, "first": self.first, "illegal": self.illegal}

    def agent(self, spec: Any, deterministic: bool) -> Agent:
        return agent_for(spec, self.game, in_game_mode=True, deterministic=deterministic)

    def play(
        self,
        meetings: Sequence[tuple[Agent, Agent]],
        seeds: Array,
        jobs: int,
        scheduler: str | None,
        progress: Progress | None,
        recorder: Recorder | None = None,
    ) -> list[Played]:
        """Each meeting plays a pair for each seed. A pair depends on its seed alone, so any split gives the same."""
        if progress is not None and not callable(progress):
            raise ValueError(f"progress must be a function (done, total), not {checks.shown(progress)}")
        count = math.ceil(len(seeds) / GAMES_AT_ONCE)
        jobs = checks.whole_number("jobs", jobs, 1, MAX_JOBS)
        if progress is not None or scheduler is not None or jobs > 1:
            wanted = _PIECES_A_WORKER * jobs if jobs > 1 and scheduler is None else _PIECES
            # One slow agent of n is in about sqrt(n(n-1)/2) meetings, and its games too must spread evenly.
            count = min(len(seeds), max(count, math.ceil(wanted / math.sqrt(len(meetings)))))
        pieces = np.array_split(seeds, count)
        work = (
            (a, b, piece, recorder and Collector((a.name, b.name), recorder.losses_only))
            for a, b in meetings
            for piece in pieces
        )
        parts: list[Played] = []
        done = 0
        for played, collector in run_jobs(self._play_piece, work, jobs, scheduler):
            if recorder and collector:
                recorder.save(collector, games_before=done)
            parts.append(played)
            done += played.outcomes.size
            if progress is not None:
                progress(done, 2 * len(seeds) * len(meetings))
        return [Played.joined(parts[start : start + count]) for start in range(0, len(parts), count)]

    def _play_piece(
        self, a: Agent, b: Agent, seeds: Array, collector: Collector | None
    ) -> tuple[Played, Collector | None]:
        return play_pairs(self.game, a, b, seeds, self.first, ILLEGAL_MODES.index(self.illegal), collector), collector


def known_options(id: str, options: Mapping[str, Any]) -> dict[str, Any]:
    known = (*game_class(id).defaults, "first", "illegal", "observation")
    return {checks.one_of(f"an option of {id}", name, known): value for name, value in options.items()}


def pairs_for(games: Any, repeats: int = 1) -> int:
    """An odd number of games is rounded up to whole pairs. `repeats` of them must fit in MAX_GAMES."""
    pairs = math.ceil(checks.whole_number("games", games, 1, MAX_GAMES) / 2)
    if 2 * pairs * repeats > MAX_GAMES:
        raise ValueError(f"that makes {2 * pairs * repeats:,} games in all, past the limit of {MAX_GAMES:,}")
    return pairs
