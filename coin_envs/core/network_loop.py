"""The compiled loop that lets a network act in a batch of games. `specialise` loads it once for each game."""

from typing import TYPE_CHECKING

from .contract import GameFunctions
from .forward import forward, legal_probabilities
from .jit.compiling import Array, Record, compiled, specialise, without_gil
from .streams import weighted

functions: GameFunctions = globals()["functions"]  # Bound by `specialise`
if TYPE_CHECKING:
    from . import loop
else:
    loop = specialise("loop", functions)


@compiled
def consult(
    state: Record,
    rules: Record,
    plan: Record,
    parameters: Array,
    work: Array,
    active: Array,
    layers: int,
    weights: Array,
) -> None:
    """The network's probability of each legal action. `rules` has the network's own observation mode."""
    status = state.status
    loop.observe(state, rules, status.actor, work[: plan.inputs])
    forward(plan, parameters, work, active, layers)
    legal_probabilities(plan, work, status.legal, status.legal_count, weights)


@without_gil
def play(
    games: Array, rules: Array, dice: Array, log: Array, weights: Array, rows: Array, seat: int, limit: int,
    plan: Array, parameters: Array, work: Array, active: Array,
) -> None:  # fmt: skip
    for row in rows:
        game = games[row]
        status = game.state.status
        for _ in range(limit):
            if status.actor != seat:
                break
            consult(game.state, rules[0], plan[0], parameters, work, active, plan[0].policy_layers, weights)
            action = status.legal[weighted(game.choices[seat], weights, status.legal_count)]
            loop.act(game, rules[0], dice[row], log[row], action)
