"""The contract between a network and the agent that plays it.

To add a kind of network, subclass `LayerNetwork` and list the class in `kinds.py`.
"""

import functools
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from ...core.game import Game
from ...core.jit.compiling import Array

CACHE_SIZED_BATCH = 256
"""A `max_batch_size` at which a network's intermediate arrays stay in the CPU's cache."""


class Outputs(NamedTuple):
    """A network's outputs for n games."""

    logits: Array
    """float32 or float64, of shape (n, actions). The logits of illegal actions are ignored."""
    values: Array | None
    """The expected rewards, of shape (n,). It may be None if they were not asked for."""
    memory: Array
    """The memory for each game's next decision, of shape (n, memory_size)."""


class Network(ABC):
    """Maps observations, action masks and memory to logits, values and the next memory. Its weights never change.

    `NetworkAgent` does all the rest: it checks inputs and outputs, applies the mask and the softmax, and plays.
    """

    kind: str | None = None
    """The architecture's name in our safetensors format, or None if that format can't hold this network."""
    format_version = 2
    """The version of that format which introduced the kind. Files state it, so that older releases can read them."""
    has_values = True
    max_batch_size: int | None = None
    """The most games in one call of `forward`, or None for no limit."""

    @abstractmethod
    def forward(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        """Make one decision in each of n games. The arrays are C-contiguous, and must not be changed.

        Args:
            observations: float32, of shape (n, *observation shape).
            masks: The legal actions, as booleans of shape (n, actions). Each row allows at least one.
            memory: float32, of shape (n, memory_size). It is zeros at a game's first decision.
            with_values: Whether the caller needs the values.
        """

    def check_trained_options(self, options: Mapping[str, Any]) -> None:
        """Raise ValueError if weights that were trained with these rule options are of no use in this game."""
        return

    @property
    def action_count(self) -> int | None:
        """The number of logits, or None if the network adapts to the game's number of actions."""
        return None

    @property
    def memory_size(self) -> int:
        return 0

    @property
    def digest(self) -> str | None:
        """A hash of the architecture and the weights, or None if a user's code takes part in `forward`."""
        return None

    @property
    def tensors(self) -> Mapping[str, Array]:
        """The weights, by the names that `docs/formats.md` gives them. It is empty if `kind` is None."""
        return {}

    @property
    def module_weights(self) -> Mapping[str, Array]:
        """If it was made from a user's torch module, the weights that it plays with, by their names in that module."""
        return {}

    @property
    def architecture(self) -> dict[str, Any]:
        """What a file's metadata must say, besides the tensors, to rebuild the network."""
        return {"kind": self.kind}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class LayerNetwork(Network):
    """A network that its tensors define entirely. A layer `L` is the matrix `L.weight` and the vector `L.bias`.

    The tensors are copied. A subclass's constructor checks their names and shapes against the game.
    """

    def __init__(self, tensors: Mapping[str, Array], game: Game) -> None:
        self.game = game
        self._tensors = {
            name: checked_copy(f"the tensor {name}", tensor, 1 if name.endswith(".bias") else 2)
            for name, tensor in tensors.items()
        }

    @property
    def tensors(self) -> Mapping[str, Array]:
        return self._tensors

    @functools.cached_property
    def digest(self) -> str:
        parts = (f"{name}{tensor.shape}".encode() + tensor.tobytes() for name, tensor in sorted(self.tensors.items()))
        return hashlib.sha256(b"".join(parts)).hexdigest()

    def width_of(self, layer: str) -> int:
        """Return the number of a layer's outputs."""
        if f"{layer}.weight" not in self.tensors:
            raise ValueError(f"the tensor {layer}.weight is missing")
        return len(self.tensors[f"{layer}.weight"])

    def check_layers(self, shapes: Mapping[str, tuple[int, int]], without_bias: Collection[str] = ()) -> None:
        """Raise ValueError unless the tensors are exactly these layers, each given as (outputs, inputs)."""
        expected: dict[str, tuple[int, ...]] = {f"{layer}.weight": shape for layer, shape in shapes.items()}
        expected |= {f"{layer}.bias": shape[:1] for layer, shape in shapes.items() if layer not in without_bias}
        self.check_shapes(expected)

    def check_shapes(self, expected: Mapping[str, tuple[int, ...]]) -> None:
        """Raise ValueError unless the tensors have exactly these names and shapes."""
        for name in sorted(expected.keys() | self.tensors.keys()):
            if name not in expected:
                raise ValueError(f"the {self.kind} network has no place for the tensor {name!r}")
            if name not in self.tensors:
                raise ValueError(f"the tensor {name} is missing")
            if self.tensors[name].shape != expected[name]:
                raise ValueError(f"the tensor {name} must have shape {expected[name]}, not {self.tensors[name].shape}")


def checked_copy(name: str, array: Array, dimensions: int) -> Array:
    """Return a contiguous float32 copy of some weights, or raise ValueError if they are not finite floats."""
    if array.dtype.kind != "f" or array.ndim != dimensions or not array.size:
        raise ValueError(f"{name} must be a {dimensions}-dimensional array of floats, not {array.dtype} {array.shape}")
    with np.errstate(over="ignore", invalid="ignore"):
        copied = np.array(array, np.float32, order="C")
    if not np.isfinite(copied).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return copied
