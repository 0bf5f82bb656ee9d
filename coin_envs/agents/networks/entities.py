"""The `entities` network, which shares its weights among the pieces on a board. See `docs/formats.md`."""

import functools
from typing import Any, Self

import numpy as np

from ...core import entity_forward
from ...core.entities import EntityFeatures
from ...core.game import Game
from ...core.jit.compiling import Array
from ...registry import make_game
from ..agent import Origin
from .network import CACHE_SIZED_BATCH, LayerNetwork, Outputs


def entity_features(id: str, **rule_options: Any) -> EntityFeatures:
    """Get the input features of the `entities` network, to use in a network of your own.

    Args:
        id: An id whose game defines such features.
        **rule_options: The game's rule options.

    Returns:
        An object that turns observations and masks into features for each piece, the board, and each legal action.
    """
    return _features_of(make_game(id, **rule_options))


def _features_of(game: Game) -> EntityFeatures:
    if (features := game.entity_features) is None:
        raise ValueError(f"{game.id} has no features for the entities network")
    return features


class EntityNetwork(LayerNetwork):
    """Scores each legal action from its features, so the same weights serve any number of actions."""

    kind = "entities"
    max_batch_size = CACHE_SIZED_BATCH

    def bind(self, game: Game, origin: Origin | None) -> Self:
        features = _features_of(game)
        if game.observation != features.observation:
            raise ValueError(f"the entities network takes observation={features.observation!r}")
        width = self.width_of("own")
        context_size = self.width_of("context")
        self.check_layers(
            {
                "own": (width, features.entity_size),
                "enemy": (width, features.entity_size),
                "context": (context_size, 2 * width + features.board_size),
                "deeper": (context_size, context_size),
                "guide": (width, context_size),
                "mix": (width, width),
                "query": (features.action_size, width),
                "head": (features.action_size + 1, context_size),
            },
            without_bias=("own", "enemy", "mix"),
        )
        return super().bind(game, origin)

    def forward(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        features = _features_of(self.game)
        logits = np.zeros(masks.shape)
        values = np.empty(len(masks), np.float32)
        inputs = features(observations.reshape(len(masks), -1), masks)
        starts, parameters = self._packed
        entity_forward.run_batch(starts, parameters, *inputs, masks, *self._scratch(features), logits, values)
        return Outputs(logits, values, memory)

    @functools.cached_property
    def _packed(self) -> tuple[Array, Array]:
        """Where each layer starts, and all parameters in one array, as `core/entity_forward.py` takes them."""
        starts = np.zeros(1, entity_forward.STARTS)
        pieces: list[Array] = []
        for name in entity_forward.LAYERS:
            weight = self.tensors[f"{name}.weight"]
            starts[name] = sum(map(len, pieces))
            pieces += [self.tensors.get(f"{name}.bias", np.zeros(len(weight), np.float32)), weight.T.ravel()]
        return starts, np.concatenate(pieces)

    def _scratch(self, features: EntityFeatures) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
        """Allocate the work arrays of `run_batch`. Each call has its own, so that threads can share the network."""
        width = self.width_of("own")
        context_size = self.width_of("context")
        pooled_size = 2 * width + features.board_size
        inputs = np.empty(features.entity_size, np.float32)
        embeddings = np.empty((2, features.entities, width), np.float32)
        pooled = np.empty(pooled_size, np.float32)
        contexts = np.empty((2, context_size), np.float32)
        mixing = np.empty((2, width), np.float32)
        queries = np.empty((features.entities + 1, features.action_size + 1), np.float32)
        active = np.empty(max(pooled_size, context_size, features.entity_size), np.int64)
        return inputs, embeddings, pooled, contexts, mixing, queries, active
