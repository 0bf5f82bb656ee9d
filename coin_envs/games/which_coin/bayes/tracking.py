"""Plays one seat: follows the public belief and the seat's own type through the `present` observations of a game.

The agent's memory holds the belief at its last decision. The next observation tells what it did then, what it saw, and
what the opponent has done since, which is enough to bring the belief up to date. `beliefs.py` defines worlds, types
and findings. A *pick* is the action of picking up a pair of coins, which the seat then swaps or puts back.
"""

import math

import numpy as np

from ....core.bits import bit, holds, size
from ....core.jit.compiling import Array, Record, compiled, record, without_gil
from ..state import MAX_COINS, NONE, NULL
from .beliefs import (
    BELIEF,
    FINDINGS,
    MAX_OPTIONS,
    MAX_TYPES,
    MAX_WORLDS,
    MOVER,
    NEVER_SEEN,
    TYPE_CODES,
    WAITER,
    add_keyed_world,
    clear,
    deal,
    finding_of,
    normalise,
    option_of,
    prune,
    step,
    type_code,
)
from .certainty import ALL_ORDERS, WORDS, exchange, see, sound_actions
from .features import RESPONDER_MOVES, SELF_PLAY
from .forward import BELIEFS_AT_ONCE, queue_types, run_policy, write_policy
from .lookahead import KEPT, SWAPPED, look_ahead, start_choices
from .policy_cache import cache_key, look_up, store

_REMEMBERED_TYPES = MAX_TYPES + 1  # The seat's own type is kept even if it is not among the likeliest.
_MAX_MOVES = 8  # One roll's moves all end on the same colour of a chequerboard, so on at most half of the spaces.
_OWN_TYPE_REACH = 0.1  # Pruning treats the seat's own type as at least this likely.
_LEAST_PROBABILITY = 1e-30
_NEVER = -1e4  # A logit whose probability is exactly 0. It is finite, so that any mask leaves a distribution.

MEMORY = record(
    world_count=np.float32,  # Zero before the seat's first decision.
    own_code=np.float32,
    pawn=np.float32,
    turn=np.float32,
    roll=np.float32,
    pick=np.float32,  # The action that picked up a pair, if the last decision was whether to swap it. Else zero.
    finding=np.float32,  # What that pair showed.
    keys=(np.float32, MAX_WORLDS),  # A key is below 2**24, so float32 holds it exactly.
    weights=(np.float32, MAX_WORLDS),
    # Each type's action probabilities at the last decision, which save running the policy network again. `choices` has
    # a column for each legal move, in the order of the actions. After a pick, column 0 holds the probability of that
    # pick, and `swaps` holds the probability of swapping for each finding.
    choices=(np.float32, (_REMEMBERED_TYPES, _MAX_MOVES)),
    swaps=(np.float32, (_REMEMBERED_TYPES, FINDINGS)),
    ruled_out=(np.float32, WORDS),  # The set of the orders of the coins that the seat knows to be false.
)
"""An agent's memory is a row of float32, whose parts this record names."""
MEMORY_SIZE = MEMORY.itemsize // np.float32().itemsize

TRACKER = record(
    belief=BELIEF,
    child=BELIEF,
    own_code=np.int64,
    cache_key=np.uint64,
    cached_at=np.int64,  # Where the cache holds the policy network's last hidden layer for the belief.
    opponent_roll=np.int64,
    opponent_action=np.int64,  # The opponent's move or pick since the seat's last decision, or NONE.
    successors=(np.int16, (MAX_WORLDS, 2)),
    protected=(np.uint8, 2 * MAX_WORLDS),
    heaviest=(np.int16, (MAX_COINS, MAX_COINS)),
    orders=(np.int64, WORDS),  # The set of the orders of the coins that the seat's sightings allow.
    earlier_orders=(np.int64, WORDS),
)
"""Scratch space for one decision."""


@compiled
def _marked(observation: Array, start: int, length: int) -> int:
    """The first index that is set in a part of the observation, or NONE."""
    for index in range(length):
        if observation[start + index] > 0:
            return index
    return NONE


