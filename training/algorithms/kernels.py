"""The compiled parts of PPO. They touch only legal actions, where torch would go over all of them many times."""

import math

import numpy as np

from coin_envs.core.jit.compiling import Array, Record, compiled, record, reordered, without_gil

NO_SEAT = NO_OWNER = -1
VALUE = -1  # In a row of the network's outputs, after the logits

LOSS_WEIGHTS = record(clip=np.float64, entropy=np.float64, barrier=np.float64, kl=np.float64, value=np.float64)
LOSS_TOTALS = record(entropy=np.float64, approx_kl=np.float64, clip_fraction=np.float64, value_loss=np.float64)

STEP = record(
    seat=np.int8,  # Who acted; NO_SEAT if the game had already ended, and there is nothing to learn
    ends=np.bool_,
    reward=np.int8,  # Seat 0's
    action=np.int16,
    turn=np.int32,
    log_probability=np.float32,
    value=np.float32,
    luck=np.float32,  # What the dice have just given the seat that acts; 0 on average
    advantage=np.float32,
    leak_cost=np.float32,  # Taken from the advantage alone, so that values stay those of the game
)


def scratch(action_count: int) -> tuple[Array, Array]:
    """Room for one decision's legal actions and their probabilities."""
    return np.empty(action_count + 1, np.int64), np.empty(action_count, np.float32)


@compiled
def _softmax(logits: Array, mask: Array, legal: Array, probabilities: Array) -> tuple[int, float]:
    """List the legal actions and their probabilities. Returns their count, and the log of the softmax's divisor."""
    count = 0
    for action in range(len(mask)):
        legal[count] = action
        count += mask[action]
    highest = logits[legal[0]]
    for index in range(count):
        highest = max(highest, logits[legal[index]])
    total = 0.0
    for index in range(count):
        probabilities[index] = math.exp(logits[legal[index]] - highest)
        total += probabilities[index]
    share = 1 / total
    for index in range(count):
        probabilities[index] *= share
    return count, highest + math.log(total)


@without_gil
def sample_actions(logits: Array, masks: Array, draws: Array, legal: Array, probabilities: Array, steps: Array) -> None:
    for row in range(len(steps)):
        count, log_total = _softmax(logits[row], masks[row], legal, probabilities)
        index, remaining = 0, draws[row] - probabilities[0]
        while remaining >= 0 and index < count - 1:
            index += 1
            remaining -= probabilities[index]
        steps[row].action = legal[index]
        steps[row].log_probability = logits[row, legal[index]] - log_total


@compiled
def _final_reward(step: Record, seat: int, unfinished_penalty: float) -> float:
    return float(step.reward * (1 - 2 * seat)) if step.reward else -unfinished_penalty


@without_gil
def estimate_advantages(
    steps: Array, gamma: float, gae_lambda: float, unfinished_penalty: float, turn_cost: float
) -> None:
    """GAE along each seat's own decisions. The last row of `steps` holds only the seat to act, its turn and value.

    Luck is taken from the seat that had it and given to the other, which changes no expected return.
    """
    last = len(steps) - 1
    for env in range(steps.shape[1]):
        for seat in range(2):
            end = steps[last, env]
            ahead, turn_ahead, later_advantage = gamma * end.value, end.turn, 0.0
            has_sequel = max(end.seat, 0) == seat
            for time in range(last - 1, -1, -1):
                step, following = steps[time, env], steps[time + 1, env]
                ahead -= gamma * (following.luck if following.seat == seat else -following.luck)
                if step.ends:
                    ahead, turn_ahead, later_advantage = _final_reward(step, seat, unfinished_penalty), step.turn, 0.0
                    has_sequel = True
                if step.seat == seat:
                    surprise = ahead - turn_cost * (turn_ahead - step.turn) - step.value
                    # Of a seat's last decision before the rollout's end, nothing may be known yet.
                    step.advantage = later_advantage = (surprise + gamma * gae_lambda * later_advantage) * has_sequel
                    ahead, turn_ahead, has_sequel = gamma * step.value, step.turn, True


@without_gil
def loss_gradients(
    outputs: Array, rows: Array, masks: Array, steps: Array, mean: float, deviation: float,
    weights: Array, legal: Array, probabilities: Array, output_gradients: Array, totals: Array,
) -> None:  # fmt: skip
    """The gradient of a minibatch's mean loss with respect to the network's outputs.

    The loss is PPO's clipped objective, a squared value error, an entropy bonus, the KL divergence from the rollout
    policy (estimated as `r log r - (r - 1)` for the ratio `r` of the action taken), and a log barrier: the mean of
    `-log p` over the legal actions. Entropy's pull fades as an action's chance does, and the barrier's doesn't.
    """
    weight, total, share = weights[0], totals[0], 1 / len(rows)
    for sample in range(len(rows)):
        step, logits, gradients = steps[rows[sample]], outputs[sample], output_gradients[sample]
        count, log_total = _softmax(logits, masks[rows[sample]], legal, probabilities)
        log_ratio = logits[step.action] - log_total - step.log_probability
        ratio, advantage = math.exp(log_ratio), (step.advantage - step.leak_cost - mean) / deviation
        is_clipped = ratio > 1 + weight.clip if advantage > 0 else ratio < 1 - weight.clip
        pull = ratio * (weight.kl * log_ratio - (0.0 if is_clipped else advantage))

        entropy = 0.0
        for index in range(count):
            entropy -= probabilities[index] * (logits[legal[index]] - log_total)
        for action in range(len(gradients)):
            gradients[action] = 0.0
        for index in range(count):
            surprise = log_total - logits[legal[index]]
            gradient = probabilities[index] * (weight.entropy * (entropy - surprise) - pull + weight.barrier)
            gradients[legal[index]] = share * (gradient - weight.barrier / count)
        gradients[step.action] += share * pull

        error = outputs[sample, VALUE] - (step.value + step.advantage)
        gradients[VALUE] = share * 2 * weight.value * error
        total.entropy += entropy
        total.approx_kl += ratio - 1 - log_ratio
        total.clip_fraction += abs(ratio - 1) > weight.clip
        total.value_loss += error * error


@without_gil
def score_actions(
    queries: Array, head: Array, features: Array, owners: Array, terms: int, masks: Array, scale: float, outputs: Array
) -> None:
    """The `entities` network's outputs. `head` holds the query for actions of no piece, and then the value."""
    taken = 0
    for row in range(len(masks)):
        outputs[row, VALUE] = head[row, VALUE]
        for action in range(masks.shape[1]):
            for _ in range(terms * masks[row, action]):
                query = head[row] if owners[taken] == NO_OWNER else queries[row, owners[taken]]
                outputs[row, action] += scale * _dot(query, features[taken])
                taken += 1


@reordered
def _dot(query: Array, features: Array) -> float:
    total = np.float32(0)
    for index in range(len(features)):
        total += query[index] * np.float32(features[index])
    return float(total)


@without_gil
def score_gradients(
    queries: Array, head: Array, features: Array, owners: Array, terms: int, masks: Array, scale: float, outputs: Array
) -> None:
    """The reverse of `score_actions`: from the gradients of `outputs`, add up those of `queries` and `head`."""
    taken = 0
    for row in range(len(masks)):
        head[row, VALUE] = outputs[row, VALUE]
        for action in range(masks.shape[1]):
            for _ in range(terms * masks[row, action]):
                query = head[row] if owners[taken] == NO_OWNER else queries[row, owners[taken]]
                gradient, feature = np.float32(scale * outputs[row, action]), features[taken]
                for index in range(len(feature)):
                    query[index] += gradient * np.float32(feature[index])
                taken += 1
