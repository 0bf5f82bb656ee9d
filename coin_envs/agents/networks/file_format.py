"""Our agent format: a safetensors file whose metadata says what the weights are for. See `docs/formats.md`."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from safetensors import SafetensorError

from ...core.game import Game
from ...core.jit.compiling import Array
from ...utils import checks, formats
from ...version import __version__
from ..blueprint import Blueprint, Origin, network_blueprint
from .kinds import KINDS
from .mlp import BRANCHES, Mlp
from .network import Network

FORMAT_VERSION = 5
"""The newest version. A file gets the version that introduced its kind of agent, so older releases can read it."""

METADATA_KEY = "coin_envs"
_HEADER_LENGTH_BYTES = 8
_MAX_DIMENSIONS = 8

Name = Annotated[str, Field(pattern=r"^[\w./-]{1,80}$")]
"""An id or an observation mode from a file. It is restricted so that error messages can quote it safely."""


class Metadata(BaseModel):
    """The JSON under the file's metadata key."""

    model_config = ConfigDict(strict=True)
    format_version: int
    package_version: str
    id: Name
    options: dict[str, Any]
    observation: Name
    observation_shape: list[PositiveInt] = Field(max_length=_MAX_DIMENSIONS)
    architecture: dict[str, Any]
    deterministic: bool = False


class MlpArchitecture(BaseModel):
    """The `architecture` of the kind `mlp`. For the other kinds, it holds only `kind`."""

    model_config = ConfigDict(strict=True)
    activation: str
    trunk: list[PositiveInt]
    policy: list[PositiveInt]
    value: list[PositiveInt]
    clip: float | None


def encode(network: Network, game: Game, deterministic: bool) -> bytes:
    """Return the file for a network that plays this game in this game's observation mode."""
    return encode_tensors(network.tensors, network.architecture, network.format_version, game, deterministic)


def encode_tensors(
    tensors: Mapping[str, Array], architecture: dict[str, Any], version: int, game: Game, deterministic: bool = False
) -> bytes:
    """Return the file for an agent of any kind, given the version of the format that introduced that kind."""
    metadata = Metadata(
        format_version=version,
        package_version=__version__,
        id=game.id,
        options=game.options,
        observation=game.observation,
        observation_shape=list(game.layout.shape),
        deterministic=deterministic,
        architecture=architecture,
    )
    # All metadata goes under one key, because safetensors writes several keys in an order that varies between runs.
    text = metadata.model_dump_json(exclude_defaults=True)
    return safetensors.numpy.save(dict(tensors), {METADATA_KEY: text})


def decode(data: bytes) -> tuple[dict[str, Array], Metadata]:
    """Return a file's tensors and metadata, or raise ValueError if it is damaged or is not in our format."""
    try:
        tensors = safetensors.numpy.load(data)
    except (SafetensorError, KeyError, TypeError) as error:
        raise ValueError(f"not a whole safetensors file of floats ({error})") from None
    # safetensors reads metadata only from a file on disk, so the header is parsed here.
    length = int.from_bytes(data[:_HEADER_LENGTH_BYTES], "little")
    header = json.loads(data[_HEADER_LENGTH_BYTES : _HEADER_LENGTH_BYTES + length])
    text = (header.get("__metadata__") or {}).get(METADATA_KEY)
    if text is None:
        raise ValueError(
            f"not a coin-envs agent: it has no metadata key {METADATA_KEY}; write it with coin_training.save_agent"
        )
    return tensors, formats.parse(Metadata, formats.load_json(text), FORMAT_VERSION, "a coin-envs agent")


def read_network(data: bytes, name: str) -> Blueprint:
    """Read a file that must hold one network, and not a pool."""
    return stored_network(*decode(data), name)


def stored_network(tensors: Mapping[str, Array], metadata: Metadata, name: str) -> Blueprint:
    architecture = metadata.architecture
    if checks.one_of("architecture.kind", architecture.get("kind"), KINDS) == Mlp.kind:
        with formats.errors_naming("architecture"):
            stated = formats.validate(MlpArchitecture, architecture)
        found = Mlp.from_tensors(tensors, stated.activation, stated.clip).architecture
        for branch in BRANCHES:
            if found[branch] != architecture[branch]:
                raise ValueError(f"its {branch} tensors don't have the widths {architecture[branch]} that it states")
    origin = Origin(metadata.id, metadata.options, metadata.observation)
    blueprint = network_blueprint(name, architecture, tensors, tuple(metadata.observation_shape), origin)
    return replace(blueprint, deterministic=metadata.deterministic)
