"""A game with secrets, defined outside the package. In this folder, try: coin-envs play liars_dice:LiarsDice-v0"""

import numpy as np

import coin_envs
from coin_envs.games import toolkit as kit
from coin_envs.games.toolkit import Array, Record, compiled

FACES = 6
WILD = FACES - 1
BIDS = 2 * FACES  # The actions below this are bids, in rising order: one 1 to one 6, then two 1s to two 6s.
CALL = BIDS
NONE = -1

LAYOUT = kit.Layout((
    kit.Part("die", (FACES,), "The seat's own die, one-hot"),
    kit.Part("own_bids", (BIDS,), "1 for each bid that the seat has made"),
    kit.Part("other_bids", (BIDS,), "1 for each bid that the other seat has made"),
))  # fmt: skip
FULL_LAYOUT = kit.Layout((*LAYOUT.parts, kit.Part("other_die", (FACES,), "The other seat's die, one-hot")))
FULL_STATE_MODE = 1  # The full state's number follows those of the game's modes, of which there is one.


@compiled
def start(state: Record, rules: Record) -> None:
    kit.begin(state.status)
    state.dice[0] = state.dice[1] = NONE
    state.last_bid = NONE
    for bid in range(BIDS):
        state.bidders[bid] = NONE
    kit.await_chance(state.status, kit.FIRST, 2)


@compiled
def apply_chance(state: Record, rules: Record, outcome: int) -> None:
    if state.status.chance == kit.FIRST:
        state.status.first = outcome
    else:
        state.dice[0 if state.dice[0] == NONE else 1] = outcome
    if state.dice[1] == NONE:
        kit.await_chance(state.status, kit.DIE, FACES)
    else:
        ask(state)


@compiled
def apply_action(state: Record, rules: Record, action: int) -> None:
    seat = kit.mover(state.status)
    state.status.turn += 1
    if action == CALL:
        kit.finish(state.status, 1 - seat if is_true(state, state.last_bid) else seat, kit.OWN_REASONS)
        return
    state.bidders[action] = seat
    state.last_bid = action
    if state.status.turn == rules.max_turns:
        kit.finish(state.status, kit.NOBODY, kit.TURN_LIMIT)
    else:
        ask(state)


@compiled
def ask(state: Record) -> None:
    kit.await_seat(state.status, kit.mover(state.status))
    for bid in range(state.last_bid + 1, BIDS):
        kit.allow(state.status, bid)
    if state.last_bid != NONE:
        kit.allow(state.status, CALL)


@compiled
def is_true(state: Record, bid: int) -> bool:
    matches = 0
    for seat in range(2):
        matches += state.dice[seat] == bid % FACES or state.dice[seat] == WILD
    return matches >= 1 + bid // FACES


@compiled
def observe(state: Record, rules: Record, seat: int, out: Array) -> None:
    if state.dice[seat] != NONE:
        out[rules.at.die + state.dice[seat]] = 1
    for bid in range(BIDS):
        out[rules.at.own_bids + bid] = state.bidders[bid] == seat
        out[rules.at.other_bids + bid] = state.bidders[bid] == 1 - seat
    if rules.mode == FULL_STATE_MODE and state.dice[1 - seat] != NONE:
        out[rules.at.other_die + state.dice[1 - seat]] = 1


@compiled
def resample(state: Record, rules: Record, seat: int, stream: Array, drawn: Record) -> None:
    drawn.status = state.status
    drawn.last_bid = state.last_bid
    for bid in range(BIDS):
        drawn.bidders[bid] = state.bidders[bid]
    drawn.dice[seat] = state.dice[seat]
    drawn.dice[1 - seat] = kit.below(stream, FACES)


class OpenBids(kit.PlainText):
    def is_told(self, before: kit.Position, step: int, seat: int) -> bool:
        """Tell every bid, and no roll of the secret dice."""
        return not before.is_chance


class LiarsDice(kit.SimpleGame):
    """Each seat rolls one die in secret. In turn, bid how many of the two dice show a face, with 6s wild.

    Each bid must be higher than the last. Or call the last bid a lie: you win if it was, and lose if it was true.
    """

    title = "Liar's Dice"
    functions = kit.GameFunctions(
        state_type=kit.record(status=kit.STATUS, dice=(np.int8, 2), last_bid=np.int8, bidders=(np.int8, BIDS)),
        rules_type=kit.rules_record([LAYOUT, FULL_LAYOUT]),
        start=start,
        apply_chance=apply_chance,
        apply_action=apply_action,
        observe=observe,
        resample=resample,
    )
    observation_layout = LAYOUT
    action_count = BIDS + 1
    action_names = (*(f"bid {count} of face {face}" for count in (1, 2) for face in range(1, FACES + 1)), "call")
    own_reasons = ("showdown",)

    def layout_of(self, mode: str) -> kit.Layout:
        return FULL_LAYOUT if mode == kit.FULL_STATE else LAYOUT

    @property
    def text(self) -> kit.GameText:
        return OpenBids()


coin_envs.register_game("LiarsDice-v0", LiarsDice)
