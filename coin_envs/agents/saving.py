"""Writes any network, or a pool, as one file that plays without torch."""

from pathlib import Path
from typing import Any

from ..utils import checks, files, formats
from ..utils.agent_paths import ONNX_SUFFIX, SUFFIX, output_file
from .agent import Agent
from .interop.library_internals import is_network_module, is_sb3
from .interop.onnx_network import OnnxNetwork
from .loading import load_agent
from .networks.agent import NetworkAgent
from .networks.mlp import Mlp
from .policy import UserPolicyAgent
from .pool_agent import PoolAgent


def save_agent(model: Any, path: files.StrPath, id: str, **options: Any) -> Path:
    """Write a network or a pool as an agent, with the normalising and stacked frames of a model's env.

    An ONNX file is first played beside the model, and is written only if the two agree.

    Args:
        model: A Stable-Baselines3 actor-critic, a torch module as in `docs/agents.md`, any spec of a network, or a
            pool of networks and built-in agents.
        path: A name that ends in `.onnx`, for any network; it needs the extra `onnx`. Any other name gets our
            safetensors format, which holds a plain MLP, one of our trainer's networks or a pool, and plays fastest.
        **options: The rule options and `observation` that it was trained with; `deterministic=True` makes it always
            take its likeliest action.
    """
    path = output_file("path", path)
    agent = load_agent(model, id, **options)
    with formats.errors_naming(f"{agent.name} can't be saved"):
        if isinstance(agent, UserPolicyAgent) and is_network_module(agent.code):
            agent = _network_of(agent)
        if path.suffix.lower() == ONNX_SUFFIX:
            data = _onnx_file(agent)
        elif isinstance(agent, NetworkAgent) and agent.kind is None:
            cause = _why_no_kind(agent)
            raise ValueError(f"{cause}, which our safetensors format can't hold; give a path that ends in .onnx")
        else:
            data = _file_of(agent)
        return files.write_agent(path, data)


def _network_of(policy: UserPolicyAgent) -> NetworkAgent:
    """Return the `forward` of a policy that is also a torch module, since that is all that can be exported."""
    from .interop.torch_network import module_blueprint

    network = NetworkAgent(module_blueprint(policy.code).in_mode(policy.observation), policy.game)
    network.deterministic = policy.deterministic
    if not policy.plays_as(network):
        raise ValueError("only forward() is exported, and it disagrees with decide()")
    return network


def _file_of(agent: Agent) -> bytes:
    """Return the file for a network or a pool: in our safetensors format if that can hold it, and else as ONNX."""
    if isinstance(agent, PoolAgent):
        from . import pool_format  # This imports pydantic, which is slow.

        return pool_format.encode(agent, _file_of)
    return agent.to_bytes() if isinstance(agent, NetworkAgent) and agent.kind is not None else _onnx_file(agent)


def _why_no_kind(agent: NetworkAgent) -> str:
    blueprint = agent.blueprint
    if blueprint.kind == "sb3":
        from .interop.sb3_model import as_mlp

        try:
            as_mlp(**blueprint.content)
        except ValueError as error:
            return str(error)
    return "it is not a multilayer perceptron"


def _why_no_onnx(agent: Agent) -> str:
    if isinstance(agent, PoolAgent):
        return f"a pool has no ONNX form; give a path that ends in {SUFFIX}"
    if is_sb3(model := agent.blueprint.content):
        from .interop.sb3_model import why_no_logits

        return f"{why_no_logits(model)}; pass a torch module that gives logits, or play it live"
    return "it is not a network; pass a Stable-Baselines3 actor-critic, a torch module or a pool"


def _onnx_file(agent: Agent) -> bytes:
    """Return the agent as an ONNX file, after checking that the file loads and plays as the agent does."""
    from .interop import onnx_file  # This imports pydantic, which is slow.

    if not isinstance(agent, NetworkAgent):
        raise ValueError(_why_no_onnx(agent))
    # An earlier trace also holds whatever else `forward` read, such as global variables, and those may have changed.
    for reuse_trace in (True, False):
        data = onnx_file.with_metadata(_onnx_model(agent, reuse_trace), agent.game, agent.deterministic)
        saved = NetworkAgent(onnx_file.read_onnx(data, agent.name), agent.game)
        if agent.plays_as(saved):
            return data
    raise ValueError("as ONNX it plays differently; its forward must depend on nothing but its arguments and weights")


def _onnx_model(agent: NetworkAgent, reuse_trace: bool) -> Any:
    onnx = checks.import_extra("onnx", "onnx")
    network = agent.network
    if isinstance(network, OnnxNetwork):
        return onnx.ModelProto.FromString(network.graph.data)
    checks.import_extra("torch", "train")
    from .interop.onnx_export import export, mlp_in_torch
    from .interop.torch_network import TorchNetwork

    if isinstance(network, Mlp):
        return export(mlp_in_torch(network, agent.shape), reuse_trace)
    if isinstance(network, TorchNetwork):
        return export(network, reuse_trace)
    raise ValueError(f"the {network.kind} network has no ONNX form; a .safetensors file of it also plays without torch")
