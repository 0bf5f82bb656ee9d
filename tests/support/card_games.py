"""A small outside game with secrets.

Each seat is dealt a secret card. In the first turn of each seat it makes a secret choice, and in later turns it moves.
With the option `rolls`, the action 1 rolls the die for the length of the move.
"""

import numpy as np

from coin_envs.games import toolkit as kit
from coin_envs.games.toolkit import compiled

GOAL = 9
CARDS = 2
UNCHOSEN = -1

LAYOUT = kit.Layout(tuple(kit.Part(name, (1,), name) for name in ("own", "other", "card", "choice", "turn")))
FULL = kit.Layout((*LAYOUT.parts, kit.Part("other_card", (1,), "other_card"), kit.Part("other_choice", (1,), "")))
STATE = kit.record(status=kit.STATUS, squares=(np.int8, 2), cards=(np.int8, 2), choices=(np.int8, 2))


@compiled
def start(state, rules):
    kit.begin(state.status)
    for seat in range(2):
        state.squares[seat] = state.cards[seat] = 0
        state.choices[seat] = UNCHOSEN
    kit.await_chance(state.status, kit.OWN_CHANCES, CARDS * CARDS)


@compiled
def ask(state):
    kit.await_seat(state.status, kit.mover(state.status))
    kit.allow(state.status, 0)
    kit.allow(state.status, 1)


@compiled
def end_turn(state, rules, squares):
    seat = kit.mover(state.status)
    state.squares[seat] = min(GOAL, state.squares[seat] + squares)
    state.status.turn += 1
    if state.squares[seat] == GOAL:
        is_match = state.cards[0] + state.choices[0] == state.cards[1] + state.choices[1]
        kit.finish(state.status, seat if is_match else 1 - seat, kit.OWN_REASONS)
    elif state.status.turn == rules.max_turns:
        kit.finish(state.status, kit.NOBODY, kit.TURN_LIMIT)
    else:
        ask(state)


@compiled
def apply_chance(state, rules, outcome):
    if state.status.chance == kit.FIRST:
        state.status.first = outcome
        ask(state)
    elif state.status.chance == kit.DIE:
        end_turn(state, rules, outcome + 2)
    else:
        state.cards[0], state.cards[1] = divmod(outcome, CARDS)
        kit.await_chance(state.status, kit.FIRST, 2)


@compiled
def apply_action(state, rules, action):
    seat = kit.mover(state.status)
    if state.status.turn < 2:
        state.choices[seat] = action
        end_turn(state, rules, 0)
    elif rules.rolls and action == 1:
        kit.await_chance(state.status, kit.DIE, 2)
    else:
        end_turn(state, rules, 1 + action)


@compiled
def observe(state, rules, seat, out):
    out[rules.at.own] = state.squares[seat] / GOAL
    out[rules.at.other] = state.squares[1 - seat] / GOAL
    out[rules.at.card] = state.cards[seat]
    out[rules.at.choice] = (state.choices[seat] + 1) / 2
    out[rules.at.turn] = state.status.turn / rules.max_turns
    if rules.mode == 1:
        out[rules.at.other_card] = state.cards[1 - seat]
        out[rules.at.other_choice] = (state.choices[1 - seat] + 1) / 2


@compiled
def resample(state, rules, seat, stream, drawn):
    kit.no_secrets(state, rules, seat, stream, drawn)
    drawn.cards[1 - seat] = kit.below(stream, CARDS)
    if state.choices[1 - seat] != UNCHOSEN:
        drawn.choices[1 - seat] = kit.below(stream, 2)


class Cards(kit.SimpleGame):
    """Reach square 9 first if the seats' sums of card and choice match, and last if they don't."""

    title = "Cards"
    defaults = {"max_turns": 30, "rolls": False}  # noqa: RUF012
    action_count = 2
    action_names = ("low", "high")
    die = range(1, 3)
    observation_layout = LAYOUT
    functions = kit.GameFunctions(
        state_type=STATE,
        rules_type=kit.rules_record([LAYOUT, FULL], rolls=np.bool_),
        start=start,
        apply_chance=apply_chance,
        apply_action=apply_action,
        observe=observe,
        resample=resample,
    )

    def layout_of(self, mode):
        return FULL if mode == kit.FULL_STATE else LAYOUT
