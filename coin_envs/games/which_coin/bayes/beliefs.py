"""The public belief: a distribution over the hidden state, given the public actions and both seats' policies.

Each seat has a *target*, the coin that it must land on, and the coins lie face down in *slots*. The other terms are:

- A seat's *type* summarises its private information: the slot where it last knew each target to be, and whether it
  swapped the last pair that it picked up with a target in it.
- A *world* is one hidden state: the true slots of the two targets, together with both seats' types.
- A *belief* is a weighted list of worlds. Bayes' rule updates it after each public action.
- A belief has two *sides*: the *mover*, whose turn it is, and the *waiter*. The seats exchange sides after each turn.

See "Combining Deep Reinforcement Learning and Search for Imperfect-Information Games" (ReBeL, arXiv 2007.13544).
"""

import numpy as np

from ....core.jit.compiling import Array, Record, compiled, inlined, record
from ..state import MAX_COINS, MAX_FACES, MAX_PAIRS, MAX_PLACES, NONE

MOVER, WAITER = range(2)
"""The two sides of a belief: the seat whose turn it is, and the other seat."""
OWN, OTHER = range(2)
"""The two targets from one seat's point of view: its own, and its opponent's."""

MAX_WORLDS = 192
"""The most worlds that `prune` keeps. A belief has room for twice as many, since `step` can double them."""
MAX_TYPES = 32
"""The most types of one side that `prune` keeps, not counting the types of worlds that its caller protects."""

NEVER_SEEN = MAX_COINS
_SIGHTINGS = MAX_COINS + 1
TYPE_CODES = _SIGHTINGS * _SIGHTINGS * 2
"""A type's code packs the slots where it last knew its own and the other target to be, and whether it swapped."""

MAX_OPTIONS = MAX_PLACES - 1 + MAX_COINS
"""An *option* is a public choice after a roll. A move or a landing has its action's number. After a roll of 0 (a null),
the options are the pairs of coins that the mover can pick up, numbered from 0."""

# A move or a pick shows the mover up to two slots, and a *finding* is what it learns there about the targets. Each
# target is in neither slot (0), in the first (1) or in the second (2). This table numbers the seven possible
# combinations, with a row for the mover's own target and a column for the other.
_FINDING_OF = ((0, 1, 2), (3, NONE, 4), (5, 6, NONE))
FINDINGS = 7
NO_TARGET = 0

TREMBLE = np.float32(0.002)
"""Added to the probability of every choice, so that an unexpected action never gives the true world a weight of 0."""

_LEAST_WEIGHT = np.float32(1e-12)  # However unlikely a world has become, it must not round to impossible.
# `prune` drops a type whose reach is below the first threshold, and a world whose share of the rarer of its two types
# is below the second. It multiplies both thresholds by `_PRUNING_GROWTH` until the belief is small enough.
_LEAST_TYPE_REACH = 1e-4
_LEAST_SHARE_OF_TYPE = 1e-3
_PRUNING_GROWTH = 1.5
_HASH_BITS = 10
_HASH_MULTIPLIER = 2654435761

WORLD = record(
    slots=(np.int8, 2),  # Where the mover's target and the waiter's target lie.
    types=(np.int8, 2),  # The mover's type and the waiter's, as indices into the belief's `types`.
    key=np.int32,  # The slots and the types' codes in one number, from `world_key`.
    weight=np.float32,  # The world's probability, if both seats follow the policy.
    reach=np.float32,  # Its probability under the behaviour policy, which explores in training. `prune` uses this.
)

TYPE = record(
    code=np.int16,
    weight=np.float32,  # The total weight of the type's worlds.
    reach=np.float32,
    odds=(np.float32, (2, MAX_COINS)),  # The type's probability that each slot holds its own target, and the other.
)

BELIEF = record(
    pawn=np.int16,
    turn=np.int16,
    world_count=np.int16,
    type_counts=(np.int16, 2),
    type_indices=(np.int8, (2, TYPE_CODES)),  # For each side, the index of each code's type, or NONE.
    world_indices=(np.int16, 1 << _HASH_BITS),  # A hash table from a world's key to its index, with linear probing.
    worlds=(WORLD, 2 * MAX_WORLDS),
    types=(TYPE, (2, TYPE_CODES)),
)

