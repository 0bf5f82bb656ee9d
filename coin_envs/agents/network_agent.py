"""An agent that plays by a multilayer perceptron, inside the compiled loop."""

import math
from typing import Self

from ..core.batch_record import UNLIMITED
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array, specialise
from .network import BRANCHES, Network
from .savable import SavableAgent
from .trained import Origin as Origin


class NetworkAgent(SavableAgent):
    kind = "mlp"

    def __init__(self, name: str, network: Network, shape: tuple[int, ...], origin: Origin | None = None) -> None:
        if math.prod(shape) != network.inputs:
            raise ValueError(f"its {network.inputs} inputs don't fit its observation_shape {list(shape)}")
        super().__init__(name, shape, origin)
        self.network = network

    @classmethod
    def trained_on(cls, game: Game, network: Network, name: str) -> Self:
        return cls(name, network, game.layout.shape, Origin.of(game)).bind(game)

    @property
    def tensors(self) -> dict[str, Array]:  # type: ignore[override]
        network = self.network
        tensors = {
            f"{branch}.{number}.{part}": array
            for branch in BRANCHES
            for number, layer in enumerate(getattr(network, branch))
            for part, array in layer._asdict().items()
        }
        if network.normaliser is not None:
            tensors |= {"normaliser.mean": network.normaliser.mean, "normaliser.scale": network.normaliser.scale}
        return tensors

    @property
    def action_count(self) -> int:
        return self.network.outputs

    @property
    def weights_digest(self) -> str:
        return self.network.digest

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        specialise("network_loop", self.game.functions).play(
            *games.arrays(self.game), rows, seat, limit, *self.network.arrays(self.deterministic)
        )

    def values(self, games: GameBatch, rows: Array, seat: int) -> Array:
        return self.network.run(*self.checked_inputs(*self.inputs(games, rows, seat))[:2])[1]

    def decide(self, observations: Array, action_masks: Array, memory: Array) -> tuple[Array, Array]:
        observations, masks, memory = self.checked_inputs(observations, action_masks, memory)
        return self.network.run(observations, masks, self.deterministic)[0], memory
