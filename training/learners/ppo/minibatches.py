"""Splits a rollout into minibatches, and runs the network over them with its latest weights."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from coin_envs.core.jit.compiling import Array

from ...networks.base import LeaguePolicy
from .rollout import Rollout, rows_of


class ForwardPass(NamedTuple):
    """The network's outputs for some rows of a rollout, with those rows and their action masks."""

    rows: Array
    masks: Array
    outputs: torch.Tensor


def epoch(
    policy: LeaguePolicy, rollout: Rollout, rows: Array, batch_size: int, rng: np.random.Generator
) -> Iterator[ForwardPass]:
    """Shuffle these rows into minibatches of about `batch_size`. Each is run only when it is asked for."""
    count = math.ceil(len(rows) / batch_size)
    if policy.memory_size:
        yield from _sequence_epoch(policy, rollout, rows, count, rng)
        return
    for minibatch in np.array_split(rng.permutation(rows), count):
        masks = rows_of(rollout.action_masks, minibatch).numpy()
        yield ForwardPass(minibatch, masks, policy.outputs(rows_of(rollout.observations, minibatch).flatten(1), masks))


def _sequence_epoch(
    policy: LeaguePolicy, rollout: Rollout, rows: Array, count: int, rng: np.random.Generator
) -> Iterator[ForwardPass]:
    """Shuffle whole sequences, for backpropagation through time.

    A sequence is the decisions of one seat in one game, as far as they lie within the rollout.
    """
    ends = rollout.ends.numpy()
    n_envs = ends.shape[1]
    game_numbers = (ends.cumsum(axis=0) - ends) * n_envs + np.arange(n_envs)
    sequence_keys = (2 * game_numbers + rollout.seats.numpy()).ravel()[rows]
    order = np.argsort(sequence_keys, kind="stable")
    rows_by_sequence = rows[order]
    _, starts, lengths = np.unique(sequence_keys[order], return_index=True, return_counts=True)

    for sequences in np.array_split(rng.permutation(len(starts)), min(count, len(starts))):
        longest_first = sequences[np.argsort(-lengths[sequences], kind="stable")]
        times = np.arange(lengths[longest_first[0]])[:, None]
        is_running = times < lengths[longest_first]
        minibatch = rows_by_sequence[(starts[longest_first] + times)[is_running]]
        masks = rows_of(rollout.action_masks, minibatch).numpy()
        outputs = policy.sequence_outputs(
            rows_of(rollout.observations, minibatch).flatten(1),
            masks,
            is_running.sum(1).tolist(),
            rows_of(rollout.memory, rows_by_sequence[starts[longest_first]]).numpy(),
        )
        yield ForwardPass(minibatch, masks, outputs)
