"""The record type of one row of a `GameBatch`, and the constants that the compiled loop shares with its callers.

A row holds a game's state, and everything about that game that its rules must not see: the random streams, the scripted
chance outcomes and the bookkeeping for autoreset.
"""

import functools
from typing import Any

import numpy as np

from .jit.compiling import record
from .status import CHANCE_KINDS
from .streams import STREAM

# The values of the loop's `bot` argument, which says who plays seat 1.
NO_OPPONENT = -1  # The caller plays both seats.
NO_BOT = 0  # The opponent is an agent written in Python, so the loop returns when seat 1 is to act.
RANDOM = 1
GREEDY = 2
CAUTIOUS = 3

# The values of the env option `illegal`, and the numbers that the loop uses for them.
ILLEGAL_MODES = ("forfeit", "raise", "random")
FORFEITS, RAISES, PLAYS_RANDOM = range(3)

# The values of the loop's `redeal` argument, which says when a finished game is replaced by a new one.
NEXT_STEP, SAME_STEP, NEVER = range(3)

# The values of the loop's `task` argument.
DEAL, PLAY_BOT, PLAY_PROBABILITIES = range(3)

# The bit flags that a step returns.
ENDED = 1
UNFINISHED = 2  # The game ended without a winner.
WON = 4  # Seat 0 won the game.
ILLEGAL = 8
DEALT = 16  # The step started a new game.
REASON_SHIFT = 5  # The bits from this one upwards hold the reason why the game ended.
MAX_REASONS = 2 ** (8 - REASON_SHIFT)

UNSCRIPTED = -1
UNLIMITED = 2**62


@functools.cache
def batch_record(state: np.dtype[Any]) -> np.dtype[Any]:
    """Return the record type of one row, for a game whose state has the type `state`."""
    return record(
        # This stream seeds the other streams at each deal, so no game depends on how earlier games were played.
        deals=STREAM,
        dice=STREAM,  # This stream gives the outcomes of all chance events.
        choices=(STREAM, 2),  # Each seat's agent samples its actions from its own stream.
        opponent_draw=np.float64,  # A uniform random number that selects this game's opponent from a pool.
        game_number=np.int64,
        logged=np.int32,  # The number of steps written to the log.
        dice_used=np.int32,  # The number of scripted rolls used so far.
        dice_scripted=np.int32,
        last_action=np.int16,
        scripted=(np.int16, CHANCE_KINDS),  # The fixed outcome of each kind of chance event, or UNSCRIPTED.
        first=np.int8,  # The seat that starts every game in this row, or UNSCRIPTED.
        keeps_script=np.bool_,  # True if the script was set for the next game. Otherwise the next deal clears it.
        # True once the caller has been told that the game ended, which lets the next step deal a new one.
        reported=np.bool_,
        state=state,
    )
