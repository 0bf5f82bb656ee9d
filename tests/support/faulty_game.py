"""A race in which each seat holds a secret card. The rule option `fault` plants one mistake that an author could make.

All the faults are in one set of functions, so that they are compiled only once.
"""

import enum

import numpy as np

from coin_envs.games import toolkit as kit
from coin_envs.games.toolkit import compiled

Fault = enum.IntEnum(
    "Fault",
    """NONE START_OVERRUNS START_FORGETS CHANCE_OVERRUNS ACTION_OVERRUNS READS_PAST_RULES CHANGES_RULES ROLLS_ITSELF
    ACTIONS_DESCEND NO_TURN_LIMIT OBSERVE_OVERRUNS OBSERVE_TOO_LARGE OBSERVE_NAN DIVIDES_BY_ZERO OBSERVE_WRITES_STATE
    OVERRUNS_AFTER_FORFEIT STATE_MODE_OVERRUNS LEAKS_TO_SEAT_0 LEAKS_TO_SEAT_1 LEAKS_WHILE_WAITING LEAKS_IN_SECOND_MODE
    DEFAULT_LEAKS DEFAULT_OVERRUNS DEFAULT_WRONG_FOR_SEAT_1 KEEPS_SECRET KEEPS_SECRET_OF_SEAT_0 KEEPS_SECRET_CHOICE
    FIXES_SECRET READS_SECRET RESAMPLE_ROLLS_ITSELF RESAMPLE_OVERRUNS RESAMPLE_FORGETS RESAMPLE_WRITES_STATE
    REDRAWS_OWN_CARD BOT_PEEKS BOT_SKIPS_A_WEIGHT BOT_WEIGHS_TWICE BOT_OVERRUNS BOT_STATE_UNFILLED PROMPT_LEAKS""",
    start=0,
)
GOAL = 8
LAYOUT = kit.Layout(tuple(kit.Part(name, (1,), name) for name in ("own", "other", "card", "bet", "spare")))
FULL = kit.Layout((*LAYOUT.parts, kit.Part("other_card", (1,), ""), kit.Part("other_bet", (1,), "")))
SECOND_MODE, STATE_MODE = 1, 2


@compiled
def start(state, rules):
    kit.begin(state.status)
    for seat in range(2 + (rules.fault == Fault.START_OVERRUNS)):
        state.cards[seat] = state.bets[seat] = 0
        if rules.fault != Fault.START_FORGETS:
            state.squares[seat] = 0
    kit.await_chance(state.status, kit.OWN_CHANCES, 4)


@compiled
def ask(state, rules):
    kit.await_seat(state.status, kit.mover(state.status))
    for action in range(2):
        kit.allow(state.status, 1 - action if rules.fault == Fault.ACTIONS_DESCEND else action)


@compiled
def apply_chance(state, rules, outcome):
    if state.status.chance == kit.FIRST:
        state.status.first = outcome
        ask(state, rules)
        return
    state.cards[0], state.cards[1] = divmod(outcome, 2)
    if rules.fault == Fault.CHANCE_OVERRUNS:
        state.bets[outcome] = 0
    kit.await_chance(state.status, kit.FIRST, 2)


@compiled
def apply_action(state, rules, action):
    """Take a seat's secret bet in its first turn, and move it in later turns."""
    seat = kit.mover(state.status)
    turn = state.status.turn
    if turn < 2:
        state.bets[seat] = action
    else:
        step = rules.steps[turn if rules.fault == Fault.READS_PAST_RULES else action]
        step += np.random.randint(3) if rules.fault == Fault.ROLLS_ITSELF else 0
        state.squares[seat] = min(GOAL, state.squares[seat] + step)
    if rules.fault == Fault.ACTION_OVERRUNS:
        state.trail[turn] = 1
    if rules.fault == Fault.CHANGES_RULES:
        rules.steps[0] = 2
    state.status.turn += 1
    if state.squares[seat] == GOAL:
        kit.finish(state.status, seat if state.bets[seat] == state.cards[1 - seat] else 1 - seat, kit.OWN_REASONS)
    elif state.status.turn == rules.max_turns and rules.fault != Fault.NO_TURN_LIMIT:
        kit.finish(state.status, kit.NOBODY, kit.TURN_LIMIT)
    else:
        ask(state, rules)


