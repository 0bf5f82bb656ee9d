"""The losses of the `bayes` networks. Their targets are expectations, so they have no noise from deals or dice.

A *world* is one hidden state of a belief, and a *type* is the acting seat's private information. The *reach* of either
is its probability under the behaviour policy.
"""

from typing import NamedTuple

import torch
from torch.nn import functional

from .networks import Batch, PolicyOutputs

# The losses weight each world and type by its reach to this power. A power below 1 gives rare ones more weight, which
# matters because an exploiting opponent steers the game towards them.
_REACH_POWER = 0.75
# The loss on whether to swap a pair is weighted by the probability of picking that pair, plus this floor. Without it, a
# rarely picked pair would keep a poor swap policy, and so never become worth picking.
_LEAST_PICK_PROBABILITY = 0.02
_ROLL_VALUE_WEIGHT = 2.0
_ILLEGAL_LOGIT = -1e4  # This stands in for minus infinity, which would give NaN when it is multiplied by zero.
_NULL = 0
_KEPT, _SWAPPED = range(2)


class PolicyLosses(NamedTuple):
    """The policy network's loss, and figures for the log. Each figure is a mean over turns."""

    loss: torch.Tensor
    regret: float
    """How much reward the best choice of a turn would gain over the policy, going by the value network."""
    entropy: float


def value_loss(values: torch.Tensor, batch: Batch) -> torch.Tensor:
    """Return the mean squared TD error of the worlds' values."""
    return (_importance(batch.worlds["reach"]) * (values - batch.worlds["value"]).square()).sum()


def policy_losses(outputs: PolicyOutputs, batch: Batch, temperature: float, step_size: float) -> PolicyLosses:
    """Compute the cross-entropy from the policy to the result of one step of mirror descent on its action values.

    The step is that of magnetic mirror descent (Sokota et al., arXiv 2206.05825) with a uniform magnet. Its fixed point
    is the policy whose logits are the action values over the temperature: a quantal response equilibrium.

    Args:
        temperature: The weight of the entropy bonus, in units of reward.
        step_size: How much a unit of action value adds to a logit in one step.
    """
    types = batch.types
    rolls = outputs.logits.shape[1]
    pairs = outputs.swap_logits.shape[1]
    offsets = types["logit_offsets"][:, :rolls]
    is_illegal = offsets.isinf()
    log_probabilities = (outputs.logits + offsets.clamp(min=_ILLEGAL_LOGIT)).log_softmax(dim=-1)
    action_values = types["options"][:, :rolls]
    # Finding 0 means that the pair holds neither seat's coin. Such a pair is swapped at random, so it has no loss.
    swap_logits = outputs.swap_logits[..., 1:]
    swap_gains = types["swaps"][:, :pairs, 1:, _SWAPPED] - types["swaps"][:, :pairs, 1:, _KEPT]
    findings = types["findings"][:, :pairs, 1:]

    with torch.no_grad():
        kept_share = max(0.0, 1 - step_size * temperature)
        rate = (1 - kept_share) / temperature
        target_logits = kept_share * log_probabilities + rate * action_values
        targets = target_logits.masked_fill(is_illegal, _ILLEGAL_LOGIT).softmax(dim=-1)
        swap_targets = (kept_share * swap_logits + rate * swap_gains).sigmoid()

        probabilities = log_probabilities.exp()
        roll_values = (probabilities * action_values).sum(dim=-1)
        picks = probabilities[:, _NULL, :pairs, None]
        regrets = (action_values.masked_fill(is_illegal, -1).amax(dim=-1) - roll_values).sum(dim=1)
        regrets += (picks * findings * (swap_gains.relu() - swap_logits.sigmoid() * swap_gains)).sum(dim=(1, 2))
        entropies = -(probabilities * log_probabilities).sum(dim=(1, 2))
        turn_weights = types["reach"] / (len(batch.places) * rolls)

    swap_losses = functional.binary_cross_entropy_with_logits(swap_logits, swap_targets, reduction="none")
    swap_weights = findings * (picks + _LEAST_PICK_PROBABILITY)
    cross_entropies = (swap_weights * swap_losses).sum(dim=(1, 2)) - (targets * log_probabilities).sum(dim=(1, 2))
    value_errors = (outputs.values - roll_values).square().sum(dim=1)
    loss = (_importance(types["reach"]) * (cross_entropies + _ROLL_VALUE_WEIGHT * value_errors)).sum() / rolls
    return PolicyLosses(loss, float(turn_weights @ regrets), float(turn_weights @ entropies))


def _importance(reaches: torch.Tensor) -> torch.Tensor:
    weights = reaches**_REACH_POWER
    return weights / weights.sum()