@compiled
def _marked_pair(observation: Array, rules: Record, start: int) -> int:
    """The action that picks the two slots that are set in a part of the observation, or NONE."""
    for action in range(rules.first_pair, rules.put_back):
        if observation[start + rules.shows[action, 0]] > 0 and observation[start + rules.shows[action, 1]] > 0:
            return action
    return NONE


@compiled
def _observed_finding(observation: Array, rules: Record, action: int) -> int:
    """Read from the observation the finding of the seat's own last move or pick, which is `action`."""
    own_value = _marked(observation, rules.at.own_target, rules.coins)
    other_value = _marked(observation, rules.at.opponent_target, rules.coins)
    own_slot = other_slot = NEVER_SEEN
    for slot in rules.shows[action]:
        if slot != NONE:
            value = _marked(observation, rules.at.seen + slot * rules.coins, rules.coins)
            if value == own_value:
                own_slot = slot
            elif value == other_value:
                other_slot = slot
    return finding_of(own_slot, other_slot, rules.shows[action, 0], rules.shows[action, 1])


@compiled
def _whole_number(value: float, limit: int) -> int:
    """Convert a number to an index below `limit`, or 0 if out of range: `predict`'s caller can pass any memory."""
    return int(value) if 0 <= value < limit else 0


@compiled
def _start_afresh(tracker: Record, rules: Record) -> None:
    deal(tracker.belief, rules)
    tracker.own_code = type_code(NEVER_SEEN, NEVER_SEEN, 0)


@compiled
def _recall(tracker: Record, rules: Record, memory: Record) -> None:
    """Rebuild the belief and the seat's own type from a memory. An empty or invalid one gives the opening belief."""
    belief = tracker.belief
    clear(belief, _whole_number(memory.pawn, rules.spaces + 1), _whole_number(memory.turn, rules.max_turns))
    for index in range(_whole_number(memory.world_count, MAX_WORLDS + 1)):
        add_keyed_world(belief, rules, _whole_number(memory.keys[index], 1 << 24), memory.weights[index])
    tracker.own_code = _whole_number(memory.own_code, TYPE_CODES)
    if belief.type_indices[MOVER, tracker.own_code] == NONE:
        _start_afresh(tracker, rules)
    else:
        normalise(belief)


@compiled
def _choice_column(rules: Record, pawn: int, roll: int, action: int) -> int:
    """Where `MEMORY.choices` holds the probability of a move or a pick."""
    earlier_moves = size(rules.moves[pawn, roll] & (bit(action) - np.uint64(1)))
    return 0 if action >= rules.first_pair else min(earlier_moves, _MAX_MOVES - 1)


@compiled
def _remember(
    tracker: Record, rules: Record, policy: Array, roll: int, pick: int, finding: int, memory: Record
) -> None:
    """Write the belief into a memory of zeros."""
    belief = tracker.belief
    memory.world_count = belief.world_count
    memory.own_code = tracker.own_code
    memory.pawn = belief.pawn
    memory.turn = belief.turn
    memory.roll = roll
    for word in range(WORDS):
        memory.ruled_out[word] = ALL_ORDERS - tracker.orders[word]
    for index in range(belief.world_count):
        memory.keys[index] = belief.worlds[index].key
        memory.weights[index] = belief.worlds[index].weight
    if pick != NONE:
        memory.pick = pick
        memory.finding = finding
    for action in range(rules.put_back):
        if action == pick or (action < rules.spaces and holds(rules.moves[belief.pawn, roll], action)):
            column = _choice_column(rules, belief.pawn, roll, action)
            option = option_of(rules, action)
            for index in range(min(belief.type_counts[MOVER], _REMEMBERED_TYPES)):
                memory.choices[index, column] = policy[index].options[roll, option]
                for each in range(FINDINGS if action == pick else 0):
                    memory.swaps[index, each] = policy[index].swaps[option, each]


