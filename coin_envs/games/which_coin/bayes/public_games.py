"""Training games whose only state is a public belief (see `beliefs.py`).

No coins are ever dealt. Each turn yields a training example for every world and for every type of the mover, and the
examples cover all rolls and actions. Only the roll and the public action that continue the game are sampled.
"""

import numpy as np

from ....core.bits import EMPTY, bit, holds, lowest, without_lowest
from ....core.jit.compiling import Array, Record, compiled, record, without_gil
from ....core.jit.intrinsics import copy_record
from ..state import MAX_COINS, MAX_FACES, NULL
from .beliefs import (
    BELIEF,
    FINDINGS,
    MAX_OPTIONS,
    MAX_WORLDS,
    MOVER,
    deal,
    is_landing,
    option_of,
    prune,
    share_of_type,
    step,
)
from .features import (
    RESPONDER_MOVES,
    RESPONDER_WAITS,
    SELF_PLAY,
    SLOT_FEATURES,
    WORLD_FEATURES,
    write_logit_offsets,
    write_world_features,
)
from .forward import queue_types, run_policy, write_policy
from .lookahead import ACTION_VALUES, look_ahead, start_choices

GAME = record(belief=BELIEF, role=np.int64, protected=(np.uint8, 2 * MAX_WORLDS))

DRAWS = record(roll=np.float64, action=np.float64, role=np.float64)
"""The uniform random numbers that one turn of one game uses."""

WORLD_EXAMPLE = record(
    position=np.int64,  # The index of the world's game in the batch.
    type=np.int64,  # The index of the mover's type among the batch's `TYPE_EXAMPLE` records.
    slots=(np.int64, 2),
    weight=np.float32,
    share_of_type=np.float32,
    reach=np.float32,
    value=np.float32,  # The mover's expected reward before the roll: the value network's target.
    features=(np.float32, WORLD_FEATURES),
)

TYPE_EXAMPLE = record(
    position=np.int64,
    reach=np.float32,
    slot_features=(np.float32, MAX_COINS * SLOT_FEATURES),
    logit_offsets=(np.float32, (MAX_FACES, MAX_OPTIONS)),
    action_values=ACTION_VALUES,
)


@compiled
def _restart(game: Record, rules: Record, responds: bool, draw: float) -> None:
    deal(game.belief, rules)
    game.role = SELF_PLAY if not responds else RESPONDER_MOVES if draw < 0.5 else RESPONDER_WAITS


@compiled
def _write_examples(
    plan: Record, rules: Record, work: Record, look: Record, game: Record, position: int, first_type: int,
    worlds: Array, types: Array,
) -> None:  # fmt: skip
    belief = game.belief
    write_world_features(belief, rules, plan.geometry, game.role, work, work.world_features)
    for index in range(belief.world_count):
        world = belief.worlds[index]
        example = worlds[index]
        example.position = position
        example.type = first_type + world.types[MOVER]
        for side in range(2):
            example.slots[side] = world.slots[side]
        example.weight = world.weight
        example.share_of_type = share_of_type(belief, world, MOVER)
        example.reach = world.reach
        example.value = 0
        for roll in range(rules.faces):
            example.value += look.world_values[roll, index] / rules.faces
        for feature in range(WORLD_FEATURES):
            example.features[feature] = work.world_features[index * WORLD_FEATURES + feature]

    size = rules.coins * SLOT_FEATURES
    for index in range(belief.type_counts[MOVER]):
        example = types[index]
        example.position = position
        example.reach = belief.types[MOVER, index].reach
        for feature in range(size):
            example.slot_features[feature] = work.slot_features[index * size + feature]
        for roll in range(rules.faces):
            write_logit_offsets(belief, rules, belief.types[MOVER, index], roll, example.logit_offsets[roll])
        copy_record(look.action_values[index], example.action_values)


