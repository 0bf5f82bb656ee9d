"""Self-play training for coin-envs, built on Stable-Baselines3. It needs the extra `train`."""

from typing import Any

import lazy_loader

from coin_envs.compat import add_old_modules
from coin_envs.utils import checks

from .sb3.old_names import OLD_MODULES

# The names in __init__.pyi are imported on first use, so that `coin-train --help` doesn't wait for torch.
_import_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in __all__:
        checks.import_extra("sb3_contrib", "train")
    return _import_name(name)


add_old_modules(OLD_MODULES)
