"""The `mlp` network: a multilayer perceptron with a shared trunk, then a policy branch and a value branch."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ...core import forward
from ...core.jit.compiling import Array
from ...utils import checks
from .network import Network, Outputs, checked_copy

BRANCHES = ("trunk", "policy", "value")


class Dense(NamedTuple):
    """A fully connected layer."""

    weight: Array
    """Of shape (outputs, inputs), as in torch."""
    bias: Array


class Normaliser(NamedTuple):
    """Turns an observation into `(observation - mean) * scale`, clipped to plus and minus `clip`."""

    mean: Array
    scale: Array
    clip: float


class _Packed(NamedTuple):
    """An MLP in the form that the compiled code in `core/forward.py` takes."""

    plan: Array
    parameters: Array
    work_size: int


@dataclass(frozen=True, eq=False)
class Mlp(Network):
    """Make one with `Mlp.of`, which checks the layers. The policy's and the value's last layers have no activation.

    A network with no value layers gives no values.
    """

    trunk: tuple[Dense, ...]
    policy: tuple[Dense, ...]
    value: tuple[Dense, ...]
    activation: str
    normaliser: Normaliser | None

    kind = "mlp"

    @property
    def has_values(self) -> bool:  # type: ignore[override]
        return bool(self.value)

    @property
    def format_version(self) -> int:  # type: ignore[override]
        return 1 if self.value else 5

    @classmethod
    def of(
        cls,
        trunk: Sequence[Dense],
        policy: Sequence[Dense],
        value: Sequence[Dense],
        activation: str,
        normaliser: Normaliser | None = None,
    ) -> Self:
        """Copy the arrays, and check that the layers fit together."""
        checks.one_of("the activation", activation, forward.ACTIVATIONS)
        if not policy or len(trunk) + len(policy) + len(value) > forward.MAX_LAYERS:
            raise ValueError(f"a network needs policy layers, and at most {forward.MAX_LAYERS} layers in all")
        trunk = _copy_layers("trunk", trunk)
        policy = _copy_layers("policy", policy)
        value = _copy_layers("value", value)
        input_size = (*trunk, *policy)[0].weight.shape[1]
        _check_chain((*trunk, *policy), input_size)
        _check_chain((*trunk, *value), input_size)
        if value and len(value[-1].bias) != 1:
            raise ValueError(f"the value must be one number, not {len(value[-1].bias)}")
        if normaliser is not None:
            mean = checked_copy("the mean", normaliser.mean, 1)
            scale = checked_copy("the scale", normaliser.scale, 1)
            if not len(mean) == len(scale) == input_size:
                raise ValueError(f"the normaliser's statistics don't fit {input_size} inputs")
            normaliser = Normaliser(mean, scale, checks.positive_number("the normaliser's clip", normaliser.clip))
        return cls(trunk, policy, value, activation, normaliser)

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Array], activation: str, clip: float | None) -> Self:
        """Build an MLP from tensors named as in `docs/formats.md`. It has a normaliser if `clip` is given."""
        unused = dict(tensors)

        def take(name: str) -> Array:
            if name not in unused:
                raise ValueError(f"the tensor {name} is missing")
            return unused.pop(name)

        def take_branch(branch: str) -> list[Dense]:
            layers: list[Dense] = []
            while f"{(layer := f'{branch}.{len(layers)}')}.bias" in unused or f"{layer}.weight" in unused:
                layers.append(Dense(take(f"{layer}.weight"), take(f"{layer}.bias")))
            return layers

        trunk, policy, value = map(take_branch, BRANCHES)
        normaliser = None if clip is None else Normaliser(take("normaliser.mean"), take("normaliser.scale"), clip)
        if unused:
            raise ValueError(f"its architecture has no place for the tensor {min(unused)!r}")
        return cls.of(trunk, policy, value, activation, normaliser)

    @property
    def input_size(self) -> int:
        return int((*self.trunk, *self.policy)[0].weight.shape[1])

    @property
    def action_count(self) -> int:
        return len(self.policy[-1].bias)

    @property
    def _branches(self) -> dict[str, tuple[Dense, ...]]:
        return dict(zip(BRANCHES, (self.trunk, self.policy, self.value), strict=True))

    @property
    def tensors(self) -> dict[str, Array]:
        tensors = {}
        for branch, layers in self._branches.items():
            for number, layer in enumerate(layers):
                tensors[f"{branch}.{number}.weight"] = layer.weight
                tensors[f"{branch}.{number}.bias"] = layer.bias
        if self.normaliser is not None:
            tensors["normaliser.mean"] = self.normaliser.mean
            tensors["normaliser.scale"] = self.normaliser.scale
        return tensors

    @property
    def architecture(self) -> dict[str, Any]:
        widths = {branch: [len(layer.bias) for layer in layers] for branch, layers in self._branches.items()}
        clip = None if self.normaliser is None else float(self.normaliser.clip)
        return {"kind": self.kind, "activation": self.activation, **widths, "clip": clip}

    @functools.cached_property
    def digest(self) -> str:
        plan, parameters, _ = self._packed
        return hashlib.sha256(repr(plan["layers"].tolist()).encode() + parameters.tobytes()).hexdigest()

    def forward(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        logits = np.empty((len(observations), self.action_count), np.float32)
        values = np.empty(len(observations), np.float32)
        forward.run_batch(*self.arrays(), observations.reshape(len(observations), self.input_size), logits, values)
        return Outputs(logits, values, memory)

    def arrays(self, deterministic: bool = False) -> tuple[Array, Array, Array, Array]:
        """Return the plan, the parameters and fresh scratch arrays, as `core/forward.py` takes them."""
        plan, parameters, work_size = self._packed
        if deterministic:
            plan = plan.copy()
            plan["deterministic"] = True
        return plan, parameters, np.empty(work_size, np.float32), np.empty(work_size, np.int64)

    @functools.cached_property
    def _packed(self) -> _Packed:
        """Lay out the parameters in one array, and give each layer's outputs a place in the work array."""
        plan = np.zeros(1, forward.PLAN)
        plan["inputs"] = self.input_size
        pieces: list[Array] = []
        if self.normaliser is not None:
            plan["normalises"] = True
            plan["clip"] = min(self.normaliser.clip, float(np.finfo(np.float32).max))
            pieces += [self.normaliser.mean, self.normaliser.scale]
        work_size = self.input_size
        layer_count = 0
        trunk_output = 0
        for branch, layers in self._branches.items():
            source = trunk_output
            for number, (weight, bias) in enumerate(layers, start=1):
                layer = plan["layers"][0, layer_count]
                is_head = branch != "trunk" and number == len(layers)
                layer["activation"] = forward.IDENTITY if is_head else forward.ACTIVATIONS.index(self.activation)
                layer["outputs"], layer["inputs"] = weight.shape
                layer["source"] = source
                layer["target"] = work_size
                layer["start"] = sum(map(len, pieces))
                pieces += [bias, weight.T.ravel()]
                source = work_size
                work_size += len(bias)
                layer_count += 1
            if branch == "trunk":
                trunk_output = source
            elif branch == "policy":
                plan["logits"] = source
                plan["policy_layers"] = layer_count
            else:
                plan["value"] = source
                plan["all_layers"] = layer_count
        return _Packed(plan, np.concatenate(pieces), work_size)

    def __reduce__(self) -> tuple[Any, ...]:
        # The packed copy of the weights is left out, which halves what is sent to worker processes.
        return type(self), (self.trunk, self.policy, self.value, self.activation, self.normaliser)


def _copy_layers(branch: str, layers: Sequence[Dense]) -> tuple[Dense, ...]:
    return tuple(
        Dense(checked_copy(f"a {branch} weight", weight, 2), checked_copy(f"a {branch} bias", bias, 1))
        for weight, bias in layers
    )


def _check_chain(layers: Sequence[Dense], input_size: int) -> None:
    width = input_size
    for weight, bias in layers:
        if weight.shape != (len(bias), width):
            raise ValueError(f"a weight of shape {weight.shape} doesn't join {width} inputs to {len(bias)} units")
        width = len(bias)
