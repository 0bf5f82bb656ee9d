"""The `clues` observation mode: evidence about the hidden coins, taken from the actions that each seat has chosen.

A clue is a running sum, kept for each seat and slot, such as "this seat could have landed here and didn't".
`docs/which-coin.md` lists the six kinds. A seat's action says something only about coins that the seat knows, so each
clue is weighted by the probability that the mover knew the coin in that slot. Clues follow their coins: a known swap
exchanges the clues of two slots, and a pick that may have been a swap averages them.

The clues are recomputed from the list of turns for every observation. Compiled code can't allocate arrays, so the sums
are accumulated in the observation itself and rescaled at the end.
"""

import math

from ...core.jit.compiling import Array, Record, compiled
from .layouts import CLUES
from .state import NONE, NULL

PASSED, IDLED, PICKED, LEFT_TO_LAND, LEFT_TO_LOOK, PLACED = range(len(CLUES))
_CLUE_COUNT = len(CLUES)
_OWN, _OPPONENT = range(2)  # A "side" is a seat relative to the observing seat.

# These weights say how much one unit of each clue adds to the log odds that the slot holds the mover's target, and to
# the log odds that it holds the other seat's target. They were fitted to games between trained agents, and then shrunk
# towards zero so that a bluff is less misleading.
_FOR_MOVERS_COIN = (0.0, 1.1, 1.5, 0.8, 0.6, 0.5)
_FOR_OTHERS_COIN = (0.0, -0.5, 1.0, -1.3, -0.3, -0.5)
_PASSING_RULES_OUT = 0.97  # Nobody passes up a certain win as a bluff, so a `passed` clue almost rules the slot out.
_MAX_LOG_ODDS = 4.0
_SEARCHING = -1 / 3  # This is added to the `idled` clue when a move looks at a coin that the mover didn't know.

# The observation holds each clue as `origin + scale * sum`, clipped to [0, 1].
_ORIGINS = (0.0, 0.25, 0.0, 0.5, 0.5, 0.5)
_SCALES = (1.0, 0.3, 0.7, 0.7, 0.7, 0.6)

# A side's "doubts" are packed into one integer, with a group of 8 bits for each slot. A slot's group has a bit set for
# every other slot whose coin may have been swapped into it without that side's knowledge.
_GROUP_BITS = 8
_GROUP_MASK = 255
_IN_EACH_GROUP = 0x010101010101
_TOLERANCE = 1e-3


@compiled
def write_clues(state: Record, rules: Record, seat: int, out: Array) -> None:
    """Write all parts of a `clues` observation, except for the parts that every mode has."""
    at = rules.at
    coins = rules.coins
    pawn = rules.spaces
    own_doubts = opponent_doubts = 0
    for number in range(state.status.turn):
        turn = state.turns[number]
        side = (state.status.first + number + seat) & 1
        first, second = rules.shows[turn.action, 0], rules.shows[turn.action, 1]
        if turn.action < rules.spaces:
            _add_move_clues(rules, side, pawn, turn, out)
            pawn = turn.action
        elif turn.roll == NULL:
            _add_pick_clues(rules, side, pawn, first, second, side == _OWN and turn.swapped, out)
        for index in range(2):
            slot = rules.shows[turn.action, index]
            if slot != NONE:
                out[at.has_seen + side * coins + slot] = 1.0
                if side == _OWN:
                    own_doubts = _doubts_after_look(own_doubts, slot)
                    lies_in = first + second - slot if turn.swapped else slot
                    _update_last_seen(state, rules, seat, lies_in, turn.values[index], out)
                else:
                    opponent_doubts = _doubts_after_look(opponent_doubts, slot)
        if turn.roll == NULL and side == _OWN:
            opponent_doubts = _doubts_after_pick(opponent_doubts, first, second)
        elif turn.roll == NULL:
            own_doubts = _doubts_after_pick(own_doubts, first, second)
        _write_known(rules, _OWN, own_doubts, out)
        _write_known(rules, _OPPONENT, opponent_doubts, out)
    _write_weighted_odds(state, rules, seat, out)
    has_just_rolled = state.status.actor == seat and state.holding == NONE
    out[at.luck] = (1 + (_luck(state, rules, out) if has_just_rolled else 0.0)) / 2


