"""The part of a game's state that the core reads: who acts, what is legal, and how the game ended."""

import numpy as np

from .jit.compiling import Array, Record, compiled, record

MAX_ACTIONS = 256

# `actor` is a seat, or one of these.
CHANCE = -1
OVER = -2
NOBODY = -1

# Reasons that any game can end for. A game numbers its own from OWN_REASONS.
TURN_LIMIT = 0
FORFEIT = 1
OWN_REASONS = 2
SHARED_REASONS = ("max_turns", "illegal_action")

# Kinds of chance event. A game numbers its own from OWN_CHANCES. A script can fix each kind but DIE once.
DIE = 0
FIRST = 1
OWN_CHANCES = 2
CHANCE_KINDS = 4

STATUS = record(
    actor=np.int8,
    first=np.int8,
    winner=np.int8,
    reason=np.int8,
    turn=np.int32,  # Turns completed, by both seats
    chance=np.int8,  # The kind of the pending chance event
    outcomes=np.int16,  # How many equally likely outcomes it has
    legal_count=np.int16,
    legal=(np.uint8, MAX_ACTIONS),  # In ascending order
)


@compiled
def begin(status: Record) -> None:
    """Clear the status at the start of a game.

    Args:
        status: The state's `status`.
    """
    status.first = status.winner = NOBODY
    status.reason = TURN_LIMIT
    status.turn = 0


@compiled
def await_chance(status: Record, kind: int, outcomes: int) -> None:
    """Ask the engine for a chance outcome, which it hands to `apply_chance`.

    Args:
        status: The state's `status`.
        kind: `DIE`, `FIRST`, or one of the game's two own kinds, numbered from `OWN_CHANCES`.
        outcomes: How many equally likely outcomes there are, at most 32,767.
    """
    status.actor = CHANCE
    status.chance = kind
    status.outcomes = outcomes
    status.legal_count = 0


@compiled
def await_seat(status: Record, seat: int) -> None:
    """Give a seat the next decision. Then `allow` its legal actions.

    Args:
        status: The state's `status`.
        seat: 0 or 1.
    """
    status.actor = seat
    status.legal_count = 0


@compiled
def allow(status: Record, action: int) -> None:
    """Add a legal action.

    Args:
        status: The state's `status`.
        action: It must be greater than those allowed before it.
    """
    status.legal[status.legal_count] = action
    status.legal_count += 1


@compiled
def is_legal(status: Record, action: int) -> bool:
    found = False
    for index in range(status.legal_count):
        found |= status.legal[index] == np.uint8(action)  # As bytes, many are compared at once
    return found and 0 <= action < MAX_ACTIONS


@compiled
def finish(status: Record, winner: int, reason: int) -> None:
    """End the game.

    Args:
        status: The state's `status`.
        winner: 0 or 1; or `NOBODY`, when `status.turn` has reached `rules.max_turns`.
        reason: `TURN_LIMIT`, or one of `own_reasons`, numbered from `OWN_REASONS`.
    """
    status.actor = OVER
    status.winner = winner
    status.reason = reason
    status.legal_count = 0


@compiled
def mover(status: Record) -> int:
    """Whose turn it is, once `status.first` is known. Turns alternate, though decisions need not.

    Args:
        status: The state's `status`.

    Returns:
        0 or 1.
    """
    return int((status.first + status.turn) & 1)


@compiled
def reward(status: Record, seat: int) -> float:
    if status.winner == NOBODY:
        return 0.0
    return 1.0 if status.winner == seat else -1.0


@compiled
def write_mask(status: Record, seat: int, mask: Array) -> None:
    """The seat's legal actions. After the end every action is marked, as an empty mask makes NaNs in a policy."""
    filler = status.actor == OVER
    for action in range(len(mask)):
        mask[action] = filler
    if status.actor == seat:
        for index in range(status.legal_count):
            mask[status.legal[index]] = 1


@compiled
def keep_best(weights: Array, count: int, tolerance: float) -> None:
    """Turn a bot's scores into equal probabilities for the best of them.

    Args:
        weights: A score for each legal action, changed in place.
        count: How many legal actions there are.
        tolerance: Scores this near the best count as ties.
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
