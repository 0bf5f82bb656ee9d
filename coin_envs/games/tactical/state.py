"""The Tactical Game's numbers, and the records that its compiled code works on."""

import numpy as np

from ...core.jit.compiling import record
from ...core.layout import offsets_record
from ...core.status import OWN_CHANCES, OWN_REASONS, STATUS
from .layouts import COINS, STRIDE, layouts

NONE = -1
SQUARES = STRIDE * STRIDE
SIGHT = 3
PACE = 2  # King's steps in a move
FACES = 6
MOST_ATTACKS = 2  # A dime's, in one turn
NEAR_HIT, FAR_HIT = 3, 5  # The least roll that hits
PENNY, NICKEL, DIME = range(3)  # A coin's number, halved
KINDS = ("penny", "nickel", "dime")

OFFSETS = [(rank, file) for rank in range(-PACE, PACE + 1) for file in range(-PACE, PACE + 1) if rank or file]
OFFSET_COUNT = len(OFFSETS)
SPAN = 2 * PACE + 1  # The side of the square that a coin's moves lie in

FIRST_MOVE = STRIDE
FIRST_ATTACK = FIRST_MOVE + COINS * OFFSET_COUNT
FIRST_PUSH = FIRST_ATTACK + COINS * COINS
END_TURN = FIRST_PUSH + 2 * COINS

PLACEMENT = OWN_CHANCES
FAR_ROW, CENTRE, PAIR = range(OWN_REASONS, OWN_REASONS + 3)
COIN_FEATURES, PLANES, FULL = range(3)

COIN = record(
    square=np.int8,  # In its owner's frame; NONE before it is placed and once it is gone
    gone=np.bool_,
    may_move=np.bool_,
    attacks_left=np.int8,
    visible=np.bool_,  # To the other seat, as are the next two
    seen_square=np.int8,  # In the other seat's frame; NONE if never seen, or gone
    seen_turn=np.int16,
)

STATE = record(
    coins=(COIN, (2, COINS)),
    own=(np.uint64, 2),  # Each seat's coins, as bits in its own frame
    occupied=(np.uint64, 2),  # Both seats' coins, in each seat's frame
    placed=np.int8,
    held_centre=np.bool_,  # By the mover, when its turn began
    attack=np.int16,  # The action that waits for the die
    status=STATUS,
)

ACTION = record(coin=np.int8, target=np.int8, shift=np.int8)

RULES = record(
    max_turns=np.int32,
    mode=np.int8,
    size=np.int8,
    last_square=np.int8,  # Subtracting a square from this turns the board half a circle
    fog=np.bool_,
    contested=np.bool_,
    random_setup=np.bool_,
    ranges=(np.int8, len(KINDS)),
    board=np.uint64,
    centre=np.uint64,
    far_row=np.uint64,
    at=offsets_record(layouts(STRIDE).values()),
    # For each rank round a coin, and each set of that rank's files: the numbers of those offsets, a byte each
    offset_bytes=(np.uint64, (SPAN, 2**SPAN)),
    actions=(ACTION, END_TURN + 1),
    sight=(np.uint64, SQUARES),
    from_centre=(np.int8, SQUARES),
    hit_chances=(np.float32, (len(KINDS), STRIDE)),  # By distance; 0 out of range
    distances=(np.int8, (SQUARES, SQUARES)),
)
