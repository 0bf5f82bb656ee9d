"""One PPO update: several epochs of minibatch gradient steps on one rollout."""

import collections
from collections.abc import Callable

import numpy as np
import torch

from coin_envs.core.jit.compiling import Array
from coin_envs.utils import checks

from ...networks.base import VALUE, legal_log_probabilities
from ...settings.schema import Config
from ..network import Network
from . import kernels
from .loss import Minibatch
from .minibatches import ForwardPass, epoch
from .rollout import Rollout, estimate_advantages, rows_of
from .secrecy import measure_leaks

LossFunction = Callable[[Minibatch], torch.Tensor]

_KL_MARGIN = 1.5  # As in Stable-Baselines3, an update stops early once the KL exceeds `target_kl` by this factor.


def update(
    network: Network, rollout: Rollout, settings: Config, rng: np.random.Generator, loss_function: LossFunction | None
) -> dict[str, float]:
    """Train the network on a rollout, and give the mean of each metric.

    Compiled code differentiates the loss with respect to the network's outputs, and autograd does the rest. With a
    `loss_function` in torch, the compiled code only measures the metrics.
    """
    policy = network.module
    advantages, returns, rows = estimate_advantages(rollout, settings.gamma, settings.gae_lambda)
    if not len(rows):
        return {}
    mean, std = (advantages[rows].mean(), advantages[rows].std() + 1e-8) if settings.normalize_advantage else (0, 1)
    all_targets = np.empty(len(advantages), kernels.TARGET)
    all_targets["action"] = rollout.actions.numpy().ravel()
    all_targets["log_probability"] = rollout.log_probabilities.numpy().ravel()
    all_targets["advantage"] = (advantages - mean) / std
    all_targets["value"] = returns

    totals: dict[str, float] = collections.defaultdict(float)
    decision_count = 0
    epochs = (epoch(policy, rollout, rows, settings.batch_size, rng) for _ in range(settings.n_epochs))
    for forward in (each for minibatches in epochs for each in minibatches):
        targets = all_targets.take(forward.rows)
        count = len(targets)
        decision_count += count
        loss = torch.zeros(())
        if policy.onlooker is not None:
            # The penalty lowers the advantage, but not the value's target.
            leaks, loss = measure_leaks(policy.onlooker, rollout, forward)
            targets["advantage"] -= settings.leak_cost * leaks / std
            totals["leak"] += float(leaks.sum())
        if policy.aux_size:
            loss = loss + settings.aux_coef * _aux_loss(rollout, forward)

        gradients, sums = kernels.loss_gradients(forward.outputs.detach().numpy(), forward.masks, targets, settings)
        metrics = dict(zip(kernels.METRICS, sums.tolist(), strict=True))
        for name, total in metrics.items():
            totals[name] += total
        if settings.target_kl is not None and metrics["approx_kl"] / count > _KL_MARGIN * settings.target_kl:
            break

        if loss_function is None:
            # This sum is not the loss, but has its gradient.
            loss = loss + forward.outputs.flatten().dot(torch.from_numpy(gradients).flatten())
        else:
            own_loss = _checked(loss_function(_minibatch(rollout, forward, targets, settings)))
            totals["loss"] += own_loss.item() * count
            loss = loss + own_loss
        network.minimise(loss, settings.learning_rate, settings.max_grad_norm)
    return {name: total / decision_count for name, total in totals.items()}


def _aux_loss(rollout: Rollout, forward: ForwardPass) -> torch.Tensor:
    predictions = forward.outputs[:, forward.masks.shape[1] : VALUE]
    targets = rows_of(rollout.aux_targets, forward.rows)
    return torch.nn.functional.binary_cross_entropy_with_logits(predictions, targets, reduction="sum") / len(targets)


def _minibatch(rollout: Rollout, forward: ForwardPass, targets: Array, settings: Config) -> Minibatch:
    rows, masks, outputs = forward
    return Minibatch(
        observations=rows_of(rollout.observations, rows),
        action_masks=torch.tensor(masks),
        actions=rows_of(rollout.actions, rows),
        advantages=torch.from_numpy(targets["advantage"].copy()),
        returns=torch.from_numpy(targets["value"].copy()),
        values=outputs[:, VALUE],
        log_probabilities=legal_log_probabilities(outputs, masks),
        old_log_probabilities=legal_log_probabilities(rows_of(rollout.logits, rows), masks),
        settings=settings,
        seats=rows_of(rollout.seats, rows),
        states=None if rollout.states is None else rows_of(rollout.states, rows),
    )


def _checked(loss: object) -> torch.Tensor:
    """Check that a user's loss can be minimised."""
    if not isinstance(loss, torch.Tensor):
        raise ValueError(f"the loss must be a scalar tensor, not {checks.shown(loss)}")
    if loss.numel() != 1:
        raise ValueError(f"the loss must be a scalar, not of the shape {tuple(loss.shape)}: take its mean")
    if not loss.isfinite():
        raise ValueError("the loss is NaN or infinite")
    if not loss.requires_grad:
        raise ValueError("the loss has no gradient: compute it from batch.log_probabilities or batch.values")
    return loss
