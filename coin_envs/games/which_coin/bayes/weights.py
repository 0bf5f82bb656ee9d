"""Checks the tensors of a `bayes` network, and lays them out as the compiled forward passes read them."""

import itertools
from collections.abc import Mapping

import numpy as np

from ....core.dense import aligned_zeros
from ....core.jit.compiling import Array, Record
from ....core.jit.matrices import COLUMN_MULTIPLE
from .features import SLOT_FEATURES, WORLD_FEATURES
from .forward import MAX_BLOCKS, MAX_TOKEN_WIDTH, MAX_WIDTH, PLAN, POLICY_OUTPUTS

_serial_numbers = itertools.count(1)


class Weights:
    """The policy and value networks of a `bayes` agent, from tensors that are named as `docs/formats.md` says.

    Attributes:
        plan: An array of one `PLAN`, whose `geometry` is still to be filled.
        parameters: All the weights, in one flat array.

    Raises:
        ValueError: If a tensor is missing, has the wrong shape, or is left over.
    """

    def __init__(self, tensors: Mapping[str, Array], coins: int, places: int) -> None:
        self._unread = dict(tensors)
        self._pieces: list[Array] = []
        self._size = 0
        self.plan = np.zeros(1, PLAN)
        plan = self.plan[0]
        plan["serial_number"] = next(_serial_numbers)

        width = self._read_encoder("value", plan["value_encoder"], coins, places)
        self._read_linear("value.head", plan["value_head"], (width,), width)

        width = self._read_encoder("policy", plan["policy_encoder"], coins, places)
        self._read_linear("policy.slots", plan["policy_slots"], (SLOT_FEATURES,), width)
        self._read_blocks("policy.slot_blocks", plan["policy_slot_blocks"], (width,))
        width = self._read_linear("policy.merge", plan["policy_merge"], (coins * width,))
        self._read_blocks("policy.merged_blocks", plan["policy_blocks"], (width,))
        plan["policy_head"] = self._read_as_it_is("policy.head.bias", (POLICY_OUTPUTS,))
        self._read_as_it_is("policy.head.weight", (POLICY_OUTPUTS, width))

        if self._unread:
            raise ValueError(f"a bayes network has no tensor named {min(self._unread)!r}")
        self.parameters = aligned_zeros(self._size, np.dtype(np.float32))
        np.concatenate(self._pieces, out=self.parameters)

    def _take(self, name: str) -> Array:
        if name not in self._unread:
            raise ValueError(f"the tensor {name!r} is missing")
        return self._unread.pop(name)

    def _append(self, array: Array) -> int:
        """Add an array to the parameters, and return where it starts."""
        self._pieces.append(array.ravel())
        self._size += array.size
        return self._size - array.size

    def _read_as_it_is(self, name: str, shape: tuple[int, ...]) -> int:
        """Read a tensor that the compiled code takes without transposing, and return where it starts."""
        tensor = self._take(name)
        if tensor.shape != shape:
            raise ValueError(f"the tensor {name!r} must have shape {list(shape)}, not {list(tensor.shape)}")
        return self._append(tensor)

    def _read_linear(
        self, name: str, layer: Record, inputs: tuple[int, ...], outputs: int | None = None, widest: int = MAX_WIDTH
    ) -> int:
        """Read a layer with one of these numbers of inputs, and return its number of outputs."""
        weight = self._take(f"{name}.weight")
        bias = self._take(f"{name}.bias")
        widths = range(COLUMN_MULTIPLE, widest + 1, COLUMN_MULTIPLE) if outputs is None else [outputs]
        if (
            weight.ndim != 2
            or len(weight) not in widths
            or weight.shape[1] not in inputs
            or bias.shape != (len(weight),)
        ):
            raise ValueError(
                f"the layer {name!r} must have one of {list(inputs)} inputs, one of {list(widths)} outputs and a bias"
                f" for each output, but its weight has shape {list(weight.shape)} and its bias {list(bias.shape)}"
            )
        layer["outputs"], layer["inputs"] = weight.shape
        layer["start"] = self._append(bias)
        self._append(weight.T)
        return len(weight)

    def _read_blocks(self, name: str, stack: Record, widths: tuple[int, ...]) -> None:
        while stack["count"] < MAX_BLOCKS and f"{name}.{stack['count']}.expand.weight" in self._unread:
            block = stack["blocks"][stack["count"]]
            hidden = self._read_linear(f"{name}.{stack['count']}.expand", block["expand"], widths)
            width = int(block["expand"]["inputs"])
            self._read_linear(f"{name}.{stack['count']}.project", block["project"], (hidden,), width)
            stack["count"] += 1

    def _read_encoder(self, name: str, encoder: Record, coins: int, places: int) -> int:
        """Read the layers that turn a belief into tokens, and return the width of a token."""
        width = self._read_linear(f"{name}.worlds", encoder["worlds"], (WORLD_FEATURES,), widest=MAX_TOKEN_WIDTH)
        encoder["places"] = self._read_as_it_is(f"{name}.places", (places, coins * width))
        self._read_blocks(f"{name}.blocks", encoder["blocks"], (width, coins * width))
        return width