@compiled
def _keep_child(tracker: Record, own_side: int) -> None:
    """Prune `tracker.child`, the result of a `step`, into `tracker.belief`.

    For each placement of the two targets that the seat's own type considers possible, the likeliest world is protected
    from pruning. So the true placement stays in the belief, however far the opponent strays from the policy.
    """
    child = tracker.child
    own_type = child.type_indices[own_side, tracker.own_code]
    boost = _OWN_TYPE_REACH / child.types[own_side, own_type].weight
    for mover_slot in range(MAX_COINS):
        for waiter_slot in range(MAX_COINS):
            tracker.heaviest[mover_slot, waiter_slot] = NONE
    for index in range(child.world_count):
        world = child.worlds[index]
        # In play, `reach` serves only as the world's priority in pruning.
        world.reach = world.weight
        tracker.protected[index] = False
        if world.types[own_side] == own_type:
            world.reach += boost * world.weight
            rival = tracker.heaviest[world.slots[MOVER], world.slots[WAITER]]
            if rival == NONE or world.weight > child.worlds[rival].weight:
                if rival != NONE:
                    tracker.protected[rival] = False
                tracker.protected[index] = True
                tracker.heaviest[world.slots[MOVER], world.slots[WAITER]] = index
    normalise(child)
    prune(child, tracker.protected, tracker.belief)


@compiled
def _follow_own_turn(tracker: Record, rules: Record, policy: Array, observation: Array, memory: Record) -> None:
    """Update the belief and the seat's own type for the seat's last turn, from the probabilities in the memory."""
    belief = tracker.belief
    roll = _whole_number(memory.roll, rules.faces)
    action = _marked(observation, rules.at.own_space, rules.spaces)
    if action != NONE:
        finding = _observed_finding(observation, rules, action)
    elif rules.first_pair <= memory.pick < rules.put_back:
        action = int(memory.pick)
        finding = _whole_number(memory.finding, FINDINGS)
    else:
        return  # The seat has had no turn yet. The opening belief is symmetric, so it serves for either side.

    option = option_of(rules, action)
    column = _choice_column(rules, belief.pawn, roll, action)
    for index in range(belief.type_counts[MOVER]):
        row = min(index, _REMEMBERED_TYPES - 1)
        policy[index].options[roll, option] = memory.choices[row, column]
        for each in range(FINDINGS if action >= rules.first_pair else 0):
            policy[index].swaps[option, each] = memory.swaps[row, each]
    step(belief, rules, roll, action, policy, policy, tracker.child, tracker.successors)

    # The seat's new type is that of the successor of any world that has its old type and fits what it saw.
    own_type = belief.type_indices[MOVER, tracker.own_code]
    swap = SWAPPED if observation[rules.at.own_swapped] > 0 else KEPT
    for index in range(belief.world_count):
        world = belief.worlds[index]
        shown = finding_of(world.slots[MOVER], world.slots[WAITER], rules.shows[action, 0], rules.shows[action, 1])
        if world.types[MOVER] == own_type and shown == finding:
            successor = tracker.child.worlds[tracker.successors[index, swap]]
            tracker.own_code = tracker.child.types[WAITER, successor.types[WAITER]].code
            _keep_child(tracker, WAITER)
            return
    _start_afresh(tracker, rules)  # The memory is not from this game.


@compiled
def _follow_coins(tracker: Record, rules: Record, observation: Array, memory: Record) -> None:
    """Bring `tracker.orders` from the memory up to the present."""
    orders = tracker.orders
    for word in range(WORDS):
        orders[word] = ALL_ORDERS - _whole_number(memory.ruled_out[word], ALL_ORDERS + 1)
    for slot in range(MAX_COINS):
        # On a board with fewer coins, each slot that it lacks counts as holding the value of the same number.
        value = _marked(observation, rules.at.seen + slot * rules.coins, rules.coins) if slot < rules.coins else slot
        if value != NONE:
            see(orders, slot, value)
    if observation[rules.at.own_swapped] > 0 and rules.first_pair <= memory.pick < rules.put_back:
        pair = rules.shows[int(memory.pick)]
        exchange(orders, pair[0], pair[1], True, tracker.earlier_orders)
    opponent_pick = _marked_pair(observation, rules, rules.at.opponent_slots)
    if opponent_pick != NONE:
        exchange(orders, rules.shows[opponent_pick, 0], rules.shows[opponent_pick, 1], False, tracker.earlier_orders)