POLICY = record(
    options=(np.float32, (MAX_FACES, MAX_OPTIONS)),  # The probability of each option after each roll.
    swaps=(np.float32, (MAX_PAIRS, FINDINGS)),  # The probability of swapping each pair, given the finding.
    values=(np.float32, MAX_FACES),  # The expected reward after each roll.
)
"""How one of the mover's types plays the turn."""


@compiled
def type_code(own_slot: int, other_slot: int, has_swapped: int) -> int:
    return (own_slot * _SIGHTINGS + other_slot) * 2 + has_swapped


@compiled
def last_known_slot(code: int, target: int) -> int:
    """Where a type last knew its `OWN` or the `OTHER` target to be, or `NEVER_SEEN`."""
    return code // 2 // _SIGHTINGS if target == OWN else code // 2 % _SIGHTINGS


@compiled
def has_swapped(code: int) -> int:
    return code & 1


@compiled
def world_key(mover_slot: int, waiter_slot: int, mover_code: int, waiter_code: int) -> int:
    return ((mover_slot * MAX_COINS + waiter_slot) * TYPE_CODES + mover_code) * TYPE_CODES + waiter_code


@compiled
def option_of(rules: Record, action: int) -> int:
    return action if action < rules.first_pair else int(action - rules.first_pair)


@inlined
def is_landing(rules: Record, action: int) -> bool:
    return bool(rules.spaces <= action < rules.first_pair)


@inlined
def share_of_type(belief: Record, world: Record, side: int) -> np.float32:
    """Return a world's probability, given the type that this side has in it."""
    return np.float32(world.weight / belief.types[side, world.types[side]].weight)


@inlined
def finding_of(own_slot: int, other_slot: int, first: int, second: int) -> int:
    """Return the finding of a seat that sees the slots `first` and `second`, either of which may be NONE."""
    own_place = (own_slot == first) + 2 * (own_slot == second)
    other_place = (other_slot == first) + 2 * (other_slot == second)
    return _FINDING_OF[own_place][other_place]


@compiled
def clear(belief: Record, pawn: int, turn: int) -> None:
    """Empty a belief. Follow it with `add_world` for each world, and then `normalise`."""
    belief.pawn = pawn
    belief.turn = turn
    belief.world_count = 0
    for side in range(2):
        belief.type_counts[side] = 0
        for code in range(TYPE_CODES):
            belief.type_indices[side, code] = NONE
    for place in range(1 << _HASH_BITS):
        belief.world_indices[place] = NONE


@inlined
def _type_index(belief: Record, side: int, code: int) -> int:
    if belief.type_indices[side, code] == NONE:
        belief.type_indices[side, code] = belief.type_counts[side]
        belief.types[side, belief.type_counts[side]].code = code
        belief.type_counts[side] += 1
    return int(belief.type_indices[side, code])


@compiled
def add_world(
    belief: Record, mover_slot: int, waiter_slot: int, mover_code: int, waiter_code: int, weight: float, reach: float
) -> int:
    """Add a world, or add to its weight if the belief has it already. Return its index."""
    key = world_key(mover_slot, waiter_slot, mover_code, waiter_code)
    last_place = (1 << _HASH_BITS) - 1
    place = (key * _HASH_MULTIPLIER >> 32 - _HASH_BITS) & last_place
    while belief.world_indices[place] != NONE:
        index = belief.world_indices[place]
        world = belief.worlds[index]
        if world.key == key:
            world.weight += weight
            world.reach += reach
            return int(index)
        place = (place + 1) & last_place
    belief.world_indices[place] = belief.world_count
    world = belief.worlds[belief.world_count]
    world.slots[MOVER] = mover_slot
    world.slots[WAITER] = waiter_slot
    world.types[MOVER] = _type_index(belief, MOVER, mover_code)
    world.types[WAITER] = _type_index(belief, WAITER, waiter_code)
    world.key = key
    world.weight = weight
    world.reach = reach
    belief.world_count += 1
    return int(belief.world_count - 1)


