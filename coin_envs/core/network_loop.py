"""The compiled loop in which an MLP plays a batch of games. `specialise` loads it once for each game."""

from typing import TYPE_CHECKING

from .contract import GameFunctions
from .forward import forward, legal_softmax
from .jit.compiling import Array, specialise, without_gil
from .streams import weighted

functions: GameFunctions = globals()["functions"]  # `specialise` sets this global before it runs the module.
if TYPE_CHECKING:
    from . import loop
else:
    loop = specialise("loop", functions)


@without_gil
def play(
    games: Array, rules: Array, dice: Array, log: Array, weights: Array, rows: Array, seat: int, limit: int,
    plan: Array, parameters: Array, work: Array, active: Array,
) -> None:  # fmt: skip
    """In each of these games, let the MLP act while the seat is to act. `rules` has the MLP's observation mode."""
    network = plan[0]
    for row in rows:
        game = games[row]
        status = game.state.status
        for _ in range(limit):
            if status.actor != seat:
                break
            loop.observe(game.state, rules[0], status.actor, work[: network.inputs])
            forward(network, parameters, work, active, network.policy_layers)
            legal_softmax(work[network.logits :], status.legal, status.legal_count, network.deterministic, weights)
            action = status.legal[weighted(game.choices[seat], weights, status.legal_count)]
            loop.act(game, rules[0], dice[row], log[row], action)
