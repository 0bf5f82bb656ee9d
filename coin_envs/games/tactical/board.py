"""The Tactical Game's geometry and fog, computed on bitboards (sets of squares, stored as the bits of a `uint64`).

Each seat has its own frame, in which its back row is rank 0. A square that is passed to a function together with a seat
is in that seat's frame.
"""

from typing import ClassVar

import numpy as np

from ...core.bits import EMPTY, bit, holds, in_each_byte, rotated
from ...core.game import Game
from ...core.jit.compiling import Record, compiled
from .layouts import COINS, STRIDE
from .state import NONE, PACE, SPAN

_NOT_FIRST_FILE = np.uint64(0xFEFEFEFEFEFEFEFE)
_NOT_LAST_FILE = np.uint64(0x7F7F7F7F7F7F7F7F)
_ONE_FILE = np.uint64(1)
_ONE_RANK = np.uint64(STRIDE)
_SPAN_FILES = np.uint64(2**SPAN - 1)
_STRIDE_BITS = STRIDE.bit_length() - 1
_ALL_TARGETS = np.uint64(2**COINS - 1)


class TacticalBase(Game):
    """What the text and the picture read of a `Tactical`, which imports them."""

    size: ClassVar[int]
    fog: ClassVar[bool]


@compiled
def kind_of(coin: int) -> int:
    return coin >> 1


@compiled
def partner_of(coin: int) -> int:
    """Return the number of the other coin of the same kind."""
    return coin ^ 1


@compiled
def rank_of(square: int) -> int:
    return square >> _STRIDE_BITS


@compiled
def file_of(square: int) -> int:
    return square & (STRIDE - 1)


@compiled
def turned(rules: Record, square: int) -> int:
    """Convert a square to the other seat's frame, which is turned by 180 degrees."""
    return int(rules.last_square - square)


@compiled
def reach(square: int, empty: np.uint64) -> np.uint64:
    """Return the squares that a coin on `square` can move to, given that each step must go to an `empty` square."""
    reached = bit(square)
    for _ in range(PACE):
        row = reached | ((reached << _ONE_FILE) & _NOT_FIRST_FILE) | ((reached >> _ONE_FILE) & _NOT_LAST_FILE)
        reached = (row | (row << _ONE_RANK) | (row >> _ONE_RANK)) & empty
    return reached


@compiled
def files_around(square: int, squares: np.uint64, rank: int) -> np.uint64:
    """Extract one row of the SPAN x SPAN window of `squares` that is centred on `square`, as a set of SPAN bits.

    `rank` counts the window's rows from 0.
    """
    return rotated(squares, square + (rank - PACE) * STRIDE - PACE) & _SPAN_FILES


@compiled
def is_setting_up(state: Record) -> bool:
    return bool(state.placed < 2 * COINS)


@compiled
def controls_centre(state: Record, rules: Record, seat: int) -> bool:
    # The centre consists of the same squares in both frames, so no conversion is needed.
    opposed = rules.contested and state.own[1 - seat] & rules.centre != EMPTY
    return bool(state.own[seat] & rules.centre != EMPTY and not opposed)


@compiled
def put(state: Record, rules: Record, seat: int, number: int, square: int) -> None:
    """Move a coin to a square, or take it off the board if `square` is NONE, and update the bit sets."""
    coin = state.coins[seat, number]
    for changed in (int(np.int64(coin.square)), square):
        if changed != NONE:
            state.own[seat] ^= bit(changed)
            state.occupied[seat] ^= bit(changed)
            state.occupied[1 - seat] ^= bit(turned(rules, changed))
    coin.square = square
    _update_ranges(state, rules, seat, number)


@compiled
def pair(attacker: int, target: int) -> int:
    """Number a pair of opposing coins for a bit set, in which each attacker has one byte."""
    return attacker * STRIDE + target


@compiled
def coins_of(pair: int) -> tuple[int, int]:
    """Return the attacker and the target of a pair."""
    return rank_of(pair), file_of(pair)


@compiled
def pairs_of_attacker(number: int) -> np.uint64:
    return _ALL_TARGETS << np.uint64(pair(number, 0))


@compiled
def pairs_of_target(number: int) -> np.uint64:
    return in_each_byte(1 << number)


@compiled
def _update_ranges(state: Record, rules: Record, seat: int, number: int) -> None:
    """Update `state.in_range` for the pairs that include this coin."""
    square = state.coins[seat, number].square
    targets = EMPTY
    attackers = EMPTY
    if square != NONE:
        distances = rules.distances[turned(rules, square)]
        for other in range(COINS):
            enemy = state.coins[1 - seat, other]
            is_placed = enemy.square != NONE
            distance = distances[enemy.square]
            targets |= bit(pair(0, other)) * np.uint64(is_placed & (distance <= rules.ranges[kind_of(number)]))
            attackers |= bit(pair(other, 0)) * np.uint64(is_placed & (distance <= rules.ranges[kind_of(other)]))
    state.in_range[seat] &= ~pairs_of_attacker(number)
    state.in_range[seat] |= targets << np.uint64(pair(number, 0))
    state.in_range[1 - seat] &= ~pairs_of_target(number)
    state.in_range[1 - seat] |= attackers << np.uint64(pair(0, number))


@compiled
def shots_in_sight(state: Record, seat: int) -> tuple[np.uint64, np.uint64]:
    """Return the pairs in range whose enemy coin the seat can see: those of its own attacks, and of the enemy's."""
    own = EMPTY
    enemy = EMPTY
    for number in range(COINS):
        is_visible = np.uint64(state.coins[1 - seat, number].visible)
        own |= pairs_of_target(number) * is_visible
        enemy |= pairs_of_attacker(number) * is_visible
    return state.in_range[seat] & own, state.in_range[1 - seat] & enemy


@compiled
def sight_of(state: Record, rules: Record, seat: int) -> np.uint64:
    """Return the squares on which the seat can see enemy coins."""
    sight = EMPTY
    if not is_setting_up(state):
        for number in range(COINS):
            if state.coins[seat, number].square != NONE:
                sight |= rules.sight[state.coins[seat, number].square]
    return sight


@compiled
def update_sight(state: Record, rules: Record) -> None:
    """Update which enemy coins each seat can see, and where and when it last saw each of them."""
    for seat in range(2):
        sight = sight_of(state, rules, seat)
        for number in range(COINS):
            enemy = state.coins[1 - seat, number]
            enemy.visible = enemy.square != NONE and holds(sight, turned(rules, enemy.square))
            if enemy.visible:
                enemy.seen_square = turned(rules, enemy.square)
                enemy.seen_turn = state.status.turn
            elif enemy.gone:
                enemy.seen_square = NONE