@compiled
def _catch_up(tracker: Record, rules: Record, policy: Array, observation: Array, memory: Record) -> None:
    """Bring the belief from the memory up to the start of the opponent's last turn, and note what that turn was."""
    _recall(tracker, rules, memory)
    _follow_coins(tracker, rules, observation, memory)
    tracker.opponent_action = NONE
    if _marked_pair(observation, rules, rules.at.holding) != NONE:
        return  # Nothing public happens between picking a pair up and putting it down.
    _follow_own_turn(tracker, rules, policy, observation, memory)
    tracker.opponent_roll = _marked(observation, rules.at.opponent_roll, rules.faces)
    if tracker.opponent_roll == NONE or tracker.belief.type_indices[WAITER, tracker.own_code] == NONE:
        return
    if tracker.opponent_roll == NULL:
        tracker.opponent_action = _marked_pair(observation, rules, rules.at.opponent_slots)
    else:
        tracker.opponent_action = _marked(observation, rules.at.pawn, rules.spaces)


@compiled
def _follow_opponent_turn(
    plan: Record, parameters: Array, rules: Record, work: Record, cache: Record, tracker: Record, observation: Array
) -> None:
    belief = tracker.belief
    if tracker.opponent_action != NONE:
        roll = tracker.opponent_roll
        write_policy(plan, parameters, rules, work, belief, cache.ring[tracker.cached_at :], roll)
        step(belief, rules, roll, tracker.opponent_action, work.policy, work.policy, tracker.child, tracker.successors)
        _keep_child(tracker, MOVER)
    if belief.type_indices[MOVER, tracker.own_code] == NONE:
        _start_afresh(tracker, rules)  # The observation doesn't follow on from the memory.
    # In an ordinary game the belief's pawn and turn are already right. They are set for the case that the agent is
    # shown a position without the decisions that led to it.
    belief.pawn = _marked(observation, rules.at.pawn, rules.spaces + 1) % (rules.spaces + 1)
    belief.turn = _whole_number(observation[rules.at.turn] * rules.max_turns + 0.5, rules.max_turns)


@compiled
def _run_policies(
    plan: Record, parameters: Array, rules: Record, work: Record, cache: Record, trackers: Array, for_opponent: bool
) -> None:
    """Run the policy network on each tracker's belief that is not in the cache, and set each `cached_at`.

    With `for_opponent`, a tracker is skipped if it has no action of the opponent's to account for.
    """
    rows = 0
    for tracker in trackers:
        tracker.cached_at = 0
        if tracker.opponent_action != NONE or not for_opponent:
            tracker.cache_key = cache_key(plan, tracker.belief)
            tracker.cached_at = look_up(cache, tracker.cache_key)
        if tracker.cached_at == NONE:
            rows = queue_types(plan, parameters, rules, work, tracker.belief, rows)
    run_policy(plan, parameters, work, rows)

    start = 0
    for tracker in trackers:
        if tracker.cached_at == NONE:
            stop = start + tracker.belief.type_counts[MOVER] * plan.policy_merge.outputs
            tracker.cached_at = store(cache, tracker.cache_key, work.merged[start:stop])
            start = stop


@compiled
def _logit(probability: float) -> float:
    return math.log(probability) if probability > _LEAST_PROBABILITY else math.log(_LEAST_PROBABILITY)


