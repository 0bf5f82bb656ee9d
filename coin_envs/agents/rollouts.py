"""Looks ahead by roll-outs: try each action in the same sampled games, and let an agent play both seats from there."""

from collections.abc import Callable

import numpy as np

from ..core.batch_record import UNLIMITED
from ..core.compiling import Array
from ..core.game_batch import GameBatch
from ..core.status import NOBODY
from .agent import Agent

GAMES_AT_ONCE = 512  # More would not fit the CPU's cache

_FIRST_SHARE = 16  # A race opens with this fraction of its draws
_LEAST_DRAWS = 8
_CLEAR_LEAD = 2.0  # In standard errors


def roll_out(
    agent: Agent, sources: GameBatch, rows: Array, actions: Array, seeds: Array, horizon: int = UNLIMITED
) -> Array:
    """Play an action in a copy of each game, and let the agent play both seats from there.

    Args:
        agent: Bound to the game.
        sources: The games to copy, with the agent's memory. They are not changed.
        rows: Which of them, repeats allowed. The same seat must be to act in all.
        actions: A legal action for each row.
        seeds: For each row. Equal seeds give equal dice, so that actions differ by less luck.
        horizon: Stop once the other seat has had this many turns, and take the agent's value there. An agent that has
            no values plays to the end.

    Returns:
        For each row, the reward of the seat that acted.
    """
    pieces = (slice(start, start + GAMES_AT_ONCE) for start in range(0, len(rows), GAMES_AT_ONCE))
    return np.concatenate([_play(agent, sources.copy(rows[at], seeds[at]), actions[at], horizon) for at in pieces])


def _play(agent: Agent, games: GameBatch, actions: Array, horizon: int) -> Array:
    playing, actors, winners = games.rows, games.status["actor"], games.status["winner"]
    seat, returns, turns = int(actors[0]), np.zeros(len(playing)), 0
    if getattr(agent, "memory_size", 0):
        agent.action_probabilities(games, playing, seat, remember=True)
    games.game.loop.play_probabilities(*games.arrays(), playing, np.eye(games.game.action_count)[actions])
    while len(playing):
        agent.play(games, playing, seat)
        agent.play(games, playing, 1 - seat)
        playing, turns = playing[actors[playing] >= 0], turns + 1
        if turns == horizon and len(playing) and (values := agent.values(games, playing, seat)) is not None:
            returns[playing] = values
            break
    return np.where(winners == NOBODY, returns, np.where(winners == seat, 1.0, -1.0))


def best_action(actions: Array, draws: int, returns_of: Callable[[Array, int], Array]) -> int:
    """Find the best action by successive halving: each round doubles the draws, and drops the actions that lag.

    Args:
        actions: Those to choose from.
        draws: How many roll-outs the last actions in the race get.
        returns_of: Given actions and a count, gives returns of shape (actions, count) from that many new draws.

    Returns:
        The action with the highest mean return.
    """
    returns = np.empty((len(actions), 0))
    wanted = min(draws, max(_LEAST_DRAWS, draws // _FIRST_SHARE))
    while len(actions) > 1 and returns.shape[1] < draws:
        returns = np.hstack([returns, returns_of(actions, wanted - returns.shape[1])])
        order = np.argsort(-returns.mean(axis=1), kind="stable")
        gaps = returns[order[0]] - returns[order]
        # One pseudo-draw of a whole point keeps a short run of equal luck from looking like certainty.
        errors = np.sqrt((gaps.var(axis=1) + 1 / wanted) / wanted)
        kept = order[gaps.mean(axis=1) <= _CLEAR_LEAD * errors][: max(2, 2 * draws // wanted)]
        actions, returns, wanted = actions[kept], returns[kept], min(draws, 2 * wanted)
    return int(actions[0])
