"""The record of one game: a game in play, and the random streams that live outside its rules."""

import functools
from typing import Any

import numpy as np

from .jit.compiling import record
from .status import CHANCE_KINDS
from .streams import STREAM

# Who plays seat 1 inside the loop.
NO_OPPONENT = -1  # Nobody: the caller plays both seats
NO_BOT = 0  # An agent that Python must call, so the loop stops at its decisions
RANDOM = 1
GREEDY = 2
CAUTIOUS = 3

# What an illegal action does.
ILLEGAL_MODES = ("forfeit", "raise", "random")
FORFEITS, RAISES, PLAYS_RANDOM = range(3)

# When a finished game is dealt again.
NEXT_STEP, SAME_STEP, NEVER = range(3)

# What a caller's step did, as bit flags.
TERMINATED = 1
TRUNCATED = 2
WON = 4  # By seat 0
ILLEGAL = 8
DEALT = 16
ENDED = TERMINATED | TRUNCATED
REASON_SHIFT = 5  # The bits above these say why a game ended
MAX_REASONS = 2 ** (8 - REASON_SHIFT)

UNSCRIPTED = -1
UNLIMITED = 2**62


@functools.cache
def batch_record(state: np.dtype[Any]) -> np.dtype[Any]:
    return record(
        deals=STREAM,  # Seeds each game's streams, so no deal depends on how earlier games were played
        dice=STREAM,
        choices=(STREAM, 2),  # For each seat's agent
        opponent_draw=np.float64,  # Picks this game's opponent from a pool
        game_number=np.int64,
        logged=np.int32,
        dice_used=np.int32,
        dice_scripted=np.int32,
        last_action=np.int16,
        scripted=(np.int16, CHANCE_KINDS),
        first=np.int8,  # Who starts every game here, or UNSCRIPTED
        keeps_script=np.bool_,  # The script is for the next deal, not left over from the last
        reported=np.bool_,  # The caller has been told of the game's end, so a step may deal again
        state=state,
    )
