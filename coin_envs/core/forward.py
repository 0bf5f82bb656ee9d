"""A multilayer perceptron's forward pass, compiled so that games, searches and training can call it from their loops.

Zero inputs are skipped, which on one-hot observations and ReLU layers makes it about as fast as batched BLAS. Unlike
BLAS it gives each observation the same bits in a batch of any size, so single and batched games agree exactly.
"""

import math

import numpy as np

from .jit.compiling import Array, Record, compiled, record

ACTIVATIONS = ("identity", "relu", "tanh", "elu", "leaky_relu", "gelu", "silu")
IDENTITY, RELU, TANH, ELU, LEAKY_RELU, GELU, SILU = range(len(ACTIVATIONS))
MAX_LAYERS = 48
_LEAK = 0.01

LAYER = record(
    inputs=np.int64,
    outputs=np.int64,
    source=np.int64,  # Where in the work array it reads, and where it writes
    target=np.int64,
    start=np.int64,  # In the parameters: its biases, then a row of weights for each input
    activation=np.int64,
)

PLAN = record(
    inputs=np.int64,  # 0 for no network at all
    normalises=np.bool_,  # If so, the parameters open with each input's mean, then its scale
    deterministic=np.bool_,
    clip=np.float32,
    policy_layers=np.int64,  # Running this many layers gives the logits, and running them all the value too
    all_layers=np.int64,
    logits=np.int64,
    value=np.int64,
    layers=(LAYER, MAX_LAYERS),
)


@compiled
def forward(plan: Record, parameters: Array, work: Array, active: Array, layer_count: int) -> None:
    """Run the network on the observation at the start of `work`."""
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
    width, count = len(out), 0
    for index in range(len(inputs)):
        active[count] = index
        count += inputs[index] != 0
    for unit in range(width):
        out[unit] = parameters[unit]
    weights = parameters[width:]
    # Four inputs at a time, to load and store each output a quarter as often.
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
        value, row = inputs[active[leftover]], weights[active[leftover] * width :]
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
                out[unit] = math.expm1(out[unit]) if activation == ELU else _LEAK * out[unit]


@compiled
def legal_probabilities(plan: Record, work: Array, legal: Array, count: int, weights: Array) -> None:
    """After `forward`: the chance of each of the first `count` actions in `legal`."""
    logits = work[plan.logits :]
    best = 0
    for index in range(count):
        if logits[legal[index]] > logits[legal[best]]:
            best = index
    total = 0.0
    for index in range(count):
        gap = logits[legal[index]] - logits[legal[best]]
        # The likeliest action keeps its weight even if huge parameters have overflowed the logits.
        weights[index] = 1.0 if index == best else math.exp(gap) if gap <= 0 and not plan.deterministic else 0.0
        total += weights[index]
    for index in range(count):
        weights[index] /= total


@compiled
def run_batch(
    plan: Array, parameters: Array, work: Array, active: Array, legal: Array, weights: Array,
    observations: Array, masks: Array, probabilities: Array, values: Array,
) -> None:  # fmt: skip
    """Fill each observation's action probabilities, which start as zeros, and its value."""
    network = plan[0]
    for row in range(len(observations)):
        for index in range(network.inputs):
            work[index] = observations[row, index]
        forward(network, parameters, work, active, network.all_layers)
        count = 0
        for action in range(masks.shape[1]):
            legal[count] = action
            count += masks[row, action]
        legal_probabilities(network, work, legal, count, weights)
        for index in range(count):
            probabilities[row, legal[index]] = weights[index]
        values[row] = work[network.value]