@compiled
def _explore(rules: Record, belief: Record, roll: int, exploration: float, choices: Record) -> None:
    """Mix a uniform distribution into one type's moves, picks and swaps, with the weight `exploration`.

    The probabilities of landings stay as they are: a landing ends the game, so it leads to no new belief to learn from.
    """
    first_action = rules.first_pair if roll == NULL else 0
    others = rules.moves[belief.pawn, roll]
    for action in range(rules.spaces, rules.first_pair):
        others &= ~bit(action)
    count = 0
    total = 0.0
    for option in range(MAX_OPTIONS):
        if holds(others, first_action + option):
            count += 1
            total += choices.options[roll, option]
    for option in range(MAX_OPTIONS):
        if holds(others, first_action + option):
            choices.options[roll, option] += exploration * (total / count - choices.options[roll, option])
    if roll == NULL:
        for pair in range(rules.put_back - rules.first_pair):
            for finding in range(FINDINGS):
                choices.swaps[pair, finding] += exploration * (0.5 - choices.swaps[pair, finding])


@compiled
def _draw_action(rules: Record, belief: Record, choices: Array, roll: int, draw: float) -> int:
    """Sample the public action from the types' choices, with each type weighted by its reach."""
    actions = rules.moves[belief.pawn, roll]
    drawn = lowest(actions)
    while actions != EMPTY and draw >= 0:
        action = lowest(actions)
        actions = without_lowest(actions)
        for index in range(belief.type_counts[MOVER]):
            probability = belief.types[MOVER, index].reach * choices[index].options[roll, option_of(rules, action)]
            draw -= probability
            if probability > 0:
                drawn = action
    return int(drawn)


@compiled
def _advance(rules: Record, work: Record, look: Record, game: Record, draws: Record, exploration: float) -> None:
    belief = game.belief
    roll = int(draws.roll * rules.faces)
    if game.role != RESPONDER_WAITS:  # The exploited agent doesn't explore, since it doesn't in real play.
        for index in range(belief.type_counts[MOVER]):
            _explore(rules, belief, roll, exploration, look.choices[index])
    action = _draw_action(rules, belief, look.choices, roll, draws.action)
    if is_landing(rules, action) or belief.turn + 1 >= rules.max_turns:
        _restart(game, rules, game.role != SELF_PLAY, draws.role)
        return
    child = work.children[0]
    step(belief, rules, roll, action, work.policy, look.choices, child, look.successors[0])
    likeliest = 0
    for index in range(child.world_count):
        game.protected[index] = False
        if child.worlds[index].reach > child.worlds[likeliest].reach:
            likeliest = index
    game.protected[likeliest] = True
    prune(child, game.protected, belief)
    game.role = -game.role


@compiled
def start_games(rules: Array, games: Array, draws: Array, responds: bool) -> None:
    for position in range(len(games)):
        _restart(games[position], rules[0], responds, draws[position].role)


@without_gil
def play_turn(
    plans: Array, parameters: Array, rules_array: Array, works: Array, looks: Array, games: Array, draws: Array,
    exploration: float, worlds: Array, types: Array,
) -> None:  # fmt: skip
    """Write the examples of each game's belief, and then play one turn of it. A game that ends starts again."""
    plan = plans[0]
    rules = rules_array[0]
    work = works[0]
    look = looks[0]
    world_row = type_row = 0
    for row in range(len(games)):
        game = games[row]
        belief = game.belief
        run_policy(plan, parameters, work, queue_types(plan, parameters, rules, work, belief, 0))
        for roll in range(rules.faces):
            write_policy(plan, parameters, rules, work, belief, work.merged, roll)
        start_choices(work, look, belief)
        for roll in range(rules.faces):
            look_ahead(plan, parameters, rules, work, look, belief, roll, rules.moves[belief.pawn, roll], game.role)
        _write_examples(plan, rules, work, look, game, row, type_row, worlds[world_row:], types[type_row:])
        world_row += belief.world_count
        type_row += belief.type_counts[MOVER]
        _advance(rules, work, look, game, draws[row], exploration)
