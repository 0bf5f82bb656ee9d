"""`leak_cost`: a penalty for actions that reveal the acting seat's private information.

Self-play is slow to punish such actions, because the opponent must first learn to draw conclusions from them. So a
second network, the onlooker, learns to predict each action from the *other* seat's observation. An action's leak is
its log probability under the policy, less its log probability under the onlooker. The mean leak is an upper bound on
the mutual information between the action and what the acting seat alone knows.
"""

import torch

from ...networks.base import LeaguePolicy, legal_log_probabilities
from .minibatches import ForwardPass
from .rollout import Rollout, tensor_rows


def charge_for_leaks(onlooker: LeaguePolicy, rollout: Rollout, forward: ForwardPass, leak_cost: float) -> torch.Tensor:
    """Write the penalty of each decision in a minibatch into the rollout.

    Args:
        onlooker: The network that predicts the policy's actions.
        rollout: The rollout, whose decisions get their `leak_cost`.
        forward: The policy's outputs for the minibatch.
        leak_cost: The penalty for each nat.

    Returns:
        The onlooker's own loss: the cross-entropy of its prediction against the policy.
    """
    rows, masks, outputs = forward
    decisions = rollout.flat_decisions()
    onlooker_outputs = onlooker.outputs(tensor_rows(rollout.opponent_observations, rows), masks)
    policy_log_probabilities = legal_log_probabilities(outputs.detach(), masks)
    onlooker_log_probabilities = legal_log_probabilities(onlooker_outputs, masks)
    log_ratios = (policy_log_probabilities - onlooker_log_probabilities.detach()).numpy()
    leaks = log_ratios[range(len(rows)), decisions["action"][rows]]
    # An action that ends the game is free, since the opponent can no longer use what it reveals.
    decisions["leak_cost"][rows] = leak_cost * leaks * ~decisions["ends"][rows]
    return -(policy_log_probabilities.exp() * onlooker_log_probabilities).sum(1).mean()
