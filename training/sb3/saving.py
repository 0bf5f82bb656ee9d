"""Writes a live model in our agent format."""

from pathlib import Path
from typing import Any

from coin_envs.agents.agent_file import output_file, write_agent
from coin_envs.agents.loading import load_agent
from coin_envs.agents.network_agent import NetworkAgent
from coin_envs.utils.files import StrPath


def save_agent(model: Any, path: StrPath, id: str, **options: Any) -> Path:
    """Write a PPO or MaskablePPO `MlpPolicy`, with its VecNormalize statistics if it has any, and return the path.

    `options` are the rule options and `observation` that it was trained with.
    """
    path = output_file("path", path)
    agent = load_agent(model, id, **options)
    if not isinstance(agent, NetworkAgent):
        raise ValueError(
            f"{agent.name} can't be saved: our format holds the MlpPolicy of PPO or MaskablePPO, with the default"
            " features extractor and ReLU, Tanh, ELU, LeakyReLU, GELU or SiLU"
        )
    return write_agent(path, agent)
