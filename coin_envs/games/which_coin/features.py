"""Which Coin's input features for the `entities` network.

Each slot is one entity. Each legal action has one row of features (a "term") for every slot, which says what the action
means for that slot. Saved agents depend on every field in this file and on the order of the fields.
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
_OBSERVED = 3 + 2 * (5 + len(CLUES))  # The parts in `_BY_SLOT` hold this many values for each slot.

# A `REACH` measures how close a slot is to a pawn position, as the fraction of rolls that reach the slot from there.
REACH = record(
    to_land=_BYTE,
    to_look=_BYTE,
    to_land_if_hindered=_BYTE,  # `to_land` one turn later, if the opponent moves the pawn as far away as it can.
    to_land_later=_BYTE,  # `to_land` one turn later, averaged over the opponent's moves.
    from_anywhere=_BYTE,
)

SLOT = record(
    observed=(_BYTE, _OBSERVED),
    reach=REACH,  # This is measured from the pawn's current position.
    can_land=_BYTE,
    can_look=_BYTE,
    landing_odds=_BYTE,
    threat=_BYTE,  # The probability that the opponent's target is in this slot and that the opponent knows it.
    is_slot=_BYTE,
)

BOARD = record(
    roll=(_BYTE, MAX_FACES),
    is_holding=_BYTE,
    turn=_BYTE,
    best_landing=_BYTE,
    lands_surely=_BYTE,
    least_threat=_BYTE,  # The opponent's chance of a winning landing after the safest legal move.
)

# A `TERM` describes what one action means for one slot.
TERM = record(
    reach=REACH,  # This is measured from the space that the move ends on.
    looks=_BYTE,
    lands=_BYTE,
    picks=_BYTE,
    partner_reach=REACH,  # The partner is the other slot of the picked pair.
    partner_odds=(_BYTE, 2),
    partner_known=(_BYTE, 2),
    swaps=_BYTE,
    new_reach=REACH,  # The reach of the slot in which this slot's coin is put down.
)


def _reach(rules: Record) -> Array:
    """Return a table with a `REACH` record for each pawn position and slot."""
    spaces = int(rules["spaces"])
    coins = int(rules["coins"])
    faces = int(rules["faces"])
    to_land, to_look = (rules[name][: spaces + 1, :coins] for name in ("to_land", "to_look"))
    # On a null roll the pawn stays where it is, which gives the first term of both averages.
    hindered = to_land / faces
    later = to_land / faces
    for place, roll in np.ndindex(spaces + 1, faces):
        if ends := [space for space in range(spaces) if int(rules["moves"][place, roll]) >> space & 1]:
            hindered[place] += to_land[ends].min(axis=0) / faces
            later[place] += to_land[ends].mean(axis=0) / faces
    anywhere = np.broadcast_to(to_land[:spaces].mean(axis=0), to_land.shape)
    fields = np.stack([to_land, to_look, hindered, later, anywhere], axis=-1)
    return np.asarray(np.rint(2 * UNIT * fields.clip(max=1)).astype(_BYTE).view(REACH)[..., 0])


class WhichCoinFeatures(EntityFeatures):
    """The features of Which Coin. The slots belong to neither seat, so both sides get the same entities."""

    observation = "clues"
    entity_size = SLOT.itemsize
    board_size = BOARD.itemsize
    action_size = TERM.itemsize

    def __init__(self, game: Game) -> None:
        game = game.with_observation(self.observation)
        super().__init__(game.observation_size, game.action_count)
        self.entities = self.terms = int(game.rules["coins"][0])
        self._rules = game.rules
        self._reach = _reach(game.rules[0])
        self._starts = np.concatenate([np.r_[game.layout.slices[name]][:: self.entities] for name in _BY_SLOT])

    def write(self, observations: Array, masks: Array, features: Features) -> None:
        slots = features.entities.view(SLOT)[0, ..., 0]
        board = features.board.view(BOARD)[..., 0]
        terms = features.actions.view(TERM).reshape(-1, self.terms)
        _write(self._rules, self._reach, self._starts, observations, masks, slots, board, terms)
        features.entities[1] = features.entities[0]
        features.owners.reshape(terms.shape)[:] = np.arange(self.terms)


@without_gil
def _write(
    rules_array: Array, reach: Array, starts: Array, observations: Array, masks: Array,
    slots: Array, boards: Array, terms: Array,
) -> None:  # fmt: skip
    rules = rules_array[0]
    action_row = 0
    at = rules.at
    coins = rules.coins
    for row in range(len(masks)):
        observation = observations[row]
        board = boards[row]
        pawn = 0
        first = 0
        second = 0
        for place in range(rules.spaces + 1):
            pawn = place if observation[at.pawn + place] else pawn
        for slot in range(coins):
            out = slots[row, slot]
            for index in range(_OBSERVED):
                out.observed[index] = _byte(observation[starts[index] + slot])
            out.reach = reach[pawn, slot]
            out.is_slot = UNIT
            sure = (observation[at.has_seen + coins + slot] + observation[at.knows + coins + slot]) / 2
            out.threat = _byte(sure * observation[at.read_odds + coins + slot])
            if observation[at.holding + slot]:
                first = second
                second = slot
                board.is_holding = UNIT
        for face in range(rules.faces):
            board.roll[face] = _byte(observation[at.roll + face])
        board.turn = _byte(observation[at.turn])
        least_threat = 1.0

        for action in range(masks.shape[1]):
            if not masks[row, action]:
                continue
            shown = rules.shows[min(action, rules.put_back - 1), 0]
            if action < rules.spaces:
                threat = 0.0
                for slot in range(coins):
                    terms[action_row, slot].reach = reach[action, slot]
                    threat += rules.to_land[action, slot] * slots[row, slot].threat / UNIT
                least_threat = min(least_threat, threat)
                board.least_threat = _byte(least_threat)
                if shown != NONE:
                    terms[action_row, shown].looks = slots[row, shown].can_look = UNIT
            elif action < rules.first_pair:
                terms[action_row, shown].lands = slots[row, shown].can_land = UNIT
                slots[row, shown].landing_odds = _byte(observation[at.read_odds + shown])
                board.best_landing = max(board.best_landing, slots[row, shown].landing_odds)
                board.lands_surely = UNIT * (board.best_landing == UNIT)
            elif action < rules.put_back:
                partner = rules.shows[action, 1]
                _write_pick(rules, observation, reach[pawn, partner], partner, terms[action_row, shown])
                _write_pick(rules, observation, reach[pawn, shown], shown, terms[action_row, partner])
            else:
                swaps = action == rules.swap
                terms[action_row, first].swaps = terms[action_row, second].swaps = UNIT * swaps
                terms[action_row, first].new_reach = reach[pawn, second if swaps else first]
                terms[action_row, second].new_reach = reach[pawn, first if swaps else second]
            action_row += 1


@compiled
def _write_pick(rules: Record, observation: Array, partner_reach: Record, partner: int, out: Record) -> None:
    out.picks = UNIT
    out.partner_reach = partner_reach
    for side in range(2):
        out.partner_odds[side] = _byte(observation[rules.at.read_odds + side * rules.coins + partner])
        out.partner_known[side] = _byte(observation[rules.at.knows + side * rules.coins + partner])


@compiled
def _byte(value: float) -> int:
    return as_byte(value) if value > 0 else 0  # A NaN also becomes 0.
