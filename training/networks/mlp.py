"""The `mlp` network: Stable-Baselines3's MlpPolicy, with one trunk for both the policy and the value."""

from typing import Any

import torch
from torch.nn.functional import linear

from coin_envs.core.jit.compiling import Array

from .base import LeaguePolicy


class SharedTrunkPolicy(LeaguePolicy):
    """The stock policy with its two branches tied: half the work, and the same `state_dict`."""

    kind = "mlp"

    def _build_mlp_extractor(self) -> None:
        super()._build_mlp_extractor()
        self.mlp_extractor.value_net = self.mlp_extractor.policy_net

    def _trunk(self) -> list[torch.nn.Linear]:
        return [layer for layer in self.mlp_extractor.policy_net if isinstance(layer, torch.nn.Linear)]

    def outputs(self, observations: torch.Tensor, masks: Array) -> torch.Tensor:
        kind, features = observations.dtype, observations  # The products are worked out in the observations' type
        for layer in self._trunk():
            features = linear(features, layer.weight.to(kind), layer.bias.to(kind)).relu_()
        heads: list[Any] = [self.action_net, self.value_net]
        weight, bias = torch.cat([head.weight for head in heads]), torch.cat([head.bias for head in heads])
        return self.with_aux(linear(features, weight.to(kind), bias.to(kind)).float(), features)

    def file_tensors(self) -> dict[str, torch.Tensor]:
        layers = {f"trunk.{number}": layer for number, layer in enumerate(self._trunk())}
        layers |= {"policy.0": self.action_net, "value.0": self.value_net}  # type: ignore[dict-item]
        return {f"{name}.{part}": tensor for name, layer in layers.items() for part, tensor in layer.named_parameters()}
