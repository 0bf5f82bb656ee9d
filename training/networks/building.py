"""Makes the network that a config describes."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import torch
from llvmlite.binding import get_host_cpu_features

from ..settings.config import Config
from .base import LeaguePolicy
from .entities import EntityPolicy
from .lstm import LstmPolicy
from .mlp import SharedTrunkPolicy

_POLICIES: dict[str, type[LeaguePolicy]] = {
    policy.kind: policy for policy in (SharedTrunkPolicy, LstmPolicy, EntityPolicy)
}
_generator_lock = threading.RLock()


@contextlib.contextmanager
def own_generator(seed: int) -> Iterator[None]:
    """Seed torch within the block alone. Its generator serves the whole process, so runs in threads take turns."""
    with _generator_lock, torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def policy_keywords(config: Config) -> dict[str, Any]:
    return {
        "net_arch": list(config.layers),
        "activation_fn": torch.nn.ReLU,
        "optimizer_kwargs": {"eps": 1e-5, "fused": True},
        "game": config.game_keywords(),
        "aux_size": len(config.aux_columns()),
    }


def new_policy(config: Config, observation_space: Any, action_space: Any) -> LeaguePolicy:
    kind, arguments = _POLICIES[config.network], (observation_space, action_space, lambda _: config.learning_rate)
    keywords = policy_keywords(config)
    with own_generator(config.seed):
        policy = kind(*arguments, **keywords)
        if config.leak_cost:
            keywords["aux_size"] = 0
            policy.add_onlooker(kind(*arguments, **keywords))
    return policy


def product_type(config: Config) -> torch.dtype:
    """bfloat16 is several times faster than float32 on a CPU that has it, and far slower on one that hasn't."""
    precision = config.precision
    if precision == "auto":
        has_bfloat16 = get_host_cpu_features().get("avx512bf16")  # torch 2.10 has no public way to ask
        precision = "bfloat16" if config.network == "mlp" and has_bfloat16 else "float32"
    return torch.bfloat16 if precision == "bfloat16" else torch.float32
