"""Writes a seat's observation of the Tactical Game. `layouts.py` defines the parts of each observation mode."""

import numpy as np

from ...core.bits import EMPTY, bit, holds, lowest, without_lowest
from ...core.jit.compiling import Array, Record, compiled
from ...core.status import NOBODY, mover
from .board import file_of, is_setting_up, kind_of, rank_of, sight_of, turned
from .layouts import COINS, STRIDE
from .rules import attacks_per_turn
from .state import COIN_FEATURES, FULL, MAX_ATTACKS, NONE, PLANES


@compiled
def observe(state: Record, rules: Record, seat: int, out: Array) -> None:
    if rules.mode == COIN_FEATURES:
        observe_coins(state, rules, seat, out)
        return
    if rules.mode == PLANES:
        _write_planes(state, rules, seat, out)
    else:
        _write_full_state(state, rules, out)
    _write_turn(state, rules, seat, out)


@compiled
def observe_coins(state: Record, rules: Record, seat: int, out: Array) -> None:
    """Do the same as `observe` for the default mode only, so that most envs need not compile the other modes."""
    _write_coins(state, rules, seat, out)
    _write_shots(state, rules, seat, out)
    _write_turn(state, rules, seat, out)


@compiled
def _write_turn(state: Record, rules: Record, seat: int, out: Array) -> None:
    at = rules.at
    status = state.status
    knows_centre = rules.mode == FULL or (status.first != NOBODY and mover(status) == seat)
    for cell in range(rules.size * rules.size if rules.mode == PLANES else 1):
        out[at.setting_up + cell] = is_setting_up(state)
        out[at.to_act + cell] = status.actor == seat
        out[at.held_centre + cell] = state.held_centre and knows_centre
        out[at.turn + cell] = status.turn / rules.max_turns


@compiled
def _recency(state: Record, enemy: Record) -> float:
    return 1.0 if enemy.visible else float(1.0 / (1 + state.status.turn - enemy.seen_turn))


@compiled
def _write_square(rules: Record, index: int, square: int, out: Array) -> None:
    out[rules.at.rank + STRIDE * index + rank_of(square)] = 1.0
    out[rules.at.file + STRIDE * index + file_of(square)] = 1.0


@compiled
def _write_readiness(rules: Record, index: int, coin: Record, out: Array) -> None:
    out[rules.at.may_move + index] = coin.may_move
    out[rules.at.attacks_left + index] = coin.attacks_left / MAX_ATTACKS


@compiled
def _write_coins(state: Record, rules: Record, seat: int, out: Array) -> None:
    at = rules.at
    scale = 1.0 / (rules.size - 1)
    for index in range(2 * COINS):
        is_own = index < COINS
        coin = state.coins[seat, index] if is_own else state.coins[1 - seat, index - COINS]
        square = coin.square if is_own else coin.seen_square
        out[at.alive + index] = not coin.gone
        if square == NONE:
            continue
        visible = is_own or coin.visible
        out[at.visible + index] = visible
        out[at.recency + index] = 1.0 if is_own else _recency(state, coin)
        out[at.position + 2 * index] = rank_of(square) * scale
        out[at.position + 2 * index + 1] = file_of(square) * scale
        out[at.in_centre + index] = visible and holds(rules.centre, square)
        _write_square(rules, index, square, out)
        if is_own:
            _write_readiness(rules, index, coin, out)


@compiled
def _write_shots(state: Record, rules: Record, seat: int, out: Array) -> None:
    """Write the `hit_chance` and `danger` parts."""
    at = rules.at
    longest = max(rules.ranges[0], rules.ranges[1], rules.ranges[2])
    # First collect the (target, own coin) pairs that may be in range as a bit set. Doing so without branches avoids
    # branch mispredictions.
    near = EMPTY
    for target in range(COINS):
        enemy = state.coins[1 - seat, target]
        distances = rules.distances[enemy.seen_square]
        for number in range(COINS):
            coin = state.coins[seat, number]
            is_near = enemy.visible & (not coin.gone) & (distances[coin.square] <= longest)
            near |= bit(STRIDE * target + number) * np.uint64(is_near)
    while near != EMPTY:
        target, number = divmod(lowest(near), STRIDE)
        coin = state.coins[seat, number]
        distance = rules.distances[coin.square, state.coins[1 - seat, target].seen_square]
        chance = rules.hit_chances[kind_of(number), distance]
        out[at.hit_chance + COINS * number + target] = chance * (coin.attacks_left > 0)
        _add_danger(out, at.danger + COINS + target, number, chance)
        _add_danger(out, at.danger + number, target, rules.hit_chances[kind_of(target), distance])
        near = without_lowest(near)


@compiled
def _add_danger(out: Array, where: int, attacker: int, chance: float) -> None:
    """Combine the hit probability in `out[where]` with that of all the attacks that one coin has in a turn."""
    for attack in range(MAX_ATTACKS):
        out[where] += (1 - out[where]) * chance * (attack < attacks_per_turn(attacker))


@compiled
def _cell(rules: Record, square: int) -> int:
    return int(rank_of(square) * rules.size + file_of(square))


@compiled
def _write_planes(state: Record, rules: Record, seat: int, out: Array) -> None:
    at = rules.at
    area = rules.size * rules.size
    for number in range(COINS):
        coin = state.coins[seat, number]
        enemy = state.coins[1 - seat, number]
        plane = number * area
        if coin.square != NONE:
            out[at.own + plane + _cell(rules, coin.square)] = 1.0
            _write_readiness(rules, _cell(rules, coin.square), coin, out)
        if enemy.seen_square != NONE:
            out[at.enemy + plane + _cell(rules, enemy.seen_square)] = enemy.visible
            out[at.remembered + plane + _cell(rules, enemy.seen_square)] = _recency(state, enemy)
        for cell in range(area):
            out[at.enemy_alive + plane + cell] = not enemy.gone
    sight = sight_of(state, rules, seat)
    for square in range(rules.last_square + 1):
        if holds(rules.board, square):
            out[at.centre + _cell(rules, square)] = holds(rules.centre, square)
            out[at.sight + _cell(rules, square)] = holds(sight, square)


@compiled
def _write_full_state(state: Record, rules: Record, out: Array) -> None:
    for seat in range(2):
        for number in range(COINS):
            coin = state.coins[seat, number]
            index = seat * COINS + number
            out[rules.at.alive + index] = not coin.gone
            _write_readiness(rules, index, coin, out)
            if coin.square != NONE:
                _write_square(rules, index, coin.square if seat == 0 else turned(rules, coin.square), out)
