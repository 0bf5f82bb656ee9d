"""Our agent format: a safetensors file whose metadata says what the weights are for. See `docs/formats.md`."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, Literal

import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from safetensors import SafetensorError

from ..utils import checks, files, formats
from ..version import __version__
from .network import BRANCHES, Dense, Network, Normaliser
from .network_agent import NetworkAgent, Origin

FORMAT_VERSION = 1
MAX_AGENT_BYTES = 256 * files.MEGABYTE
SUFFIX = ".safetensors"

_METADATA_KEY = "coin_envs"
_HEADER_LENGTH_BYTES = 8
_MAX_DIMENSIONS = 8

_Word = Annotated[str, Field(pattern=r"^[\w./-]{1,80}$")]


class _Architecture(BaseModel):
    model_config = ConfigDict(strict=True)
    kind: Literal["mlp"]
    activation: str
    trunk: list[PositiveInt]
    policy: list[PositiveInt]
    value: list[PositiveInt]
    clip: float | None


class _Metadata(BaseModel):
    model_config = ConfigDict(strict=True)
    format_version: int
    package_version: str
    id: _Word
    options: dict[str, Any]
    observation: _Word
    observation_shape: list[PositiveInt] = Field(max_length=_MAX_DIMENSIONS)
    architecture: _Architecture
    deterministic: bool = False


def output_file(name: str, path: Any) -> Path:
    """A path that an agent can be written to and loaded from."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or Path(path).suffix.lower() == ".zip":
        raise ValueError(f"{name} must name a {SUFFIX} file, not {checks.shown(path)}")
    return files.output_folder(f"the folder of {name}", files.user_path(path).parent) / Path(path).name


def write_agent(path: files.StrPath, agent: NetworkAgent) -> Path:
    network, game = agent.network, agent.game
    tensors = {
        f"{branch}.{number}.{part}": array
        for branch in BRANCHES
        for number, layer in enumerate(getattr(network, branch))
        for part, array in layer._asdict().items()
    }
    if network.normaliser is not None:
        tensors |= {"normaliser.mean": network.normaliser.mean, "normaliser.scale": network.normaliser.scale}
    metadata = _Metadata(
        format_version=FORMAT_VERSION,
        package_version=__version__,
        id=game.id,
        options=game.options,
        observation=game.observation,
        observation_shape=list(game.layout.shape),
        deterministic=agent.deterministic,
        architecture=_Architecture(
            kind="mlp",
            activation=network.activation,
            clip=network.normaliser.clip if network.normaliser else None,
            **{branch: [len(layer.bias) for layer in getattr(network, branch)] for branch in BRANCHES},
        ),
    )
    # One key, because safetensors writes several in an order that changes from run to run.
    header = {_METADATA_KEY: metadata.model_dump_json(exclude_defaults=True)}
    return files.write_atomically(path, safetensors.numpy.save(tensors, header))


def read_agent_file(path: Path, name: str) -> NetworkAgent:
    data = files.read_bytes(path, MAX_AGENT_BYTES, "an agent")
    with formats.blaming(path):
        try:
            tensors = safetensors.numpy.load(data)
        except (SafetensorError, KeyError, TypeError) as error:
            raise ValueError(f"not a whole safetensors file of floats ({error})") from None
        length = int.from_bytes(data[:_HEADER_LENGTH_BYTES], "little")
        header = json.loads(data[_HEADER_LENGTH_BYTES : _HEADER_LENGTH_BYTES + length])
        text = (header.get("__metadata__") or {}).get(_METADATA_KEY)
        if text is None:
            raise ValueError(
                "not a coin-envs agent: it has no metadata of ours; write it with coin_training.save_agent"
            )
        metadata = formats.parse(_Metadata, formats.load_json(text), FORMAT_VERSION)
        network = _network(tensors, metadata.architecture)
        origin = Origin(metadata.id, metadata.options, metadata.observation)
        agent = NetworkAgent(name, network, tuple(metadata.observation_shape), origin)
    agent.deterministic = metadata.deterministic
    return agent


def _network(tensors: dict[str, Any], architecture: _Architecture) -> Network:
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
