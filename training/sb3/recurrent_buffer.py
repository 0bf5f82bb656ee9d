"""The rollout buffer of `MaskableRecurrentPPO`, whose minibatches are sequences of steps with no padding."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableDictRolloutBuffer, MaskableRolloutBuffer
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3.common.buffers import RolloutBuffer


class Sequences(NamedTuple):
    """A minibatch's observations, ordered as in a torch `PackedSequence`: all first steps, then all second steps...

    Attributes:
        observations: One row for each step.
        batch_sizes: How many sequences have a first step, how many a second, and so on.
        lstm_states: The states that the sequences start from, the longest sequence first.
    """

    observations: Any
    batch_sizes: torch.Tensor
    lstm_states: RNNStates


class _SequenceSampling(RolloutBuffer):
    """Adds LSTM states to a maskable buffer, and shuffles whole sequences instead of steps."""

    def reset(self) -> None:
        super().reset()
        self._lstm_states: list[torch.Tensor] = []

    def add(self, *transition: Any, lstm_states: RNNStates, **keywords: Any) -> None:  # type: ignore[override]
        """Store one step of every env."""
        super().add(*transition, **keywords)
        episode_continues = self.to_torch(1 - self.episode_starts[self.pos - 1])
        self._lstm_states.append(torch.stack([*lstm_states.pi, *lstm_states.vf]) * episode_continues[:, None])

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        """Yield the minibatches of one epoch.

        Args:
            batch_size: Steps in a minibatch; None for all of them.

        Yields:
            MaskablePPO's samples, whose `observations` are `Sequences`.
        """
        if not self.generator_ready:
            next(super().get(1))  # The parent's first call flattens the arrays, with each env's steps together.
        starts = self.episode_starts.T.astype(bool)
        starts[:, 0] = True
        sequence_of = starts.ravel().cumsum() - 1
        shuffled = np.random.permutation(sequence_of[-1] + 1)[sequence_of].argsort(kind="stable")
        states = torch.stack(self._lstm_states)
        size = batch_size or len(shuffled)
        # A single step left over joins the previous minibatch, since one advantage alone can't be normalised.
        for steps in np.split(shuffled, range(size, len(shuffled) - 1, size)):
            yield self._packed(steps, sequence_of[steps], states)

    def _packed(self, steps: Any, sequence_of: Any, states: torch.Tensor) -> Any:
        """Gather the samples at `steps`, which are grouped by sequence, and reorder them as `Sequences`."""
        firsts = np.flatnonzero(np.diff(sequence_of, prepend=-1))
        lengths = np.diff(firsts, append=len(steps))
        times = np.arange(len(steps)) - firsts.repeat(lengths)
        steps = steps[np.lexsort((-lengths.repeat(lengths), times))]
        envs, positions = np.divmod(steps[: len(firsts)], self.buffer_size)
        first = states[positions, :, :, envs].permute(1, 2, 0, 3).contiguous()
        lstm_states = RNNStates((first[0], first[1]), (first[2], first[3]))
        samples: Any = self._get_samples(steps)
        batch_sizes = torch.as_tensor(np.bincount(times))
        return samples._replace(observations=Sequences(samples.observations, batch_sizes, lstm_states))


class SequenceBuffer(_SequenceSampling, MaskableRolloutBuffer):  # type: ignore[misc]
    """The rollout buffer for observations that are arrays."""


class DictSequenceBuffer(_SequenceSampling, MaskableDictRolloutBuffer):  # type: ignore[misc]
    """The rollout buffer for observations that are dicts."""
