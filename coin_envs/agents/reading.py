"""Reads an opponent for a search: weighs drawn games by how well they explain its choices."""

from typing import NamedTuple

import numpy as np

from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.position import Position
from .agent import Agent
from .rollouts import balanced_draws, shared_probabilities

_GAMES_AT_ONCE = 512
_MOST_DRAWS = 4096
# The true opponent may not be the agent. It may stray from it now and then, or be a stranger who can't be read.
_STRAYING = 0.05
_STRANGER_LOG_ODDS = 1.0


class Reading(NamedTuple):
    """Games that fit what a seat knows, each as the seed that `GameBatch.copy` draws it from, with its probability."""

    seeds: Array
    weights: Array

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        return np.asarray(self.seeds[balanced_draws(rng, self.weights, count)])


def can_read(game: Game) -> bool:
    return game.secrets is not None and game.secrets.retrace is not None


def read_opponents(
    agent: Agent, games: GameBatch, rows: Array, rngs: list[np.random.Generator], draws: int
) -> list[Reading]:
    """Draw games from what the seat to act knows, and weigh each by the chance that the agent would have played it so.

    Args:
        agent: Stands in for the opponent. It is bound to a game that `can_read`.
        games: The true games. Their secrets are not read.
        rows: Which of them. The same seat must be to act in all.
        rngs: One for each row.
        draws: How many games to weigh for each.

    Returns:
        A reading for each row.
    """
    draws = min(draws, _MOST_DRAWS)
    seeds, rows = np.concatenate([rng.integers(2**64, size=draws, dtype=np.uint64) for rng in rngs]), rows.repeat(draws)
    pieces = (slice(start, start + _GAMES_AT_ONCE) for start in range(0, len(rows), _GAMES_AT_ONCE))
    drawn = (games.copy(rows[piece], seeds[piece], resample=True) for piece in pieces)
    logs = np.concatenate([_log_likelihood_ratios(agent, each) for each in drawn]).reshape(-1, draws)
    logs = np.logaddexp(logs, _STRANGER_LOG_ODDS)
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return list(map(Reading, seeds.reshape(-1, draws), weights / weights.sum(axis=1, keepdims=True)))


def _log_likelihood_ratios(agent: Agent, drawn: GameBatch) -> Array:
    """Replay each game from its deal, for how much better the agent explains the opponent than chance does."""
    game, opponent, totals = agent.game, 1 - int(drawn.status["actor"][0]), np.zeros(len(drawn.rows))
    assert game.secrets is not None and game.secrets.retrace is not None
    replays = Position(game).games.copy(np.zeros_like(drawn.rows), drawn.rows)
    for steps in game.secrets.retrace(drawn.records["state"], game.rules).T:
        rows = replays.rows[steps >= 0]
        if len(choosing := replays.waiting(rows, opponent)):
            chosen = shared_probabilities(agent, replays, choosing, opponent)[range(len(choosing)), steps[choosing]]
            totals[choosing] += np.log((1 - _STRAYING) * chosen * replays.status["legal_count"][choosing] + _STRAYING)
        game.loop.advance_rows(replays.records, game.rules, rows, steps[rows])
    return totals
