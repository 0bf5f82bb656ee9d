"""The `mlp` network: Stable-Baselines3's MlpPolicy, with one trunk for both the policy and the value."""

from typing import Any, cast

import torch
from stable_baselines3.common.torch_layers import MlpExtractor
from torch.nn.functional import linear

from coin_envs.core.jit.compiling import Array

from .base import LeaguePolicy


class SharedTrunkPolicy(LeaguePolicy):
    """Ties the stock policy's two branches together. That halves the work, and keeps the stock `state_dict` keys."""

    kind = "mlp"

    def _build_mlp_extractor(self) -> None:
        widths = {"pi": cast(list[int], self.net_arch), "vf": []}
        self.mlp_extractor = MlpExtractor(self.features_dim, widths, self.activation_fn, torch.get_default_device())
        self.mlp_extractor.latent_dim_vf = self.mlp_extractor.latent_dim_pi
        self.mlp_extractor.value_net = self.mlp_extractor.policy_net

    def _trunk(self) -> list[torch.nn.Linear]:
        return [layer for layer in self.mlp_extractor.policy_net if isinstance(layer, torch.nn.Linear)]

    def outputs(self, observations: torch.Tensor, masks: Array) -> torch.Tensor:
        dtype = self.matmul_dtype
        activate = torch.relu_ if self.activation_fn is torch.nn.ReLU else torch.tanh_
        features = observations.to(self.device, dtype)
        for layer in self._trunk():
            features = activate(linear(features, layer.weight.to(dtype), layer.bias.to(dtype)))
        heads: list[Any] = [self.action_net, self.value_net]
        weight = torch.cat([head.weight for head in heads])
        bias = torch.cat([head.bias for head in heads])
        return self.with_aux(linear(features, weight.to(dtype), bias.to(dtype)).float(), features).cpu()

    def file_tensors(self) -> dict[str, torch.Tensor]:
        layers = {f"trunk.{number}": layer for number, layer in enumerate(self._trunk())}
        layers |= {"policy.0": self.action_net, "value.0": self.value_net}  # type: ignore[dict-item]
        return {f"{name}.{part}": tensor for name, layer in layers.items() for part, tensor in layer.named_parameters()}

    def load_agent_weights(self, agent: Any) -> None:
        """Take the layers that lead to an MLP's logits. The value head is new, unless the MLP's reads the same ones."""
        network = agent.network
        layers: list[Any] = [*self._trunk(), self.action_net]
        if len(network.policy) == len(network.value) == 1:
            layers.append(self.value_net)
        for layer, (weight, bias) in zip(layers, [*network.trunk, *network.policy, *network.value], strict=False):
            layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
