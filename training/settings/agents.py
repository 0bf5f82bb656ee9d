"""Loads the agents that a config names."""

import warnings
from pathlib import Path
from typing import Any

import coin_envs
from coin_envs.utils.agent_paths import ONNX_SUFFIX, SUFFIX

from .schema import Config
from .user_objects import UserObject

ARCHITECTURE_KEYS = ("network", "layers", "activation", "observation")


def load_opponent(config: Config, spec: Any, observation: str | None = None) -> coin_envs.Agent:
    """Load an agent for the config's game. It keeps its own observation mode, which may differ from the config's."""
    spec = spec.value if isinstance(spec, UserObject) else spec
    return coin_envs.load_agent(spec, config.id, 0, observation, **config.options)


def suffix_for(agent: coin_envs.Agent) -> str:
    """Choose the format for a network or a pool: our own if that can hold it, and otherwise ONNX."""
    return ONNX_SUFFIX if agent.kind is None else SUFFIX


def save_agent(config: Config, agent: coin_envs.Agent, path: Path) -> None:
    """Write a network or a pool that plays the config's game. The path gets the suffix of the format that holds it."""
    coin_envs.save_agent(agent, path.with_suffix(suffix_for(agent)), config.id, **config.options)


def load_init(config: Config, spec: Any) -> coin_envs.Agent:
    """Load an agent to start from. Starting from another id's agent is normal, so the warning about it is hidden."""
    with warnings.catch_warnings(action="ignore"):
        return load_opponent(config, spec)


def architecture_of(agent: Any) -> dict[str, Any]:
    """Give the values of `ARCHITECTURE_KEYS` that build an agent's network, or an empty dict if no values do."""
    if agent.module_weights:
        return {"observation": agent.observation}  # Only the user can give the function that builds the module.
    kind = agent.kind
    tensors = {} if kind in (None, "pool") else agent.tensors
    widths = {key.removesuffix(".weight"): len(tensor) for key, tensor in tensors.items() if key.endswith(".weight")}
    activation = "relu"
    if kind == "entities":
        layers = [widths["own"], widths["context"]]
    elif kind == "lstm":
        layers = [widths["encoder"], agent.memory_size // 2]
    elif kind == "mlp":
        network = agent.network
        layers = [len(layer.bias) for layer in (*network.trunk, *network.policy[:-1])]
        activation = network.activation
        if not layers or network.normaliser is not None or activation not in ("relu", "tanh"):
            return {}
    else:
        return {}
    return {"network": kind, "layers": layers, "activation": activation, "observation": agent.observation}
