"""Action values by one-turn lookahead: the value network evaluates the belief that follows each public action.

`beliefs.py` defines worlds, types, options and findings. The *responder* is a seat that plays a best response.
"""

import numpy as np

from ....core.bits import EMPTY, lowest, without_lowest
from ....core.jit.compiling import Array, Record, compiled, record
from ....core.jit.intrinsics import copy_record
from ..state import MAX_FACES, MAX_PAIRS
from .beliefs import (
    FINDINGS,
    MAX_OPTIONS,
    MAX_WORLDS,
    MOVER,
    POLICY,
    TYPE_CODES,
    WAITER,
    finding_of,
    is_landing,
    option_of,
    share_of_type,
    step,
)
from .features import RESPONDER_MOVES
from .forward import BELIEFS_AT_ONCE, run_value

KEPT, SWAPPED = range(2)

ACTION_VALUES = record(
    options=(np.float32, (MAX_FACES, MAX_OPTIONS)),  # The expected reward of each option after each roll.
    swaps=(np.float32, (MAX_PAIRS, FINDINGS, 2)),  # That of keeping and of swapping each pair, given the finding.
    findings=(np.float32, (MAX_PAIRS, FINDINGS)),  # The probability of each finding, if the type picks the pair.
)
"""What the choices of one of the mover's types are worth."""

LOOKAHEAD = record(
    action_values=(ACTION_VALUES, TYPE_CODES),
    choices=(POLICY, TYPE_CODES),  # How each type plays the turn: by the policy, or as a best response.
    world_values=(np.float32, (MAX_FACES, MAX_WORLDS)),  # The mover's value by roll and world, under `choices`.
    returns=(np.float32, (MAX_OPTIONS, MAX_WORLDS, 2)),  # The mover's value by option, world and KEPT or SWAPPED.
    successors=(np.int16, (BELIEFS_AT_ONCE, MAX_WORLDS, 2)),
    waiting_options=(np.int64, BELIEFS_AT_ONCE),  # The option that led to each belief queued for `run_value`.
)


@compiled
def _write_returns(
    plan: Record, parameters: Array, rules: Record, work: Record, look: Record, belief: Record, roll: int,
    actions: np.uint64, role: int,
) -> None:  # fmt: skip
    """Fill `look.returns` for these actions: exactly if the game ends, and otherwise from the value network."""
    waiting = 0
    while actions != EMPTY:
        action = lowest(actions)
        actions = without_lowest(actions)
        returns = look.returns[option_of(rules, action)]
        if is_landing(rules, action):
            for index in range(belief.world_count):
                wins = belief.worlds[index].slots[MOVER] == rules.shows[action, 0]
                returns[index, KEPT] = returns[index, SWAPPED] = 1 if wins else -1
        elif belief.turn + 1 >= rules.max_turns:
            for index in range(belief.world_count):
                returns[index, KEPT] = returns[index, SWAPPED] = 0
        else:
            step(
                belief, rules, roll, action, work.policy, work.policy, work.children[waiting], look.successors[waiting]
            )
            look.waiting_options[waiting] = option_of(rules, action)
            waiting += 1

        if waiting == BELIEFS_AT_ONCE or (waiting and actions == EMPTY):
            # The seats exchange sides in a child, so its role and its values change sign.
            run_value(plan, parameters, rules, work, waiting, -role)
            for number in range(waiting):
                returns = look.returns[look.waiting_options[number]]
                for index in range(belief.world_count):
                    for swap in range(2):
                        returns[index, swap] = -work.child_values[number, look.successors[number, index, swap]]
            waiting = 0


