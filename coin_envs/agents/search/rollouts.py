"""Roll-outs: an agent plays both seats of copied games, to estimate what an action or a position is worth."""

import functools
from typing import Any

import numpy as np

from ...core.batch_record import NO_BOT, UNLIMITED
from ...core.game_batch import GameBatch
from ...core.jit.compiling import Array
from ...core.memory import games_at_once
from ...core.status import NOBODY
from ..agent import Agent
from ..policy import PolicyAgent

# Roll-outs run in pieces whose games and observations take about this many bytes, so that they fit the CPU's cache.
_BYTES_AT_ONCE = 2**23
_BALANCED_ROLLS = 16


def roll_out(
    agent: Agent,
    sources: GameBatch,
    rows: Array,
    actions: Array,
    seeds: Array,
    horizon: int,
    dice: Array,
    sharpness: float = 1.0,
) -> Array:
    """Play an action in a copy of each game, and let the agent play both seats from there.

    Args:
        sources: The games to copy, with the agent's memory. They are not changed.
        rows: Which of those games to copy. A row may repeat. The same seat must be to act in all.
        actions: A legal action for each row.
        seeds: A seed for each row. Equal seeds give equal dice (common random numbers), which reduces the variance of
            a difference between actions.
        horizon: As for `play_out`.
        dice: For each row, the outcomes of its first rolls of the die, as from `balanced_dice`.
        sharpness: As for `play_out`.

    Returns:
        For each row, the return of the seat that acted.
    """
    game_bytes = sources.records.itemsize + agent.game.observation_size * np.float32().nbytes
    at_once = games_at_once(_BYTES_AT_ONCE // game_bytes, agent.memory_size)
    returns = np.empty(len(rows))
    for start in range(0, len(rows), at_once):
        piece = slice(start, start + at_once)
        games = sources.copy(rows[piece], seeds[piece])
        games.dice = dice[piece]
        games.records["dice_scripted"] = dice.shape[1]
        games.records["dice_used"] = 0
        seat = int(games.status["actor"][0])
        if agent.memory_size:
            decide_once_per_input(agent, games, games.rows, seat)  # The agent remembers the decision that is forced.
        play_weighted(agent, games, games.rows, seat, np.eye(games.game.action_count)[actions[piece]])
        returns[piece] = play_out(agent, games, seat, horizon, sharpness)
    return returns


def play_out(
    agent: Agent, games: GameBatch, seat: int, horizon: int = UNLIMITED, sharpness: float = 1.0, limit: int = UNLIMITED
) -> Array:
    """Let the agent play both seats of every game in a batch, in place.

    Args:
        horizon: Stop after the other seat has had this many turns, and take the agent's value there as the return. With
            0, stop at the seat's next decision, even within a turn. An agent without values plays to the end.
        sharpness: The power to which the agent's probabilities are raised, which is an inverse temperature.
        limit: Stop in any case after the other seat has had this many turns. The games still in play then return 0.

    Returns:
        For each game, the seat's final reward, or the agent's value where the game was stopped.
    """
    actors = games.status["actor"]
    winners = games.status["winner"]
    returns = np.zeros(len(games.rows))
    playing = games.rows
    turns = 0
    while len(playing) and turns < limit:
        if horizon > 0 or turns > 0:
            _play_turn(agent, games, playing, seat, sharpness)
        _play_turn(agent, games, playing, 1 - seat, sharpness)
        playing = playing[actors[playing] >= 0]
        turns += 1
        if turns >= horizon and agent.has_values and len(playing):
            distinct, places = _distinct_inputs(agent, games, playing, seat)
            returns[playing] = agent.values(games, distinct, seat)[places]
            break
    return np.where(winners == NOBODY, returns, np.where(winners == seat, 1.0, -1.0))


def _play_turn(agent: Agent, games: GameBatch, rows: Array, seat: int, sharpness: float) -> None:
    if agent.bot != NO_BOT or (sharpness == 1 and not agent.memory_size):
        # An agent without a memory may have a compiled loop, which is faster than looking for repeated inputs.
        agent.play(games, rows, seat)
        return
    while len(rows := games.waiting(rows, seat)):
        play_weighted(agent, games, rows, seat, decide_once_per_input(agent, games, rows, seat, sharpness))


def play_weighted(agent: Agent, games: GameBatch, rows: Array, seat: int, weights: Array) -> None:
    """Play an action drawn by `weights` in each game, in place of an agent that has just remembered the decision."""
    games.play_probabilities(rows, weights)
    if agent.memory_size:
        agent.remember_actions(games, rows, seat, games.records["last_action"][rows])


def balanced_dice(rng: np.random.Generator, draws: int, faces: int) -> Array:
    """Draw the first rolls of some roll-outs so that each roll shows every face equally often: a Latin hypercube.

    Returns:
        Outcomes from 0 to `faces - 1`, with a row for each roll-out. Each row taken alone is a fair series of rolls.
    """
    outcomes = (np.arange(draws)[:, None] + rng.integers(faces, size=_BALANCED_ROLLS)) % faces
    return rng.permuted(outcomes.astype(np.int8), axis=0)


def decide_once_per_input(agent: Agent, games: GameBatch, rows: Array, seat: int, power: float = 1.0) -> Array:
    """Return the agent's probabilities to this power, and advance its memory in every game.

    Games that were drawn from one position often look the same to the seat, so each distinct input is evaluated once.
    """
    distinct, places = _distinct_inputs(agent, games, rows, seat)
    probabilities = agent.action_probabilities(games, distinct, seat, remember=True)
    if agent.memory_size:
        memory = games.memory.read(games.records, distinct, seat, agent.memory_size)
        games.memory.write(games.records, rows, seat, memory[places])
    if power != 1:
        np.power(probabilities, power, out=probabilities, where=probabilities > 0)
    return np.asarray(probabilities[places])


def _distinct_inputs(agent: Agent, games: GameBatch, rows: Array, seat: int) -> tuple[Array, Array]:
    """Return one row for each distinct input to a policy, and for every row the index of its input among those."""
    if agent.bot != NO_BOT or not isinstance(agent, PolicyAgent):
        return rows, np.arange(len(rows))
    observations, masks, memory = agent.inputs(games, rows, seat)
    parts = [observations.reshape(len(rows), -1).view(np.uint32), np.packbits(masks, axis=1), memory.view(np.uint32)]
    hashes = sum(_hashes(part, number) for number, part in enumerate(parts))
    _, first, places = np.unique(hashes, return_index=True, return_inverse=True)
    return rows[first], places


def _hashes(words: Any, salt: int) -> Array:
    """Hash each row to 64 bits, by its dot product with random odd numbers. Sorting whole rows is far slower."""
    return np.asarray(np.einsum("ij,j->i", words, _multipliers(salt, words.shape[1])))


@functools.cache
def _multipliers(salt: int, count: int) -> Array:
    return np.random.default_rng(salt).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
