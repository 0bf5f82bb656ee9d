"""The compiled game loop. It is generic: `specialise` loads this file once for each game.

Callers check every argument first.
`dice` holds each game's scripted rolls, and `log` takes each game's steps; either may have no columns.
"""

import numpy as np

from . import batch_record
from .contract import GameFunctions
from .jit.compiling import Array, Record, compiled, inlined, without_gil
from .jit.intrinsics import prefetch
from .status import CHANCE, CHANCE_KINDS, DIE, FIRST, FORFEIT, NOBODY, OVER, finish, is_legal, write_mask
from .streams import below, next_bits, scramble, uniform, weighted
from .threads import BLOCK, claim, mark_done

functions: GameFunctions = globals()["functions"]  # Bound by `specialise`

_LOOK_AHEAD = 3


@compiled
def _note(game: Record, log: Array, step: int) -> None:
    if game.logged < len(log):
        log[game.logged] = step
        game.logged += 1


@inlined
def _roll(game: Record, rules: Record, dice: Array, log: Array) -> None:
    status = game.state.status
    while status.actor == CHANCE:
        # Drawn even if scripted, so that fixing one event leaves the others as the seed has them.
        outcome = below(game.dice, status.outcomes)
        if status.chance == DIE and game.dice_used < game.dice_scripted:
            outcome = dice[game.dice_used]
            game.dice_used += 1
        elif game.scripted[status.chance] != batch_record.UNSCRIPTED:
            outcome = game.scripted[status.chance]
        _note(game, log, outcome)
        functions.apply_chance(game.state, rules, int(outcome))


@inlined
def act(game: Record, rules: Record, dice: Array, log: Array, action: int) -> None:
    """Play a legal action, and roll up to the next decision."""
    _note(game, log, action)
    game.last_action = action
    functions.apply_action(game.state, rules, action)
    _roll(game, rules, dice, log)


@compiled
def _draw_streams(game: Record) -> None:
    game.dice.key = next_bits(game.deals)
    for seat in range(2):
        game.choices[seat].key = next_bits(game.deals)


@inlined
def _deal(game: Record, rules: Record, dice: Array, log: Array) -> None:
    _draw_streams(game)
    game.opponent_draw = uniform(game.deals)
    if not game.keeps_script:
        game.dice_scripted = 0
        for kind in range(CHANCE_KINDS):
            game.scripted[kind] = batch_record.UNSCRIPTED
    if game.scripted[FIRST] == batch_record.UNSCRIPTED:
        game.scripted[FIRST] = game.first
    game.keeps_script = game.reported = False
    game.dice_used = game.logged = 0
    game.game_number += 1
    functions.start(game.state, rules)
    _roll(game, rules, dice, log)


@compiled
def _weigh(state: Record, rules: Record, bot: int, weights: Array) -> None:
    if bot == batch_record.GREEDY:
        functions.greedy(state, rules, weights)
    else:
        functions.cautious(state, rules, weights)


@inlined
def _bot_action(state: Record, rules: Record, bot: int, stream: Record, weights: Array) -> int:
    status = state.status
    if bot == batch_record.RANDOM:
        return int(np.int64(status.legal[below(stream, status.legal_count)]))
    _weigh(state, rules, bot, weights)
    return int(np.int64(status.legal[weighted(stream, weights, status.legal_count)]))


@inlined
def let_bot_play(
    game: Record, rules: Record, dice: Array, log: Array, weights: Array, seat: int, bot: int, limit: int
) -> None:
    while game.state.status.actor == seat and limit > 0:
        act(game, rules, dice, log, _bot_action(game.state, rules, bot, game.choices[seat], weights))
        limit -= 1


@inlined
def observe(state: Record, rules: Record, seat: int, out: Array) -> None:
    for index in range(len(out)):
        out[index] = 0.0
    functions.observe(state, rules, seat, out)