@compiled
def _decide(
    plan: Record, parameters: Array, rules: Record, work: Record, look: Record, cache: Record, tracker: Record,
    responds: bool, observation: Array, logits: Array, new_memory: Record,
) -> float:  # fmt: skip
    """Write the logits and the new memory of one decision, and return its value."""
    belief = tracker.belief
    pick = _marked_pair(observation, rules, rules.at.holding)
    roll = NULL if pick != NONE else max(0, _marked(observation, rules.at.roll, rules.faces))
    finding = NONE if pick == NONE else _observed_finding(observation, rules, pick)
    own_type = belief.type_indices[MOVER, tracker.own_code]

    write_policy(plan, parameters, rules, work, belief, cache.ring[tracker.cached_at :], roll)
    _remember(tracker, rules, work.policy, roll, pick, finding, new_memory)
    choices = work.policy[own_type]
    value = choices.values[roll]
    target = max(0, _marked(observation, rules.at.own_target, rules.coins))
    actions = sound_actions(
        tracker.orders, rules, target, rules.moves[belief.pawn, roll] if pick == NONE else bit(pick)
    )
    if responds or pick != NONE:
        start_choices(work, look, belief)
        look_ahead(
            plan, parameters, rules, work, look, belief, roll, actions, RESPONDER_MOVES if responds else SELF_PLAY
        )
        choices = look.choices[own_type]

    for action in range(len(logits)):
        logits[action] = _NEVER
    if pick != NONE:
        chance = choices.swaps[option_of(rules, pick), finding]
        logits[rules.put_back] = _logit(1 - chance)
        logits[rules.swap] = _logit(chance)
        swap_values = look.action_values[own_type].swaps[option_of(rules, pick), finding]
        return float(swap_values[KEPT] + chance * (swap_values[SWAPPED] - swap_values[KEPT]))

    first_action = rules.first_pair if roll == NULL else 0
    for option in range(MAX_OPTIONS):
        if holds(actions, first_action + option):
            logits[first_action + option] = _logit(choices.options[roll, option])
            if responds and choices.options[roll, option] > 0:
                value = look.action_values[own_type].options[roll, option]
    return float(value)


@without_gil
def run_batch(
    plans: Array, parameters: Array, rules_array: Array, works: Array, looks: Array, caches: Array, trackers: Array,
    responds: bool, observations: Array, memories: Array, logits: Array, values: Array, new_memories: Array,
) -> None:  # fmt: skip
    """Fill each decision's logits, value and new memory. The memories are `MEMORY` records, and the new ones zeros.

    With `responds`, the seat plays a best response to the policy: it takes the action with the highest lookahead value.
    """
    plan = plans[0]
    rules = rules_array[0]
    work = works[0]
    cache = caches[0]
    for start in range(0, len(observations), BELIEFS_AT_ONCE):
        count = min(BELIEFS_AT_ONCE, len(observations) - start)
        for number in range(count):
            _catch_up(trackers[number], rules, work.policy, observations[start + number], memories[start + number])

        # The policy network first says what each of the opponent's types would have done on its last turn.
        _run_policies(plan, parameters, rules, work, cache, trackers[:count], True)
        for number in range(count):
            _follow_opponent_turn(plan, parameters, rules, work, cache, trackers[number], observations[start + number])

        # Then it says what each of the seat's own types does now.
        _run_policies(plan, parameters, rules, work, cache, trackers[:count], False)
        for number in range(count):
            row = start + number
            values[row] = _decide(
                plan, parameters, rules, work, looks[0], cache, trackers[number], responds, observations[row],
                logits[row], new_memories[row],
            )  # fmt: skip


@compiled
def write_own_odds(rules: Array, trackers: Array, memories: Array, odds: Array) -> None:
    """For each memory, write the seat's odds that each slot holds its own target, and the other."""
    tracker = trackers[0]
    for row in range(len(memories)):
        _recall(tracker, rules[0], memories[row])
        kind = tracker.belief.types[MOVER, tracker.belief.type_indices[MOVER, tracker.own_code]]
        for target in range(2):
            for slot in range(odds.shape[2]):
                odds[row, target, slot] = kind.odds[target, slot]
