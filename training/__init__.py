"""Stable-Baselines3 training for coin-envs. It needs the extra `train`."""

import importlib
from typing import TYPE_CHECKING, Any

from coin_envs.compat import add_old_modules
from coin_envs.utils import checks

if TYPE_CHECKING:
    from .algorithms.recurrent_policy import MaskableLstmPolicy
    from .algorithms.recurrent_ppo import MaskableRecurrentPPO
    from .runs.best_response import exploit
    from .runs.seeds import resume_seeds, train_seeds
    from .runs.single import Run, resume, train
    from .sb3.saving import save_agent
    from .sb3.self_play import SelfPlayCallback
    from .sb3.vec_env import make_vec_env

# Imported on first use, so that `coin-train --help` and a mistake in a config don't wait for torch.
_HOMES = {
    "MaskableLstmPolicy": "algorithms.recurrent_policy",
    "MaskableRecurrentPPO": "algorithms.recurrent_ppo",
    "Run": "runs.single",
    "SelfPlayCallback": "sb3.self_play",
    "exploit": "runs.best_response",
    "make_vec_env": "sb3.vec_env",
    "resume": "runs.single",
    "resume_seeds": "runs.seeds",
    "save_agent": "sb3.saving",
    "train": "runs.single",
    "train_seeds": "runs.seeds",
}

__all__ = [
    "MaskableLstmPolicy",
    "MaskableRecurrentPPO",
    "Run",
    "SelfPlayCallback",
    "exploit",
    "make_vec_env",
    "resume",
    "resume_seeds",
    "save_agent",
    "train",
    "train_seeds",
]


# The zips that release 1 wrote name these modules.
add_old_modules(
    {
        "coin_training.config": "coin_training.settings.config",
        "coin_training.policy": "coin_training.networks.mlp",
        "coin_training.league": None,
        "coin_training.vec_env": None,
    }
)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    checks.import_extra("sb3_contrib", "train")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