@compiled
def _settle_swaps(rules: Record, look: Record, belief: Record, action: int, responds: bool) -> None:
    """Compute each type's action values for keeping and for swapping a pair.

    Then overwrite each world's `KEPT` return with its expected return, given how often its type swaps.
    """
    pair = option_of(rules, action)
    first = rules.shows[action, 0]
    second = rules.shows[action, 1]
    returns = look.returns[pair]
    for index in range(belief.type_counts[MOVER]):
        values = look.action_values[index]
        for finding in range(FINDINGS):
            values.findings[pair, finding] = 0
            for swap in range(2):
                values.swaps[pair, finding, swap] = 0

    for index in range(belief.world_count):
        world = belief.worlds[index]
        values = look.action_values[world.types[MOVER]]
        finding = finding_of(world.slots[MOVER], world.slots[WAITER], first, second)
        share = share_of_type(belief, world, MOVER)
        values.findings[pair, finding] += share
        for swap in range(2):
            values.swaps[pair, finding, swap] += share * returns[index, swap]

    for index in range(belief.type_counts[MOVER]):
        values = look.action_values[index]
        for finding in range(FINDINGS):
            if values.findings[pair, finding] > 0:
                swaps = values.swaps[pair, finding]
                for swap in range(2):
                    swaps[swap] /= values.findings[pair, finding]
                if responds and swaps[SWAPPED] != swaps[KEPT]:
                    look.choices[index].swaps[pair, finding] = swaps[SWAPPED] > swaps[KEPT]

    for index in range(belief.world_count):
        world = belief.worlds[index]
        finding = finding_of(world.slots[MOVER], world.slots[WAITER], first, second)
        chance = look.choices[world.types[MOVER]].swaps[pair, finding]
        returns[index, KEPT] += chance * (returns[index, SWAPPED] - returns[index, KEPT])


@compiled
def _take_best_option(rules: Record, actions: np.uint64, values: Array, choices: Array) -> None:
    best = option_of(rules, lowest(actions))
    while actions != EMPTY:
        option = option_of(rules, lowest(actions))
        actions = without_lowest(actions)
        if values[option] > values[best]:
            best = option
    for option in range(MAX_OPTIONS):
        choices[option] = option == best


@compiled
def look_ahead(
    plan: Record, parameters: Array, rules: Record, work: Record, look: Record, belief: Record, roll: int,
    actions: np.uint64, role: int,
) -> None:  # fmt: skip
    """Fill one roll's part of the `action_values`, `choices` and `world_values` of `look`.

    Args:
        work: Scratch space, whose `policy` has been written for this belief and roll.
        look: A `LOOKAHEAD` record, for which `start_choices` has been called.
        belief: The belief at the start of the turn.
        actions: The moves, landings or pairs to consider, as bits.
        role: With `RESPONDER_MOVES`, each type takes the choice with the highest value. The belief is still updated as
            if it followed the policy, because that is what the exploited agent assumes.
    """
    _write_returns(plan, parameters, rules, work, look, belief, roll, actions, role)
    for index in range(belief.type_counts[MOVER]):
        for option in range(MAX_OPTIONS):
            look.action_values[index].options[roll, option] = 0

    remaining = actions
    while remaining != EMPTY:
        action = lowest(remaining)
        remaining = without_lowest(remaining)
        option = option_of(rules, action)
        if action >= rules.first_pair:
            _settle_swaps(rules, look, belief, action, role == RESPONDER_MOVES)
        for index in range(belief.world_count):
            mover = belief.worlds[index].types[MOVER]
            share = share_of_type(belief, belief.worlds[index], MOVER)
            look.action_values[mover].options[roll, option] += share * look.returns[option, index, KEPT]

    if role == RESPONDER_MOVES:
        for index in range(belief.type_counts[MOVER]):
            values = look.action_values[index].options[roll]
            _take_best_option(rules, actions, values, look.choices[index].options[roll])

    for index in range(belief.world_count):
        choices = look.choices[belief.worlds[index].types[MOVER]].options[roll]
        total = np.float32(0)
        for option in range(MAX_OPTIONS):
            if choices[option] > 0:
                total += choices[option] * look.returns[option, index, KEPT]
        look.world_values[roll, index] = total


@compiled
def start_choices(work: Record, look: Record, belief: Record) -> None:
    """Copy `work.policy` into `look.choices`. For a responder, `look_ahead` then overwrites it with greedy choices."""
    for index in range(belief.type_counts[MOVER]):
        copy_record(work.policy[index], look.choices[index])
