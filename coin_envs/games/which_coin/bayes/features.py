"""The inputs of the `bayes` networks. Saved agents depend on them, so they must never change.

`beliefs.py` defines worlds, types and sides. A world's features don't include the indices of its targets' slots, only
properties of those slots, so what a network learns about one slot carries over to the others.

Two of the game's tables describe the board. For each place of the pawn and each slot, `rules.to_land` is proportional
to the number of rolls that can land on the slot, and `rules.to_look` to the number that can end beside it.
"""

import math

import numpy as np

from ....core.bits import holds
from ....core.jit.compiling import Array, Record, compiled, inlined, record
from ..state import MAX_COINS, NULL
from .beliefs import (
    MAX_OPTIONS,
    MOVER,
    NEVER_SEEN,
    OTHER,
    OWN,
    WAITER,
    has_swapped,
    is_landing,
    last_known_slot,
    share_of_type,
)

# These are the indices of a type's features, which all its worlds share. "Per target" marks a feature that takes two
# indices: one for the `OWN` target, and the next for the `OTHER`.
_BEST_ODDS = 0  # Per target: the type's probability for the likeliest slot.
_LANDING_THREAT = 2  # Per target: the sum over the slots of `to_land` times the type's probability squared.
_NEVER_SEEN = 4  # Per target: whether the type has yet to see it.
_OPPONENT_KNOWS = 6  # Per target: the opponent's probability for the true slot, averaged over the type's worlds.
_USEFUL_LOOKS = 8  # The expected `to_look` of the slot that holds the type's own target.
_CERTAINTY = 9  # The sum of the type's squared probabilities for its own target's slot.
_HAS_SWAPPED = 10
_TYPE_WEIGHT = 11  # The square root of the type's probability.
TYPE_FEATURES = 12

# In a world, each side has its type's features followed by these, which depend on where the targets truly are.
_TRUE_ODDS = TYPE_FEATURES  # Per target: the type's probability for the true slot.
_CONFUSED_ODDS = TYPE_FEATURES + 2  # Per target: the type's probability that the true slot holds the other target.
_KNOWN_IS_TRUE = TYPE_FEATURES + 4  # Per target: whether it is still where the type last knew it to be.
# The next four describe the slot that truly holds this side's own target.
_PUBLIC_ODDS = TYPE_FEATURES + 6  # The probability, over the whole belief, that the target is in that slot.
_TO_LAND = TYPE_FEATURES + 7
_TO_LOOK = TYPE_FEATURES + 8
_ACCESSIBILITY = TYPE_FEATURES + 9
_SIDE_FEATURES = TYPE_FEATURES + 10

# A world has the features of the mover's side, those of the waiter's, and these.
_SHARED_LANDINGS = 2 * _SIDE_FEATURES
SITUATION = _SHARED_LANDINGS + 1
"""The features from here on are zero in self-play, until the turn limit comes near."""
_HORIZONS = (1, 2, 4, 16)  # Each gives a feature that rises to 1 over that many last turns.
_ROLE = SITUATION + len(_HORIZONS)
WORLD_FEATURES = _ROLE + 1

SELF_PLAY, RESPONDER_MOVES, RESPONDER_WAITS = 0, 1, -1
"""A belief's role tells the value network whether one of the seats is a best response, and which."""

# These are the indices of a slot's features, for one of the mover's types. Each is per target. They give the type's
# probability that the target is in the slot and whether it last knew it to be there, and the same for the opponent,
# averaged over the type's worlds.
_ODDS, _OPPONENT_ODDS, _KNOWN_HERE, _OPPONENT_KNOWN_HERE, SLOT_FEATURES = range(0, 10, 2)

_LANDING_SLOPE = 8.0
_LEAST_ODDS = 1e-9

GEOMETRY = record(
    accessibility=(np.float32, MAX_COINS),  # How easy a slot is to land on: its mean `to_land` over the spaces.
    # The correlation of two slots' `to_land` over the spaces. It is high if the same spaces lead to both slots.
    shared_landings=(np.float32, (MAX_COINS, MAX_COINS)),
)


def fill_geometry(rules: Record, geometry: Record) -> None:
    """Work out the tables of a `GEOMETRY` record from the game's own."""
    coins = int(rules["coins"])
    to_land = rules["to_land"][: rules["spaces"], :coins]
    geometry["accessibility"][:coins] = to_land.mean(axis=0)
    geometry["shared_landings"][:coins, :coins] = np.corrcoef(to_land.T)


