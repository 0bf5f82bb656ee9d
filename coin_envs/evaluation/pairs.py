"""Plays games in pairs: the same deal and dice twice, with the agents' places exchanged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..agents.agent import Agent
from ..core.batch_record import ILLEGAL_MODES
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.memory import games_at_once
from ..core.status import NOBODY

GAMES_AT_ONCE = 1024

_COLUMNS = ("outcomes", "went_first", "turns", "reasons")

GameCallback = Callable[[GameBatch, int, int, int, int], None]
"""Is called with a finished game's batch and row, its pair's index, and the first agent's seat and outcome."""

Turn = Callable[[Agent, GameBatch, Array, int, Array], None]
"""Is given an agent, a batch, some rows and a seat, and lets the agent make one or more decisions where it is to act.

The last argument holds each row's index among the match's games, in which games 2i and 2i + 1 are a pair.
"""


@dataclass(frozen=True)
class Played:
    """A match's games, as arrays of shape (pairs, 2).

    The first agent has seat 0 in each pair's first game, and seat 1 in its second.
    """

    outcomes: Array
    """+1, -1 or 0, for the first agent."""
    went_first: Array
    turns: Array
    reasons: Array
    """How each game ended, as an index into the game's `reasons`."""
    illegal_actions: Array
    """How many illegal actions each agent played, of shape (2,)."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS}
        return cls(**columns, illegal_actions=np.sum([part.illegal_actions for part in parts], axis=0))


def pair_seeds(seed: int, pairs: int) -> Array:
    """Draw a seed for each pair of games. A longer match begins with the same seeds as a shorter one."""
    return np.random.default_rng(seed).integers(2**64, size=pairs, dtype=np.uint64)


def _whole_turn(agent: Agent, games: GameBatch, rows: Array, seat: int, _indices: Array) -> None:
    agent.play(games, rows, seat)


def play_pairs(
    game: Game,
    a: Agent,
    b: Agent,
    seeds: Array,
    first: int | None,
    illegal: str,
    on_game: GameCallback | None = None,
    turn: Turn = _whole_turn,
) -> Played:
    """Play a pair of games for each seed. `illegal` is one of `ILLEGAL_MODES`."""
    columns = {name: np.empty((len(seeds), 2), np.int32) for name in _COLUMNS}
    at_once = games_at_once(GAMES_AT_ONCE, a.memory_size + b.memory_size)
    games = GameBatch(game, min(len(seeds), at_once), first, logs=on_game is not None or a.reads_log or b.reads_log)
    games.illegal_for_agents = ILLEGAL_MODES.index(illegal)
    illegal_actions = np.zeros(2, np.int64)
    for start in range(0, len(seeds), at_once):
        chunk = slice(start, start + at_once)
        rows = games.rows[: len(seeds[chunk])]
        for seat, agents in enumerate(((a, b), (b, a))):
            games.seed(rows, seeds[chunk])
            games.deal(rows)
            # The second game gets other random choices. Otherwise an agent that met itself would repeat the first.
            games.records["choices"]["key"] ^= np.uint64(seat)
            games.illegal_counts = [0, 0]
            _play_out(games, rows, agents, turn, 2 * (start + rows) + seat)
            illegal_actions += games.illegal_counts[seat], games.illegal_counts[1 - seat]
            status = games.status
            winner = status["winner"][rows]
            columns["outcomes"][chunk, seat] = np.where(winner == NOBODY, 0, np.where(winner == seat, 1, -1))
            columns["went_first"][chunk, seat] = status["first"][rows] == seat
            columns["turns"][chunk, seat] = status["turn"][rows]
            columns["reasons"][chunk, seat] = status["reason"][rows]
            if on_game is not None:
                for row, outcome in enumerate(columns["outcomes"][chunk, seat].tolist()):
                    on_game(games, row, start + row, seat, outcome)
    return Played(**columns, illegal_actions=illegal_actions)


def _play_out(games: GameBatch, rows: Array, agents: tuple[Agent, Agent], turn: Turn, indices: Array) -> None:
    while len(rows):
        for seat, agent in enumerate(agents):
            turn(agent, games, rows, seat, indices)
        rows = rows[games.status["actor"][rows] >= 0]
