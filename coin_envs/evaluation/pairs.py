"""Plays games in pairs: the same deal and dice twice, with the agents' places exchanged."""

from dataclasses import dataclass

import numpy as np

from ..agents.agent import Agent
from ..core.compiling import Array
from ..core.game import Game
from ..core.status import NOBODY
from ..core.tables import Tables

_TABLES_AT_ONCE = 1024


@dataclass(frozen=True)
class Played:
    """Arrays of shape (pairs, 2). The first agent has seat 0 in each pair's first game, and seat 1 in its second."""

    outcomes: Array
    """+1, -1 or 0, for the first agent."""
    went_first: Array
    turns: Array
    reasons: Array

    @property
    def score(self) -> float:
        return float((self.outcomes.mean() + 1) / 2)


def pair_seeds(seed: int, pairs: int) -> Array:
    """The first pairs are the same however many are asked for."""
    return np.random.default_rng(seed).integers(2**64, size=pairs, dtype=np.uint64)


def play_pairs(game: Game, a: Agent, b: Agent, seeds: Array) -> Played:
    """Play a pair for each seed, between two agents that are fitted to the game."""
    columns = {name: np.empty((len(seeds), 2), np.int32) for name in ("outcomes", "went_first", "turns", "reasons")}
    tables = Tables(game, min(len(seeds), _TABLES_AT_ONCE))
    for start in range(0, len(seeds), _TABLES_AT_ONCE):
        chunk = slice(start, start + _TABLES_AT_ONCE)
        rows = tables.rows[: len(seeds[chunk])]
        for seat, agents in enumerate(((a, b), (b, a))):
            tables.seed(rows, seeds[chunk])
            tables.deal(rows)
            # Fresh choices, or an agent that met itself would play the same game twice.
            tables.records["choices"]["key"] ^= np.uint64(seat)
            _play_out(tables, rows, agents)
            status = tables.status
            winner = status["winner"][rows]
            columns["outcomes"][chunk, seat] = np.where(winner == NOBODY, 0, np.where(winner == seat, 1, -1))
            columns["went_first"][chunk, seat] = status["first"][rows] == seat
            columns["turns"][chunk, seat] = status["turn"][rows]
            columns["reasons"][chunk, seat] = status["reason"][rows]
    return Played(**columns)


def _play_out(tables: Tables, rows: Array, agents: tuple[Agent, Agent]) -> None:
    while len(rows):
        for seat, agent in enumerate(agents):
            agent.play(tables, rows, seat)
        rows = rows[tables.status["actor"][rows] >= 0]
