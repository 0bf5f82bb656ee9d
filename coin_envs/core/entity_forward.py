"""The compiled forward pass of the `entities` network. `docs/formats.md` gives its formulas."""

import numpy as np

from .entities import NO_ENTITY, UNIT
from .forward import affine
from .jit.compiling import Array, Record, compiled, record, reordered, without_gil
from .jit.dot import dot

LAYERS = ("own", "enemy", "context", "deeper", "guide", "mix", "query", "head")
STARTS = record(**dict.fromkeys(LAYERS, np.int64))
"""Where each layer begins in the parameters, as `affine` takes them."""

_SCALE = np.float32(1 / UNIT)


@compiled
def _relu(values: Array) -> None:
    for index in range(len(values)):
        values[index] = max(values[index], np.float32(0))


@compiled
def _unpack(features: Array, out: Array) -> None:
    """Convert features from bytes to floats."""
    for index in range(len(features)):
        out[index] = np.float32(features[index]) * _SCALE


@compiled
def _embed(
    starts: Record, parameters: Array, entities: Array, row: int,
    inputs: Array, embeddings: Array, pooled: Array, active: Array,
) -> None:  # fmt: skip
    """Embed each piece, and sum the embeddings by side at the start of `pooled`."""
    width = embeddings.shape[2]
    for side in range(2):
        total = pooled[side * width : (side + 1) * width]
        for unit in range(width):
            total[unit] = 0
        for entity in range(entities.shape[2]):
            embedding = embeddings[side, entity]
            _unpack(entities[side, row, entity], inputs)
            affine(parameters[starts.enemy if side else starts.own :], inputs, active, embedding)
            _relu(embedding)
            for unit in range(width):
                total[unit] += embedding[unit]


@reordered
def _score(query: Array, features: Array) -> float:
    """Return the dot product of a query with an action's features, which are bytes."""
    return float(dot(query, features) * _SCALE)


@without_gil
def run_batch(
    layout: Array, parameters: Array, entities: Array, board: Array, actions: Array, owners: Array, terms: int,
    masks: Array, inputs: Array, embeddings: Array, pooled: Array, contexts: Array, mixing: Array, queries: Array,
    active: Array, logits: Array, values: Array,
) -> None:  # fmt: skip
    """Write each position's value, and add its legal actions' logits to `logits`, which starts as zeros.

    `entities` to `terms` are the fields of `Features`, and `inputs` to `active` are scratch space. `queries` has a row
    for each own piece. Its last row takes the head's outputs: the query for actions of no piece, and then the value.
    """
    starts = layout[0]
    action_size = actions.shape[1]
    hidden = contexts[0]
    context = contexts[1]
    guide = mixing[0]
    mixed = mixing[1]
    head = queries[embeddings.shape[1]]
    feature_row = 0
    for row in range(len(masks)):
        _embed(starts, parameters, entities, row, inputs, embeddings, pooled, active)
        _unpack(board[row], pooled[2 * embeddings.shape[2] :])
        affine(parameters[starts.context :], pooled, active, hidden)
        _relu(hidden)
        affine(parameters[starts.deeper :], hidden, active, context)
        _relu(context)
        affine(parameters[starts.head :], context, active, head)
        affine(parameters[starts.guide :], context, active, guide)
        values[row] = head[action_size]

        has_query = 0  # A piece's bit is set once its query is computed. Pieces with no legal action need none.
        for action in range(masks.shape[1]):
            for _ in range(terms * masks[row, action]):
                owner = owners[feature_row]
                query = head if owner == NO_ENTITY else queries[owner]
                if owner != NO_ENTITY and not has_query >> owner & 1:
                    has_query |= 1 << owner
                    affine(parameters[starts.mix :], embeddings[0, owner], active, mixed)
                    for unit in range(len(mixed)):
                        mixed[unit] = max(mixed[unit] + guide[unit], np.float32(0))
                    affine(parameters[starts.query :], mixed, active, query[:action_size])
                logits[row, action] += _score(query, actions[feature_row])
                feature_row += 1
