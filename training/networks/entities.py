"""The `entities` network: pieces share an encoder, and each of the seat's own pieces scores its legal actions."""

from typing import Any

import torch
from torch.nn.functional import linear

import coin_envs
from coin_envs.core.jit.compiling import Array

from . import entity_kernels
from .base import OwnLayersPolicy, head_layer, linear_layer


class EntityPolicy(OwnLayersPolicy):
    """Reads `coin_envs.entity_features`, by the formulas in `docs/formats.md`.

    The first of `layers` is the width of a piece's embedding, and the last is the width of the whole board's.
    """

    kind = "entities"

    def make_layers(self) -> None:
        options = {name: value for name, value in self.game.items() if name != "observation"}
        features = coin_envs.entity_features(**options)
        width = self.net_arch[0]
        context = self.net_arch[-1]
        self.features = features
        self.own = linear_layer(features.entity_size, width, gain=1.0, bias=False)
        self.enemy = linear_layer(features.entity_size, width, gain=1.0, bias=False)
        self.context = linear_layer(2 * width + features.board_size, context, gain=1.0)
        self.deeper = linear_layer(context, context)
        self.guide = linear_layer(context, width, gain=1.0)
        self.mix = linear_layer(width, width, bias=False)
        self.query = linear_layer(width, features.action_size, gain=0.01)
        self.head = head_layer(context, features.action_size + 1)

    def outputs(self, observations: torch.Tensor, masks: Array) -> torch.Tensor:
        features = self.features(observations.numpy(), masks)
        scale = 1 / self.features.unit  # The features are stored as fixed-point integers.
        own, enemy = (
            linear(torch.from_numpy(entities).float(), layer.weight * scale).relu_()
            for entities, layer in zip(features.entities, (self.own, self.enemy), strict=True)
        )
        pooled = torch.cat([own.sum(1), enemy.sum(1), torch.from_numpy(features.board) * scale], 1)
        context = self.deeper(self.context(pooled).relu_()).relu_()
        queries = self.query((self.mix(own) + self.guide(context)[:, None]).relu_())
        scored: torch.Tensor = _ScoreActions.apply(queries, self.head(context), features, masks, scale)  # type: ignore[no-untyped-call]
        return scored


class _ScoreActions(torch.autograd.Function):
    """Takes the dot product of each legal action's features with its piece's query, skipping illegal actions."""

    @staticmethod
    def forward(
        context: Any, queries: torch.Tensor, head: torch.Tensor, features: Any, masks: Array, scale: float
    ) -> torch.Tensor:
        inputs = features.actions, features.owners, features.terms, masks, scale
        context.shapes = (queries.shape, head.shape)
        context.inputs = inputs
        outputs = torch.zeros(len(masks), masks.shape[1] + 1)
        entity_kernels.score_actions(queries.detach().numpy(), head.detach().numpy(), *inputs, outputs.numpy())
        return outputs

    @staticmethod
    def backward(context: Any, output_gradients: torch.Tensor) -> Any:
        query_gradients, head_gradients = map(torch.zeros, context.shapes)
        inputs: tuple[Array, Array, int, Array, float] = context.inputs
        entity_kernels.score_gradients(
            query_gradients.numpy(), head_gradients.numpy(), *inputs, output_gradients.contiguous().numpy()
        )
        return query_gradients, head_gradients, None, None, None
