"""Writes any network as one file that plays without torch."""

import copy
import sys
from pathlib import Path
from typing import Any

from ..core.game import Game
from ..registry import make_game
from ..utils import checks, files, formats
from ..utils.agent_paths import output_file
from .adapters import UserAgent
from .agent import Agent
from .loading import is_sb3, load_agent
from .network_agent import NetworkAgent
from .onnx_agent import OnnxAgent
from .policy import Policy, PolicyAgent, copy_of, name_of
from .runtime_agent import disagreement, one_line
from .savable import SavableAgent
from .trained import TrainedAgent


def save_agent(model: Any, path: files.StrPath, id: str, **options: Any) -> Path:
    """Write a network as an agent, with the normalising and stacked frames of a model's env.

    An ONNX file is first played beside the model, and is written only if the two agree.

    Args:
        model: A Stable-Baselines3 actor-critic, any spec of a network, or a torch module. A module's
            `forward(observations)` gives `logits` or `(logits, values)`. If it has an attribute `memory_size`,
            `forward(observations, memory)` gives `(logits, memory)` or `(logits, memory, values)`.
        path: A name that ends in `.onnx`, for any network; it needs the extra `onnx`. Any other name gets our
            safetensors format, which holds a plain MlpPolicy or one of our trainer's networks, and plays fastest.
        id: The env id.
        **options: The rule options and `observation` that it was trained with; `deterministic=True` makes it always
            take its likeliest action.

    Returns:
        The path that was written.
    """
    from . import onnx_file  # It imports pydantic, which importing this name need not wait for

    path = output_file("path", path)
    agent = load_agent(_module_agent(model, id, options) if _is_own_module(model) else model, id, **options)
    with formats.errors_naming(f"{agent.name} can't be saved"):
        if not isinstance(agent, TrainedAgent):
            raise ValueError(_why_no_network(agent))
        if path.suffix.lower() == onnx_file.SUFFIX:
            return files.write_atomically(path, _checked_onnx(agent))
        if not isinstance(agent, SavableAgent):
            cause = getattr(agent, "candidate", "it is an ONNX graph")
            raise ValueError(f"{cause}, which our safetensors format can't hold; give a path that ends in .onnx")
    return agent.save(path)


def _is_own_module(model: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module) and not is_sb3(model)


def _module_agent(module: Any, id: str, options: dict[str, Any]) -> Agent:
    import torch

    from .torch_agent import TorchAgent, frozen_module, uncompiled
    from .torch_steps import UserModule

    rule_options = {key: value for key, value in options.items() if key not in ("observation", "deterministic", "seed")}
    module = uncompiled(module)
    mode, name = getattr(module, "observation", None) or options.get("observation"), name_of(module)
    game, twin = make_game(id, mode, **rule_options), copy_of(name, module, frozen_module)
    with formats.errors_naming(f"{name} can't be saved"):
        try:
            step = UserModule(
                twin, torch.zeros(3, *game.layout.shape), torch.ones(3, game.action_count, dtype=torch.bool)
            )
        except Exception as error:
            raise ValueError(
                f"on 3 observations of shape {game.layout.shape} (observation={game.observation!r}) it raised"
                f" {type(error).__name__}: {one_line(error)}. forward(observations) must give logits; or, with the"
                " attribute memory_size, forward(observations, memory) must give logits and memory"
            ) from error
        agent = TorchAgent(name, step, game.layout.shape, game.action_count)
        agent.observation = game.observation
        if isinstance(twin, Policy):
            own: Any = load_agent(twin, id, observation=mode, **rule_options)
            if fault := disagreement(own, agent.bind(game), game):
                raise ValueError(f"only its forward can be, and from those of its decide {fault}")
    return agent


def _why_no_network(agent: Agent) -> str:
    if isinstance(agent, UserAgent) and is_sb3(agent.code):
        from .sb3 import own_choice

        return f"{own_choice(agent.code)}; pass a torch module that gives logits, or play it live"
    return "it is not a network; pass a Stable-Baselines3 actor-critic or a torch module"


def _checked_onnx(agent: TrainedAgent) -> bytes:
    from . import onnx_file

    data = onnx_file.with_metadata(_graph_of(agent), agent.game, agent.deterministic)
    if len(data) > files.MAX_AGENT_BYTES:
        raise ValueError(f"it is larger than the limit of {files.MAX_AGENT_BYTES // files.MEGABYTE} MB")
    saved = onnx_file.parse_onnx(data, agent.name).bind(agent.game)
    if fault := disagreement(_sampling(agent), _sampling(saved), agent.game):
        raise ValueError(f"as ONNX {fault}; its forward must depend on nothing but its arguments and weights")
    return data


def _sampling(agent: PolicyAgent) -> PolicyAgent:
    twin = copy.copy(agent)
    twin.deterministic = False
    return twin


def _graph_of(agent: TrainedAgent) -> Any:
    onnx = checks.import_extra("onnx", "onnx")
    if isinstance(agent, OnnxAgent):
        return onnx.ModelProto.FromString(agent.graph.data)
    checks.import_extra("torch", "train")
    from .onnx_export import export
    from .torch_agent import TorchAgent

    if isinstance(agent, NetworkAgent):
        return export(_in_torch(agent, agent.game))
    if isinstance(agent, TorchAgent):
        return export(agent)
    raise ValueError("this network of ours has no ONNX form; a .safetensors file of it also plays without torch")


def _in_torch(agent: NetworkAgent, game: Game) -> Any:
    from .torch_agent import TorchAgent
    from .torch_steps import Normalise, Perceptron, Reshape, Staged

    network = agent.network
    stages = [] if network.normaliser is None else [Reshape((network.inputs,)), Normalise(*network.normaliser)]
    return TorchAgent(agent.name, Staged(stages, Perceptron(network)), game.layout.shape, game.action_count)