@inlined
def _move(game: Record, rules: Record, dice: Array, log: Array, action: int, illegal: int) -> int:
    """Play the caller's action, legal or not, and return the flags. A finished game ignores it."""
    status = game.state.status
    if status.actor == OVER:
        return 0
    flags = 0
    if not is_legal(status, action):
        flags = batch_record.ILLEGAL
        if illegal == batch_record.RAISES:
            return flags
        if illegal == batch_record.FORFEITS:
            finish(status, 1 - status.actor, FORFEIT)
            return flags
        action = int(np.int64(status.legal[below(game.choices[status.actor], status.legal_count)]))
    act(game, rules, dice, log, action)
    return flags


@compiled
def _add_result(game: Record, flags: int) -> int:
    """Add a finished game's result to the flags, once. One that ended as it was dealt waits for the next step."""
    status = game.state.status
    if status.actor == OVER and not game.reported and not flags & batch_record.DEALT:
        game.reported = True
        flags |= batch_record.TRUNCATED if status.winner == NOBODY else batch_record.TERMINATED
        flags |= status.reason << batch_record.REASON_SHIFT
        if status.winner == 0:
            flags |= batch_record.WON
    return flags


@compiled
def _shown_seat(game: Record) -> int:
    """The seat to act, or seat 0 after the end."""
    return int(game.state.status.actor == 1)


@inlined
def _show(game: Record, rules: Record, out: Array, mask: Array) -> None:
    observe(game.state, rules, _shown_seat(game), out)
    write_mask(game.state.status, _shown_seat(game), mask)


@inlined
def step_game(
    games: Array, rules: Array, dice: Array, log: Array, weights: Array,
    row: int, action: int, illegal: int, bot: int, redeal: int, out: Array, mask: Array,
) -> int:  # fmt: skip
    """One step of one game: the caller's action, the bot's reply, and the next observation. Returns the flags.

    With NO_BOT it stops after the action. The caller then lets the opponent reply, and calls `report`.
    """
    game, flags = games[row], 0
    while True:
        if not game.reported:
            flags = _move(game, rules[0], dice[row], log[row], action, illegal)
        elif redeal != batch_record.NEVER:
            _deal(game, rules[0], dice[row], log[row])
            flags |= batch_record.DEALT
        if bot == batch_record.NO_BOT:
            return flags
        if bot != batch_record.NO_OPPONENT:
            let_bot_play(game, rules[0], dice[row], log[row], weights, 1, bot, batch_record.UNLIMITED)
        flags = _add_result(game, flags)
        if not (game.reported and redeal == batch_record.SAME_STEP):
            break
    _show(game, rules[0], out, mask)
    return flags


@without_gil
def step(
    games: Array, rules: Array, dice: Array, log: Array, weights: Array, rows: Array, actions: Array,
    illegal: int, bot: int, redeal: int, out: Array, masks: Array, flags: Array, seats: Array, progress: Array,
) -> None:  # fmt: skip
    """`step_game` in each of these rows. Threads share the work through `progress`, and each has its own `weights`."""
    first = claim(progress)
    while first < len(rows):
        end = min(first + BLOCK, len(rows))
        for index in range(first, end):
            row = rows[index]
            prefetch(games[rows[min(index + _LOOK_AHEAD, end - 1)]])
            flags[row] = step_game(
                games, rules, dice, log, weights, row, actions[row], illegal, bot, redeal, out[row], masks[row]
            )
            seats[row] = _shown_seat(games[row])
        mark_done(progress)
        first = claim(progress)


@inlined
def report_game(games: Array, rules: Array, row: int, flags: int, out: Array, mask: Array) -> int:
    """The end of a step that NO_BOT stopped."""
    _show(games[row], rules[0], out, mask)
    return _add_result(games[row], flags)


@without_gil
def report(
    games: Array, rules: Array, rows: Array, out: Array, masks: Array, flags: Array, seats: Array, progress: Array
) -> None:
    first = claim(progress)
    while first < len(rows):
        for row in rows[first : first + BLOCK]:
            flags[row] = report_game(games, rules, row, flags[row], out[row], masks[row])
            seats[row] = _shown_seat(games[row])
        mark_done(progress)
        first = claim(progress)


