"""Looks ahead by roll-outs: try each action in the same sampled games, and let an agent play both seats from there."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.batch_record import UNLIMITED
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.status import NOBODY
from .agent import Agent
from .policy import PolicyAgent

_BYTES_AT_ONCE = 2**23  # Of games and their observations. More would not fit the CPU's cache
_BALANCED_ROLLS = 16
_FIRST_SHARE = 16  # A race opens with this fraction of its draws
_LEAST_DRAWS = 8
_CLEAR_LEAD = 2.0  # In standard errors


def roll_out(
    agent: Agent,
    sources: GameBatch,
    rows: Array,
    actions: Array,
    seeds: Array,
    horizon: int = UNLIMITED,
    dice: Array | None = None,
    sharpness: float = 1.0,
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
        dice: For each row, the outcomes of its first rolls of the die, as from `balanced_dice`.
        sharpness: The power to which a policy's probabilities are raised; 1 plays it as it is.

    Returns:
        For each row, the reward of the seat that acted.
    """
    game_bytes = sources.records.itemsize + agent.game.observation_size * np.float32().nbytes
    returns, at_once = np.empty(len(rows)), max(1, _BYTES_AT_ONCE // game_bytes)
    for start in range(0, len(rows), at_once):
        piece = slice(start, start + at_once)
        games = sources.copy(rows[piece], seeds[piece])
        if dice is not None:
            games.dice, games.records["dice_scripted"], games.records["dice_used"] = dice[piece], dice.shape[1], 0
        returns[piece] = _play(agent, games, actions[piece], horizon, sharpness)
    return returns


def balanced_dice(rng: np.random.Generator, draws: int, faces: int) -> Array:
    """Draw the first rolls of some roll-outs so that each roll shows every face equally often: a Latin hypercube.

    Args:
        rng: The source of chance.
        draws: How many roll-outs.
        faces: Of the die.

    Returns:
        Outcomes from 0 to `faces - 1`, with a row for each roll-out. Each row taken alone is a fair series of rolls.
    """
    outcomes = (np.arange(draws)[:, None] + rng.integers(faces, size=_BALANCED_ROLLS)) % faces
    return rng.permuted(outcomes.astype(np.int8), axis=0)


def balanced_draws(rng: np.random.Generator, weights: Array, count: int) -> Array:
    """Draw by weight, at even spacing so that each choice gets nearly its exact share.

    Args:
        rng: The source of chance.
        weights: They sum to 1.
        count: How many to draw.

    Returns:
        Indices into the weights, in rising order.
    """
    points = (np.arange(count) + rng.random()) / count
    return np.asarray(weights.cumsum().searchsorted(points).clip(max=len(weights) - 1))


def _play(agent: Agent, games: GameBatch, actions: Array, horizon: int, sharpness: float) -> Array:
    playing, actors, winners = games.rows, games.status["actor"], games.status["winner"]
    seat, returns, turns = int(actors[0]), np.zeros(len(playing)), 0
    if getattr(agent, "memory_size", 0):
        shared_probabilities(agent, games, playing, seat)
    games.game.loop.play_probabilities(*games.arrays(), playing, np.eye(games.game.action_count)[actions])
    while len(playing):
        for mover in (seat, 1 - seat):
            if agent.bot or sharpness == 1:  # Its own loop may be compiled, and then beats looking for repeats
                agent.play(games, playing, mover)
            while len(rows := games.waiting(playing, mover)):
                weights = shared_probabilities(agent, games, rows, mover, sharpness)
                games.game.loop.play_probabilities(*games.arrays(), rows, weights)
        playing, turns = playing[actors[playing] >= 0], turns + 1
        if turns == horizon and len(playing):
            distinct, places = _distinct(agent, games, playing, seat)
            if (values := agent.values(games, distinct, seat)) is not None:
                returns[playing] = values[places]
                break
    return np.where(winners == NOBODY, returns, np.where(winners == seat, 1.0, -1.0))


def shared_probabilities(agent: Agent, games: GameBatch, rows: Array, seat: int, power: float = 1.0) -> Array:
    """Ask the agent once for each distinct input, and advance its memory in every game."""
    distinct, places = _distinct(agent, games, rows, seat)
    probabilities = agent.action_probabilities(games, distinct, seat, remember=True)
    if size := getattr(agent, "memory_size", 0):
        games.memory.write(games.records, rows, seat, games.memory.read(games.records, distinct, seat, size)[places])
    if power != 1:
        np.power(probabilities, power, out=probabilities, where=probabilities > 0)
    return np.asarray(probabilities[places])


def _distinct(agent: Agent, games: GameBatch, rows: Array, seat: int) -> tuple[Array, Array]:
    """A row for each distinct input to a policy, and each row's place among those. Roll-outs share most of theirs."""
    if not isinstance(agent, PolicyAgent):
        return rows, np.arange(len(rows))
    observations, masks, memory = agent.inputs(games, rows, seat)
    parts = [observations.reshape(len(rows), -1).view(np.uint32), np.packbits(masks, axis=1), memory.view(np.uint32)]
    hashes = sum(_hashes(part, number) for number, part in enumerate(parts))
    _, first, places = np.unique(hashes, return_index=True, return_inverse=True)
    return rows[first], places


def _hashes(words: Any, salt: int) -> Array:
    return np.asarray(np.einsum("ij,j->i", words, _multipliers(salt, words.shape[1])))


@functools.cache
def _multipliers(salt: int, count: int) -> Array:
    return np.random.default_rng(salt).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)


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
