"""The rules of the Tactical Game."""

from ...core.bits import EMPTY, holds, in_each_byte, lowest, size, store_bytes, without_lowest
from ...core.jit.compiling import Record, compiled
from ...core.status import DIE, FIRST, NOBODY, TURN_LIMIT, allow, await_chance, await_seat, begin, finish, mover
from .board import (
    controls_centre,
    file_of,
    files_round,
    is_setting_up,
    kind_of,
    look_around,
    partner_of,
    put,
    rank_of,
    reach,
    turned,
)
from .layouts import COINS, STRIDE
from .state import (
    CENTRE,
    DIME,
    END_TURN,
    FACES,
    FAR_HIT,
    FAR_ROW,
    FIRST_ATTACK,
    FIRST_MOVE,
    FIRST_PUSH,
    MOST_ATTACKS,
    NEAR_HIT,
    NICKEL,
    NONE,
    OFFSET_COUNT,
    PAIR,
    PENNY,
    PLACEMENT,
    SPAN,
)


@compiled
def start(state: Record, rules: Record) -> None:
    begin(state.status)
    state.placed = state.attack = 0
    state.held_centre = False
    for seat in range(2):
        state.own[seat] = state.occupied[seat] = EMPTY
        for number in range(COINS):
            coin = state.coins[seat, number]
            coin.square = coin.seen_square = NONE
            coin.gone = coin.may_move = coin.visible = False
            coin.attacks_left = coin.seen_turn = 0
    await_placement(state, rules)


@compiled
def apply_chance(state: Record, rules: Record, outcome: int) -> None:
    status = state.status
    if status.chance == PLACEMENT:
        place_on_free_file(state, rules, outcome)
        return
    if status.chance == FIRST:
        status.first = outcome
        _begin_turn(state, rules)
    elif _resolve_attack(state, rules, outcome + 1):
        return
    _await_action(state, rules)


@compiled
def apply_action(state: Record, rules: Record, action: int) -> None:
    status = state.status
    if action < FIRST_MOVE:
        _place(state, rules, action)
        return
    seat, parts = mover(status), rules.actions[action]
    if action == END_TURN:
        if not _end_turn(state, rules):
            _await_action(state, rules)
        return
    coin = state.coins[seat, parts.coin]
    if action < FIRST_ATTACK:
        coin.may_move, coin.attacks_left = False, 0
        if not _shift(state, rules, seat, parts.coin, coin.square + parts.shift):
            _await_action(state, rules)
    else:
        coin.may_move = coin.may_move and kind_of(parts.coin) == NICKEL
        coin.attacks_left -= 1
        state.attack = action
        await_chance(status, DIE, FACES)


@compiled
def await_placement(state: Record, rules: Record) -> None:
    seat, number = divmod(state.placed, COINS)
    if not is_setting_up(state):
        look_around(state, rules)
        await_chance(state.status, FIRST, 2)
    elif rules.random_setup:
        await_chance(state.status, PLACEMENT, rules.size - number)
    else:
        await_seat(state.status, seat)
        for file in range(rules.size):
            if not holds(state.own[seat], file):
                allow(state.status, file)


@compiled
def _place(state: Record, rules: Record, file: int) -> None:
    seat, number = divmod(state.placed, COINS)
    put(state, rules, seat, number, file)
    state.placed += 1
    await_placement(state, rules)


