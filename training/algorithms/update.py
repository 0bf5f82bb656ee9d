"""One PPO update."""

import itertools
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from coin_envs.core.jit.compiling import Array

from ..networks.base import LeaguePolicy, Minibatch
from . import kernels
from .rollout import Rollout
from .secrecy import charge_for_leaks

_MEANS = kernels.LOSS_TOTALS.names or ()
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


class _Gradient(NamedTuple):
    """Of the mean loss over some decisions."""

    by_parameter: tuple[torch.Tensor, ...]
    decisions: int
    totals: Array
    """The sums of `kernels.LOSS_TOTALS`, as a plain array."""

    def joined(self, other: "_Gradient") -> "_Gradient":
        decisions = self.decisions + other.decisions
        for own, others in zip(self.by_parameter, other.by_parameter, strict=True):
            own.lerp_(others, other.decisions / decisions)
        return _Gradient(self.by_parameter, decisions, self.totals + other.totals)


class _Loss:
    """PPO's loss on one rollout. Several threads may ask it for gradients at once."""

    def __init__(self, policy: LeaguePolicy, rollout: Rollout, settings: UpdateSettings) -> None:
        self.policy, self.rollout, self.settings = policy, rollout, settings
        self.parameters = list(policy.parameters())
        self._steps, self._masks = rollout.flat_steps(), rollout.masks.reshape(rollout.steps.size, -1)
        self._scaling = 0.0, 1.0
        if settings.normalize_advantage:
            advantages = self._steps["advantage"][rollout.usable_rows()]
            self._scaling = float(advantages.mean()), float(advantages.std()) + 1e-8
        weights = self._weights = np.zeros(1, kernels.LOSS_WEIGHTS)
        weights["clip"], weights["value"], weights["kl"] = settings.clip_range, settings.vf_coef, settings.kl_coef
        weights["entropy"], weights["barrier"] = settings.ent_coef, settings.barrier_coef

    def gradient(self, minibatch: Minibatch, part: slice = slice(None)) -> _Gradient:
        rows, outputs = minibatch.replay(minibatch.members[part])
        slopes, totals, actions = torch.empty_like(outputs), np.zeros(1, kernels.LOSS_TOTALS), self._masks.shape[1]
        ends: list[tuple[torch.Tensor, torch.Tensor | None]] = [(outputs, slopes)]
        if (onlooker := self.policy.onlooker) is not None:
            ends.append((charge_for_leaks(onlooker, self.rollout, rows, outputs, self.settings.leak_cost), None))
        kernels.loss_gradients(
            outputs.detach().numpy(), rows, self._masks, self._steps, *self._scaling, self._weights,
            *kernels.scratch(actions), slopes.numpy(), totals,
        )  # fmt: skip
        if self.policy.aux_size:  # The gradient of their cross-entropy
            columns, targets = slice(actions, kernels.VALUE), self.rollout.aux_targets.flatten(0, 1)[rows]
            errors = outputs.detach()[:, columns].sigmoid() - targets
            slopes[:, columns] = errors * (self.settings.aux_coef / len(rows))
        tensors, their_slopes = zip(*ends, strict=True)
        return _Gradient(torch.autograd.grad(tensors, self.parameters, their_slopes), len(rows), totals.view(float))

    def shared_gradient(self, minibatch: Minibatch, helper: Executor) -> _Gradient:
        """The helper takes one half if it is free. The result is the same if it isn't."""
        evens, odds = slice(0, None, 2), slice(1, None, 2)
        offered = helper.submit(self.gradient, minibatch, odds)
        first = self.gradient(minibatch, evens)
        return first.joined(self.gradient(minibatch, odds) if offered.cancel() else offered.result())


def update(
    policy: LeaguePolicy, rollout: Rollout, settings: UpdateSettings, rng: np.random.Generator,
    helper: Executor | None = None,
) -> dict[str, float]:  # fmt: skip
    """Train the policy on a rollout, and return the means of the loss's parts.

    `helper` is the thread that plays the next rollout meanwhile. That takes about half as long, so it is offered a
    share of the later minibatches.
    """
    costs = settings.unfinished_penalty, settings.turn_cost
    kernels.estimate_advantages(rollout.steps[: rollout.length + 1], settings.gamma, settings.gae_lambda, *costs)
    if not len(usable := rollout.usable_rows()):
        return {}
    loss, decisions, totals = _Loss(policy, rollout, settings), 0, np.zeros(len(_MEANS))
    for group in policy.optimizer.param_groups:
        group["lr"] = settings.learning_rate
    passes = (policy.minibatches(rollout, settings.batch_size, rng) for _ in range(settings.n_epochs))
    minibatches = list(itertools.chain.from_iterable(passes))
    for number, minibatch in enumerate(minibatches):
        if helper is not None and 2 * number >= len(minibatches) and len(minibatch.members) > 1:
            gradient = loss.shared_gradient(minibatch, helper)
        else:
            gradient = loss.gradient(minibatch)
        decisions, totals = decisions + gradient.decisions, totals + gradient.totals
        kl = gradient.totals[_MEANS.index("approx_kl")] / gradient.decisions
        if settings.target_kl is not None and kl > _KL_MARGIN * settings.target_kl:
            break
        for parameter, slope in zip(loss.parameters, gradient.by_parameter, strict=True):
            parameter.grad = slope
        torch.nn.utils.clip_grad_norm_(loss.parameters, settings.max_grad_norm, foreach=True)
        policy.optimizer.step()
    means = dict(zip(_MEANS, (totals / decisions).tolist(), strict=True))
    if policy.onlooker is not None:
        means["leak"] = float(rollout.flat_steps()["leak_cost"][usable].mean()) / settings.leak_cost
    return means