@compiled
def _clue_offset(rules: Record, side: int, kind: int) -> int:
    """Return the offset in the observation of one side's clues of one kind. One value for each slot follows it."""
    return int(rules.at.clues + (side * _CLUE_COUNT + kind) * rules.coins)


@compiled
def _doubts_after_look(doubts: int, slot: int) -> int:
    """Return the doubts that remain after the side has looked at the coin in `slot`."""
    return doubts & ~(_IN_EACH_GROUP << slot) & ~(_GROUP_MASK << (_GROUP_BITS * slot))


@compiled
def _doubts_after_pick(doubts: int, first: int, second: int) -> int:
    """Return the doubts after the other side has picked up two coins, and so may have swapped them."""
    group = (1 << first) | (1 << second)
    group |= ((doubts >> (_GROUP_BITS * first)) | (doubts >> (_GROUP_BITS * second))) & _GROUP_MASK
    slot = 0
    while group >> slot:
        if (group >> slot) & 1:
            doubts |= (group & ~(1 << slot)) << (_GROUP_BITS * slot)
        slot += 1
    return doubts


@compiled
def _write_known(rules: Record, side: int, doubts: int, out: Array) -> None:
    """Write the `knows` part for one side: it knows a slot if it has seen the coin there and has no doubts about it."""
    seen = rules.at.has_seen + side * rules.coins
    unseen = 0.0
    for slot in range(rules.coins):
        unseen += 1 - out[seen + slot]
    for slot in range(rules.coins):
        known = 1.0 if unseen < 1 + _TOLERANCE else out[seen + slot]  # The last unseen coin is known by elimination.
        is_doubted = (doubts >> (_GROUP_BITS * slot)) & _GROUP_MASK
        out[rules.at.knows + side * rules.coins + slot] = 0.0 if is_doubted else known


@compiled
def _update_last_seen(state: Record, rules: Record, seat: int, slot: int, value: int, out: Array) -> None:
    """Update the `last_seen` part, given that the observing seat knows that `slot` holds `value`."""
    for side in range(2):
        start = rules.at.last_seen + side * rules.coins
        is_target = value == state.targets[seat ^ side]
        for other in range(rules.coins):
            if is_target or other == slot:
                out[start + other] = is_target and other == slot


@compiled
def _shows_new_coin(rules: Record, side: int, space: int, out: Array) -> bool:
    """Return whether a move to `space` would show the side a coin that it doesn't know for certain."""
    slot = rules.shows[space, 0]
    return bool(slot != NONE and out[rules.at.knows + side * rules.coins + slot] < 1 - _TOLERANCE)


@compiled
def _add_move_clues(rules: Record, side: int, pawn: int, turn: Record, out: Array) -> None:
    """Add the clues that one move gives.

    The chosen move is compared with the legal moves that are like it: those that show a new coin if it does, and those
    that don't if it doesn't.
    """
    allowed = int(rules.moves[pawn, turn.roll])
    chosen = turn.action
    searched = _shows_new_coin(rules, side, chosen, out)
    alike = 0
    count = 0
    idled = _SEARCHING if searched else 0.0
    for space in range(rules.spaces):
        if (allowed >> space) & 1:
            if _shows_new_coin(rules, side, space, out) == searched:
                alike |= 1 << space
                count += 1
            elif not searched:
                idled = 1.0
    for slot in range(rules.coins):
        known = out[rules.at.knows + side * rules.coins + slot]
        if known == 0:
            continue
        if (allowed >> (rules.spaces + slot)) & 1:
            passed = _clue_offset(rules, side, PASSED) + slot
            out[passed] = max(out[passed], known)
        to_land = rules.to_land[chosen, slot] * count
        to_look = rules.to_look[chosen, slot] * count
        space = 0
        while alike >> space:
            if (alike >> space) & 1:
                to_land -= rules.to_land[space, slot]
                to_look -= rules.to_look[space, slot]
            space += 1
        out[_clue_offset(rules, side, IDLED) + slot] += known * idled
        out[_clue_offset(rules, side, LEFT_TO_LAND) + slot] += known * to_land / count
        out[_clue_offset(rules, side, LEFT_TO_LOOK) + slot] += known * to_look / count


