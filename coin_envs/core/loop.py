"""The compiled game loop: dealing, chance events, bots and MLPs, stepping and observing.

This file is a template. `specialise` loads a copy of it for each game, with the global `functions` bound to that game's
rules. Nothing here checks its arguments or indices, so callers must check them first.

The functions share these arguments:
- `games` is `GameBatch.records`, and `game` is one of its rows (see `batch_record.py`).
- `rules` is the game's rules record or, in functions that Python calls, an array that holds that one record.
- `dice` holds each game's scripted rolls, and `log` receives each game's steps. Either may have no columns.
- `weights` is scratch space for the probabilities of the legal actions.
- `bot`, `illegal`, `redeal` and `task` take the constants in `batch_record.py`.
"""

import numpy as np

from . import batch_record
from .contract import GameFunctions
from .forward import forward, legal_softmax
from .jit.compiling import Array, Record, compiled, inlined, without_gil
from .jit.intrinsics import fill_bytes, prefetch
from .status import CHANCE, CHANCE_KINDS, DIE, FIRST, FORFEIT, NOBODY, OVER, finish, is_legal, write_mask
from .streams import below, next_bits, scramble, uniform, weighted
from .threads import BLOCK, claim, mark_done

functions: GameFunctions = globals()["functions"]  # `specialise` sets this global before it runs the module.

_PREFETCH_DISTANCE = 3  # `step` prefetches the game that is this many rows ahead.


@compiled
def _log_step(game: Record, log: Array, step: int) -> None:
    if game.logged < len(log):
        log[game.logged] = step
        game.logged += 1


@inlined
def _resolve_chance(game: Record, rules: Record, dice: Array, log: Array) -> None:
    """Resolve chance events until a seat is to act or the game is over."""
    status = game.state.status
    while status.actor == CHANCE:
        # An outcome is drawn even for a scripted event, so that scripting one event doesn't change the others.
        outcome = below(game.dice, status.outcomes)
        if status.chance == DIE and game.dice_used < game.dice_scripted:
            outcome = dice[game.dice_used]
            game.dice_used += 1
        elif game.scripted[status.chance] != batch_record.UNSCRIPTED:
            outcome = game.scripted[status.chance]
        _log_step(game, log, outcome)
        functions.apply_chance(game.state, rules, int(outcome))


@inlined
def act(game: Record, rules: Record, dice: Array, log: Array, action: int) -> None:
    """Play a legal action, and then resolve chance events up to the next decision."""
    _log_step(game, log, action)
    game.last_action = action
    functions.apply_action(game.state, rules, action)
    _resolve_chance(game, rules, dice, log)


@compiled
def _draw_streams(game: Record) -> None:
    game.dice.key = next_bits(game.deals)
    for seat in range(2):
        game.choices[seat].key = next_bits(game.deals)


@inlined
def _deal(game: Record, rules: Record, dice: Array, log: Array) -> None:
    """Start a new game in this row, and resolve chance events up to its first decision."""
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
    _resolve_chance(game, rules, dice, log)


@compiled
def _write_bot_weights(state: Record, rules: Record, bot: int, weights: Array) -> None:
    if bot == batch_record.GREEDY:
        functions.greedy(state, rules, weights)
    else:
        functions.cautious(state, rules, weights)


@inlined
def _bot_action(state: Record, rules: Record, bot: int, stream: Record, weights: Array) -> int:
    status = state.status
    if bot == batch_record.RANDOM:
        return int(np.int64(status.legal[below(stream, status.legal_count)]))
    _write_bot_weights(state, rules, bot, weights)
    return int(np.int64(status.legal[weighted(stream, weights, status.legal_count)]))


@inlined
def let_bot_play(
    game: Record, rules: Record, dice: Array, log: Array, weights: Array, seat: int, bot: int, limit: int
) -> None:
    """Let a bot play for `seat` for as long as that seat is to act, but for at most `limit` actions."""
    while game.state.status.actor == seat and limit > 0:
        act(game, rules, dice, log, _bot_action(game.state, rules, bot, game.choices[seat], weights))
        limit -= 1


