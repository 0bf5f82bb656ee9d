"""An agent that plays by the `entities` network."""

import functools
from typing import Any, Self

import numpy as np

from ..core import entity_forward
from ..core.entities import EntityFeatures
from ..core.game import Game
from ..core.jit.compiling import Array
from ..registry import make_game
from .savable import TensorAgent

_ROWS_AT_ONCE = 256  # Their features stay in the CPU's cache


def entity_features(id: str, **rule_options: Any) -> EntityFeatures:
    """The features that the `entities` network stands on, for a network of your own.

    Args:
        id: An id whose game has them.
        **rule_options: The game's rule options.

    Returns:
        An object that turns observations and masks into features for each piece, the board, and each legal action.
    """
    return _features_of(make_game(id, **rule_options))


def _features_of(game: Game) -> EntityFeatures:
    if (features := game.entity_features) is None:
        raise ValueError(f"{game.id} has no features for the entities network")
    return features


class EntityAgent(TensorAgent):
    kind = "entities"

    @property
    def action_count(self) -> int:
        return self.game.action_count

    def bind(self, game: Game) -> Self:
        features = _features_of(game)
        agent = super().bind(game)
        if agent.game.observation != features.observation:
            raise ValueError(f"{self.name}: the entities network takes observation={features.observation!r}")
        width, context = (self.width_of(name) for name in ("own", "context"))
        self.check_layers({
            "own": (width, features.entity_size), "enemy": (width, features.entity_size),
            "context": (context, 2 * width + features.board_size), "deeper": (context, context),
            "guide": (width, context), "mix": (width, width),
            "query": (features.action_size, width), "head": (features.action_size + 1, context),
        }, without_bias=("own", "enemy", "mix"))  # fmt: skip
        return agent

    @functools.cached_property
    def _packed(self) -> tuple[Array, Array]:
        starts, pieces = np.zeros(1, entity_forward.STARTS), list[Array]()
        for name in entity_forward.LAYERS:
            weight = self.tensors[f"{name}.weight"]
            starts[name] = sum(map(len, pieces))
            pieces += [self.tensors.get(f"{name}.bias", np.zeros(len(weight), np.float32)), weight.T.ravel()]
        return starts, np.concatenate(pieces)

    def run(self, observations: Array, masks: Array, memory: Array) -> tuple[Array, Array, Array]:
        features, (width, context) = _features_of(self.game), map(self.width_of, ("own", "context"))
        pooled = 2 * width + features.board_size
        empty = functools.partial(np.empty, dtype=np.float32)
        scratch = (
            empty(features.entity_size), empty((2, features.entities, width)), empty(pooled),
            empty((2, context)), empty((2, width)), empty((features.entities + 1, features.action_size + 1)),
        )  # fmt: skip
        active = np.empty(max(pooled, context, features.entity_size), np.int64)
        probabilities, values = np.zeros(masks.shape), np.empty(len(masks), np.float32)
        for start in range(0, len(masks), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            entities, board, actions, owners, terms = features(observations[rows], masks[rows])
            entity_forward.run_batch(
                *self._packed, entities, board, actions, owners, terms, masks[rows],
                *scratch, active, probabilities[rows], values[rows],
            )  # fmt: skip
        return probabilities, values, memory
