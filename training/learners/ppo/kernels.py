"""The compiled parts of PPO: sampling actions, and differentiating the loss.

They visit only the legal actions, where the same work in torch would make many passes over all of them.
"""

import math

import numpy as np

from coin_envs.core.jit.compiling import Array, compiled, record, without_gil

from ...networks.base import VALUE
from ...settings.schema import Config

TARGET = record(action=np.int64, log_probability=np.float32, advantage=np.float32, value=np.float32)
"""What the loss needs of a decision: its action, that action's log probability then, its advantage and its return."""
METRICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
_METRIC_SUMS = record(**dict.fromkeys(METRICS, np.float64))


def sample_actions(logits: Array, masks: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw a legal action for each row of logits. Returns the actions and their log probabilities."""
    actions = np.empty(len(masks), np.int64)
    log_probabilities = np.empty(len(masks), np.float32)
    _sample(logits, masks, rng.random(len(masks)), *_scratch(masks), actions, log_probabilities)
    return actions, log_probabilities


def loss_gradients(outputs: Array, masks: Array, targets: Array, settings: Config) -> tuple[Array, Array]:
    """Differentiate a minibatch's mean loss with respect to the network's outputs. `ppo_loss` is the same in torch.

    The loss has five terms:

    - PPO's clipped surrogate objective.
    - The value's squared error.
    - An entropy bonus.
    - The KL divergence from the rollout's policy, as in magnetic mirror descent (Sokota et al., 2023,
      https://arxiv.org/abs/2206.05825). It is estimated as `r log r - (r - 1)`, where `r` is PPO's probability ratio.
    - A log barrier: the mean of `-log p` over the legal actions. The entropy bonus's gradient vanishes as an action's
      probability nears 0, but the barrier's doesn't, so it keeps rare actions in play.

    Returns:
        The gradient, and the sum of each of `METRICS` over the minibatch.
    """
    gradients = np.zeros_like(outputs)
    sums = np.zeros(1, _METRIC_SUMS)
    # A callback may set a coefficient to an int, which would compile the function again.
    _differentiate(
        outputs, masks, targets, float(settings.clip_range), float(settings.vf_coef), float(settings.ent_coef),
        settings.kl_coef, settings.barrier_coef, *_scratch(masks), gradients, sums,
    )  # fmt: skip
    return gradients, sums.view(float)


def _scratch(masks: Array) -> tuple[Array, Array]:
    """Allocate the `legal` and `probabilities` arrays that the functions below work in."""
    return np.empty(masks.shape[1] + 1, np.int64), np.empty(masks.shape[1], np.float32)


@compiled
def _masked_softmax(logits: Array, mask: Array, legal: Array, probabilities: Array) -> tuple[int, float]:
    """Write the legal actions and their probabilities. Returns their count, and the log-sum-exp of their logits."""
    count = 0
    for action in range(len(mask)):
        # Writing every action and advancing only past legal ones avoids a branch that the CPU can't predict.
        legal[count] = action
        count += mask[action]
    highest = logits[legal[0]]
    for index in range(count):
        highest = max(highest, logits[legal[index]])
    total = 0.0
    for index in range(count):
        probabilities[index] = math.exp(logits[legal[index]] - highest)
        total += probabilities[index]
    scale = 1 / total
    for index in range(count):
        probabilities[index] *= scale
    return count, highest + math.log(total)


@without_gil
def _sample(
    logits: Array, masks: Array, uniforms: Array, legal: Array, probabilities: Array,
    actions: Array, log_probabilities: Array,
) -> None:  # fmt: skip
    for row in range(len(masks)):
        count, log_sum_exp = _masked_softmax(logits[row], masks[row], legal, probabilities)
        index = 0
        remaining = uniforms[row] - probabilities[0]
        while remaining >= 0 and index < count - 1:
            index += 1
            remaining -= probabilities[index]
        actions[row] = legal[index]
        log_probabilities[row] = logits[row, legal[index]] - log_sum_exp


@without_gil
def _differentiate(
    outputs: Array, masks: Array, targets: Array,
    clip_range: float, vf_coef: float, ent_coef: float, kl_coef: float, barrier_coef: float,
    legal: Array, probabilities: Array, output_gradients: Array, metric_sums: Array,
) -> None:  # fmt: skip
    sums = metric_sums[0]
    weight = 1 / len(targets)
    for row in range(len(targets)):
        target = targets[row]
        logits = outputs[row]
        gradients = output_gradients[row]
        count, log_sum_exp = _masked_softmax(logits, masks[row], legal, probabilities)
        log_ratio = logits[target.action] - log_sum_exp - target.log_probability
        ratio = math.exp(log_ratio)
        advantage = target.advantage
        is_clipped = ratio > 1 + clip_range if advantage > 0 else ratio < 1 - clip_range
        # The surrogate and the KL term depend on the logits only through the log ratio.
        log_ratio_gradient = ratio * (kl_coef * log_ratio - (0.0 if is_clipped else advantage))

        entropy = 0.0
        for index in range(count):
            entropy -= probabilities[index] * (logits[legal[index]] - log_sum_exp)
        for index in range(count):
            entropy_term = ent_coef * (entropy + logits[legal[index]] - log_sum_exp)
            gradient = probabilities[index] * (entropy_term - log_ratio_gradient + barrier_coef)
            gradients[legal[index]] = weight * (gradient - barrier_coef / count)
        gradients[target.action] += weight * log_ratio_gradient

        value_error = outputs[row, VALUE] - target.value
        gradients[VALUE] = weight * 2 * vf_coef * value_error
        clipped_ratio = min(max(ratio, 1 - clip_range), 1 + clip_range)
        sums.policy_loss -= min(ratio * advantage, clipped_ratio * advantage)
        sums.entropy += entropy
        sums.approx_kl += ratio - 1 - log_ratio
        sums.clip_fraction += abs(ratio - 1) > clip_range
        sums.value_loss += value_error * value_error
