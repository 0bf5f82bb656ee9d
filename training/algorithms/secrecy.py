"""Charges the learner for what its choices give away.

A learner pays little heed to its secrets while its opponents can't read them, and self-play is slow to learn reading.
So a second network, the onlooker, predicts each choice from the other seat's view. The log ratio between the two
networks' probabilities is, on average, at least what an exact reader would learn from that choice.
"""

import torch

from coin_envs.core.jit.compiling import Array

from ..networks.base import LeaguePolicy, legal_log_probabilities
from .rollout import Rollout


def charge_for_leaks(
    onlooker: LeaguePolicy, rollout: Rollout, rows: Array, outputs: torch.Tensor, price: float
) -> torch.Tensor:
    """Set the `leak_cost` of some steps, given the learner's `outputs` there. Returns the onlooker's own loss."""
    steps, masks = rollout.flat_steps(), rollout.masks_at(rows)
    own = legal_log_probabilities(outputs.detach(), masks)
    expected = legal_log_probabilities(onlooker.outputs(rollout.other_views_at(rows), masks), masks)
    leaks = (own - expected.detach()).numpy()[range(len(rows)), steps["action"][rows]]
    steps["leak_cost"][rows] = price * leaks * ~steps["ends"][rows]  # After the end, a secret is worth nothing
    return -(own.exp() * expected).sum(1).mean()
