"""Charges the learner for what its choices give away.

A learner pays little heed to its secrets while its opponents can't read them, and self-play is slow to learn reading.
So a second network, the onlooker, predicts each choice from the other seat's view. The log ratio between the two
networks' probabilities is, on average, at least what an exact reader would learn from that choice.
"""

import torch

from coin_envs.core.compiling import Array

from ..networks.base import LeaguePolicy
from .rollout import Rollout

_ILLEGAL_LOGIT = -1e9


def charge_for_leaks(
    onlooker: LeaguePolicy, rollout: Rollout, rows: Array, outputs: torch.Tensor, price: float
) -> None:
    """Set the `leak_cost` of a minibatch's steps, and add the onlooker's gradients towards the learner's `outputs`."""
    steps, masks = rollout.flat_steps(), rollout.masks_at(rows)
    own = _log_probabilities(outputs.detach(), masks)
    expected = _log_probabilities(onlooker.outputs(rollout.other_views_at(rows), masks), masks)
    torch.autograd.backward(expected, own.exp() / -len(rows))
    leaks = (own - expected.detach()).numpy()[range(len(rows)), steps["action"][rows]]
    steps["leak_cost"][rows] = price * leaks * ~steps["ends"][rows]  # After the end, a secret is worth nothing


def _log_probabilities(outputs: torch.Tensor, masks: Array) -> torch.Tensor:
    return outputs[:, : masks.shape[1]].masked_fill(torch.from_numpy(~masks), _ILLEGAL_LOGIT).log_softmax(1)
