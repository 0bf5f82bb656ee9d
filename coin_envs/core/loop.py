"""The game loop, generic: `specialise` loads this file once for each game. Callers check every argument first.

`dice` holds each table's scripted rolls, and `log` takes each table's steps; either may have no columns.
"""

from typing import Any

import numpy as np

from . import seats
from .compiling import Array, Record, compiled, inlined
from .prefetch import prefetch
from .status import CHANCE, CHANCE_KINDS, DIE, FIRST, FORFEIT, NOBODY, OVER, finish, is_legal, write_mask
from .streams import below, next_bits, scramble, uniform, weighted

game: Any = globals()["game"]  # Bound by `specialise`

_LOOK_AHEAD = 3


@compiled
def _note(table: Record, log: Array, step: int) -> None:
    if table.logged < len(log):
        log[table.logged] = step
        table.logged += 1


@inlined
def _roll(table: Record, rules: Record, dice: Array, log: Array) -> None:
    status = table.state.status
    while status.actor == CHANCE:
        # Drawn even if scripted, so that fixing one event leaves the others as the seed has them.
        outcome = below(table.dice, status.outcomes)
        if status.chance == DIE and table.dice_used < table.dice_scripted:
            outcome = dice[table.dice_used]
            table.dice_used += 1
        elif table.scripted[status.chance] != seats.UNSCRIPTED:
            outcome = table.scripted[status.chance]
        _note(table, log, outcome)
        game.apply_chance(table.state, rules, np.int64(outcome))


@inlined
def act(table: Record, rules: Record, dice: Array, log: Array, action: int) -> None:
    """Play a legal action, and roll up to the next decision."""
    _note(table, log, action)
    table.last_action = action
    game.apply_action(table.state, rules, action)
    _roll(table, rules, dice, log)


@inlined
def _deal(table: Record, rules: Record, dice: Array, log: Array) -> None:
    table.dice.key = next_bits(table.deals)
    for seat in range(2):
        table.choices[seat].key = next_bits(table.deals)
    table.opponent_draw = uniform(table.deals)
    if not table.keeps_script:
        table.dice_scripted = 0
        for kind in range(CHANCE_KINDS):
            table.scripted[kind] = seats.UNSCRIPTED
    if table.scripted[FIRST] == seats.UNSCRIPTED:
        table.scripted[FIRST] = table.first
    table.keeps_script = table.reported = False
    table.dice_used = table.logged = 0
    table.game_number += 1
    game.start(table.state, rules)
    _roll(table, rules, dice, log)


@compiled
def _weigh(state: Record, rules: Record, bot: int, weights: Array) -> None:
    if bot == seats.GREEDY:
        game.greedy(state, rules, weights)
    else:
        game.cautious(state, rules, weights)


@inlined
def _bot_action(state: Record, rules: Record, bot: int, stream: Record, weights: Array) -> int:
    status = state.status
    if bot == seats.RANDOM:
        return int(np.int64(status.legal[below(stream, status.legal_count)]))
    _weigh(state, rules, bot, weights)
    return int(np.int64(status.legal[weighted(stream, weights, status.legal_count)]))


@inlined
def let_bot_play(
    table: Record, rules: Record, dice: Array, log: Array, weights: Array, seat: int, bot: int, limit: int
) -> None:
    while table.state.status.actor == seat and limit > 0:
        act(table, rules, dice, log, _bot_action(table.state, rules, bot, table.choices[seat], weights))
        limit -= 1


@inlined
def observe(state: Record, rules: Record, seat: int, out: Array) -> None:
    for index in range(len(out)):
        out[index] = 0.0
    game.observe(state, rules, seat, out)


@inlined
def _move(table: Record, rules: Record, dice: Array, log: Array, action: int, illegal: int) -> int:
    """The learner's part of a step. A reported game is dealt anew, and one that ended unreported waits."""
    status = table.state.status
    if table.reported:
        _deal(table, rules, dice, log)
        return seats.DEALT
    if status.actor == OVER:
        return 0
    flags = 0
    if not is_legal(status, action):
        flags = seats.ILLEGAL
        if illegal == seats.RAISES:
            return flags
        if illegal == seats.FORFEITS:
            finish(status, 1 - status.actor, FORFEIT)
            return flags
        action = int(np.int64(status.legal[below(table.choices[status.actor], status.legal_count)]))
    act(table, rules, dice, log, action)
    return flags


@inlined
def _report(table: Record, rules: Record, flags: int, out: Array, mask: Array) -> int:
    """Show seat 0 the game, or seat 1 if a learner plays that too and it is to act."""
    status = table.state.status
    seat = max(status.actor, 0)
    observe(table.state, rules, seat, out)
    write_mask(status, seat, mask)
    if status.actor == OVER and not flags & seats.DEALT:
        table.reported = True
        flags |= seats.TRUNCATED if status.winner == NOBODY else seats.TERMINATED
        flags |= status.reason << seats.REASON_SHIFT
        if status.winner == 0:
            flags |= seats.WON
    return flags


