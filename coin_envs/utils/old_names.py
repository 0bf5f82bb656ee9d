"""Serves the module paths that users' files hold from earlier releases: pickled pools, and Stable-Baselines3 zips."""

import importlib
import importlib.machinery
import sys
from types import ModuleType
from typing import Any

MOVED: dict[str, str | None] = {
    "coin_envs.agents.users": "coin_envs.agents.adapters",
    "coin_training.config": "coin_training.settings.config",
    "coin_training.policy": "coin_training.networks.mlp",
    # The zips that callbacks wrote also hold the trainer's games and league, which loading a model has no use for.
    "coin_envs.core.tables": None,
    "coin_envs.envs.watching": None,
    "coin_training.league": None,
    "coin_training.vec_env": None,
}


class Unused:
    """Stands in for a class whose pickled objects nothing reads."""


class _OldModules:
    """An import hook. It is asked last, so it sees only modules that no longer exist."""

    def find_spec(self, name: str, *_details: Any) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, _spec: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        home = MOVED[module.__name__]

        def find(name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            return Unused if home is None else getattr(importlib.import_module(home), name)

        vars(module)["__getattr__"] = find


def serve_old_names() -> None:
    """Make the modules in `MOVED` importable under their old names."""
    sys.meta_path.append(_OldModules())
