"""An MLP's forward pass and the masked softmax, compiled so that the game loop can call them.

Zero inputs are skipped, which makes the pass about as fast as batched BLAS on one-hot observations and ReLU layers.
Unlike BLAS, it gives bit-identical results for any batch size, so single and batched games agree exactly.
"""

import math

import numpy as np

from .jit.compiling import Array, Record, compiled, record, without_gil

ACTIVATIONS = ("identity", "relu", "tanh", "elu", "leaky_relu", "gelu", "silu")
IDENTITY, RELU, TANH, ELU, LEAKY_RELU, GELU, SILU = range(len(ACTIVATIONS))
MAX_LAYERS = 48
_LEAKY_RELU_SLOPE = 0.01

LAYER = record(
    inputs=np.int64,
    outputs=np.int64,
    source=np.int64,  # The offset of the layer's inputs in the work array.
    target=np.int64,  # The offset of its outputs there.
    start=np.int64,  # The offset of its parameters, which are laid out as `affine` takes them.
    activation=np.int64,
)

PLAN = record(
    inputs=np.int64,
    normalises=np.bool_,  # If set, the parameters begin with the inputs' means, followed by their scales.
    deterministic=np.bool_,
    clip=np.float32,
    policy_layers=np.int64,  # This many layers give the logits. The remaining layers give the value.
    all_layers=np.int64,
    logits=np.int64,  # The offset of the logits in the work array.
    value=np.int64,  # The offset of the value there.
    layers=(LAYER, MAX_LAYERS),
)


@compiled
def forward(plan: Record, parameters: Array, work: Array, active: Array, layer_count: int) -> None:
    """Run the first `layer_count` layers on the observation at the start of `work`. `active` is scratch space."""
    if plan.normalises:
        for index in range(plan.inputs):
            scaled = (work[index] - parameters[index]) * parameters[plan.inputs + index]
            work[index] = min(max(scaled, -plan.clip), plan.clip)
    for number in range(layer_count):
        layer = plan.layers[number]
        out = work[layer.target : layer.target + layer.outputs]
        affine(parameters[layer.start :], work[layer.source : layer.source + layer.inputs], active, out)
        _activate(layer.activation, out)


@compiled
def affine(parameters: Array, inputs: Array, active: Array, out: Array) -> None:
    """Apply a dense layer, whose parameters are its biases and then a row of weights for each input.

    `active` is scratch space for the indices of the inputs that are not zero.
    """
    width = len(out)
    count = 0
    for index in range(len(inputs)):
        active[count] = index
        count += inputs[index] != 0
    for unit in range(width):
        out[unit] = parameters[unit]
    weights = parameters[width:]
    # Taking four inputs at a time loads and stores each output a quarter as often.
    for group in range(0, count - 3, 4):
        a, b, c, d = active[group], active[group + 1], active[group + 2], active[group + 3]
        input_a, input_b, input_c, input_d = inputs[a], inputs[b], inputs[c], inputs[d]
        row_a, row_b = weights[a * width :], weights[b * width :]
        row_c, row_d = weights[c * width :], weights[d * width :]
        for unit in range(width):
            out[unit] = (
                out[unit]
                + input_a * row_a[unit]
                + input_b * row_b[unit]
                + input_c * row_c[unit]
                + input_d * row_d[unit]
            )
    for leftover in range(count - count % 4, count):
        value = inputs[active[leftover]]
        row = weights[active[leftover] * width :]
        for unit in range(width):
            out[unit] += value * row[unit]


@compiled
def _activate(activation: int, out: Array) -> None:
    if activation == RELU:
        for unit in range(len(out)):
            out[unit] = max(out[unit], np.float32(0))
    elif activation == TANH:
        for unit in range(len(out)):
            out[unit] = math.tanh(out[unit])
    elif activation == GELU:
        for unit in range(len(out)):
            out[unit] *= (1 + math.erf(out[unit] / math.sqrt(2))) / 2
    elif activation == SILU:
        for unit in range(len(out)):
            out[unit] *= (1 + math.tanh(out[unit] / 2)) / 2
    elif activation != IDENTITY:
        for unit in range(len(out)):
            if out[unit] < 0:
                out[unit] = math.expm1(out[unit]) if activation == ELU else _LEAKY_RELU_SLOPE * out[unit]


@compiled
def legal_softmax(logits: Array, legal: Array, count: int, deterministic: bool, weights: Array) -> None:
    """Write the probabilities of the first `count` actions in `legal` into `weights`, in the same order.

    With `deterministic`, the action with the highest logit gets all of the probability.
    """
    best = 0
    for index in range(count):
        if logits[legal[index]] > logits[legal[best]]:
            best = index
    total = 0.0
    for index in range(count):
        gap = logits[legal[index]] - logits[legal[best]]
        # The best action's weight is set outright, so that logits that overflowed still give a distribution.
        weights[index] = 1.0 if index == best else math.exp(gap) if gap <= 0 and not deterministic else 0.0
        total += weights[index]
    for index in range(count):
        weights[index] /= total


@without_gil
def masked_softmax(
    logits: Array, masks: Array, deterministic: bool, legal: Array, weights: Array, probabilities: Array
) -> bool:
    """Write each row's `legal_softmax` into `probabilities`, which starts as zeros. `legal` and `weights` are scratch.

    Returns False if a legal logit is NaN or +infinity, or if all of a row's legal logits are -infinity.
    """
    is_finite = True
    for row in range(len(masks)):
        row_logits = logits[row]
        count = 0
        for action in range(masks.shape[1]):
            legal[count] = action
            count += masks[row, action]
        legal_softmax(row_logits, legal, count, deterministic, weights)
        has_finite_logit = False
        for index in range(count):
            probabilities[row, legal[index]] = weights[index]
            is_finite &= row_logits[legal[index]] < math.inf
            has_finite_logit |= row_logits[legal[index]] > -math.inf
        is_finite &= has_finite_logit
    return is_finite


@compiled
def run_batch(
    plan: Array, parameters: Array, work: Array, active: Array, observations: Array, logits: Array, values: Array
) -> None:
    """Write the logits and the value of each flat observation."""
    network = plan[0]
    for row in range(len(observations)):
        for index in range(network.inputs):
            work[index] = observations[row, index]
        forward(network, parameters, work, active, network.all_layers)
        for action in range(logits.shape[1]):
            logits[row, action] = work[network.logits + action]
        values[row] = work[network.value]