@inlined
def step_table(
    tables: Array, rules: Array, dice: Array, log: Array, weights: Array,
    row: int, action: int, illegal: int, bot: int, out: Array, mask: Array,
) -> int:  # fmt: skip
    """One learner's step. Without a bot, the caller plays the opponent and then calls `report`."""
    table = tables[row]
    flags = _move(table, rules[0], dice[row], log[row], action, illegal)
    if bot == seats.NO_BOT:
        return flags
    let_bot_play(table, rules[0], dice[row], log[row], weights, 1, bot, seats.UNLIMITED)
    return _report(table, rules[0], flags, out, mask)


@compiled
def step(
    tables: Array, rules: Array, dice: Array, log: Array, weights: Array,
    rows: Array, actions: Array, illegal: int, bot: int, out: Array, masks: Array, flags: Array,
) -> None:  # fmt: skip
    for index, row in enumerate(rows):
        prefetch(tables[rows[min(index + _LOOK_AHEAD, len(rows) - 1)]])
        flags[row] = step_table(
            tables, rules, dice, log, weights, row, actions[row], illegal, bot, out[row], masks[row]
        )


@compiled
def report_table(tables: Array, rules: Array, row: int, flags: int, out: Array, mask: Array) -> int:
    return _report(tables[row], rules[0], flags, out, mask)


@compiled
def report(tables: Array, rules: Array, rows: Array, out: Array, masks: Array, flags: Array) -> None:
    for row in rows:
        flags[row] = _report(tables[row], rules[0], flags[row], out[row], masks[row])


@compiled
def first_refused(tables: Array, actions: Array, action_count: int, illegal: int) -> int:
    """The first table whose action must raise, or -1. Actions at tables about to be dealt are ignored."""
    for row in range(len(tables)):
        if not 0 <= actions[row] < action_count:
            if not tables[row].reported:
                return row
        elif illegal == seats.RAISES:
            status = tables[row].state.status
            if not tables[row].reported and status.actor != OVER and not is_legal(status, actions[row]):
                return row
    return -1


@compiled
def seed(tables: Array, rows: Array, seeds: Array) -> None:
    for index in range(len(rows)):
        tables[rows[index]].deals.key = scramble(seeds[index])


@compiled
def deal(tables: Array, rules: Array, dice: Array, log: Array, rows: Array) -> None:
    for row in rows:
        _deal(tables[row], rules[0], dice[row], log[row])


@compiled
def play_action(tables: Array, rules: Array, dice: Array, log: Array, row: int, action: int, illegal: int) -> int:
    return _move(tables[row], rules[0], dice[row], log[row], action, illegal)


@compiled
def play_bot(
    tables: Array, rules: Array, dice: Array, log: Array, weights: Array, rows: Array, seat: int, bot: int, limit: int
) -> None:
    for row in rows:
        let_bot_play(tables[row], rules[0], dice[row], log[row], weights, seat, bot, limit)


@compiled
def bot_chances(tables: Array, rules: Array, weights: Array, rows: Array, bot: int, chances: Array) -> None:
    for index in range(len(rows)):
        state = tables[rows[index]].state
        _weigh(state, rules[0], bot, weights)
        for place in range(state.status.legal_count):
            chances[index, state.status.legal[place]] = weights[place]


@compiled
def observe_rows(tables: Array, rules: Array, rows: Array, seat: int, out: Array, masks: Array) -> None:
    for index in range(len(rows)):
        state = tables[rows[index]].state
        observe(state, rules[0], seat, out[index])
        write_mask(state.status, seat, masks[index])


@compiled
def start(tables: Array, rules: Array) -> None:
    """Open a game at its first event, with nothing rolled."""
    game.start(tables[0].state, rules[0])


@compiled
def advance(tables: Array, rules: Array, step: int) -> bool:
    """Apply one action or chance outcome and roll nothing; False, with no change, if it is not legal."""
    state = tables[0].state
    if state.status.actor == CHANCE and 0 <= step < state.status.outcomes:
        game.apply_chance(state, rules[0], step)
    elif is_legal(state.status, step):
        game.apply_action(state, rules[0], step)
    else:
        return False
    return True


@compiled
def redraw(tables: Array, rules: Array, row: int, seat: int, drawn: Array) -> None:
    """Fill `drawn[0]` with a game that fits the seat's knowledge, using the seed that it has been given."""
    table = drawn[0]
    table.dice.key = next_bits(table.deals)
    for other in range(2):
        table.choices[other].key = next_bits(table.deals)
    game.redraw(tables[row].state, rules[0], seat, table.deals, table.state)
