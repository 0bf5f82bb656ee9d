"""A pool in our safetensors format: its metadata lists the members, and each network's own file is one tensor."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ..core.jit.compiling import Array
from ..utils import checks, formats
from ..utils.agent_paths import ONNX_SUFFIX, suffix_by_content
from .agent import Agent
from .blueprint import Blueprint, Origin
from .bots import GAME_BOTS, BotAgent
from .draws import checked_weights
from .interop import onnx_file
from .networks import file_format
from .networks.agent import NetworkAgent
from .pool_agent import KIND, MAX_POOL_SIZE, PoolAgent
from .search.policy_search import PolicySearchAgent
from .search.tree_search import MAX_BUDGET, TreeSearchAgent

FORMAT_VERSION = 4
"""The version of the agent format that introduced pools."""

_NETWORK = "network"
_PLAYER = "|".join(("random", *GAME_BOTS, _NETWORK))
_SPEC = re.compile(rf"(?:search:(?P<budget>[0-9]{{1,9}})(?::(?=.)|$))?(?P<player>{_PLAYER})?")


class _Member(BaseModel):
    model_config = ConfigDict(strict=True)
    name: str = Field(min_length=1, max_length=checks.MAX_NAME_LENGTH)
    weight: float
    spec: str = Field(min_length=1)
    """A bot, `search:N` or `search:N:AGENT`, where the word `network` stands for the file in the member's tensor."""
    deterministic: bool = False


class _Architecture(BaseModel):
    model_config = ConfigDict(strict=True)
    kind: str
    members: list[_Member] = Field(min_length=1, max_length=MAX_POOL_SIZE)


def encode(pool: PoolAgent, network_file: Callable[[NetworkAgent], bytes]) -> bytes:
    """Return the file for a pool. `network_file` gives the file for one network."""
    members = []
    tensors = {}
    for index, (agent, weight) in enumerate(pool.mixture()):
        with formats.errors_naming(f"its member {agent.name!r}"):
            spec, network = _spec_of(agent)
            if network is not None:
                tensors[_tensor_name(index)] = np.frombuffer(network_file(network), np.uint8)
        name = agent.name[: checks.MAX_NAME_LENGTH]
        members.append(_Member(name=name, weight=weight, spec=spec, deterministic=agent.deterministic))
    architecture = _Architecture(kind=KIND, members=members).model_dump(exclude_defaults=True)
    return file_format.encode_tensors(tensors, architecture, FORMAT_VERSION, pool.game)


def _spec_of(agent: Agent) -> tuple[str, NetworkAgent | None]:
    """Return a member's spec, and the network that it uses, if any."""
    if isinstance(agent, NetworkAgent):
        return _NETWORK, agent
    if isinstance(agent, BotAgent):
        return agent.spec, None
    if isinstance(agent, TreeSearchAgent):
        return f"search:{agent.budget}", None
    if isinstance(agent, PolicySearchAgent):
        if isinstance(agent.guide, PoolAgent):
            raise ValueError("it searches on top of a pool, and a pool's file can't hold another pool")
        spec, network = _spec_of(agent.guide)
        return f"search:{agent.budget}:{spec}", network
    raise ValueError("it is your own code, and a file holds only networks and built-in agents")


def decode(tensors: Mapping[str, Array], metadata: file_format.Metadata, name: str) -> Blueprint:
    with formats.errors_naming("architecture"):
        stored = formats.validate(_Architecture, metadata.architecture).members
    weights = checked_weights([member.name for member in stored], [member.weight for member in stored])
    members = []
    for index, (member, weight) in enumerate(zip(stored, weights, strict=True)):
        with formats.errors_naming(f"its member {member.name!r}"):
            found = _read_member(member, tensors, _tensor_name(index))
        members.append((replace(found, deterministic=found.deterministic or member.deterministic), weight))
    return Blueprint(KIND, members, name, origin=Origin(metadata.id, metadata.options, metadata.observation))


def _read_member(member: _Member, tensors: Mapping[str, Array], tensor_name: str) -> Blueprint:
    spec = _SPEC.fullmatch(member.spec)
    if spec is None:
        raise ValueError(f"its spec must be a bot, a search or {_NETWORK}, not {checks.shown(member.spec)}")
    budget = checks.whole_number("the search budget", int(spec["budget"]), 1, MAX_BUDGET) if spec["budget"] else 0
    if spec["player"] is None:
        return Blueprint("search", budget, member.name)
    if spec["player"] != _NETWORK:
        return Blueprint("bot", spec["player"], member.name, rollouts=budget)
    if tensor_name not in tensors:
        raise ValueError(f"the tensor {tensor_name} is missing")
    data = tensors[tensor_name].tobytes()
    read = onnx_file.read_onnx if suffix_by_content(data) == ONNX_SUFFIX else file_format.read_network
    return replace(read(data, member.name), rollouts=budget)


def _tensor_name(index: int) -> str:
    return f"members.{index}"
