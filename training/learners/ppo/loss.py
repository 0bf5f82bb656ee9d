"""PPO's loss in plain torch, and the minibatch that it and a user's own loss are given."""

from dataclasses import dataclass

import torch

from ...settings.schema import Config


@dataclass(kw_only=True)
class Minibatch:
    """The n decisions that a loss is computed on. Only `log_probabilities` and `values` carry gradients.

    Attributes:
        observations: What the acting seat saw, of shape (n, *observation shape).
        action_masks: The legal actions, as booleans of shape (n, actions).
        actions: The actions that were taken, as int64 of shape (n,).
        advantages: Their advantages, of shape (n,), normalised over the whole rollout.
        returns: The targets for `values`, of shape (n,).
        values: The latest weights' values, of shape (n,).
        log_probabilities: The latest weights' policy, of shape (n, actions). An illegal action has about -1e8 rather
            than -inf, so that its product with a probability of 0 is 0.
        old_log_probabilities: The same for the weights that played the rollout.
        settings: The config, with each schedule's value at this update.
        seats: The acting seats, of shape (n,).
        states: The full states, from seat 0's side, or None unless the learner sets `keeps_states`.
    """

    observations: torch.Tensor
    action_masks: torch.Tensor
    actions: torch.Tensor
    advantages: torch.Tensor
    returns: torch.Tensor
    values: torch.Tensor
    log_probabilities: torch.Tensor
    old_log_probabilities: torch.Tensor
    settings: Config
    seats: torch.Tensor | None = None
    states: torch.Tensor | None = None


def ppo_loss(batch: Minibatch) -> torch.Tensor:
    """Compute the trainer's own loss in plain torch, with the config's settings, so that you can add a term to it.

    Its gradient is that of the compiled loss, which a run uses by default.
    """
    settings = batch.settings
    log_probabilities = batch.log_probabilities
    actions = batch.actions[:, None]
    log_ratios = (log_probabilities.gather(1, actions) - batch.old_log_probabilities.gather(1, actions)).flatten()
    ratios = log_ratios.exp()

    clipped_ratios = ratios.clamp(1 - settings.clip_range, 1 + settings.clip_range)
    surrogate = torch.min(ratios * batch.advantages, clipped_ratios * batch.advantages)
    value_loss = (batch.values - batch.returns).square()
    kl = ratios * log_ratios - (ratios - 1)
    # torch's exp is many times as slow on numbers that underflow, so the illegal actions are set to 0 first.
    legal_log_probabilities = log_probabilities * batch.action_masks
    entropy = -(legal_log_probabilities.exp() * legal_log_probabilities).sum(1)
    barrier = -legal_log_probabilities.sum(1) / batch.action_masks.sum(1)

    losses = -surrogate + settings.vf_coef * value_loss - settings.ent_coef * entropy
    return (losses + settings.kl_coef * kl + settings.barrier_coef * barrier).mean()
