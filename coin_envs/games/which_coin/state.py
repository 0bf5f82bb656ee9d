"""The records that Which Coin's compiled code works on."""

import math

import numpy as np

from ...core.jit.compiling import record
from ...core.layout import offsets_record
from ...core.status import OWN_CHANCES, OWN_REASONS, STATUS
from .board import PINWHEEL
from .layouts import layouts

MAX_COINS = len(PINWHEEL.slots)
MAX_PLACES = len(PINWHEEL.places)
MAX_PAIRS = len(PINWHEEL.pairs)
MAX_FACES = 6
MAX_TURNS = 1000
MAX_GUESSES = math.factorial(MAX_COINS)

NULL = 0
NONE = -1

TARGETS, COINS = range(OWN_CHANCES, OWN_CHANCES + 2)
OWN_COIN, WRONG_COIN = range(OWN_REASONS, OWN_REASONS + 2)
BELIEF, HISTORY, PRESENT, CLUES, FULL = range(5)

TURN = record(
    roll=np.int8,
    action=np.int8,  # The move or the pair; NONE until it is chosen
    swapped=np.bool_,
    values=(np.int8, 2),  # Of the coins that the action showed, in slot order
)

GUESS = record(places=np.uint32, weight=np.float32)

KNOWLEDGE = record(
    guess_count=np.int16,
    known=np.uint8,  # A bit for each value that the seat has seen
    fresh=np.uint8,  # A bit for each slot that it has seen since the other seat last picked it. This is public
    odds=(np.float32, (2, MAX_COINS)),  # That each slot holds seat 0's target, and seat 1's
    before_null=(np.float32, MAX_COINS),  # The `odds_before_null` of layouts.py
)

STATE = record(
    pawn=np.int8,
    roll=np.int8,
    holding=np.int8,  # The pair that the mover has picked up, or NONE
    targets=(np.int8, 2),
    coins=(np.int8, MAX_COINS),
    knowledge=(KNOWLEDGE, 2),
    status=STATUS,
    guesses=(GUESS, (MAX_GUESSES, 2)),  # By guess, then by seat, so that the few in use share a cache line
    turns=(TURN, MAX_TURNS),
)

RULES = record(
    max_turns=np.int32,
    mode=np.int8,
    coins=np.int8,
    faces=np.int8,
    draws_targets=np.bool_,
    spaces=np.int8,  # Also the hole's place, and the first landing action
    first_pair=np.int8,
    put_back=np.int8,
    swap=np.int8,
    deals=np.int16,
    at=offsets_record(layouts(PINWHEEL, MAX_FACES, MAX_TURNS).values()),
    turn_width=np.int16,
    moves=(np.uint64, (MAX_PLACES, MAX_FACES)),  # The legal actions, as bits
    shows=(np.int8, (MAX_PLACES + MAX_COINS + MAX_PAIRS, 2)),  # The slots that each move or pair shows, or NONE
    # From each place, how many rolls can land on each slot, and how many can look at it; over half the die's faces
    to_land=(np.float32, (MAX_PLACES, MAX_COINS)),
    to_look=(np.float32, (MAX_PLACES, MAX_COINS)),
    orders=(np.int8, (MAX_GUESSES, MAX_COINS)),  # The coins' values in each deal
)
