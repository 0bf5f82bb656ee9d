"""The `bayes` policy and value networks in torch, for their gradients. Play uses a compiled copy in `coin_envs`.

Their input is a public belief: a weighted set of *worlds*, or hidden states. The *mover* is the seat whose turn it is,
and a *type* is one value of its private information. A *token* is a feature vector for one of the board's coin slots.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import nn

from coin_envs.core.jit.compiling import Array
from coin_envs.games.which_coin.bayes.model import BeliefSizes, Examples

_HIDDEN_WIDTH = 128
_MIXING_WIDTH = 64  # The hidden width of the value network's blocks that work on all the tokens at once.
_POLICY_TOKEN_WIDTH = 64
_HEAD_SCALE = 0.1  # Small heads start with values near zero and a policy near uniform.


class Architecture(NamedTuple):
    """The sizes that a run may choose. The learner's settings of the same names describe them."""

    value_token_width: int
    value_depth: int
    policy_width: int
    policy_depth: int

    @classmethod
    def of(cls, tensors: Mapping[str, Any]) -> Self:
        """Read the architecture off the tensors of an agent that this learner trained."""

        def blocks(prefix: str) -> int:
            return sum(name.startswith(prefix) and name.endswith("expand.weight") for name in tensors)

        return cls(
            value_token_width=len(tensors["value.worlds.weight"]),
            value_depth=blocks("value.blocks.") // 2,
            policy_width=len(tensors["policy.merge.weight"]),
            policy_depth=blocks("policy.merged_blocks."),
        )


class Batch(NamedTuple):
    """`Examples` as tensors. `worlds` and `types` hold a tensor for each field of the examples' records."""

    places: torch.Tensor
    worlds: dict[str, torch.Tensor]
    types: dict[str, torch.Tensor]

    @classmethod
    def of(cls, examples: Examples) -> Self:
        return cls(torch.from_numpy(examples.places), _tensors(examples.worlds), _tensors(examples.types))


def _tensors(records: Array) -> dict[str, torch.Tensor]:
    """Split records into a tensor for each field. The fields of a nested record are listed beside the others."""
    tensors: dict[str, torch.Tensor] = {}
    for name in records.dtype.names or ():
        field = records[name]
        tensors |= _tensors(field) if field.dtype.names else {name: torch.from_numpy(np.array(field, order="C"))}
    return tensors


class PolicyOutputs(NamedTuple):
    """The policy network's outputs, with a row for each type."""

    logits: torch.Tensor
    """Of shape (types, rolls, options), before the examples' `logit_offsets` are added."""
    swap_logits: torch.Tensor
    """Of shape (types, pairs, findings)."""
    values: torch.Tensor
    """Of shape (types, rolls)."""


class Block(nn.Module):
    """A residual block that cuts its input into rows of its own width: single tokens, or all of a belief's tokens."""

    def __init__(self, width: int, hidden_width: int) -> None:
        super().__init__()
        self.expand = nn.Linear(width, hidden_width)
        self.project = nn.Linear(hidden_width, width)
        nn.init.zeros_(self.project.weight)

    def forward(self, stream: torch.Tensor) -> torch.Tensor:
        rows = stream.reshape(-1, self.expand.in_features)
        change: torch.Tensor = self.project(self.expand(rows).relu_())
        return (rows + change).view(stream.shape)