@compiled
def _add_pick_clues(rules: Record, side: int, pawn: int, first: int, second: int, swapped: bool, out: Array) -> None:
    """Add the clues that picking up two coins gives, and move the existing clues along with the coins.

    `swapped` is true only if the observing seat made the swap itself, since it can't see the opponent's swaps.
    """
    knows = rules.at.knows + side * rules.coins
    picked = _clue_offset(rules, side, PICKED)
    out[picked + first] += out[knows + first]
    out[picked + second] += out[knows + second]
    for kind in range(_CLUE_COUNT):
        _average(out, _clue_offset(rules, _OWN, kind), first, second)
        start = _clue_offset(rules, _OPPONENT, kind)
        if side == _OPPONENT:
            _average(out, start, first, second)
        elif swapped:
            out[start + first], out[start + second] = out[start + second], out[start + first]
    _average(out, rules.at.has_seen + (1 - side) * rules.coins, first, second)
    nearer = rules.to_land[pawn, first] - rules.to_land[pawn, second]
    out[_clue_offset(rules, side, PLACED) + first] = nearer
    out[_clue_offset(rules, side, PLACED) + second] = -nearer


@compiled
def _average(out: Array, start: int, first: int, second: int) -> None:
    out[start + first] = out[start + second] = (out[start + first] + out[start + second]) / 2


@compiled
def _write_weighted_odds(state: Record, rules: Record, seat: int, out: Array) -> None:
    """Write the odds of both targets, reweighted by each side's clues, and then rescale the clues to [0, 1]."""
    at = rules.at
    coins = rules.coins
    for side in range(2):
        for owner in range(2):
            start = (at.given_away if side == _OWN else at.read_odds) + owner * coins
            total = 0.0
            weights = _FOR_MOVERS_COIN if owner == side else _FOR_OTHERS_COIN
            for slot in range(coins):
                log_odds = 0.0
                for kind in range(_CLUE_COUNT):
                    log_odds += weights[kind] * out[_clue_offset(rules, side, kind) + slot]
                weight = 1.0 if side == _OWN else state.knowledge[seat].odds[seat ^ owner, slot]
                if weight > 0 and log_odds != 0:
                    weight *= math.exp(min(max(log_odds, -_MAX_LOG_ODDS), _MAX_LOG_ODDS))
                if owner == side:
                    weight *= 1 - _PASSING_RULES_OUT * out[_clue_offset(rules, side, PASSED) + slot]
                out[start + slot] = weight
                total += out[start + slot]
            for slot in range(coins):
                out[start + slot] /= total
    for slot in range(coins):
        out[at.own_odds + slot] = state.knowledge[seat].odds[seat, slot]
        out[at.opponent_odds + slot] = state.knowledge[seat].odds[1 - seat, slot]
        for side in range(2):
            for kind in range(_CLUE_COUNT):
                index = _clue_offset(rules, side, kind) + slot
                out[index] = min(max(_ORIGINS[kind] + _SCALES[kind] * out[index], 0.0), 1.0)


@compiled
def _luck(state: Record, rules: Record, out: Array) -> float:
    """Return how much better the current roll is than the average roll.

    A roll is worth the expected reward of the best landing that it allows, or 0 if no landing has a positive one.
    """
    luck = 0.0
    for roll in range(rules.faces):
        best = 0.0
        landings = int(rules.moves[state.pawn, roll]) >> rules.spaces
        for slot in range(rules.coins):
            if (landings >> slot) & 1:
                best = max(best, 2 * out[rules.at.read_odds + slot] - 1)
        luck += best * ((roll == state.roll) - 1 / rules.faces)
    return luck
