"""Networks that our own file format holds, each as a kind and a set of named tensors."""

import copy
import functools
import hashlib
from abc import abstractmethod
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..utils import files
from .network import owned_floats
from .trained import Origin, TrainedAgent


class SavableAgent(TrainedAgent):
    """A network that plays without torch, and can be written as a `.safetensors` file.

    Attributes:
        kind: Its architecture: `mlp`, `lstm` or `entities`.
        tensors: Its weights, by the names that `docs/formats.md` gives them.
    """

    kind: ClassVar[str]
    tensors: Mapping[str, Array]

    def to_bytes(self) -> bytes:
        """Encode the agent.

        Returns:
            The content of its file, which names the id, rule options and observation mode that it was loaded for.
        """
        from .agent_file import encode  # It imports pydantic, which playing has no need to wait for

        return encode(self)

    def save(self, path: files.StrPath) -> Path:
        """Write the agent's file, atomically.

        Args:
            path: Where to, usually with the suffix `.safetensors`.

        Returns:
            The path.
        """
        return files.write_atomically(path, self.to_bytes())


class TensorAgent(SavableAgent):
    """A network of named layers. Its subclass checks their shapes when it is bound to a game."""

    def __init__(self, name: str, tensors: Mapping[str, Array], shape: tuple[int, ...], origin: Origin) -> None:
        super().__init__(name, shape, origin)
        self.tensors = {
            key: owned_floats(f"the tensor {key}", tensor, 1 if key.endswith(".bias") else 2)
            for key, tensor in tensors.items()
        }

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        agent = copy.copy(self)  # The weights never change
        agent.rng = copy.deepcopy(self.rng)
        return agent

    def width_of(self, layer: str) -> int:
        if f"{layer}.weight" not in self.tensors:
            raise ValueError(f"{self.name}: the tensor {layer}.weight is missing")
        return len(self.tensors[f"{layer}.weight"])

    def check_layers(self, shapes: Mapping[str, tuple[int, int]], without_bias: Collection[str] = ()) -> None:
        wanted: dict[str, tuple[int, ...]] = {f"{layer}.weight": shape for layer, shape in shapes.items()}
        wanted |= {f"{layer}.bias": shape[:1] for layer, shape in shapes.items() if layer not in without_bias}
        for key in sorted(wanted.keys() | self.tensors.keys()):
            if key not in wanted:
                raise ValueError(f"{self.name}: the {self.kind} network has no place for the tensor {key!r}")
            if key not in self.tensors:
                raise ValueError(f"{self.name}: the tensor {key} is missing")
            if self.tensors[key].shape != wanted[key]:
                raise ValueError(
                    f"{self.name}: the tensor {key} must have shape {wanted[key]}, not {self.tensors[key].shape}"
                )

    @functools.cached_property
    def weights_digest(self) -> str:
        parts = (f"{key}{tensor.shape}".encode() + tensor.tobytes() for key, tensor in sorted(self.tensors.items()))
        return hashlib.sha256(b"".join(parts)).hexdigest()

    @abstractmethod
    def run(self, observations: Array, masks: Array, memory: Array) -> tuple[Array, Array, Array]:
        """The probabilities, values and new memory, for `checked_inputs`."""

    def decide(self, observations: Array, action_masks: Array, memory: Array) -> tuple[Array, Array]:
        probabilities, _, memory = self.run(*self.checked_inputs(observations, action_masks, memory))
        return probabilities, memory

    def values(self, games: GameBatch, rows: Array, seat: int) -> Array:
        return self.run(*self.checked_inputs(*self.inputs(games, rows, seat)))[1]
