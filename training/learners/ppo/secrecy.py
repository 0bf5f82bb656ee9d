"""`leak_cost`: a penalty for actions that reveal the acting seat's private information.

Self-play is slow to punish such actions, because the opponent must first learn to draw conclusions from them. So a
second network, the onlooker, learns to predict each action from the *other* seat's observation. An action's leak is
its log probability under the policy, less its log probability under the onlooker. The mean leak is an upper bound on
the mutual information between the action and what the acting seat alone knows.
"""

import torch

from coin_envs.core.jit.compiling import Array

from ...networks.base import LeaguePolicy, legal_log_probabilities
from .minibatches import ForwardPass
from .rollout import Rollout, rows_of


def measure_leaks(onlooker: LeaguePolicy, rollout: Rollout, forward: ForwardPass) -> tuple[Array, torch.Tensor]:
    """Give each decision's leak in nats, and the onlooker's own loss: its cross-entropy against the policy."""
    rows, masks, outputs = forward
    onlooker_outputs = onlooker.outputs(rows_of(rollout.opponent_observations, rows).flatten(1), masks)
    policy_log_probabilities = legal_log_probabilities(outputs.detach(), masks)
    onlooker_log_probabilities = legal_log_probabilities(onlooker_outputs, masks)
    log_ratios = policy_log_probabilities - onlooker_log_probabilities.detach()
    leaks = log_ratios.gather(1, rows_of(rollout.actions, rows)[:, None]).flatten()
    # An action that ends the game is free, since the opponent can no longer use what it reveals.
    leaks[rows_of(rollout.ends, rows)] = 0
    return leaks.numpy(), -(policy_log_probabilities.exp() * onlooker_log_probabilities).sum(1).mean()