@compiled
def first_refused(games: Array, actions: Array, action_count: int, illegal: int) -> int:
    """The first game whose action must raise, or -1. Actions in finished games are ignored."""
    for row in range(len(games)):
        status = games[row].state.status
        is_outside = not 0 <= actions[row] < action_count
        is_refused = is_outside or (illegal == batch_record.RAISES and not is_legal(status, actions[row]))
        if is_refused and status.actor != OVER:
            return row
    return -1


@compiled
def seed(games: Array, rows: Array, seeds: Array) -> None:
    for index in range(len(rows)):
        games[rows[index]].deals.key = scramble(seeds[index])


@compiled
def deal(games: Array, rules: Array, dice: Array, log: Array, rows: Array) -> None:
    for row in rows:
        _deal(games[row], rules[0], dice[row], log[row])


@compiled
def play_action(games: Array, rules: Array, dice: Array, log: Array, row: int, action: int, illegal: int) -> int:
    return _move(games[row], rules[0], dice[row], log[row], action, illegal)


@without_gil
def play_bot(
    games: Array, rules: Array, dice: Array, log: Array, weights: Array, rows: Array, seat: int, bot: int, limit: int
) -> None:
    for row in rows:
        let_bot_play(games[row], rules[0], dice[row], log[row], weights, seat, bot, limit)


@without_gil
def play_probabilities(
    games: Array, rules: Array, dice: Array, log: Array, weights: Array, rows: Array, probabilities: Array
) -> None:
    """In each of these games, draw one legal action for the seat to act, from that seat's stream, and play it."""
    for index, row in enumerate(rows):
        game = games[row]
        status = game.state.status
        for place in range(status.legal_count):
            weights[place] = probabilities[index, status.legal[place]]
        action = status.legal[weighted(game.choices[status.actor], weights, status.legal_count)]
        act(game, rules[0], dice[row], log[row], action)


@compiled
def bot_probabilities(games: Array, rules: Array, weights: Array, rows: Array, bot: int, probabilities: Array) -> None:
    for index in range(len(rows)):
        state = games[rows[index]].state
        _weigh(state, rules[0], bot, weights)
        for place in range(state.status.legal_count):
            probabilities[index, state.status.legal[place]] = weights[place]


@without_gil
def observe_rows(games: Array, rules: Array, rows: Array, seat: int, out: Array, masks: Array) -> None:
    for index in range(len(rows)):
        state = games[rows[index]].state
        observe(state, rules[0], seat, out[index])
        write_mask(state.status, seat, masks[index])


@compiled
def write_masks(games: Array, masks: Array) -> None:
    for row in range(len(games)):
        write_mask(games[row].state.status, _shown_seat(games[row]), masks[row])


@compiled
def start(games: Array, rules: Array) -> None:
    """Open a game at its first event, with nothing rolled."""
    functions.start(games[0].state, rules[0])


@compiled
def advance(games: Array, rules: Array, step: int) -> bool:
    """Apply one action or chance outcome and roll nothing; False, with no change, if it is not legal."""
    state = games[0].state
    if state.status.actor == CHANCE and 0 <= step < state.status.outcomes:
        functions.apply_chance(state, rules[0], step)
    elif is_legal(state.status, step):
        functions.apply_action(state, rules[0], step)
    else:
        return False
    return True


@compiled
def advance_rows(games: Array, rules: Array, rows: Array, steps: Array) -> None:
    for index, row in enumerate(rows):
        advance(games[row:], rules, steps[index])


@compiled
def resample(games: Array, rules: Array, row: int, seat: int, drawn: Array) -> None:
    """Fill `drawn[0]` with a game that fits the seat's knowledge, using the seed that it has been given."""
    game = drawn[0]
    _draw_streams(game)
    functions.resample(games[row].state, rules[0], seat, game.deals, game.state)


@compiled
def resample_rows(games: Array, rules: Array, rows: Array, places: Array, drawn: Array) -> None:
    """`resample` each of these games for its seat to act, into these places of `drawn`."""
    for index, row in enumerate(rows):
        resample(games, rules, row, games[row].state.status.actor, drawn[places[index] :])


@compiled
def redraw_streams(games: Array) -> None:
    for row in range(len(games)):
        _draw_streams(games[row])
