"""A seat's exact odds, taking each of the opponent's nulls as an even chance of a swap.

Odds for single slots can't be updated exactly by themselves: seeing one coin can tell whether another was swapped.
So a seat keeps weighted guesses at where the values that it has seen now lie. The values that it hasn't seen are
equally likely in any slot that a guess leaves open. There is one guess until the opponent picks a known coin, and
seldom more than a few. A guess's `places` packs four bits for each slot: 0 if open, else the value plus one.
"""

import numpy as np

from ...core.bits import size
from ...core.jit.compiling import Record, compiled, inlined
from .state import MAX_COINS

OPEN = -1
_SLOT_BITS = 4
_SLOT_MASK = 15
_LEAST_WEIGHT = 1e-30  # However unlikely the truth has become, it must not round to impossible


@compiled
def value_in(places: int, slot: int) -> int:
    return ((places >> (_SLOT_BITS * slot)) & _SLOT_MASK) - 1


@compiled
def with_value(places: int, slot: int, value: int) -> int:
    return places | ((value + 1) << (_SLOT_BITS * slot))


@compiled
def exchanged(places: int, first: int, second: int) -> int:
    difference = ((places >> (_SLOT_BITS * first)) ^ (places >> (_SLOT_BITS * second))) & _SLOT_MASK
    return places ^ (difference << (_SLOT_BITS * first)) ^ (difference << (_SLOT_BITS * second))


@compiled
def forget(state: Record, rules: Record, seat: int) -> None:
    knowledge = state.knowledge[seat]
    knowledge.guess_count = 1
    knowledge.known = knowledge.fresh = 0
    state.guesses[0, seat].places = 0
    state.guesses[0, seat].weight = 1.0
    for slot in range(MAX_COINS):
        knowledge.before_null[slot] = 0.0
        for owner in range(2):
            knowledge.odds[owner, slot] = 1.0 / rules.coins


@inlined
def _update_odds(state: Record, rules: Record, seat: int, count: int, total: float) -> None:
    """From the seat's `count` guesses, whose weights sum to `total`."""
    knowledge = state.knowledge[seat]
    unseen = rules.coins - size(np.uint64(knowledge.known))
    for owner in range(2):
        target = state.targets[owner]
        is_known = (knowledge.known >> target) & 1
        wanted = target if is_known else OPEN
        share = 1.0 / (total if is_known else total * unseen)
        odds, first = knowledge.odds[owner], state.guesses[0, seat]
        places, chance = first.places, np.float32(first.weight * share)
        for slot in range(MAX_COINS):  # A fixed count unrolls. The odds of slots past the last are never read
            odds[slot] = np.float32(value_in(places, slot) == wanted) * chance
        for index in range(1, count):
            guess = state.guesses[index, seat]
            for slot in range(MAX_COINS):
                odds[slot] = min(odds[slot] + (value_in(guess.places, slot) == wanted) * guess.weight * share, 1.0)


@compiled
def _sift_guesses(state: Record, rules: Record, seat: int, slot: int, value: int, expected: int) -> None:
    kept, total = 0, 0.0
    for index in range(state.knowledge[seat].guess_count):
        places, weight = state.guesses[index, seat].places, state.guesses[index, seat].weight
        if value_in(places, slot) == expected:
            state.guesses[kept, seat].places = with_value(places, slot, value)
            state.guesses[kept, seat].weight = weight
            total += weight
            kept += 1
    new_total = 0.0
    for index in range(kept):
        state.guesses[index, seat].weight = max(state.guesses[index, seat].weight / total, _LEAST_WEIGHT)
        new_total += state.guesses[index, seat].weight
    state.knowledge[seat].guess_count = kept
    _update_odds(state, rules, seat, kept, new_total)


@compiled
def see(state: Record, rules: Record, seat: int, slot: int, value: int) -> None:
    knowledge = state.knowledge[seat]
    expected = value if (knowledge.known >> value) & 1 else OPEN
    knowledge.known |= 1 << value
    knowledge.fresh |= 1 << slot
    knowledge.before_null[slot] = 0.0
    if knowledge.guess_count > 1:
        _sift_guesses(state, rules, seat, slot, value, expected)
    else:  # An only guess is true, and this usual case compiles to no loops
        state.guesses[0, seat].places = with_value(state.guesses[0, seat].places, slot, value)
        _update_odds(state, rules, seat, 1, 1.0)


@compiled
def follow_swap(state: Record, seat: int, first: int, second: int) -> None:
    """The seat itself swapped two coins."""
    knowledge = state.knowledge[seat]
    for index in range(knowledge.guess_count):
        state.guesses[index, seat].places = exchanged(state.guesses[index, seat].places, first, second)
    odds = knowledge.odds
    for owner in range(2):
        odds[owner, first], odds[owner, second] = odds[owner, second], odds[owner, first]


@compiled
def suspect_swap(state: Record, seat: int, first: int, second: int) -> None:
    """The other seat handled two coins."""
    knowledge = state.knowledge[seat]
    count = knowledge.guess_count
    for index in range(count):
        guess = state.guesses[index, seat]
        swapped = exchanged(guess.places, first, second)
        twin = 0
        while twin < count and state.guesses[twin, seat].places != swapped:
            twin += 1
        if twin == count:
            twin = knowledge.guess_count
            knowledge.guess_count += 1
            state.guesses[twin, seat].places = swapped
            state.guesses[twin, seat].weight = 0.0
        # Averaging a pair again, when the loop comes to its other half, changes nothing.
        guess.weight = state.guesses[twin, seat].weight = (guess.weight + state.guesses[twin, seat].weight) / 2
    knowledge.fresh &= ~((1 << first) | (1 << second))
    odds = knowledge.odds
    for slot in range(MAX_COINS):
        knowledge.before_null[slot] = odds[seat, slot] if slot == first or slot == second else 0.0  # noqa: SIM109
    for owner in range(2):
        odds[owner, first] = odds[owner, second] = (odds[owner, first] + odds[owner, second]) / 2
