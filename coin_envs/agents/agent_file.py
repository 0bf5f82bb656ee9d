"""Our agent format: a safetensors file whose metadata says what the weights are for. See `docs/formats.md`."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from safetensors import SafetensorError

from ..registry import make_game
from ..utils import checks, formats
from ..version import __version__
from .entity_agent import EntityAgent
from .lstm_agent import LstmAgent
from .network import BRANCHES, Dense, Network, Normaliser
from .network_agent import NetworkAgent, Origin
from .savable import SavableAgent, TensorAgent

FORMAT_VERSION = 2
_MLP_VERSION = 1  # Version 2 only adds kinds, so an MLP is still written as earlier releases can read it

_METADATA_KEY = "coin_envs"
_HEADER_LENGTH_BYTES = 8
_MAX_DIMENSIONS = 8

_Word = Annotated[str, Field(pattern=r"^[\w./-]{1,80}$")]


class _Mlp(BaseModel):
    model_config = ConfigDict(strict=True)
    kind: Literal["mlp"]
    activation: str
    trunk: list[PositiveInt]
    policy: list[PositiveInt]
    value: list[PositiveInt]
    clip: float | None


class _Layers(BaseModel):
    """A network whose tensors' shapes say all the rest."""

    model_config = ConfigDict(strict=True)
    kind: Literal["entities", "lstm"]


_KINDS: dict[str, type[TensorAgent]] = {"entities": EntityAgent, "lstm": LstmAgent}


class _Metadata(BaseModel):
    model_config = ConfigDict(strict=True)
    format_version: int
    package_version: str
    id: _Word
    options: dict[str, Any]
    observation: _Word
    observation_shape: list[PositiveInt] = Field(max_length=_MAX_DIMENSIONS)
    architecture: _Mlp | _Layers = Field(discriminator="kind")
    deterministic: bool = False


def network_agent(
    id: str,
    kind: str,
    tensors: Mapping[str, Any],
    name: str = "network",
    observation: str | None = None,
    **rule_options: Any,
) -> SavableAgent:
    """Make an agent from weights that you have trained. It plays without torch, and can be saved.

    Args:
        id: The env id.
        kind: The architecture: `mlp` (with ReLU), `lstm` or `entities`.
        tensors: Arrays by the names that `docs/formats.md` gives. They are copied.
        name: What results call it.
        observation: The observation mode that it takes.
        **rule_options: The game's rule options.

    Returns:
        The agent. Its `save(path)` writes its file.
    """
    game, name = make_game(id, observation, **rule_options), checks.agent_name(name)
    if not isinstance(tensors, Mapping):
        raise ValueError(f"tensors must be a dict of arrays, not {checks.shown(tensors)}")
    arrays = {str(key): checks.array(f"the tensor {key}", tensor) for key, tensor in tensors.items()}
    if checks.one_of("kind", kind, ("mlp", *_KINDS)) in _KINDS:
        return _KINDS[kind](name, arrays, game.layout.shape, Origin.of(game)).bind(game)
    return NetworkAgent.trained_on(game, _network(arrays, _mlp_of(arrays, "relu", None)), name)


def _mlp_of(tensors: Mapping[str, Any], activation: str, clip: float | None) -> _Mlp:
    widths: dict[str, list[int]] = {branch: [] for branch in BRANCHES}
    for branch, layers in widths.items():
        while (bias := tensors.get(f"{branch}.{len(layers)}.bias")) is not None:
            layers.append(max(bias.size, 1))
    return _Mlp(kind="mlp", activation=activation, clip=clip, **widths)


def encode(agent: SavableAgent) -> bytes:
    game, tensors = agent.game, dict(agent.tensors)
    architecture: _Mlp | _Layers
    if isinstance(agent, NetworkAgent):
        normaliser = agent.network.normaliser
        architecture = _mlp_of(tensors, agent.network.activation, normaliser.clip if normaliser else None)
    else:
        architecture = _Layers.model_validate({"kind": agent.kind})
    metadata = _Metadata(
        format_version=_MLP_VERSION if isinstance(architecture, _Mlp) else FORMAT_VERSION,
        package_version=__version__,
        id=game.id,
        options=game.options,
        observation=game.observation,
        observation_shape=list(game.layout.shape),
        deterministic=agent.deterministic,
        architecture=architecture,
    )
    # One key, because safetensors writes several in an order that changes from run to run.
    return safetensors.numpy.save(tensors, {_METADATA_KEY: metadata.model_dump_json(exclude_defaults=True)})


def decode(data: bytes, name: str) -> SavableAgent:
    try:
        tensors = safetensors.numpy.load(data)
    except (SafetensorError, KeyError, TypeError) as error:
        raise ValueError(f"not a whole safetensors file of floats ({error})") from None
    length = int.from_bytes(data[:_HEADER_LENGTH_BYTES], "little")
    header = json.loads(data[_HEADER_LENGTH_BYTES : _HEADER_LENGTH_BYTES + length])
    text = (header.get("__metadata__") or {}).get(_METADATA_KEY)
    if text is None:
        raise ValueError("not a coin-envs agent: it has no metadata of ours; write it with coin_training.save_agent")
    metadata = formats.parse(_Metadata, formats.load_json(text), FORMAT_VERSION)
    origin, shape = Origin(metadata.id, metadata.options, metadata.observation), tuple(metadata.observation_shape)
    agent: SavableAgent
    if isinstance(metadata.architecture, _Mlp):
        agent = NetworkAgent(name, _network(tensors, metadata.architecture), shape, origin)
    else:
        agent = _KINDS[metadata.architecture.kind](name, tensors, shape, origin)
    agent.deterministic = metadata.deterministic
    return agent


def _network(tensors: dict[str, Any], architecture: _Mlp) -> Network:
    def take(name: str) -> Any:
        if name not in tensors:
            raise ValueError(f"the tensor {name} is missing")
        return tensors.pop(name)

    branches = []
    for branch in BRANCHES:
        widths = getattr(architecture, branch)
        layers = [Dense(take(f"{branch}.{n}.weight"), take(f"{branch}.{n}.bias")) for n in range(len(widths))]
        if [layer.bias.size for layer in layers] != widths:
            raise ValueError(f"its {branch} tensors don't have the widths {widths} that its metadata gives")
        branches.append(layers)
    normaliser = None
    if architecture.clip is not None:
        normaliser = Normaliser(take("normaliser.mean"), take("normaliser.scale"), architecture.clip)
    if tensors:
        raise ValueError(f"its architecture has no place for the tensor {min(tensors)!r}")
    trunk, policy, value = branches
    return Network.of(trunk, policy, value, architecture.activation, normaliser)
