"""The compiled forward pass of the `entities` network. `docs/formats.md` gives its formulas."""

import math

import numpy as np

from .entities import NO_ENTITY, UNIT
from .forward import affine
from .jit.compiling import Array, Record, compiled, record, reordered, without_gil

LAYERS = ("own", "enemy", "context", "deeper", "guide", "mix", "query", "head")
STARTS = record(**dict.fromkeys(LAYERS, np.int64))
"""Where each layer begins in the parameters, as `affine` takes them."""

_SCALE = np.float32(1 / UNIT)


@compiled
def _rectify(values: Array) -> None:
    for index in range(len(values)):
        values[index] = max(values[index], np.float32(0))


@compiled
def _unpack(features: Array, out: Array) -> None:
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
            _rectify(embedding)
            for unit in range(width):
                total[unit] += embedding[unit]


@reordered
def _score(query: Array, features: Array) -> float:
    total = np.float32(0)
    for index in range(len(features)):
        total += query[index] * np.float32(features[index])
    return float(total * _SCALE)


@without_gil
def run_batch(
    layout: Array, parameters: Array, entities: Array, board: Array, actions: Array, owners: Array, terms: int,
    masks: Array, inputs: Array, embeddings: Array, pooled: Array, contexts: Array, mixing: Array, queries: Array,
    active: Array, probabilities: Array, values: Array,
) -> None:  # fmt: skip
    """Fill each position's action probabilities, which start as zeros, and its value.

    `queries` has a row for each own piece, and last the head's: the query for actions of no piece, then the value.
    """
    starts, count, action_size = layout[0], embeddings.shape[1], actions.shape[1]
    hidden, context, guide, mixed, head = contexts[0], contexts[1], mixing[0], mixing[1], queries[count]
    taken = 0
    for row in range(len(masks)):
        _embed(starts, parameters, entities, row, inputs, embeddings, pooled, active)
        _unpack(board[row], pooled[2 * embeddings.shape[2] :])
        affine(parameters[starts.context :], pooled, active, hidden)
        _rectify(hidden)
        affine(parameters[starts.deeper :], hidden, active, context)
        _rectify(context)
        affine(parameters[starts.head :], context, active, head)
        affine(parameters[starts.guide :], context, active, guide)
        values[row] = head[action_size]

        asked, best = 0, -math.inf  # A bit for each piece whose query is ready
        for action in range(masks.shape[1]):
            for _ in range(terms * masks[row, action]):
                owner = owners[taken]
                query = head if owner == NO_ENTITY else queries[owner]
                if owner != NO_ENTITY and not asked >> owner & 1:
                    asked |= 1 << owner
                    affine(parameters[starts.mix :], embeddings[0, owner], active, mixed)
                    for unit in range(len(mixed)):
                        mixed[unit] = max(mixed[unit] + guide[unit], np.float32(0))
                    affine(parameters[starts.query :], mixed, active, query[:action_size])
                probabilities[row, action] += _score(query, actions[taken])
                taken += 1
            if masks[row, action]:
                best = max(best, probabilities[row, action])
        total = 0.0
        for action in range(masks.shape[1]):
            if masks[row, action]:
                probabilities[row, action] = math.exp(probabilities[row, action] - best)
                total += probabilities[row, action]
        share = 1 / total
        for action in range(masks.shape[1]):
            probabilities[row, action] *= share
