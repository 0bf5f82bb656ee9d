"""An agent that plays by the `lstm` network: an encoder, an LSTM whose state is the memory, and a decoder."""

from typing import Self

import numpy as np

from ..core.game import Game
from ..core.jit.compiling import Array
from .savable import TensorAgent

_GATES = 4


class LstmAgent(TensorAgent):
    kind = "lstm"

    @property
    def action_count(self) -> int:
        return self.width_of("head") - 1

    @property
    def memory_size(self) -> int:  # type: ignore[override]
        return 2 * self.width_of("gates") // _GATES

    def bind(self, game: Game) -> Self:
        agent = super().bind(game)
        width, state = self.width_of("encoder"), self.memory_size // 2
        self.check_layers({
            "encoder": (width, agent.game.observation_size), "factor": (width, agent.game.observation_size),
            "gates": (_GATES * state, width + state),
            "decoder": (width, width + state), "head": (game.action_count + 1, width),
        })  # fmt: skip
        return agent

    def _layer(self, name: str, *inputs: Array) -> Array:
        return np.asarray(np.hstack(inputs) @ self.tensors[f"{name}.weight"].T + self.tensors[f"{name}.bias"])

    def run(self, observations: Array, masks: Array, memory: Array) -> tuple[Array, Array, Array]:
        (hidden, cell), encoded = (
            np.hsplit(memory, 2),
            self._layer("encoder", observations) * self._layer("factor", observations),
        )
        entering, forgetting, candidate, showing = np.hsplit(self._layer("gates", encoded, hidden), _GATES)
        cell = _sigmoid(forgetting) * cell + _sigmoid(entering) * np.tanh(candidate)
        hidden = _sigmoid(showing) * np.tanh(cell)
        outputs = self._layer("head", np.maximum(self._layer("decoder", encoded, hidden), 0))
        logits = np.where(masks, outputs[:, :-1], -np.inf)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True), outputs[:, -1], np.hstack([hidden, cell])


def _sigmoid(values: Array) -> Array:
    return np.asarray((np.tanh(values / 2) + 1) / 2)
