"""Tries out a user's network before a run writes or trains anything."""

import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch

import coin_envs
from coin_envs.utils import checks, formats

from ..settings.agents import save_agent
from ..settings.config import with_overrides
from ..settings.schema import Config
from ..settings.user_objects import UserObject
from .building import new_policy, seeded_torch
from .user import new_module


def in_networks_mode(config: Config, user_keys: Collection[str]) -> Config:
    """Take the observation mode that the user's module names in its attribute `observation`, if it has one."""
    if not isinstance(config.network, UserObject):
        return config
    games = coin_envs.make_batch(num_games=1, **config.game_keywords())
    with seeded_torch(config.seed):
        module = new_module(config.network, games.observation_space, games.action_space)
    mode = getattr(module, "observation", None) or config.observation
    if mode != config.observation and "observation" in user_keys:
        raise ValueError(
            f"the network {config.network} takes observation={checks.shown(mode)}, not {config.observation!r}: leave"
            " observation out"
        )
    with formats.errors_naming(f"the network {config.network}"):
        return with_overrides(config, {"observation": mode})


def check_user_network(config: Config, init: Any) -> None:
    """Raise ValueError unless the user's network plays rightly, can be saved, and can take over from `init`."""
    if not isinstance(config.network, UserObject):
        return
    checks.import_extra("onnxscript", "onnx")
    # An ONNX trace patches torch for the whole process. The lock of `seeded_torch` keeps other such runs out of it.
    with seeded_torch(config.seed), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        policy = new_policy(config.model_copy(update={"device": "cpu"}), init, config.seed)
        if config.leak_cost and policy.memory_size:
            raise ValueError(f"leak_cost needs a network without memory, and {policy.user_code} has one: set it to 0")
        if init is None:
            # A layer that starts as zeros would hide the faults of the layers before it.
            for parameter in policy.parameters():
                if not parameter.any():
                    torch.nn.init.normal_(parameter, std=0.1)
        agent = policy.agent(str(policy.user_code)[: checks.MAX_NAME_LENGTH])
        # ONNX omits unused weights, so equal names don't prove equal networks.
        if init is not None and not agent.plays_as(init):
            raise ValueError(
                f"init must come from the same network, and with the weights of {init.name!r}, {policy.user_code}"
                " doesn't play as that agent does"
            )
        save_agent(config, agent, Path(folder, "trial"))
