"""Self-play training for coin-envs, built on Stable-Baselines3. It needs the extra `train`."""

from typing import Any

import lazy_loader

from coin_envs.compat import add_old_modules
from coin_envs.utils import checks

# The names in __init__.pyi are imported on first use, so that `coin-train --help` doesn't wait for torch.
_import_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in __all__:
        checks.import_extra("sb3_contrib", "train")
    return _import_name(name)


# Zips from earlier releases name these modules, which have moved or gone.
add_old_modules(
    {
        "coin_training.algorithms": None,
        "coin_training.algorithms.recurrent_buffer": "coin_training.sb3.recurrent_buffer",
        "coin_training.algorithms.recurrent_policy": "coin_training.sb3.recurrent_policy",
        "coin_training.algorithms.recurrent_ppo": "coin_training.sb3.recurrent_ppo",
        "coin_training.config": "coin_training.settings.schema",
        "coin_training.league": None,
        "coin_training.policy": "coin_training.networks.mlp",
        "coin_training.vec_env": None,
    }
)
