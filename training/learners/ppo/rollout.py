"""The decisions that one PPO update learns from, and the estimate of their advantages."""

from dataclasses import dataclass

import numpy as np
import torch

from coin_envs.core.jit.compiling import Array, without_gil

NO_SEAT = -1


@dataclass(kw_only=True)
class Rollout:
    """Tensors whose first two axes are (steps, games), in the order of play.

    `PPOLearner.prepare` may change `rewards`, `values` and `last_values`, in place or by assignment.

    Attributes:
        observations: What the acting seat saw.
        action_masks: Its legal actions, as booleans.
        actions: The action that it took.
        seats: The acting seat, 0 or 1. It is -1 where an opponent had ended the game before the learner's first
            decision, and nothing is learned from such a step.
        log_probabilities: The log probability of the action taken.
        values: The acting seat's value.
        rewards: What the step gave each seat, of shape (steps, games, 2), with `turn_cost`, `unfinished_penalty` and
            `luck_coef` applied. A seat's reward is credited to its latest decision in that game.
        ends: Whether the step ended the game. The next step in that column belongs to a new game.
        states: The full state, from seat 0's side, or None unless the learner sets `keeps_states`.
        last_observations, last_seats, last_values, last_states: The same for the position after the last step, from
            which returns are bootstrapped. Their first axis is the game.
    """

    observations: torch.Tensor
    action_masks: torch.Tensor
    actions: torch.Tensor
    seats: torch.Tensor
    log_probabilities: torch.Tensor
    values: torch.Tensor
    rewards: torch.Tensor
    ends: torch.Tensor
    states: torch.Tensor | None = None

    last_observations: torch.Tensor
    last_seats: torch.Tensor
    last_values: torch.Tensor
    last_states: torch.Tensor | None = None

    # The remaining fields serve the update. Each is None unless the run needs it.
    memory: torch.Tensor | None = None
    """The acting seat's recurrent state before the decision."""
    logits: torch.Tensor | None = None
    opponent_observations: torch.Tensor | None = None
    aux_targets: torch.Tensor | None = None


def rows_of(tensor: torch.Tensor | None, rows: Array) -> torch.Tensor:
    """Gather decisions from one of a rollout's tensors. A *row* indexes the steps and games flattened into one axis."""
    assert tensor is not None
    return tensor.flatten(0, 1).index_select(0, torch.from_numpy(rows))


def estimate_advantages(rollout: Rollout, gamma: float, gae_lambda: float) -> tuple[Array, Array, Array]:
    """Estimate advantages by GAE (Schulman et al., 2015, https://arxiv.org/abs/1506.02438).

    Each seat's own decisions form its trajectory. Only the seat to act after the last step has a value to bootstrap
    from: minus that value would not do for the waiting seat, which knows other things. So the waiting seat's last
    decision has no return, and only serves to bootstrap the ones before it.

    Returns:
        The advantages and the returns, both by row, and the rows that have them.
    """
    steps, games = rollout.seats.shape
    rewards = _checked("rewards", rollout.rewards, (steps, games, 2))
    values = _checked("values", rollout.values, (steps, games))
    last_values = _checked("last_values", rollout.last_values, (games,))
    advantages = np.zeros((steps, games), np.float32)
    has_return = np.zeros((steps, games), bool)
    _estimate(
        rollout.seats.numpy(), rollout.ends.numpy(), rewards, values, rollout.last_seats.numpy(), last_values,
        gamma, gae_lambda, advantages, has_return,
    )  # fmt: skip
    return advantages.ravel(), (values + advantages).ravel(), np.flatnonzero(has_return)


def _checked(name: str, tensor: torch.Tensor, shape: tuple[int, ...]) -> Array:
    """Check a tensor that a subclass may have replaced, since compiled code checks no bounds."""
    if tensor.shape != shape:
        raise ValueError(f"rollout.{name} must have the shape {shape}, not {tuple(tensor.shape)}")
    if not tensor.isfinite().all():
        raise ValueError(f"rollout.{name} holds NaN or infinity")
    return tensor.detach().float().contiguous().numpy()


@without_gil
def _estimate(
    seats: Array, ends: Array, rewards: Array, values: Array, last_seats: Array, last_values: Array,
    gamma: float, gae_lambda: float, advantages: Array, has_return: Array,
) -> None:  # fmt: skip
    for game in range(seats.shape[1]):
        for seat in range(2):
            td_target = gamma * last_values[game]
            has_target = last_seats[game] == seat
            next_advantage = 0.0
            for time in range(len(seats) - 1, -1, -1):
                if ends[time, game]:
                    td_target = 0.0
                    has_target = True
                    next_advantage = 0.0
                td_target += rewards[time, game, seat]
                if seats[time, game] == seat:
                    if has_target:
                        next_advantage = td_target - values[time, game] + gamma * gae_lambda * next_advantage
                        advantages[time, game] = next_advantage
                        has_return[time, game] = True
                    td_target = gamma * values[time, game]
                    has_target = True
