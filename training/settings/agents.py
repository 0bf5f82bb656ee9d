"""Loads the agents that a config names."""

import warnings
from typing import TYPE_CHECKING, Any

import coin_envs

if TYPE_CHECKING:
    from .config import Config


def load_opponent(config: "Config", spec: Any, observation: str | None = None) -> Any:
    """An agent for the config's game, in its own observation mode."""
    return coin_envs.load_agent(spec, config.id, 0, observation, **config.options)


def load_start(config: "Config") -> Any:
    """The agent of the key `init`, or None. It may have been trained on another id, if it fits this one."""
    if config.init is None:
        return None
    with warnings.catch_warnings(action="ignore"):
        return load_opponent(config, config.init)


def check_start(config: "Config", agent: Any) -> None:
    for key, value in architecture_of(agent).items():
        if getattr(config, key) != value:
            raise ValueError(f"init={config.init!r} has {key}={value!r}, not {getattr(config, key)!r}: leave {key} out")


def architecture_of(agent: Any) -> dict[str, Any]:
    """The config keys under which our trainer has the same network as an agent."""
    kind, tensors = getattr(agent, "kind", None), getattr(agent, "tensors", {})
    widths = {key.removesuffix(".weight"): len(tensor) for key, tensor in tensors.items() if key.endswith(".weight")}
    if kind == "entities":
        layers = [widths["own"], widths["context"]]
    elif kind == "lstm":
        layers = [widths["encoder"], agent.memory_size // 2]
    else:
        layers = [widths[f"trunk.{number}"] for number in range(sum(name.startswith("trunk.") for name in widths))]
        # Two tensors for each layer of the trunk, and for each of the two heads
        if kind != "mlp" or not layers or len(tensors) != 2 * (len(layers) + 2) or agent.network.activation != "relu":
            raise ValueError(
                f"init must be a network of our trainer's, such as champion or a run folder; {agent.name!r} is not one."
                " To train against it instead, name it in league.agents"
            )
    return {"network": kind, "layers": layers, "observation": agent.observation}
