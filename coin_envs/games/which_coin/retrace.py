"""Reconstructs, from a state of Which Coin, the chance outcomes and actions that led to it."""

import numpy as np

from ...core.jit.compiling import Array, Record, compiled
from .knowledge import exchanged, value_in, with_value
from .observation import turns_begun
from .state import NONE

OPENING_STEPS = _TARGETS, _COINS, _FIRST = range(3)
TURN_STEPS = _ROLL, _ACTION, _PUT_DOWN = range(3)


def retrace(states: Array, rules: Array) -> Array:
    """Return one row of steps for each unfinished game in `states`. NONE pads the steps that a game didn't have."""
    turns = int(states["status"]["turn"].max()) + 1
    opening = np.full((len(states), len(OPENING_STEPS)), NONE, np.int64)
    later = np.full((len(states), turns, len(TURN_STEPS)), NONE, np.int64)
    _write_steps(states, rules, opening, later)
    return np.hstack([opening, later.reshape(len(states), -1)])


@compiled
def _write_steps(states: Array, rules_array: Array, opening: Array, later: Array) -> None:
    rules = rules_array[0]
    for row in range(len(states)):
        state = states[row]
        if rules.draws_targets:
            own = state.targets[0]
            other = state.targets[1]
            opening[row, _TARGETS] = own * (rules.coins - 1) + other - (other > own)
        opening[row, _COINS] = _deal_number(state, rules)
        opening[row, _FIRST] = state.status.first
        for number in range(turns_begun(state)):
            turn = state.turns[number]
            steps = later[row, number]
            steps[_ROLL] = turn.roll
            steps[_ACTION] = turn.action
            if turn.action >= rules.first_pair and number < state.status.turn:
                steps[_PUT_DOWN] = rules.swap if turn.swapped else rules.put_back


@compiled
def _deal_number(state: Record, rules: Record) -> int:
    """Return the chance outcome of the deal: the lexicographic rank of the placement before any swap."""
    order = 0
    for slot in range(rules.coins):
        order = with_value(order, slot, state.coins[slot])
    for number in range(state.status.turn - 1, -1, -1):
        turn = state.turns[number]
        if turn.swapped:
            order = exchanged(order, rules.shows[turn.action, 0], rules.shows[turn.action, 1])
    before = 0
    for slot in range(rules.coins):
        before *= rules.coins - slot
        for later in range(slot + 1, rules.coins):
            before += value_in(order, later) < value_in(order, slot)
    return before
