"""The `lstm` network, trained through time on each seat's own decisions in each game."""

import math

import numpy as np
import torch

from coin_envs.core.jit.compiling import Array

from ..algorithms.rollout import Rollout
from .base import Minibatch, OwnLayersPolicy, head_layer, linear_layer

_GATES = 4
_PRODUCT_GAIN = 3.0
_FORGETTING = 1  # The place of the forget gate among them
_KEEPING_BIAS = 3.0  # A new cell keeps what it holds, so that a gradient can reach a look many turns back


class LstmPolicy(OwnLayersPolicy):
    """`docs/formats.md` gives its formulas. The first of `layers` is the encoder's width, and the last the LSTM's."""

    kind = "lstm"

    def make_layers(self) -> None:
        assert self.observation_space.shape is not None
        width, state = self.net_arch[0], self.net_arch[-1]
        self.memory_size = 2 * state
        # A product of two layers soon finds out whether two one-hot values match, which a ReLU layer hardly ever does.
        self.encoder, self.factor = (
            linear_layer(math.prod(self.observation_space.shape), width, _PRODUCT_GAIN) for _ in range(2)
        )
        self.gates = linear_layer(width + state, _GATES * state, gain=1.0)
        self.gates.bias.detach().view(_GATES, state)[_FORGETTING] = _KEEPING_BIAS
        self.decoder = linear_layer(width + state, width)
        self.head = head_layer(width, int(self.action_space.n) + 1)  # type: ignore[attr-defined]

    def head_width(self) -> int:
        return self.net_arch[0]

    def _unroll(
        self, observations: torch.Tensor, counts: list[int], memory: Array
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Run sequences, longest first. The observations are all first steps, then all second steps, and so on."""
        encoded, (hidden, cell), hiddens = (
            self.encoder(observations) * self.factor(observations),
            torch.from_numpy(memory).chunk(2, 1),
            [],
        )
        for count, inputs in zip(counts, encoded.split(counts), strict=True):
            entering, forgetting, candidate, showing = self.gates(torch.cat([inputs, hidden[:count]], 1)).chunk(
                _GATES, 1
            )
            cell = forgetting.sigmoid() * cell[:count] + entering.sigmoid() * candidate.tanh()
            hidden = showing.sigmoid() * cell.tanh()
            hiddens.append(hidden)
        decoded = self.decoder(torch.cat([encoded, torch.cat(hiddens)], 1)).relu_()
        return self.with_aux(self.head(decoded), decoded), hidden, cell

    def step(self, observations: torch.Tensor, masks: Array, memory: Array) -> tuple[Array, Array]:
        outputs, hidden, cell = self._unroll(observations, [len(masks)], memory)
        return outputs.numpy(), torch.cat([hidden, cell], 1).numpy()

    def minibatches(self, rollout: Rollout, size: int, rng: np.random.Generator) -> list[Minibatch]:
        rows, starts, lengths = rollout.sequences()

        def replay(chosen: Array) -> tuple[Array, torch.Tensor]:
            chosen = chosen[np.argsort(-lengths[chosen], kind="stable")]
            times = np.arange(lengths[chosen[0]])[:, None]
            is_running = times < lengths[chosen]
            packed = rows[(starts[chosen] + times)[is_running]]
            memory = rollout.memory_at(rows[starts[chosen]])
            return packed, self._unroll(rollout.observations_at(packed), is_running.sum(1).tolist(), memory)[0]

        count = min(len(starts), -(-len(rows) // size))
        return [Minibatch(chosen, replay) for chosen in np.array_split(rng.permutation(len(starts)), count)]
