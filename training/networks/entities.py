"""The `entities` network: one encoder for every piece, and a query from each own piece that scores its actions."""

from typing import Any

import torch
from torch.nn.functional import linear

import coin_envs
from coin_envs.core.jit.compiling import Array

from ..algorithms import kernels
from .base import OwnLayersPolicy, head_layer, linear_layer


class EntityPolicy(OwnLayersPolicy):
    """`docs/formats.md` gives its formulas. The first of `layers` is a piece's width, and the last the context's."""

    kind = "entities"

    def make_layers(self) -> None:
        options = {name: value for name, value in self.game.items() if name != "observation"}
        features = self.features = coin_envs.entity_features(**options)
        width, context = self.net_arch[0], self.net_arch[-1]
        self.own = linear_layer(features.entity_size, width, gain=1.0, bias=False)
        self.enemy = linear_layer(features.entity_size, width, gain=1.0, bias=False)
        self.context = linear_layer(2 * width + features.board_size, context, gain=1.0)
        self.deeper = linear_layer(context, context)
        self.guide = linear_layer(context, width, gain=1.0)
        self.mix = linear_layer(width, width, bias=False)
        self.query = linear_layer(width, features.action_size, gain=0.01)
        self.head = head_layer(context, features.action_size + 1)

    def outputs(self, observations: torch.Tensor, masks: Array) -> torch.Tensor:
        features, scale = self.features(observations.numpy(), masks), 1 / self.features.unit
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
    """Each legal action's logit is its features times its piece's query. Torch would score the illegal ones too."""

    @staticmethod
    def forward(
        context: Any, queries: torch.Tensor, head: torch.Tensor, features: Any, masks: Array, scale: float
    ) -> torch.Tensor:
        inputs = features.actions, features.owners, features.terms, masks, scale
        context.shapes, context.inputs = (queries.shape, head.shape), inputs
        outputs = torch.zeros(len(masks), masks.shape[1] + 1)
        kernels.score_actions(queries.detach().numpy(), head.detach().numpy(), *inputs, outputs.numpy())
        return outputs

    @staticmethod
    def backward(context: Any, gradients: torch.Tensor) -> Any:
        queries, head = map(torch.zeros, context.shapes)
        inputs: tuple[Array, Array, int, Array, float] = context.inputs
        kernels.score_gradients(queries.numpy(), head.numpy(), *inputs, gradients.contiguous().numpy())
        return queries, head, None, None, None