@compiled
def _write_type_features(belief: Record, rules: Record, out: Array) -> None:
    to_land = rules.to_land[belief.pawn]
    to_look = rules.to_look[belief.pawn]
    for side in range(2):
        for index in range(belief.type_counts[side]):
            kind = belief.types[side, index]
            features = out[side, index]
            for target in range(2):
                best = threat = np.float32(0)
                for slot in range(MAX_COINS):
                    odds = kind.odds[target, slot]
                    best = max(best, odds)
                    threat += odds * odds * to_land[slot]
                features[_BEST_ODDS + target] = best
                features[_LANDING_THREAT + target] = threat
                features[_NEVER_SEEN + target] = last_known_slot(kind.code, target) == NEVER_SEEN
                features[_OPPONENT_KNOWS + target] = 0
            looks = certainty = np.float32(0)
            for slot in range(MAX_COINS):
                looks += kind.odds[OWN, slot] * to_look[slot]
                certainty += kind.odds[OWN, slot] * kind.odds[OWN, slot]
            features[_USEFUL_LOOKS] = looks
            features[_CERTAINTY] = certainty
            features[_HAS_SWAPPED] = has_swapped(kind.code)
            features[_TYPE_WEIGHT] = math.sqrt(kind.weight)

    for index in range(belief.world_count):
        world = belief.worlds[index]
        for side in range(2):
            share = share_of_type(belief, world, side)
            opponent = belief.types[1 - side, world.types[1 - side]]
            features = out[side, world.types[side]]
            features[_OPPONENT_KNOWS + OWN] += share * opponent.odds[OTHER, world.slots[side]]
            features[_OPPONENT_KNOWS + OTHER] += share * opponent.odds[OWN, world.slots[1 - side]]


@inlined
def _write_side(belief: Record, world: Record, side: int, type_features: Array, out: Array) -> None:
    kind = belief.types[side, world.types[side]]
    for feature in range(TYPE_FEATURES):
        out[feature] = type_features[side, world.types[side], feature]
    for target in range(2):
        true_slot = world.slots[side ^ target]
        out[_TRUE_ODDS + target] = kind.odds[target, true_slot]
        out[_CONFUSED_ODDS + target] = kind.odds[1 - target, true_slot]
        out[_KNOWN_IS_TRUE + target] = last_known_slot(kind.code, target) == true_slot


@compiled
def write_world_features(belief: Record, rules: Record, geometry: Record, role: int, work: Record, out: Array) -> None:
    """Write `WORLD_FEATURES` numbers for each world into the flat array `out`."""
    _write_type_features(belief, rules, work.type_features)
    public_odds = work.public_odds
    for side in range(2):
        for slot in range(MAX_COINS):
            public_odds[side, slot] = 0
        for index in range(belief.world_count):
            public_odds[side, belief.worlds[index].slots[side]] += belief.worlds[index].weight
    later_turns = rules.max_turns - belief.turn - 1

    for index in range(belief.world_count):
        world = belief.worlds[index]
        row = out[index * WORLD_FEATURES :]
        for side in range(2):
            features = row[side * _SIDE_FEATURES :]
            slot = world.slots[side]
            _write_side(belief, world, side, work.type_features, features)
            features[_PUBLIC_ODDS] = public_odds[side, slot]
            features[_TO_LAND] = rules.to_land[belief.pawn, slot]
            features[_TO_LOOK] = rules.to_look[belief.pawn, slot]
            features[_ACCESSIBILITY] = geometry.accessibility[slot]
        row[_SHARED_LANDINGS] = geometry.shared_landings[world.slots[MOVER], world.slots[WAITER]]
        for number in range(len(_HORIZONS)):
            row[SITUATION + number] = max(0, _HORIZONS[number] - later_turns) / _HORIZONS[number]
        row[_ROLE] = role


@compiled
def write_slot_features(belief: Record, rules: Record, out: Array) -> None:
    """Write `SLOT_FEATURES` numbers for each slot of each of the mover's types into the flat array `out`."""
    size = rules.coins * SLOT_FEATURES
    for place in range(belief.type_counts[MOVER] * size):
        out[place] = 0
    for index in range(belief.type_counts[MOVER]):
        kind = belief.types[MOVER, index]
        for target in range(2):
            for slot in range(rules.coins):
                features = out[index * size + slot * SLOT_FEATURES :]
                features[_ODDS + target] = kind.odds[target, slot]
                features[_KNOWN_HERE + target] = last_known_slot(kind.code, target) == slot

    for index in range(belief.world_count):
        world = belief.worlds[index]
        share = share_of_type(belief, world, MOVER)
        opponent = belief.types[WAITER, world.types[WAITER]]
        row = out[world.types[MOVER] * size :]
        for target in range(2):
            for slot in range(rules.coins):
                row[slot * SLOT_FEATURES + _OPPONENT_ODDS + target] += share * opponent.odds[1 - target, slot]
            known_slot = last_known_slot(opponent.code, 1 - target)
            if known_slot < rules.coins:
                row[known_slot * SLOT_FEATURES + _OPPONENT_KNOWN_HERE + target] += share


@compiled
def write_logit_offsets(belief: Record, rules: Record, kind: Record, roll: int, out: Array) -> None:
    """Write the fixed offset that is added to the policy network's logit for each option of a roll.

    An illegal option gets minus infinity. A landing's offset grows with the type's probability that the slot holds its
    target. So a type takes a certain win and avoids a certain loss, even in a belief unlike any seen in training.
    """
    first_action = rules.first_pair if roll == NULL else 0
    for option in range(MAX_OPTIONS):
        action = first_action + option
        if not holds(rules.moves[belief.pawn, roll], action):
            out[option] = -np.inf
        elif is_landing(rules, action):
            odds = kind.odds[OWN, rules.shows[action, 0]]
            log_odds = math.log((odds + _LEAST_ODDS) / (max(0, 1 - odds) + _LEAST_ODDS))
            out[option] = _LANDING_SLOPE * (2 * odds - 1) + log_odds
        else:
            out[option] = 0
