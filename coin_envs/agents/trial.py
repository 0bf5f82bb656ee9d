"""The one trial of a user's network or policy: it is asked about decisions from some random games.

Matches put a game in any row of any batch, and analysis tools ask about positions that were never played. So an answer
must follow from its own row's observation, mask and memory alone.
"""

from collections.abc import Callable

import numpy as np

from ..core.batch_record import RANDOM
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.memory import games_at_once

Inputs = tuple[Array, Array, Array]
"""The observations, action masks and memory of some decisions."""
Answer = Callable[[Array, Array, Array], tuple[Array, ...]]
"""Maps such inputs to the probabilities, the next memory, and optionally the values."""

NOT_REPEATABLE = (
    "gave different answers to the same observations and memory, so it draws random numbers of its own, or keeps state"
    " outside its memory. Have it return the probabilities of its choices, and keep what it knows of a game in"
    " `memory`. To play one of several styles for a whole game, make each a policy, and pass"
    " coin_envs.OpponentPool(policies, weights=...)"
)
MIXES_GAMES = (
    "gave a game different answers in different batches, so that game's answer depends on its row or on the other"
    " games. Have it compute each row from that row alone: look for a sum, softmax or normalisation over axis 0"
)

_GAMES = 32
_ROUNDS = 16
_SAMPLE_SIZE = 256
# A policy that picks a style at the deal may pick the same one twice by luck, so the openings are asked this often.
_OPENING_REPEATS = 10
_TOLERANCE = 1e-4


def sample_decisions(game: Game, answer: Answer, memory_size: int) -> tuple[Inputs, Inputs]:
    """Play a fixed set of games at random, with the memory that `answer` would have in either seat.

    Returns:
        The first decisions of one seat, and a sample of all the decisions.
    """
    # Every decision's memory is kept, so a large memory gets fewer games. It takes two to show that games are mixed.
    games = GameBatch(game, max(2, games_at_once(_GAMES, 2 * _ROUNDS * memory_size)))
    games.seed(games.rows, games.rows)
    games.deal(games.rows)
    calls = []
    for seat in (0, 1) * _ROUNDS:
        if len(rows := games.waiting(games.rows, seat)):
            observations, masks = games.observe(rows, seat)
            calls.append((observations, masks.view(bool), games.memory.read(games.records, rows, seat, memory_size)))
            if memory_size:
                games.memory.write(games.records, rows, seat, _ask(answer, calls[-1])[1])
            games.play_bot(rows, seat, RANDOM, 1)
    observations, masks, memory = map(np.concatenate, zip(*calls, strict=True))
    chosen = np.random.default_rng(0).permutation(len(masks))[: games_at_once(_SAMPLE_SIZE, memory_size)]
    return calls[0], (observations[chosen], masks[chosen], memory[chosen])


def inconsistency(answer: Answer, openings: Inputs, sample: Inputs) -> str | None:
    """Ask about the decisions again, and then in other company. Return NOT_REPEATABLE, MIXES_GAMES or None."""
    first_answers = _ask(answer, openings)
    expected = _ask(answer, sample)
    # Half of the rows, twice each, keep the batch's size. In a batch of another size, a network may round differently.
    rows = np.arange(len(sample[1]))[::-1] // 2
    regrouped = _ask(answer, sample, rows)
    repeats = [(openings, first_answers)] * _OPENING_REPEATS + [(sample, expected)]
    if not all(_is_same(_ask(answer, inputs), before) for inputs, before in repeats):
        return NOT_REPEATABLE
    return None if _is_same(regrouped, tuple(part[rows] for part in expected)) else MIXES_GAMES


def agree(game: Game, memory_size: int, original: Answer, converted: Answer) -> bool:
    """Whether two forms of one network answer alike, but for rounding. Values count only if both give them."""
    sample = sample_decisions(game, original, memory_size)[1]
    return _is_same(_ask(converted, sample), _ask(original, sample))


def _ask(answer: Answer, inputs: Inputs, rows: Array | slice = slice(None)) -> tuple[Array, ...]:
    """A user's code may overwrite its arguments, or its earlier answers, so both are copied."""
    return tuple(part.copy() for part in answer(*(array[rows].copy() for array in inputs)))


def _is_same(found: tuple[Array, ...], expected: tuple[Array, ...]) -> bool:
    pairs = zip(found, expected, strict=False)
    return all(np.allclose(first, second, _TOLERANCE, _TOLERANCE, equal_nan=True) for first, second in pairs)
