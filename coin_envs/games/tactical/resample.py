"""Samples a complete Tactical Game that is consistent with what the seat to act knows (a determinization)."""

from ...core.bits import holds
from ...core.jit.compiling import Record, compiled
from ...core.streams import below
from .board import is_setting_up, put, rank_of, sight_of, turned, update_sight
from .layouts import COINS
from .rules import await_placement, list_actions, place_on_free_file, start
from .state import NONE, PACE

_ATTEMPTS = 32


@compiled
def resample(state: Record, rules: Record, seat: int, stream: Record, drawn: Record) -> None:
    start(drawn, rules)
    if is_setting_up(state):
        for number in range(COINS if seat == 1 else 0):
            place_on_free_file(drawn, rules, below(stream, rules.size - number))
    for number in range(COINS):
        own = state.coins[seat, number]
        enemy = state.coins[1 - seat, number]
        own_copy = drawn.coins[seat, number]
        enemy_copy = drawn.coins[1 - seat, number]
        put(drawn, rules, seat, number, own.square)
        own_copy.gone = own.gone
        own_copy.may_move = own.may_move
        own_copy.attacks_left = own.attacks_left
        enemy_copy.gone = enemy.gone
        enemy_copy.seen_square = enemy.seen_square
        enemy_copy.seen_turn = enemy.seen_turn
        if enemy.visible:
            put(drawn, rules, 1 - seat, number, turned(rules, enemy.seen_square))
    drawn.placed = state.placed
    if is_setting_up(state):
        await_placement(drawn, rules)
        return

    drawn.held_centre = state.held_centre
    drawn.status.first = state.status.first
    drawn.status.turn = state.status.turn
    for attempt in range(_ATTEMPTS + 1):
        # The coins that are placed first can take all the squares that a later coin could have reached, so this may
        # need several attempts. The last attempt ignores how far a coin could have moved.
        if _place_hidden_coins(state, rules, seat, stream, drawn, attempt < _ATTEMPTS):
            break
    update_sight(drawn, rules)  # The sample assumes that the opponent remembers only the coins that it can see now.
    list_actions(drawn, rules)


@compiled
def _place_hidden_coins(
    state: Record, rules: Record, seat: int, stream: Record, drawn: Record, within_reach: bool
) -> bool:
    """Put each unseen enemy coin on a random hidden square, and return whether all of them found one.

    With `within_reach`, a coin only goes to a square that it has had time to reach since it was last seen.
    """
    for number in range(COINS):
        if not state.coins[1 - seat, number].visible:
            put(drawn, rules, 1 - seat, number, NONE)
    for number in range(COINS):
        enemy = state.coins[1 - seat, number]
        if enemy.visible or enemy.gone:
            continue
        hidden = rules.board & ~sight_of(drawn, rules, seat) & ~drawn.occupied[seat]
        # The current turn is the seat's own, so the enemy has had every second turn before it.
        steps = PACE * ((state.status.turn - enemy.seen_turn + 1) // 2)
        chosen = NONE
        candidates = 0
        for square in range(rules.last_square + 1):
            if not holds(hidden, square) or holds(rules.far_row, turned(rules, square)):
                continue
            if enemy.seen_square == NONE:
                distance = rank_of(turned(rules, square))
            else:
                distance = rules.distances[enemy.seen_square, square]
            if distance <= steps or not within_reach:
                candidates += 1
                # Reservoir sampling picks uniformly among the candidates without storing them.
                if below(stream, candidates) == 0:
                    chosen = square
        if chosen == NONE:
            return False
        put(drawn, rules, 1 - seat, number, turned(rules, chosen))
    return True
