"""The `entities` network, which shares its weights among the pieces on a board. See `docs/formats.md`."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core import entity_forward
from ...core.dense import aligned_zeros
from ...core.entities import EntityFeatures, Features
from ...core.game import Game
from ...core.jit.compiling import Array
from ...core.jit.matrices import COLUMN_MULTIPLE
from ...registry import make_game
from .network import CACHE_SIZED_BATCH, LayerNetwork, Outputs


def entity_features(id: str, **rule_options: Any) -> EntityFeatures:
    """Get the input features of the `entities` network, to use in a network of your own.

    The result turns observations and masks into features for each piece, the board, and each legal action.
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

    def __init__(self, tensors: Mapping[str, Array], game: Game) -> None:
        super().__init__(tensors, game)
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

    def forward(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        features = _features_of(self.game)(observations.reshape(len(masks), -1), masks)
        return Outputs(*self._packed(features, masks), memory)

    @functools.cached_property
    def _packed(self) -> "PackedLayers":
        return PackedLayers(self.tensors)


class PackedLayers:
    """A copy of the network's weights, laid out for the compiled forward pass in `core/entity_forward.py`."""

    def __init__(self, tensors: Mapping[str, Array]) -> None:
        width = len(tensors["own.weight"])
        weights = {name: tensors[f"{name}.weight"].T for name in entity_forward.LAYERS.names or ()}
        # A layer's outputs are padded, so the layers that read them need rows of zeros for the inputs that this adds.
        # The context layer reads two padded sums of embeddings, and then the board's features.
        if width != _padded(width):
            weights["context"] = np.insert(weights["context"], [width, 2 * width] * (_padded(width) - width), 0, axis=0)
        self._layers = np.zeros(1, entity_forward.LAYERS)
        size = 0
        for name, weight in weights.items():
            inputs = len(weight) if name in ("own", "enemy", "context") else _padded(len(weight))
            self._layers[name] = (size, inputs, _padded(weight.shape[1]))
            size += (1 + inputs) * _padded(weight.shape[1])
        self._parameters = aligned_zeros(size, np.dtype(np.float32))
        for (name, weight), (start, inputs, outputs) in zip(weights.items(), self._layers.item(), strict=True):
            block = self._parameters[start : start + (1 + inputs) * outputs].reshape(-1, outputs)[:, : weight.shape[1]]
            block[0] = tensors.get(f"{name}.bias", 0)
            block[1 : 1 + len(weight)] = weight

    def __call__(self, features: Features, masks: Array) -> tuple[Array, Array]:
        """Compute the logits, which are 0 for illegal actions, and the values."""
        logits = np.zeros(masks.shape, np.float32)
        values = np.empty(len(masks), np.float32)
        # Each call has its own scratch space, so that threads can share the network.
        group = entity_forward.GROUP
        piece_count = features.entities.shape[2]
        widest = max(max(inputs, outputs) for _, inputs, outputs in self._layers.item())
        work = aligned_zeros(entity_forward.WORK_ARRAYS * group * piece_count * _padded(widest), np.dtype(np.float32))
        entity_forward.run_batch(
            self._layers, self._parameters, *features, masks, work.reshape(entity_forward.WORK_ARRAYS, -1),
            np.empty((group, masks.shape[1] + 1), np.int16), np.empty(group, np.int64),
            np.empty((group, piece_count), np.int64), logits, values,
        )  # fmt: skip
        return logits, values


def _padded(width: int) -> int:
    """Round a width up to one that `add_product` takes."""
    return width + -width % COLUMN_MULTIPLE
