"""The Tactical Game's bots. `greedy` is the ids' fixed yardstick: changing it makes a new version of each id.

Each scores every legal action and takes the best. Of the enemy they read only what their seat has in sight.
"""

import numpy as np

from ...core.bits import EMPTY, bit, holds
from ...core.jit.compiling import Array, Record, compiled
from ...core.status import keep_best
from .board import controls_centre, is_setting_up, kind_of, partner_of, rank_of, reach
from .layouts import COINS, STRIDE
from .state import DIME, END_TURN, FIRST_ATTACK, FIRST_PUSH, PACE, PENNY

# Each of these outranks everything below it, added together.
_WIN = 8000.0
_BLOCK = 4000.0
_FINISH_PAIR = 2000.0
_SHOOT_THREAT = 1000.0
_SHOOT = 200.0
_NEVER = -100.0

# What a square is worth to a coin.
_HOLDING_CENTRE = 20.0
_ONE_MOVE_FROM_WINNING = 6.0
_RANK = 2.0
_STEP_FROM_CENTRE = -1.0

_HOME_RANKS = 2
_LIKELIER_HIT = 60.0
_TIE = 1e-3
_STAND = 2 * _TIE  # Ending the turn beats a move that gains nothing
_BACK_ROW = np.uint64(2**STRIDE - 1)


@compiled
def greedy(state: Record, rules: Record, weights: Array) -> None:
    _score_actions(state, rules, weights)
    keep_best(weights, state.status.legal_count, _TIE)


@compiled
def cautious(state: Record, rules: Record, weights: Array) -> None:
    """Wins, blocks and shoots as `greedy` does. Its only other moves are in its first turn, to any home square."""
    _score_actions(state, rules, weights)
    status = state.status
    for index in range(0 if is_setting_up(state) else status.legal_count):
        action = status.legal[index]
        if action < FIRST_ATTACK and _NEVER < weights[index] < _SHOOT:
            parts = rules.actions[action]
            is_home = rank_of(state.coins[status.actor, parts.coin].square + parts.shift) < _HOME_RANKS
            weights[index] = _STAND if is_home and status.turn < 2 else _NEVER
    keep_best(weights, status.legal_count, _TIE)


@compiled
def _score_actions(state: Record, rules: Record, weights: Array) -> None:
    status = state.status
    if is_setting_up(state):
        for index in range(status.legal_count):
            weights[index] = 0.0
        return

    seat = status.actor
    enemies = EMPTY
    for number in range(COINS):
        if state.coins[1 - seat, number].visible:
            enemies |= bit(state.coins[1 - seat, number].seen_square)
    empty = rules.board & ~(enemies | state.own[seat])
    runners = _runners(state, seat, empty)
    unopposed = not rules.contested or state.own[seat] & rules.centre == EMPTY
    holders = enemies & rules.centre if unopposed else EMPTY

    for index in range(status.legal_count):
        action = status.legal[index]
        parts = rules.actions[action]
        if action < FIRST_ATTACK:
            score = _move_score(state, rules, seat, parts, empty, runners, holders)
        elif action < FIRST_PUSH:
            score = _shot_score(state, rules, seat, parts, runners | holders)
        elif action < END_TURN:
            score = _NEVER
        else:
            score = _WIN if state.held_centre and controls_centre(state, rules, seat) else _STAND
        weights[index] = score


@compiled
def _runners(state: Record, seat: int, empty: np.uint64) -> np.uint64:
    """The enemy coins that could reach the seat's back row in one move."""
    runners = EMPTY
    for number in range(COINS):
        enemy = state.coins[1 - seat, number]
        if enemy.visible and reach(enemy.seen_square, empty) & _BACK_ROW != EMPTY:
            runners |= bit(enemy.seen_square)
    return runners


@compiled
def _move_score(
    state: Record, rules: Record, seat: int, parts: Record, empty: np.uint64, runners: np.uint64, holders: np.uint64
) -> float:
    origin = state.coins[seat, parts.coin].square
    square = origin + parts.shift
    if holds(rules.far_row, square):
        return _WIN
    alone = state.own[seat] & rules.centre & ~bit(origin) == EMPTY
    score = _worth(rules, parts.coin, square, alone) - _worth(rules, parts.coin, origin, alone)
    contests = rules.contested and holders != EMPTY and holds(rules.centre, square)
    if runners != EMPTY:
        blocks = _runners(state, seat, empty ^ bit(origin) ^ bit(square)) == EMPTY
    else:
        blocks = False
        if rank_of(origin) < PACE and _runners(state, seat, empty ^ bit(origin) ^ bit(square)) != EMPTY:
            return _NEVER
    if contests or blocks:
        # Send the coin with the least to shoot.
        can_shoot = state.coins[seat, parts.coin].attacks_left > 0
        score += _BLOCK - _HOLDING_CENTRE * kind_of(parts.coin) * can_shoot
    return score


@compiled
def _worth(rules: Record, number: int, square: int, alone: bool) -> float:
    """Pennies run for the far row, nickels advance through the middle, and dimes stay beside the centre to shoot."""
    worth = _HOLDING_CENTRE if alone and holds(rules.centre, square) else 0.0
    if kind_of(number) == DIME:
        return float(worth + _STEP_FROM_CENTRE * max(rules.from_centre[square], 1))
    if rank_of(square) + PACE >= rules.size - 1:
        worth += _ONE_MOVE_FROM_WINNING
    if kind_of(number) != PENNY or alone:
        worth += _STEP_FROM_CENTRE * rules.from_centre[square]
    return float(worth + _RANK * rank_of(square))


@compiled
def _shot_score(state: Record, rules: Record, seat: int, parts: Record, threats: np.uint64) -> float:
    target = state.coins[1 - seat, parts.target].seen_square
    distance = rules.distances[state.coins[seat, parts.coin].square, target]
    score = _SHOOT + _LIKELIER_HIT * rules.hit_chances[kind_of(parts.coin), distance] + kind_of(parts.target)
    if holds(threats, target):
        score += _SHOOT_THREAT
    if state.coins[1 - seat, partner_of(parts.target)].gone:
        score += _FINISH_PAIR
    return float(score)
