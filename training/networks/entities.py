"""The `entities` network: pieces share an encoder, and each of the seat's own pieces scores its legal actions."""

from typing import Any

import numpy as np
import torch
from torch.nn.functional import linear

import coin_envs
from coin_envs.agents.networks.entities import PackedLayers
from coin_envs.core.jit.compiling import Array

from . import entity_kernels
from .base import VALUE, OwnLayersPolicy, Player, head_layer, linear_layer
from .entity_kernels import Terms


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

    def player(self) -> Player:
        """Use the compiled forward pass that agents play with, which takes half of torch's time."""
        packed = PackedLayers({name: weights.detach().numpy() for name, weights in self.playing_weights().items()})

        def play(observations: Array, masks: Array, memory: Array) -> tuple[Array, Array]:
            return np.column_stack(packed(self.features(observations, masks), masks)), memory

        return play

    def outputs(self, observations: torch.Tensor, masks: Array) -> torch.Tensor:
        features = self.features(observations.numpy(), masks)
        scale = 1 / self.features.unit  # The features are stored as fixed-point integers.
        dtype = self.matmul_dtype
        with torch.autocast("cpu", dtype, enabled=dtype != torch.float32):
            own, enemy = (
                linear(torch.from_numpy(entities).flatten(0, 1).to(dtype), layer.weight * scale).relu_()
                for entities, layer in zip(features.entities, (self.own, self.enemy), strict=True)
            )
            sums = [embeddings.view(len(masks), -1, embeddings.shape[1]).sum(1) for embeddings in (own, enemy)]
            pooled = torch.cat([*sums, torch.from_numpy(features.board).to(dtype) * scale], 1)
            context = self.deeper(self.context(pooled).relu_()).relu_()
            head, guides = self.head(context).float(), self.guide(context).float()

        # Only the pieces that have a legal action need a query, and those are about half of them. Their number varies,
        # and torch compiles a bfloat16 product anew for each shape, so these layers stay in float32.
        terms = entity_kernels.list_terms(features, masks)
        pieces = torch.from_numpy(terms.pieces)
        guides = guides.index_select(0, pieces // self.features.entities)
        piece_queries = self.query(guides.addmm_(own.index_select(0, pieces).float(), self.mix.weight.T).relu_())
        queries = torch.cat([head[:, :VALUE], piece_queries])
        logits = _ScoreActions.apply(queries, terms, masks.shape)  # type: ignore[no-untyped-call]
        return torch.cat([logits, head[:, VALUE:]], 1)


class _ScoreActions(torch.autograd.Function):
    """Takes the dot product of each legal action's features with its piece's query, skipping illegal actions."""

    @staticmethod
    def forward(context: Any, queries: torch.Tensor, terms: Terms, shape: tuple[int, int]) -> torch.Tensor:
        context.query_shape = queries.shape
        context.terms = terms
        logits = torch.zeros(shape)
        entity_kernels.add_logits(terms.features, terms.indices, queries.detach().numpy(), logits.numpy().ravel())
        return logits

    @staticmethod
    def backward(context: Any, logit_gradients: torch.Tensor) -> Any:
        terms: Terms = context.terms
        query_gradients = torch.zeros(context.query_shape)
        entity_kernels.add_query_gradients(
            terms.features, terms.indices, query_gradients.numpy(), logit_gradients.numpy().ravel()
        )
        return query_gradients, None, None
