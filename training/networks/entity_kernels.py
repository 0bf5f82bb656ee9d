"""The compiled last layer of the `entities` network, which scores only the legal actions.

In both functions, `features` and `owners` have `terms` rows for each legal action, in the order of `masks`. An action's
logit is the sum, over its terms, of the dot product of the term's features with the query of the piece that owns it.
`head` holds the query for terms that belong to no piece, and then the value.
"""

import numpy as np

from coin_envs.core.jit.compiling import Array, without_gil
from coin_envs.core.jit.dot import dot

from .base import VALUE

_NO_OWNER = -1


@without_gil
def score_actions(
    queries: Array, head: Array, features: Array, owners: Array, terms: int, masks: Array, scale: float, outputs: Array
) -> None:
    """Write the logits and the value into `outputs`, which must start as zeros."""
    term = 0
    for row in range(len(masks)):
        outputs[row, VALUE] = head[row, VALUE]
        for action in range(masks.shape[1]):
            for _ in range(terms * masks[row, action]):
                query = head[row] if owners[term] == _NO_OWNER else queries[row, owners[term]]
                outputs[row, action] += scale * float(dot(query, features[term]))
                term += 1


@without_gil
def score_gradients(
    query_gradients: Array, head_gradients: Array, features: Array, owners: Array, terms: int, masks: Array,
    scale: float, output_gradients: Array,
) -> None:  # fmt: skip
    """Backpropagate through `score_actions` into the first two arrays, which must start as zeros."""
    term = 0
    for row in range(len(masks)):
        head_gradients[row, VALUE] = output_gradients[row, VALUE]
        for action in range(masks.shape[1]):
            for _ in range(terms * masks[row, action]):
                gradients = head_gradients[row] if owners[term] == _NO_OWNER else query_gradients[row, owners[term]]
                logit_gradient = np.float32(scale * output_gradients[row, action])
                term_features = features[term]
                for index in range(len(term_features)):
                    gradients[index] += logit_gradient * np.float32(term_features[index])
                term += 1
