"""The `status` field of a game's state, through which the rules tell the engine what comes next.

It says who acts, which actions are legal, and how the game ended. It is the only part of a state that the engine reads.
"""

import numpy as np

from .jit.compiling import Array, Record, compiled, record
from .jit.intrinsics import SEARCHED_BYTES, fill_bytes, find_byte

MAX_ACTIONS = 256
MAX_OUTCOMES = 2**15 - 1
_MASK_GROUP = 16

# `status.actor` is a seat, CHANCE or OVER.
CHANCE = -1
OVER = -2
NOBODY = -1  # The value of `status.winner` and `status.first` while there is no such seat.

# Any game can end for these two reasons. A game numbers its own reasons from OWN_REASONS.
TURN_LIMIT = 0
FORFEIT = 1
OWN_REASONS = 2
SHARED_REASONS = ("max_turns", "illegal_action")

# The kinds of chance event. A game numbers its own kinds from OWN_CHANCES. A script gives a list of outcomes for DIE,
# and a single outcome for each other kind.
DIE = 0
FIRST = 1
OWN_CHANCES = 2
CHANCE_KINDS = 4

STATUS = record(
    actor=np.int8,
    first=np.int8,  # The seat that has the first turn.
    winner=np.int8,
    reason=np.int8,
    turn=np.int32,  # The number of turns completed, counting both seats' turns.
    chance=np.int8,  # The kind of the pending chance event.
    outcomes=np.int16,  # The number of equally likely outcomes of that event.
    legal_count=np.int16,
    legal=(np.uint8, MAX_ACTIONS),  # The first `legal_count` entries are the legal actions, in ascending order.
)


@compiled
def begin(status: Record) -> None:
    """Clear the status at the start of a game."""
    status.first = status.winner = NOBODY
    status.reason = TURN_LIMIT
    status.turn = 0


@compiled
def await_chance(status: Record, kind: int, outcomes: int) -> None:
    """Make a chance event the next step. The engine passes its outcome to `apply_chance`.

    Args:
        kind: `DIE`, `FIRST`, or one of the game's two own kinds, numbered from `OWN_CHANCES`.
        outcomes: How many equally likely outcomes there are, at most 32,767.
    """
    status.actor = CHANCE
    status.chance = kind
    status.outcomes = outcomes
    status.legal_count = 0


@compiled
def await_seat(status: Record, seat: int) -> None:
    """Give a seat the next decision. Afterwards, call `allow` for each of its legal actions."""
    status.actor = seat
    status.legal_count = 0


@compiled
def allow(status: Record, action: int) -> None:
    """Add a legal action, which must be greater than every action allowed before it in this decision."""
    status.legal[status.legal_count] = action
    status.legal_count += 1


@compiled
def is_legal(status: Record, action: int) -> bool:
    start = 0
    while start < status.legal_count:
        distance = find_byte(status.legal, start, np.uint8(action))
        if distance < SEARCHED_BYTES:
            return bool(start + distance < status.legal_count) and 0 <= action < MAX_ACTIONS
        start += SEARCHED_BYTES
    return False


@compiled
def finish(status: Record, winner: int, reason: int) -> None:
    """End the game.

    Args:
        winner: 0 or 1, or `NOBODY` for a draw, or if `status.turn` has reached `rules.max_turns`.
        reason: `TURN_LIMIT`, or one of `own_reasons`, numbered from `OWN_REASONS`.
    """
    status.actor = OVER
    status.winner = winner
    status.reason = reason
    status.legal_count = 0


@compiled
def mover(status: Record) -> int:
    """Return the seat whose turn it is, once `status.first` is set. One turn may have several decisions."""
    return int((status.first + status.turn) & 1)


@compiled
def reward(status: Record, seat: int) -> float:
    if status.winner == NOBODY:
        return 0.0
    return 1.0 if status.winner == seat else -1.0


@compiled
def write_mask(status: Record, seat: int, mask: Array) -> None:
    """Write the seat's action mask. In a finished game all actions are marked, as an empty mask gives a policy NaNs."""
    fill_bytes(mask, status.actor == OVER)
    if status.actor == seat:
        # The CPU can't predict where the list ends, so it is faster to fill up a group by repeating the last action.
        last = np.uint64(status.legal_count - 1)
        for start in range(0, status.legal_count, _MASK_GROUP):
            for index in range(_MASK_GROUP):
                mask[status.legal[min(np.uint64(start + index), last)]] = 1


@compiled
def keep_best(weights: Array, count: int, tolerance: float) -> None:
    """Turn a bot's scores for the first `count` legal actions into a uniform distribution over the best, in place.

    Scores within `tolerance` of the best count as ties.
    """
    best = weights[0]
    for index in range(count):
        best = max(best, weights[index])
    ties = 0
    for index in range(count):
        ties += weights[index] >= best - tolerance
    share = 1.0 / ties
    for index in range(count):
        weights[index] = share if weights[index] >= best - tolerance else 0.0