@compiled
def add_keyed_world(belief: Record, rules: Record, key: int, weight: float) -> None:
    """Add the world that a `world_key` describes.

    The key may come from a caller's memory array, so any key from 0 up is reduced to slots and types within range.
    """
    slots, codes = divmod(key, TYPE_CODES * TYPE_CODES)
    mover_slot = slots // MAX_COINS % rules.coins
    waiter_slot = slots % MAX_COINS % rules.coins
    if mover_slot != waiter_slot:
        add_world(belief, mover_slot, waiter_slot, codes // TYPE_CODES, codes % TYPE_CODES, weight, weight)


@compiled
def normalise(belief: Record) -> None:
    """Scale the weights to sum to 1, and work out each type's weight and odds."""
    total_weight = np.float32(0)
    total_reach = np.float32(0)
    for index in range(belief.world_count):
        total_weight += belief.worlds[index].weight
        total_reach += belief.worlds[index].reach
    for side in range(2):
        for index in range(belief.type_counts[side]):
            kind = belief.types[side, index]
            kind.weight = kind.reach = 0
            for target in range(2):
                for slot in range(MAX_COINS):
                    kind.odds[target, slot] = 0

    weight_scale = np.float32(1) / max(total_weight, _LEAST_WEIGHT)
    reach_scale = np.float32(1) / max(total_reach, _LEAST_WEIGHT)
    for index in range(belief.world_count):
        world = belief.worlds[index]
        world.weight = max(world.weight * weight_scale, _LEAST_WEIGHT)
        world.reach = max(world.reach * reach_scale, _LEAST_WEIGHT)
        for side in range(2):
            kind = belief.types[side, world.types[side]]
            kind.weight += world.weight
            kind.reach += world.reach
            kind.odds[OWN, world.slots[side]] += world.weight
            kind.odds[OTHER, world.slots[1 - side]] += world.weight

    for side in range(2):
        for index in range(belief.type_counts[side]):
            kind = belief.types[side, index]
            for target in range(2):
                for slot in range(MAX_COINS):
                    kind.odds[target, slot] /= kind.weight


@compiled
def deal(belief: Record, rules: Record) -> None:
    """Start a belief: the targets may lie in any two slots, and neither seat has seen anything."""
    clear(belief, rules.spaces, 0)
    code = type_code(NEVER_SEEN, NEVER_SEEN, 0)
    for mover_slot in range(rules.coins):
        for waiter_slot in range(rules.coins):
            if mover_slot != waiter_slot:
                add_world(belief, mover_slot, waiter_slot, code, code, 1.0, 1.0)
    normalise(belief)


@inlined
def _after_swap(slot: int, first: int, second: int) -> int:
    return second if slot == first else first if slot == second else slot


@inlined
def _slot_known_next(kind: Record, target: int, true_slot: int, first: int, second: int) -> int:
    """Return the slot where a type believes a target to be, after it has seen the slots `first` and `second`."""
    if true_slot == first or true_slot == second:  # noqa: SIM109
        return true_slot
    slot = last_known_slot(kind.code, target)
    if slot != first and slot != second:
        return slot
    # The target is not where the type last knew it to be, so the type assumes the likeliest other slot.
    likeliest = NEVER_SEEN
    best_odds = np.float32(0)
    for slot in range(MAX_COINS):
        if slot != first and slot != second and kind.odds[target, slot] > best_odds:
            likeliest = slot
            best_odds = kind.odds[target, slot]
    return likeliest


@compiled
def _could_deceive(belief: Record, first: int, second: int) -> bool:
    """Whether a swap could mislead the waiter: one of its types last knew a target to be in one of these slots."""
    for index in range(belief.type_counts[WAITER]):
        for target in range(2):
            slot = last_known_slot(belief.types[WAITER, index].code, target)
            if slot == first or slot == second:  # noqa: SIM109
                return True
    return False


@compiled
def step(
    belief: Record, rules: Record, roll: int, action: int, policy: Array, behaviour: Array, child: Record,
    successors: Array,
) -> None:  # fmt: skip
    """Update a belief by Bayes' rule after a move or a pick. The mover and the waiter exchange sides in the result.

    Args:
        belief: The belief before the turn, with at most `MAX_WORLDS` worlds.
        action: The move or the pair that the mover chose.
        policy: A `POLICY` for each of the mover's types, which gives the new weights.
        behaviour: The same for how the mover really acts, which gives the new reaches.
        child: Receives the new belief.
        successors: Receives, for each world, the index of the child's world that it becomes without and with a swap.
    """
    is_null = action >= rules.first_pair
    first = rules.shows[action, 0]
    second = rules.shows[action, 1]
    option = option_of(rules, action)
    # The mover's type records a swap only if it could mislead the waiter. That keeps the number of types small.
    remembers_swap = is_null and _could_deceive(belief, first, second)
    clear(child, belief.pawn if is_null else action, belief.turn + 1)
    for index in range(belief.world_count):
        world = belief.worlds[index]
        mover = world.types[MOVER]
        kind = belief.types[MOVER, mover]
        waiter_code = belief.types[WAITER, world.types[WAITER]].code
        own_slot = world.slots[MOVER]
        other_slot = world.slots[WAITER]
        own_known = _slot_known_next(kind, OWN, own_slot, first, second)
        other_known = _slot_known_next(kind, OTHER, other_slot, first, second)
        weight = world.weight * (policy[mover].options[roll, option] + TREMBLE)
        reach = world.reach * behaviour[mover].options[roll, option]

        finding = finding_of(own_slot, other_slot, first, second) if is_null else NO_TARGET
        if finding == NO_TARGET:
            code = type_code(own_known, other_known, has_swapped(kind.code))
            kept = add_world(child, other_slot, own_slot, waiter_code, code, weight, reach)
            successors[index, 0] = successors[index, 1] = kept
            continue

        swap_share = (policy[mover].swaps[option, finding] + TREMBLE) / (1 + 2 * TREMBLE)
        swap_reach = behaviour[mover].swaps[option, finding]
        code = type_code(own_known, other_known, 0)
        successors[index, 0] = add_world(
            child, other_slot, own_slot, waiter_code, code, weight * (1 - swap_share), reach * (1 - swap_reach)
        )
        own_known = _after_swap(own_known, first, second)
        other_known = _after_swap(other_known, first, second)
        own_slot = _after_swap(own_slot, first, second)
        other_slot = _after_swap(other_slot, first, second)
        code = type_code(own_known, other_known, int(remembers_swap))
        successors[index, 1] = add_world(
            child, other_slot, own_slot, waiter_code, code, weight * swap_share, reach * swap_reach
        )
    normalise(child)


@inlined
def _survives(belief: Record, world: Record, strictness: float) -> bool:
    """Whether pruning keeps a world: both its types must be likely enough, and so must its share of the rarer one."""
    rarer = min(belief.types[MOVER, world.types[MOVER]].reach, belief.types[WAITER, world.types[WAITER]].reach)
    return bool(rarer >= _LEAST_TYPE_REACH * strictness and world.reach >= rarer * _LEAST_SHARE_OF_TYPE * strictness)


@compiled
def _fits(belief: Record, protected: Array, strictness: float) -> bool:
    """Whether pruning at this strictness leaves few enough worlds and types."""
    for side in range(2):
        types = 0
        for index in range(belief.type_counts[side]):
            types += belief.types[side, index].reach >= _LEAST_TYPE_REACH * strictness
        if types > MAX_TYPES:
            return False
    worlds = 0
    for index in range(belief.world_count):
        worlds += protected[index] != 0 or _survives(belief, belief.worlds[index], strictness)
    return worlds <= MAX_WORLDS


@compiled
def prune(belief: Record, protected: Array, pruned: Record) -> None:
    """Copy a belief into `pruned`, without its least likely worlds and types.

    Args:
        belief: The result of a `step`.
        protected: For each world, whether it must stay. At least one must, and at most `MAX_WORLDS`.
        pruned: Receives the smaller belief.
    """
    strictness = 1.0
    while not _fits(belief, protected, strictness):
        strictness *= _PRUNING_GROWTH
    clear(pruned, belief.pawn, belief.turn)
    for index in range(belief.world_count):
        world = belief.worlds[index]
        if protected[index] or _survives(belief, world, strictness):
            mover_code = belief.types[MOVER, world.types[MOVER]].code
            waiter_code = belief.types[WAITER, world.types[WAITER]].code
            add_world(
                pruned, world.slots[MOVER], world.slots[WAITER], mover_code, waiter_code, world.weight, world.reach
            )
    normalise(pruned)
