"""Samples a complete game of Which Coin that is consistent with what one seat knows (a determinization)."""

from ...core.jit.compiling import Record, compiled
from ...core.status import DIE, await_chance
from ...core.streams import below, uniform
from .knowledge import OPEN, exchanged, follow_swap, forget, see, suspect_swap, value_in, with_value
from .observation import is_own_turn, turns_begun
from .rules import apply_action, apply_chance, start
from .state import NONE


@compiled
def resample(state: Record, rules: Record, seat: int, stream: Record, drawn: Record) -> None:
    """Fill `drawn` with a game sampled from the belief of `seat`.

    This samples the current placement of the coins, and then walks back through the null turns to the deal, sampling
    each of the opponent's swaps from its exact posterior. Replaying the game from that deal gives the opponent the
    observations and the belief that go with the sample.
    """
    order = _draw_order(state, rules, seat, stream)
    for number in range(state.status.turn - 1, -1, -1):
        action = state.turns[number].action
        if action < rules.first_pair:
            continue
        other_order = exchanged(order, rules.shows[action, 0], rules.shows[action, 1])
        if is_own_turn(state, seat, number):
            swapped = state.turns[number].swapped
        else:
            _rebuild_belief(state, rules, seat, number, drawn)
            kept = _weight_of(drawn, rules, seat, order)
            changed = _weight_of(drawn, rules, seat, other_order)
            swapped = uniform(stream) * (kept + changed) < changed
        drawn.turns[number].swapped = swapped
        if swapped:
            order = other_order

    start(drawn, rules)
    for owner in range(2):
        drawn.targets[owner] = state.targets[owner]
    for slot in range(rules.coins):
        drawn.coins[slot] = value_in(order, slot)
    drawn.status.first = state.status.first
    await_chance(drawn.status, DIE, rules.faces)
    for number in range(turns_begun(state)):
        turn = state.turns[number]
        second_step = rules.swap if drawn.turns[number].swapped else rules.put_back
        apply_chance(drawn, rules, turn.roll)
        if turn.action != NONE:
            apply_action(drawn, rules, turn.action)
        if turn.action >= rules.first_pair and number < state.status.turn:
            apply_action(drawn, rules, second_step)


@compiled
def _draw_order(state: Record, rules: Record, seat: int, stream: Record) -> int:
    """Sample a placement of all coins: pick a guess by its weight, and put the unseen values in its open slots."""
    knowledge = state.knowledge[seat]
    order = 0
    total = 0.0
    for index in range(knowledge.guess_count):
        guess = state.guesses[index, seat]
        total += guess.weight
        if uniform(stream) * total < guess.weight:
            order = guess.places
    for value in range(rules.coins):
        if not (knowledge.known >> value) & 1:
            slot = below(stream, rules.coins)
            while value_in(order, slot) != OPEN:
                slot = below(stream, rules.coins)
            order = with_value(order, slot, value)
    return order


@compiled
def _rebuild_belief(state: Record, rules: Record, seat: int, turns: int, scratch: Record) -> None:
    """Rebuild in `scratch` the belief that the seat had after the first `turns` turns."""
    forget(scratch, rules, seat)
    for owner in range(2):
        scratch.targets[owner] = state.targets[owner]
    for number in range(turns):
        turn = state.turns[number]
        first, second = rules.shows[turn.action, 0], rules.shows[turn.action, 1]
        if is_own_turn(state, seat, number):
            for index in range(2):
                if rules.shows[turn.action, index] != NONE:
                    see(scratch, rules, seat, rules.shows[turn.action, index], turn.values[index])
            if turn.swapped:
                follow_swap(scratch, seat, first, second)
        elif turn.action >= rules.first_pair:
            suspect_swap(scratch, seat, first, second)


@compiled
def _weight_of(state: Record, rules: Record, seat: int, order: int) -> float:
    """Return the weight of the seat's guess that agrees with the full placement `order`, or 0 if none does."""
    knowledge = state.knowledge[seat]
    places = 0
    for slot in range(rules.coins):
        if (knowledge.known >> value_in(order, slot)) & 1:
            places = with_value(places, slot, value_in(order, slot))
    for index in range(knowledge.guess_count):
        if state.guesses[index, seat].places == places:
            return float(state.guesses[index, seat].weight)
    return 0.0