class Encoder(nn.Module):
    """Embeds each world, and sums the embeddings into a token for each slot, as in Deep Sets (arXiv 1703.06114)."""

    def __init__(self, sizes: BeliefSizes, width: int, blocks: list[Block]) -> None:
        super().__init__()
        self.sizes = sizes
        self.width = width
        self.worlds = nn.Linear(sizes.world_features, width)
        # These features may be zero throughout training, so random initial weights would remain as noise in play.
        nn.init.zeros_(self.worlds.weight[:, sizes.usual_world_features :])
        self.places = nn.Parameter(torch.zeros(sizes.places, sizes.slots * width))
        self.blocks = nn.Sequential(*blocks)

    def half_tokens(self, groups: torch.Tensor, slots: torch.Tensor) -> torch.Tensor:
        """Return the index of the half token that each half of each world's embedding is added to.

        The first half goes to the slot that holds the mover's coin in that world, and the second half to the slot that
        holds the other seat's. `groups` gives each world's set of tokens: that of its position, or that of its type.
        """
        return ((groups[:, None] * self.sizes.slots + slots) * 2 + torch.arange(2)).ravel()

    def pool(self, embeddings: torch.Tensor, weights: torch.Tensor, halves: torch.Tensor, groups: int) -> torch.Tensor:
        """Sum the weighted embeddings into tokens, of shape (groups, slots * width)."""
        weighted = embeddings * (self.sizes.slots * weights)[:, None]
        tokens = torch.zeros(groups * self.sizes.slots * 2, self.width // 2)
        return tokens.index_add_(0, halves, weighted.view(-1, self.width // 2)).view(groups, -1)

    def encode(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """Return each world's embedding, and each position's tokens."""
        worlds = batch.worlds
        embeddings = self.worlds(worlds["features"]).relu_()
        halves = self.half_tokens(worlds["position"], worlds["slots"])
        tokens = self.pool(embeddings, worlds["weight"], halves, len(batch.places))
        return embeddings, self.blocks(tokens + self.places.index_select(0, batch.places))


class ValueNetwork(Encoder):
    """Estimates, for each world of a belief, the mover's final reward. The turn's die has not been rolled yet."""

    def __init__(self, sizes: BeliefSizes, architecture: Architecture) -> None:
        width = architecture.value_token_width
        blocks = [Block(width, _HIDDEN_WIDTH)]
        for _ in range(architecture.value_depth):
            blocks += [Block(sizes.slots * width, _MIXING_WIDTH), Block(width, _HIDDEN_WIDTH)]
        super().__init__(sizes, width, blocks)
        self.head = _small_linear(width, width)

    def forward(self, batch: Batch) -> torch.Tensor:
        embeddings, tokens = self.encode(batch)
        readouts = self.head(tokens.view(-1, self.width)).view(-1, self.width // 2)
        halves = self.half_tokens(batch.worlds["position"], batch.worlds["slots"])
        values: torch.Tensor = (readouts.index_select(0, halves).view(-1, self.width) * embeddings).sum(dim=1)
        return values


class PolicyNetwork(Encoder):
    """Gives each of the mover's types its logits and values for every roll."""

    def __init__(self, sizes: BeliefSizes, architecture: Architecture) -> None:
        width = _POLICY_TOKEN_WIDTH
        merged_width = architecture.policy_width
        super().__init__(sizes, width, [Block(width, _HIDDEN_WIDTH)])
        self.slots = nn.Linear(sizes.slot_features, width)
        self.slot_blocks = nn.Sequential(Block(width, width))
        self.merge = nn.Linear(sizes.slots * width, merged_width)
        blocks = [Block(merged_width, _HIDDEN_WIDTH) for _ in range(architecture.policy_depth)]
        self.merged_blocks = nn.Sequential(*blocks)
        self.head = _small_linear(merged_width, sizes.policy_outputs)

    def forward(self, batch: Batch) -> PolicyOutputs:
        sizes = self.sizes
        worlds = batch.worlds
        count = len(batch.types["position"])
        embeddings, public_tokens = self.encode(batch)
        halves = self.half_tokens(worlds["type"], worlds["slots"])
        slot_features = batch.types["slot_features"][:, : sizes.slots * sizes.slot_features]
        tokens = (
            public_tokens.index_select(0, batch.types["position"])
            + self.pool(embeddings, worlds["share_of_type"], halves, count)
            + self.slots(slot_features.reshape(-1, sizes.slot_features)).view(count, -1)
        )
        outputs = self.head(self.merged_blocks(self.merge(self.slot_blocks(tokens)).relu_()))

        # The head has room for the rolls and pairs of the largest game, and a smaller game leaves the rest unused.
        room_for_rolls = batch.types["logit_offsets"].shape[1]
        room_for_pairs = batch.types["findings"].shape[1]
        widths = [room_for_rolls * sizes.options, room_for_pairs * sizes.findings, room_for_rolls]
        logits, swap_logits, values = outputs[:, : sum(widths)].split(widths, dim=1)
        return PolicyOutputs(
            logits.reshape(count, -1, sizes.options)[:, : sizes.rolls],
            swap_logits.reshape(count, -1, sizes.findings)[:, : sizes.pairs],
            values[:, : sizes.rolls],
        )


class BayesNetworks(nn.Module):
    """Both networks. The names in its `state_dict` are those of an agent's tensors."""

    def __init__(self, sizes: BeliefSizes, architecture: Architecture) -> None:
        super().__init__()
        self.value = ValueNetwork(sizes, architecture)
        self.policy = PolicyNetwork(sizes, architecture)

    def tensors(self) -> dict[str, Array]:
        """Return the weights as arrays, which share their memory with the parameters."""
        return {name: tensor.numpy() for name, tensor in self.state_dict().items()}

    def load_tensors(self, tensors: Mapping[str, Array]) -> None:
        """Copy an agent's weights, or raise ValueError if this learner could not have made them."""
        shapes = {name: tensor.shape for name, tensor in self.tensors().items()}
        if {name: tensor.shape for name, tensor in tensors.items()} != shapes:
            raise ValueError("the agent's layers have sizes that the bayes algorithm can't train")
        self.load_state_dict({name: torch.tensor(tensor) for name, tensor in tensors.items()})


def _small_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    with torch.no_grad():
        layer.weight *= _HEAD_SCALE
        layer.bias.zero_()
    return layer