@inlined
def observe(state: Record, rules: Record, seat: int, out: Array) -> None:
    fill_bytes(out, 0)
    functions.observe(state, rules, seat, out)


@inlined
def _play_or_refuse(game: Record, rules: Record, dice: Array, log: Array, action: int, illegal: int) -> int:
    """Play the caller's action, which may be illegal, and return the flags. A finished game ignores the action."""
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
    """Add the result of a finished game to the flags, unless it has been reported already.

    If the opponent ended a game in the step that dealt it, the result is reported by the following step.
    """
    status = game.state.status
    if status.actor == OVER and not game.reported and not flags & batch_record.DEALT:
        game.reported = True
        flags |= batch_record.ENDED | status.reason << batch_record.REASON_SHIFT
        if status.winner == NOBODY:
            flags |= batch_record.UNFINISHED
        elif status.winner == 0:
            flags |= batch_record.WON
    return flags


@compiled
def _shown_seat(game: Record) -> int:
    """Return the seat whose observation the caller gets: the seat to act, or seat 0 if the game is over."""
    return int(game.state.status.actor == 1)


@inlined
def _write_outputs(game: Record, rules: Record, out: Array, mask: Array) -> None:
    observe(game.state, rules, _shown_seat(game), out)
    write_mask(game.state.status, _shown_seat(game), mask)


@inlined
def step_game(
    games: Array, rules: Array, dice: Array, log: Array, weights: Array,
    row: int, action: int, illegal: int, bot: int, redeal: int, out: Array, mask: Array,
) -> int:  # fmt: skip
    """Step one game: play the caller's action and the bot's reply, write the next observation, and return the flags.

    If `bot` is NO_BOT, this returns right after the action. The caller must then let its Python opponent reply, and
    call `report_game`.
    """
    game = games[row]
    flags = 0
    while True:
        if not game.reported:
            flags = _play_or_refuse(game, rules[0], dice[row], log[row], action, illegal)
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
    _write_outputs(game, rules[0], out, mask)
    return flags


@without_gil
def step(
    games: Array, rules: Array, dice: Array, log: Array, weights: Array, rows: Array, actions: Array,
    illegal: int, bot: int, redeal: int, out: Array, masks: Array, flags: Array, seats: Array, progress: Array,
) -> None:  # fmt: skip
    """Run `step_game` in each of these rows. Threads share the work through `progress`, with their own `weights`."""
    first = claim(progress)
    while first < len(rows):
        end = min(first + BLOCK, len(rows))
        for index in range(first, end):
            row = int(np.uint64(rows[index]))  # An unsigned index spares the test for a negative one.
            prefetch(games[np.uint64(rows[min(index + _PREFETCH_DISTANCE, end - 1)])])
            flags[row] = step_game(
                games, rules, dice, log, weights, row, actions[row], illegal, bot, redeal, out[row], masks[row]
            )
            seats[row] = _shown_seat(games[row])
        mark_done(progress)
        first = claim(progress)


@inlined
def report_game(games: Array, rules: Array, row: int, flags: int, out: Array, mask: Array) -> int:
    """Finish a step that `step_game` left for a Python opponent: write the observation, and return the flags."""
    _write_outputs(games[row], rules[0], out, mask)
    return _add_result(games[row], flags)


@without_gil
def report(
    games: Array, rules: Array, rows: Array, out: Array, masks: Array, flags: Array, seats: Array, progress: Array
) -> None:
    """Run `report_game` in each of these rows. Threads share the work through `progress`."""
    first = claim(progress)
    while first < len(rows):
        for row in rows[first : first + BLOCK]:
            flags[row] = report_game(games, rules, row, flags[row], out[row], masks[row])
            seats[row] = _shown_seat(games[row])
        mark_done(progress)
        first = claim(progress)


