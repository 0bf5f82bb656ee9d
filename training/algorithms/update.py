"""One PPO update."""

from dataclasses import dataclass

import numpy as np
import torch

from ..networks.base import LeaguePolicy
from . import kernels
from .rollout import Rollout
from .secrecy import charge_for_leaks

_KL_MARGIN = 1.5  # As in Stable-Baselines3


@dataclass(frozen=True, kw_only=True)
class UpdateSettings:
    """The settings as they stand for one update, with every schedule applied."""

    learning_rate: float
    clip_range: float
    ent_coef: float
    barrier_coef: float
    kl_coef: float
    aux_coef: float
    leak_cost: float
    vf_coef: float
    max_grad_norm: float
    gamma: float
    gae_lambda: float
    unfinished_penalty: float
    turn_cost: float
    n_epochs: int
    batch_size: int
    normalize_advantage: bool
    target_kl: float | None


def update(
    policy: LeaguePolicy, rollout: Rollout, settings: UpdateSettings, rng: np.random.Generator
) -> dict[str, float]:
    """Train the policy on a rollout, and return the means of the loss's parts."""
    costs = settings.unfinished_penalty, settings.turn_cost
    kernels.estimate_advantages(rollout.steps[: rollout.length + 1], settings.gamma, settings.gae_lambda, *costs)
    steps, masks = rollout.flat_steps(), rollout.masks.reshape(rollout.steps.size, -1)
    if not len(advantages := steps["advantage"][rollout.usable_rows()]):
        return {}
    scaling = (float(advantages.mean()), float(advantages.std()) + 1e-8) if settings.normalize_advantage else (0.0, 1.0)
    weights, totals = np.zeros(1, kernels.LOSS_WEIGHTS), np.zeros(1, kernels.LOSS_TOTALS)
    weights["clip"], weights["value"], weights["kl"] = settings.clip_range, settings.vf_coef, settings.kl_coef
    weights["entropy"], weights["barrier"] = settings.ent_coef, settings.barrier_coef
    optimizer, scratch, samples = policy.optimizer, kernels.scratch(masks.shape[1]), 0
    parameters = list(policy.parameters())
    for group in optimizer.param_groups:
        group["lr"] = settings.learning_rate
    for rows, outputs in (
        minibatch
        for _ in range(settings.n_epochs)
        for minibatch in policy.minibatches(rollout, settings.batch_size, rng)
    ):
        optimizer.zero_grad()
        if policy.onlooker is not None:
            charge_for_leaks(policy.onlooker, rollout, rows, outputs, settings.leak_cost)
        gradients, kl_before = torch.empty_like(outputs), totals["approx_kl"].item()
        kernels.loss_gradients(
            outputs.detach().numpy(), rows, masks, steps, *scaling, weights, *scratch, gradients.numpy(), totals
        )
        if policy.aux_size:  # The gradient of their cross-entropy
            columns, targets = slice(masks.shape[1], kernels.VALUE), rollout.aux_targets.flatten(0, 1)[rows]
            gradients[:, columns] = (outputs.detach()[:, columns].sigmoid() - targets) * (settings.aux_coef / len(rows))
        samples += len(rows)
        kl = (totals["approx_kl"].item() - kl_before) / len(rows)
        if settings.target_kl is not None and kl > _KL_MARGIN * settings.target_kl:
            break
        torch.autograd.backward(outputs, gradients)
        torch.nn.utils.clip_grad_norm_(parameters, settings.max_grad_norm, foreach=True)
        optimizer.step()
    means = {name: totals[name].item() / max(1, samples) for name in kernels.LOSS_TOTALS.names or ()}
    if policy.onlooker is not None:
        means["leak"] = float(steps["leak_cost"][rollout.usable_rows()].mean()) / settings.leak_cost
    return means
