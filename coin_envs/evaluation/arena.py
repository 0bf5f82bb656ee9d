"""What matches, tournaments and comparisons share: checked options, and the split of their games into jobs."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..agents.loading import agent_for
from ..core.batch_record import ILLEGAL_MODES
from ..core.jit.compiling import Array
from ..registry import game_class, make_game
from ..utils import checks
from ..utils.jobs import MAX_JOBS, run_jobs
from ..utils.limits import MAX_GAMES
from .pairs import GAMES_AT_ONCE, Played, play_pairs
from .recording import Collector, Recorder

# The games are split into about this many pieces for a cluster, or for reporting progress from one process.
_PIECES = 64
# More pieces would let the workers finish closer together, but each piece costs a millisecond or two to send.
_PIECES_PER_WORKER = 12

Progress = Callable[[int, int], None]
"""A callback that is given the number of games played so far, and the number in all."""


class Arena:
    """One id, with the options of its games: rule options, `first`, `illegal` and `observation`."""

    def __init__(self, id: str, options: Mapping[str, Any]) -> None:
        rule_options = known_options(id, options)
        self.first = checks.first_seat(rule_options.pop("first", None))
        self.illegal = checks.one_of("illegal", rule_options.pop("illegal", "forfeit"), ILLEGAL_MODES)
        self.game = make_game(id, **rule_options)

    @property
    def options(self) -> dict[str, Any]:
        """Every option that affects the games, defaults included."""
        return {**self.game.options, "first": self.first, "illegal": self.illegal}

    def agent(self, spec: Any, deterministic: bool) -> Agent:
        return agent_for(spec, self.game, in_game_mode=True, deterministic=deterministic)

    def play(
        self,
        meetings: Sequence[tuple[Agent, Agent]],
        seeds: Sequence[Array],
        jobs: int,
        scheduler: str | None,
        progress: Progress | None,
        recorder: Recorder | None = None,
    ) -> list[Played]:
        """Play a match for each meeting, with a pair of games for each of its seeds. A recorder takes one match only.

        A pair of games depends on its seed alone, so any split into jobs gives the same results.
        """
        check_progress(progress)
        jobs = checks.whole_number("jobs", jobs, 1, MAX_JOBS)
        if not meetings:
            return []
        min_pieces = 1
        if progress is not None or scheduler is not None or jobs > 1:
            wanted = _PIECES_PER_WORKER * jobs if jobs > 1 and scheduler is None else _PIECES
            # In a round robin, each agent plays about sqrt(len(meetings)) matches. If one agent is much slower than
            # the rest, its matches alone must make enough pieces to keep every worker busy.
            min_pieces = math.ceil(wanted / math.sqrt(len(meetings)))
        counts = [
            min(len(match_seeds), max(min_pieces, math.ceil(len(match_seeds) / GAMES_AT_ONCE))) for match_seeds in seeds
        ]
        work = (
            (a, b, piece, recorder and Collector((a.name, b.name), recorder.losses_only))
            for (a, b), match_seeds, count in zip(meetings, seeds, counts, strict=True)
            for piece in np.array_split(match_seeds, count)
        )
        parts: list[Played] = []
        done = 0
        total = 2 * sum(map(len, seeds))
        for played, collector in run_jobs(self._play_piece, work, jobs, scheduler):
            if recorder and collector:
                recorder.save(collector, games_before=done)
            parts.append(played)
            done += played.outcomes.size
            if progress is not None:
                progress(done, total)
        ends = itertools.accumulate(counts, initial=0)
        return [Played.joined(parts[start:end]) for start, end in itertools.pairwise(ends)]

    def _play_piece(
        self, a: Agent, b: Agent, seeds: Array, collector: Collector | None
    ) -> tuple[Played, Collector | None]:
        return play_pairs(self.game, a, b, seeds, self.first, self.illegal, collector), collector


def known_options(id: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse any option that the id's matches don't take, and return a copy of the options."""
    checks.option_names(id, options, (*game_class(id).defaults, "first", "illegal", "observation"))
    return dict(options)


def check_progress(progress: Any) -> None:
    if progress is not None and not callable(progress):
        raise ValueError(f"progress must be a function (done, total), not {checks.shown(progress)}")


def pairs_for(games: Any, repeats: int = 1) -> int:
    """Convert a number of games to pairs, rounding up. So many games, `repeats` times over, must fit in the limit."""
    pairs = math.ceil(checks.whole_number("games", games, 1, MAX_GAMES) / 2)
    if 2 * pairs * repeats > MAX_GAMES:
        raise ValueError(f"that makes {2 * pairs * repeats:,} games in all, past the limit of {MAX_GAMES:,}")
    return pairs