@compiled
def first_refused(games: Array, actions: Array, action_count: int, illegal: int) -> int:
    """Return the first row whose action must raise an error, or -1 if there is none. Finished games are skipped."""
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
def play_action(games: Array, rules: Array, dice: Array, log: Array, row: int, action: int, illegal: int) -> int:
    return _play_or_refuse(games[row], rules[0], dice[row], log[row], action, illegal)


@without_gil
def run_task(
    games: Array, rules: Array, dice: Array, log: Array, weights: Array, rows: Array,
    task: int, seat: int, bot: int, limit: int, probabilities: Array,
) -> None:  # fmt: skip
    """Do the work of `GameBatch.deal`, `play_bot` or `play_probabilities` in each of these rows.

    Every function that Python calls gets its own copy of the rules' machine code, which takes seconds to generate. A
    match needs all three tasks, so they share one function.
    """
    for index in range(len(rows)):
        row = rows[index]
        game = games[row]
        if task == batch_record.DEAL:
            _deal(game, rules[0], dice[row], log[row])
        elif task == batch_record.PLAY_BOT:
            let_bot_play(game, rules[0], dice[row], log[row], weights, seat, bot, limit)
        else:
            act(game, rules[0], dice[row], log[row], _sampled_action(game, probabilities[index], weights))


@compiled
def _sampled_action(game: Record, probabilities: Array, weights: Array) -> int:
    """Sample a legal action with the acting seat's stream. `probabilities` has an entry for every action."""
    status = game.state.status
    for place in range(status.legal_count):
        weights[place] = probabilities[status.legal[place]]
    return int(np.int64(status.legal[weighted(game.choices[status.actor], weights, status.legal_count)]))


@without_gil
def play_network(
    games: Array, rules: Array, dice: Array, log: Array, weights: Array, rows: Array, seat: int, limit: int,
    plan: Array, parameters: Array, work: Array, active: Array,
) -> None:  # fmt: skip
    """In each of these games, let an MLP act while the seat is to act. `rules` has the MLP's observation mode."""
    network = plan[0]
    for row in rows:
        game = games[row]
        status = game.state.status
        for _ in range(limit):
            if status.actor != seat:
                break
            observe(game.state, rules[0], status.actor, work[: network.inputs])
            forward(network, parameters, work, active, network.policy_layers)
            legal_softmax(work[network.logits :], status.legal, status.legal_count, network.deterministic, weights)
            action = status.legal[weighted(game.choices[seat], weights, status.legal_count)]
            act(game, rules[0], dice[row], log[row], action)


@compiled
def bot_probabilities(games: Array, rules: Array, weights: Array, rows: Array, bot: int, probabilities: Array) -> None:
    for index in range(len(rows)):
        state = games[rows[index]].state
        _write_bot_weights(state, rules[0], bot, weights)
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
    """Put the first game into its initial state, without resolving any chance event."""
    functions.start(games[0].state, rules[0])


@compiled
def advance(games: Array, rules: Array, step: int) -> bool:
    """Apply one action or chance outcome to the first game, without resolving the chance events that follow.

    Returns False, and changes nothing, if the step is not legal.
    """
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
    """Fill `drawn[0]` with a state sampled from what `seat` knows of game `row`. The caller seeds `drawn[0]` first."""
    game = drawn[0]
    _draw_streams(game)
    functions.resample(games[row].state, rules[0], seat, game.deals, game.state)


@compiled
def resample_rows(games: Array, rules: Array, rows: Array, places: Array, drawn: Array) -> None:
    """Resample game `rows[i]` for its seat to act into `drawn[places[i]]`, for each `i`."""
    for index, row in enumerate(rows):
        resample(games, rules, row, games[row].state.status.actor, drawn[places[index] :])


@compiled
def redraw_streams(games: Array) -> None:
    for row in range(len(games)):
        _draw_streams(games[row])
