"""Puts the ids into Gymnasium's and PettingZoo's registries."""

import importlib
import importlib.util
from typing import Any

import gymnasium as gym

from ..registry import IDS
from ..utils import checks


def register() -> None:
    for id in IDS:
        # Gymnasium's usual wrappers would hide `action_masks`, so the env does their jobs itself.
        gym.register(
            id,
            entry_point="coin_envs.envs.single:CoinEnv",
            vector_entry_point="coin_envs.envs.vector:CoinVectorEnv",
            order_enforce=False,
            disable_env_checker=True,
            kwargs={"game_id": id},
        )
    if importlib.util.find_spec("pettingzoo") is not None:
        pettingzoo = importlib.import_module("pettingzoo")
        for id in IDS if hasattr(pettingzoo, "register") else ():  # Older releases have no registry
            pettingzoo.register("aec", id, "coin_envs.envs.aec:CoinAECEnv", kwargs={"game_id": id})


def aec_env(id: str, **options: Any) -> Any:
    """A PettingZoo AEC env for `player_0` and `player_1`."""
    checks.import_extra("pettingzoo", "pettingzoo")
    from .aec import CoinAECEnv

    return CoinAECEnv(id, **options)