@compiled
def place_on_free_file(state: Record, rules: Record, index: int) -> None:
    free = ~state.own[state.placed // COINS]
    for _ in range(index):
        free = without_lowest(free)
    _place(state, rules, lowest(free))


@compiled
def attacks_per_turn(number: int) -> int:
    return MOST_ATTACKS if kind_of(number) == DIME else 1


@compiled
def _begin_turn(state: Record, rules: Record) -> None:
    seat = mover(state.status)
    state.held_centre = controls_centre(state, rules, seat)
    for number in range(COINS):
        coin = state.coins[seat, number]
        coin.may_move = not coin.gone
        coin.attacks_left = 0 if coin.gone else attacks_per_turn(number)


@compiled
def _end_turn(state: Record, rules: Record) -> bool:
    """Like the other steps that can end the game, this returns whether it did."""
    status = state.status
    seat = mover(status)
    if state.held_centre and controls_centre(state, rules, seat):
        return _finish(state, rules, seat, CENTRE)
    if status.turn + 1 >= rules.max_turns:
        return _finish(state, rules, NOBODY, TURN_LIMIT)
    _close_turn(state, rules)
    _begin_turn(state, rules)
    return False


@compiled
def _close_turn(state: Record, rules: Record) -> None:
    seat = mover(state.status)
    for number in range(COINS):
        state.coins[seat, number].may_move = False
        state.coins[seat, number].attacks_left = 0
    state.held_centre = False
    state.status.turn += 1
    look_around(state, rules)


@compiled
def _finish(state: Record, rules: Record, winner: int, reason: int) -> bool:
    _close_turn(state, rules)
    finish(state.status, winner, reason)
    return True


@compiled
def _shift(state: Record, rules: Record, seat: int, number: int, square: int) -> bool:
    """A coin moves, or is pushed."""
    put(state, rules, seat, number, square)
    if holds(rules.far_row, square):
        return _finish(state, rules, seat, FAR_ROW)
    if rules.fog:
        look_around(state, rules)
    else:
        state.coins[seat, number].seen_square = turned(rules, square)
    return False


@compiled
def _resolve_attack(state: Record, rules: Record, roll: int) -> bool:
    seat, parts = mover(state.status), rules.actions[state.attack]
    attacker, target = state.coins[seat, parts.coin], state.coins[1 - seat, parts.target]
    if roll < (NEAR_HIT if rules.distances[attacker.square, target.seen_square] == 1 else FAR_HIT):
        return False
    if state.attack >= FIRST_PUSH:
        behind = _push_square(state, rules, seat, attacker.square, target.seen_square)
        return _shift(state, rules, 1 - seat, parts.target, turned(rules, behind))
    put(state, rules, 1 - seat, parts.target, NONE)
    target.gone = True
    if state.coins[1 - seat, partner_of(parts.target)].gone:
        return _finish(state, rules, seat, PAIR)
    look_around(state, rules)
    return False


@compiled
def _push_square(state: Record, rules: Record, seat: int, penny: int, target: int) -> int:
    """The square that a push would send the target to, or NONE if there can be no push."""
    rank, file = 2 * rank_of(target) - rank_of(penny), 2 * file_of(target) - file_of(penny)
    if rules.distances[penny, target] != 1 or not (0 <= rank < rules.size and 0 <= file < rules.size):
        return NONE
    square = rank * STRIDE + file
    return NONE if holds(state.occupied[seat], square) else square


@compiled
def _await_action(state: Record, rules: Record) -> None:
    list_actions(state, rules)
    while state.status.legal_count == 1 and not _end_turn(state, rules):
        list_actions(state, rules)


@compiled
def list_actions(state: Record, rules: Record) -> None:
    status = state.status
    seat = mover(status)
    await_seat(status, seat)
    empty = rules.board & ~state.occupied[seat]
    count = 0  # Kept in a register: `allow` would go through memory for each of some sixty moves
    for number in range(COINS):
        coin = state.coins[seat, number]
        if coin.may_move:
            squares, first_action = reach(coin.square, empty), in_each_byte(FIRST_MOVE + OFFSET_COUNT * number)
            for rank in range(SPAN):  # A rank's moves at once; the next rank overwrites the bytes to spare
                files = files_round(coin.square, squares, rank)
                store_bytes(status.legal, count, first_action + rules.offset_bytes[rank, files])
                count += size(files)
    moves = count

    for number in range(COINS):
        coin = state.coins[seat, number]
        if coin.attacks_left > 0:
            distances, longest = rules.distances[coin.square], rules.ranges[kind_of(number)]
            for target in range(COINS):  # With no branch for the CPU to guess wrong
                enemy = state.coins[1 - seat, target]
                status.legal[count] = FIRST_ATTACK + COINS * number + target
                count += enemy.visible & (distances[enemy.seen_square] <= longest)
    status.legal_count = count
    for index in range(moves, count):
        parts = rules.actions[status.legal[index]]
        if kind_of(parts.coin) == PENNY:
            penny, enemy = state.coins[seat, parts.coin], state.coins[1 - seat, parts.target]
            if _push_square(state, rules, seat, penny.square, enemy.seen_square) != NONE:
                allow(status, FIRST_PUSH + COINS * parts.coin + parts.target)
    allow(status, END_TURN)
