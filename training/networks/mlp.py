"""The trainer's network: SB3's MlpPolicy, with one trunk for both the policy and the value."""

import io
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch.nn.functional import linear

from ..sb3.vec_env import CoinVecEnv
from ..settings.config import Config


class SharedTrunkPolicy(MaskableActorCriticPolicy):
    """The stock policy with its two branches tied: half the work, and the same `state_dict`."""

    def _build_mlp_extractor(self) -> None:
        super()._build_mlp_extractor()
        self.mlp_extractor.value_net = self.mlp_extractor.policy_net

    def outputs(self, observations: torch.Tensor) -> torch.Tensor:
        """Each row's logits and then its value, as float32. The products are worked out in the observations' type."""
        kind, features = observations.dtype, observations
        for layer in self.mlp_extractor.policy_net:
            if isinstance(layer, torch.nn.Linear):
                features = linear(features, layer.weight.to(kind), layer.bias.to(kind)).relu_()
        heads: list[Any] = [self.action_net, self.value_net]
        weight, bias = torch.cat([head.weight for head in heads]), torch.cat([head.bias for head in heads])
        return linear(features, weight.to(kind), bias.to(kind)).float()


def product_type(precision: str) -> torch.dtype:
    """bfloat16 is several times faster than float32 on a CPU that has it, and far slower on one that hasn't."""
    capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)  # Older torch can't tell
    if precision == "auto":
        precision = "bfloat16" if capabilities().get("avx512_bf16") else "float32"
    return torch.bfloat16 if precision == "bfloat16" else torch.float32


def policy_keywords(layers: list[int]) -> dict[str, Any]:
    return {"net_arch": list(layers), "activation_fn": torch.nn.ReLU}


def stock_zip(weights: dict[str, torch.Tensor], config: Config, steps: int) -> bytes:
    """The weights in a stock MaskablePPO, which `MaskablePPO.load` opens without any code of ours."""
    # One env, since SB3 sizes a rollout buffer by their number whenever the zip is loaded.
    env = CoinVecEnv(config.id, 1, observation=config.observation, **config.options)
    with torch.random.fork_rng(devices=[]):
        model = MaskablePPO("MlpPolicy", env, policy_kwargs=policy_keywords(config.layers), device="cpu")
    model.policy.load_state_dict(weights)
    model.num_timesteps = steps
    saved = io.BytesIO()
    model.save(saved)
    return saved.getvalue()