@compiled
def observe(state, rules, seat, out):
    fault = rules.fault
    out[rules.at.own] = state.squares[seat] / (1 if fault == Fault.OBSERVE_TOO_LARGE else GOAL)
    out[rules.at.other] = state.squares[1 - seat] / (state.status.turn if fault == Fault.DIVIDES_BY_ZERO else GOAL)
    if fault == Fault.OBSERVE_NAN:
        out[rules.at.other] = np.nan
    out[rules.at.card] = state.cards[seat]
    out[rules.at.bet] = state.bets[seat]
    if rules.mode == STATE_MODE:
        out[rules.at.other_card] = state.cards[1 - seat]
        out[rules.at.other_bet + (fault == Fault.STATE_MODE_OVERRUNS)] = state.bets[1 - seat]
    if (
        (fault == Fault.LEAKS_TO_SEAT_0 and seat == 0)
        or (fault == Fault.LEAKS_TO_SEAT_1 and seat == 1)
        or (fault == Fault.LEAKS_WHILE_WAITING and state.status.actor == 1 - seat)
        or (fault == Fault.LEAKS_IN_SECOND_MODE and rules.mode == SECOND_MODE)
    ):
        out[rules.at.spare] = state.cards[1 - seat]
    is_forfeited = state.status.actor == kit.OVER and kit.TURN_LIMIT < state.status.reason < kit.OWN_REASONS
    if fault == Fault.OBSERVE_OVERRUNS or (fault == Fault.OVERRUNS_AFTER_FORFEIT and is_forfeited):
        out[len(out)] = 0
    if fault == Fault.OBSERVE_WRITES_STATE:
        state.trail[0] += 1


@compiled
def observe_default(state, rules, seat, out):
    observe(state, rules, 0 if rules.fault == Fault.DEFAULT_WRONG_FOR_SEAT_1 else seat, out)
    if rules.fault == Fault.DEFAULT_LEAKS:
        out[rules.at.spare] = state.cards[1 - seat]
    if rules.fault == Fault.DEFAULT_OVERRUNS:
        out[rules.at.spare + 1] = 1


@compiled
def resample(state, rules, seat, stream, drawn):
    fault = rules.fault
    old_trail = drawn.trail[0]
    kit.no_secrets(state, rules, seat, stream, drawn)
    card = kit.below(stream, 2)
    if fault == Fault.KEEPS_SECRET or (fault == Fault.KEEPS_SECRET_OF_SEAT_0 and seat == 1):
        card = state.cards[1 - seat]
    elif fault == Fault.READS_SECRET:
        card ^= state.cards[1 - seat]
    elif fault == Fault.RESAMPLE_ROLLS_ITSELF:
        card = np.random.randint(2)
    elif fault == Fault.RESAMPLE_FORGETS:  # The card depends on what an earlier sample left in `drawn`.
        card = old_trail
        drawn.trail[0] = 1
    drawn.cards[1 - seat] = 0 if fault == Fault.FIXES_SECRET else card
    has_bet = state.status.turn > (seat == state.status.first)
    if has_bet and fault != Fault.KEEPS_SECRET_CHOICE:
        drawn.bets[1 - seat] = 0 if fault == Fault.FIXES_SECRET else kit.below(stream, 2)
    if fault == Fault.REDRAWS_OWN_CARD:
        drawn.cards[seat] = card
    if fault == Fault.RESAMPLE_OVERRUNS:
        drawn.cards[1 + seat] = card
    if fault == Fault.RESAMPLE_WRITES_STATE:
        state.cards[1 - seat] = card


@compiled
def greedy(state, rules, weights):
    seat = state.status.actor
    action = state.cards[1 - seat if rules.fault == Fault.BOT_PEEKS else seat]
    weights[action] = 1.0
    if rules.fault != Fault.BOT_SKIPS_A_WEIGHT:
        weights[1 - action] = rules.fault == Fault.BOT_WEIGHS_TWICE
    if rules.fault == Fault.BOT_OVERRUNS:
        weights[len(weights)] = 0.0


class Words(kit.PlainText):
    def prompt(self, position):
        is_leaky = position.game.options["fault"] == Fault.PROMPT_LEAKS
        return f"Cards: {position.state['cards']}" if is_leaky else "Choose."

    def is_told(self, before, step, seat):
        return before.turn >= 2


class FaultyGame(kit.SimpleGame):
    """Bet on the other seat's card. The first to reach square 8 wins if its bet was right, and otherwise loses."""

    title = "Faulty game"
    defaults = {"max_turns": 10, "fault": 0}  # noqa: RUF012
    modes = ("plain", "second")
    action_count = 2
    observation_layout = LAYOUT
    text = Words()
    functions = kit.GameFunctions(
        state_type=kit.record(
            status=kit.STATUS, squares=(np.int8, 2), cards=(np.int8, 2), bets=(np.int8, 2), trail=(np.int8, 4)
        ),
        rules_type=kit.rules_record([LAYOUT, FULL], fault=np.int8, steps=(np.int8, 2)),
        start=start,
        apply_chance=apply_chance,
        apply_action=apply_action,
        observe=observe,
        observe_default=observe_default,
        resample=resample,
        greedy=greedy,
    )

    def layout_of(self, mode):
        return FULL if mode == kit.FULL_STATE else LAYOUT

    def fill_rules(self, rules):
        super().fill_rules(rules)
        rules["steps"] = 1, 2

    def fill_states_for_bots(self, states, observations):
        if self.options["fault"] != Fault.BOT_STATE_UNFILLED:
            states["cards"][:, 0] = observations[:, LAYOUT.slices["card"].start]
