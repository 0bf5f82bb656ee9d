"""The `clues` mode: what each seat's choices have given away, worked out afresh from the game's turns.

A seat's choices can tell only of coins that it knows. So each clue is kept for a slot, and counts in proportion to the
chance that the mover knew the coin there. Clues travel with their coins: a swap exchanges them, and a pick that may
have been a swap averages them. Compiled code can't allocate, so the sums are built in the observation itself.
"""

import math

from ...core.jit.compiling import Array, Record, compiled
from .layouts import CLUES
from .state import NONE, NULL

PASSED, IDLED, PICKED, LEFT_TO_LAND, LEFT_TO_LOOK, PLACED = range(len(CLUES))
_CLUE_COUNT = len(CLUES)
_OWN, _OPPONENT = range(2)  # The sides, as the observing seat has them

# What a unit of each clue adds to the log odds that the slot holds the mover's coin, and the other seat's. They were
# fitted to trained agents' games and then shrunk, so that a bluff misleads less.
_FOR_MOVERS_COIN = (0.0, 1.1, 1.5, 0.8, 0.6, 0.5)
_FOR_OTHERS_COIN = (0.0, -0.5, 1.0, -1.3, -0.3, -0.5)
_PASSING_RULES_OUT = 0.97  # Passing up a sure win is no bluff, so this clue is all but believed
_MOST_LOG_ODDS = 4.0
_SEARCHING = -1 / 3  # The `idled` clue of a move that does look at a new coin

# Each clue is shown as its origin plus its sum times its scale, cut off at 0 and 1.
_ORIGINS = (0.0, 0.25, 0.0, 0.5, 0.5, 0.5)
_SCALES = (1.0, 0.3, 0.7, 0.7, 0.7, 0.6)

_GROUP_BITS = 8
_GROUP_MASK = 255
_IN_EACH_GROUP = 0x010101010101
_ROUNDING = 1e-3


@compiled
def write_clues(state: Record, rules: Record, seat: int, out: Array) -> None:
    """Write every part of the mode but those that all modes share."""
    at, coins, pawn = rules.at, rules.coins, rules.spaces
    # For each side and slot, as bits: the slots whose coins that side may have mixed up with this one.
    own_doubts = opponent_doubts = 0
    for number in range(state.status.turn):
        turn = state.turns[number]
        side = (state.status.first + number + seat) & 1
        first, second = rules.shows[turn.action, 0], rules.shows[turn.action, 1]
        if turn.action < rules.spaces:
            _note_move(rules, side, pawn, turn, out)
            pawn = turn.action
        elif turn.roll == NULL:
            _note_pick(rules, side, pawn, first, second, side == _OWN and turn.swapped, out)
        for index in range(2):
            slot = rules.shows[turn.action, index]
            if slot != NONE:
                out[at.has_seen + side * coins + slot] = 1.0
                if side == _OWN:
                    own_doubts = _cleared(own_doubts, slot)
                    lies_in = first + second - slot if turn.swapped else slot
                    _note_sight(state, rules, seat, lies_in, turn.values[index], out)
                else:
                    opponent_doubts = _cleared(opponent_doubts, slot)
        if turn.roll == NULL and side == _OWN:
            opponent_doubts = _joined(opponent_doubts, first, second)
        elif turn.roll == NULL:
            own_doubts = _joined(own_doubts, first, second)
        _write_known(rules, _OWN, own_doubts, out)
        _write_known(rules, _OPPONENT, opponent_doubts, out)
    _write_readings(state, rules, seat, out)
    has_just_rolled = state.status.actor == seat and state.holding == NONE
    out[at.luck] = (1 + (_luck(state, rules, out) if has_just_rolled else 0.0)) / 2


@compiled
def _clue(rules: Record, side: int, kind: int) -> int:
    """Where a side's clue of one kind starts in the observation."""
    return int(rules.at.clues + (side * _CLUE_COUNT + kind) * rules.coins)


@compiled
def _cleared(doubts: int, slot: int) -> int:
    return doubts & ~(_IN_EACH_GROUP << slot) & ~(_GROUP_MASK << (_GROUP_BITS * slot))


@compiled
def _joined(doubts: int, first: int, second: int) -> int:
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
    seen, unseen = rules.at.has_seen + side * rules.coins, 0.0
    for slot in range(rules.coins):
        unseen += 1 - out[seen + slot]
    for slot in range(rules.coins):
        known = 1.0 if unseen < 1 + _ROUNDING else out[seen + slot]  # A last unseen coin is known too
        is_doubted = (doubts >> (_GROUP_BITS * slot)) & _GROUP_MASK
        out[rules.at.knows + side * rules.coins + slot] = 0.0 if is_doubted else known


@compiled
def _note_sight(state: Record, rules: Record, seat: int, slot: int, value: int, out: Array) -> None:
    for side in range(2):
        start = rules.at.last_seen + side * rules.coins
        is_target = value == state.targets[seat ^ side]
        for other in range(rules.coins):
            if is_target or other == slot:
                out[start + other] = is_target and other == slot


