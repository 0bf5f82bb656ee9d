"""Which Coin's features for the `entities` network: the slots are its pieces, and each has a say in every action.

Saved agents depend on every field here, in this order.
"""

import numpy as np

from ...core.entities import UNIT, EntityFeatures, Features, as_byte
from ...core.game import Game
from ...core.jit.compiling import Array, Record, compiled, record, without_gil
from .layouts import CLUES
from .state import MAX_FACES, NONE

_BYTE = np.uint8
_BY_SLOT = (
    "holding",
    "own_odds",
    "opponent_odds",
    "read_odds",
    "given_away",
    "last_seen",
    "has_seen",
    "knows",
    "clues",
)
_OBSERVED = 3 + 2 * (5 + len(CLUES))  # Those parts have this many numbers for each slot

# How near a slot is to a place, by the share of rolls that reach it from there.
REACH = record(
    to_land=_BYTE,
    to_look=_BYTE,
    to_land_if_hindered=_BYTE,  # A turn later, if the other seat has moved the pawn as far off as it could
    to_land_later=_BYTE,  # A turn later, if it has moved anywhere
    from_anywhere=_BYTE,
)

SLOT = record(
    observed=(_BYTE, _OBSERVED),
    reach=REACH,  # From the pawn
    can_land=_BYTE,
    can_look=_BYTE,
    landing_odds=_BYTE,
    threat=_BYTE,  # The chance that the opponent's coin is here, and that it would find it
    is_slot=_BYTE,
)

BOARD = record(
    roll=(_BYTE, MAX_FACES),
    is_holding=_BYTE,
    turn=_BYTE,
    best_landing=_BYTE,
    lands_surely=_BYTE,
    least_threat=_BYTE,  # Of the opponent's landing, after the safest move
)

# What an action means for one slot.
TERM = record(
    reach=REACH,  # From the space that a move goes to
    looks=_BYTE,
    lands=_BYTE,
    picks=_BYTE,
    partner_reach=REACH,  # This and the next two are of the other slot that is picked with it
    partner_odds=(_BYTE, 2),
    partner_known=(_BYTE, 2),
    swaps=_BYTE,
    new_reach=REACH,  # Of where its coin is put down
)


def _reach(rules: Record) -> Array:
    """A `REACH` for each place and slot."""
    spaces, coins, faces = int(rules["spaces"]), int(rules["coins"]), int(rules["faces"])
    to_land, to_look = (rules[name][: spaces + 1, :coins] for name in ("to_land", "to_look"))
    hindered, later = to_land / faces, to_land / faces  # A null leaves the pawn where it is
    for place, roll in np.ndindex(spaces + 1, faces):
        if ends := [space for space in range(spaces) if int(rules["moves"][place, roll]) >> space & 1]:
            hindered[place] += to_land[ends].min(axis=0) / faces
            later[place] += to_land[ends].mean(axis=0) / faces
    anywhere = np.broadcast_to(to_land[:spaces].mean(axis=0), to_land.shape)
    fields = np.stack([to_land, to_look, hindered, later, anywhere], axis=-1)
    return np.asarray(np.rint(2 * UNIT * fields.clip(max=1)).astype(_BYTE).view(REACH)[..., 0])


class WhichCoinFeatures(EntityFeatures):
    """Both sides' pieces are the same slots.

    Args:
        game: The rules.
    """

    observation = "clues"
    entity_size, board_size, action_size = SLOT.itemsize, BOARD.itemsize, TERM.itemsize

    def __init__(self, game: Game) -> None:
        game = game.with_observation(self.observation)
        super().__init__(game.observation_size, game.action_count)
        self.entities = self.terms = int(game.rules["coins"][0])
        self._rules, self._reach = game.rules, _reach(game.rules[0])
        self._starts = np.concatenate([np.r_[game.layout.slices[name]][:: self.entities] for name in _BY_SLOT])

    def write(self, observations: Array, masks: Array, features: Features) -> None:
        slots, board = features.entities.view(SLOT)[0, ..., 0], features.board.view(BOARD)[..., 0]
        terms = features.actions.view(TERM).reshape(-1, self.terms)
        _write(self._rules, self._reach, self._starts, observations, masks, slots, board, terms)
        features.entities[1] = features.entities[0]
        features.owners.reshape(terms.shape)[:] = np.arange(self.terms)


@without_gil
def _write(
    rules_array: Array, reach: Array, starts: Array, observations: Array, masks: Array,
    slots: Array, boards: Array, terms: Array,
) -> None:  # fmt: skip
    rules, taken = rules_array[0], 0
    at, coins = rules.at, rules.coins
    for row in range(len(masks)):
        seen, board, pawn, first, second = observations[row], boards[row], 0, 0, 0
        for place in range(rules.spaces + 1):
            pawn = place if seen[at.pawn + place] else pawn
        for slot in range(coins):
            out = slots[row, slot]
            for index in range(_OBSERVED):
                out.observed[index] = _byte(seen[starts[index] + slot])
            out.reach, out.is_slot = reach[pawn, slot], UNIT
            sure = (seen[at.has_seen + coins + slot] + seen[at.knows + coins + slot]) / 2
            out.threat = _byte(sure * seen[at.read_odds + coins + slot])
            if seen[at.holding + slot]:
                first, second, board.is_holding = second, slot, UNIT
        for face in range(rules.faces):
            board.roll[face] = _byte(seen[at.roll + face])
        board.turn, least_threat = _byte(seen[at.turn]), 1.0

        for action in range(masks.shape[1]):
            if not masks[row, action]:
                continue
            shown = rules.shows[min(action, rules.put_back - 1), 0]
            if action < rules.spaces:
                threat = 0.0
                for slot in range(coins):
                    terms[taken, slot].reach = reach[action, slot]
                    threat += rules.to_land[action, slot] * slots[row, slot].threat / UNIT
                least_threat = min(least_threat, threat)
                board.least_threat = _byte(least_threat)
                if shown != NONE:
                    terms[taken, shown].looks = slots[row, shown].can_look = UNIT
            elif action < rules.first_pair:
                terms[taken, shown].lands = slots[row, shown].can_land = UNIT
                slots[row, shown].landing_odds = _byte(seen[at.read_odds + shown])
                board.best_landing = max(board.best_landing, slots[row, shown].landing_odds)
                board.lands_surely = UNIT * (board.best_landing == UNIT)
            elif action < rules.put_back:
                partner = rules.shows[action, 1]
                _write_pick(rules, seen, reach[pawn, partner], partner, terms[taken, shown])
                _write_pick(rules, seen, reach[pawn, shown], shown, terms[taken, partner])
            else:
                swaps = action == rules.swap
                terms[taken, first].swaps = terms[taken, second].swaps = UNIT * swaps
                terms[taken, first].new_reach = reach[pawn, second if swaps else first]
                terms[taken, second].new_reach = reach[pawn, first if swaps else second]
            taken += 1


@compiled
def _write_pick(rules: Record, seen: Array, partner_reach: Record, partner: int, out: Record) -> None:
    out.picks, out.partner_reach = UNIT, partner_reach
    for side in range(2):
        out.partner_odds[side] = _byte(seen[rules.at.read_odds + side * rules.coins + partner])
        out.partner_known[side] = _byte(seen[rules.at.knows + side * rules.coins + partner])


@compiled
def _byte(value: float) -> int:
    return as_byte(value) if value > 0 else 0  # Also for NaN
