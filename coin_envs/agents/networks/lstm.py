"""The `lstm` network: an encoder, an LSTM whose state is the memory, and a decoder. See `docs/formats.md`."""

from collections.abc import Mapping

import numpy as np

from ...core.game import Game
from ...core.jit.compiling import Array
from .network import LayerNetwork, Outputs

_GATES = 4


class LstmNetwork(LayerNetwork):
    """Its memory is the LSTM's hidden state, followed by the cell state."""

    kind = "lstm"

    def __init__(self, tensors: Mapping[str, Array], game: Game) -> None:
        super().__init__(tensors, game)
        width = self.width_of("encoder")
        state_size = self.memory_size // 2
        self.check_layers(
            {
                "encoder": (width, game.observation_size),
                "factor": (width, game.observation_size),
                "gates": (_GATES * state_size, width + state_size),
                "decoder": (width, width + state_size),
                "head": (game.action_count + 1, width),
            }
        )

    @property
    def memory_size(self) -> int:
        return 2 * self.width_of("gates") // _GATES

    def forward(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        observations = observations.reshape(len(masks), -1)
        hidden, cell = np.hsplit(memory, 2)
        encoded = self._layer("encoder", observations) * self._layer("factor", observations)
        input_gate, forget_gate, candidate, output_gate = np.hsplit(self._layer("gates", encoded, hidden), _GATES)
        cell = _sigmoid(forget_gate) * cell + _sigmoid(input_gate) * np.tanh(candidate)
        hidden = _sigmoid(output_gate) * np.tanh(cell)
        head = self._layer("head", np.maximum(self._layer("decoder", encoded, hidden), 0))
        return Outputs(head[:, :-1], head[:, -1], np.hstack([hidden, cell]))

    def _layer(self, name: str, *inputs: Array) -> Array:
        return np.asarray(np.hstack(inputs) @ self.tensors[f"{name}.weight"].T + self.tensors[f"{name}.bias"])


def _sigmoid(values: Array) -> Array:
    """The logistic function, written with tanh so that large inputs can't overflow."""
    return np.asarray((np.tanh(values / 2) + 1) / 2)