@compiled
def _shows_news(rules: Record, side: int, space: int, out: Array) -> bool:
    slot = rules.shows[space, 0]
    return bool(slot != NONE and out[rules.at.knows + side * rules.coins + slot] < 1 - _ROUNDING)


@compiled
def _note_move(rules: Record, side: int, pawn: int, turn: Record, out: Array) -> None:
    """A move is compared with the others that the roll allowed, and that also did or didn't show a new coin."""
    allowed, chosen = int(rules.moves[pawn, turn.roll]), turn.action
    searched = _shows_news(rules, side, chosen, out)
    alike, count, idled = 0, 0, _SEARCHING if searched else 0.0
    for space in range(rules.spaces):
        if (allowed >> space) & 1:
            if _shows_news(rules, side, space, out) == searched:
                alike |= 1 << space
                count += 1
            elif not searched:
                idled = 1.0
    for slot in range(rules.coins):
        known = out[rules.at.knows + side * rules.coins + slot]
        if known == 0:
            continue
        if (allowed >> (rules.spaces + slot)) & 1:
            passed = _clue(rules, side, PASSED) + slot
            out[passed] = max(out[passed], known)
        to_land, to_look, space = rules.to_land[chosen, slot] * count, rules.to_look[chosen, slot] * count, 0
        while alike >> space:
            if (alike >> space) & 1:
                to_land -= rules.to_land[space, slot]
                to_look -= rules.to_look[space, slot]
            space += 1
        out[_clue(rules, side, IDLED) + slot] += known * idled
        out[_clue(rules, side, LEFT_TO_LAND) + slot] += known * to_land / count
        out[_clue(rules, side, LEFT_TO_LOOK) + slot] += known * to_look / count


@compiled
def _note_pick(rules: Record, side: int, pawn: int, first: int, second: int, swapped: bool, out: Array) -> None:
    """`swapped` is set only for a swap that the observing seat made itself."""
    knows, picked = rules.at.knows + side * rules.coins, _clue(rules, side, PICKED)
    out[picked + first] += out[knows + first]
    out[picked + second] += out[knows + second]
    for kind in range(_CLUE_COUNT):
        _average(out, _clue(rules, _OWN, kind), first, second)
        start = _clue(rules, _OPPONENT, kind)
        if side == _OPPONENT:
            _average(out, start, first, second)
        elif swapped:
            out[start + first], out[start + second] = out[start + second], out[start + first]
    _average(out, rules.at.has_seen + (1 - side) * rules.coins, first, second)
    nearer = rules.to_land[pawn, first] - rules.to_land[pawn, second]
    out[_clue(rules, side, PLACED) + first] = nearer
    out[_clue(rules, side, PLACED) + second] = -nearer


@compiled
def _average(out: Array, start: int, first: int, second: int) -> None:
    out[start + first] = out[start + second] = (out[start + first] + out[start + second]) / 2


@compiled
def _write_readings(state: Record, rules: Record, seat: int, out: Array) -> None:
    """Weigh the odds of both coins by each side's clues, and then bring the clues into range."""
    at, coins = rules.at, rules.coins
    for side in range(2):
        for owner in range(2):
            start, total = (at.given_away if side == _OWN else at.read_odds) + owner * coins, 0.0
            weights = _FOR_MOVERS_COIN if owner == side else _FOR_OTHERS_COIN
            for slot in range(coins):
                log_odds = 0.0
                for kind in range(_CLUE_COUNT):
                    log_odds += weights[kind] * out[_clue(rules, side, kind) + slot]
                weight = 1.0 if side == _OWN else state.knowledge[seat].odds[seat ^ owner, slot]
                if weight > 0 and log_odds != 0:
                    weight *= math.exp(min(max(log_odds, -_MOST_LOG_ODDS), _MOST_LOG_ODDS))
                if owner == side:
                    weight *= 1 - _PASSING_RULES_OUT * out[_clue(rules, side, PASSED) + slot]
                out[start + slot] = weight
                total += out[start + slot]
            for slot in range(coins):
                out[start + slot] /= total
    for slot in range(coins):
        out[at.own_odds + slot] = state.knowledge[seat].odds[seat, slot]
        out[at.opponent_odds + slot] = state.knowledge[seat].odds[1 - seat, slot]
        for side in range(2):
            for kind in range(_CLUE_COUNT):
                index = _clue(rules, side, kind) + slot
                out[index] = min(max(_ORIGINS[kind] + _SCALES[kind] * out[index], 0.0), 1.0)


@compiled
def _luck(state: Record, rules: Record, out: Array) -> float:
    """The reward to expect from the best landing that this roll allows, or 0, less its mean over the rolls."""
    luck = 0.0
    for roll in range(rules.faces):
        best, landings = 0.0, int(rules.moves[state.pawn, roll]) >> rules.spaces
        for slot in range(rules.coins):
            if (landings >> slot) & 1:
                best = max(best, 2 * out[rules.at.read_odds + slot] - 1)
        luck += best * ((roll == state.roll) - 1 / rules.faces)
    return luck
