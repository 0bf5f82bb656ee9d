"""A frozen multilayer perceptron: a shared trunk, then a policy branch and a value branch."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ..core import forward
from ..core.jit.compiling import Array
from ..core.status import MAX_ACTIONS
from ..utils import checks

BRANCHES = ("trunk", "policy", "value")


class Dense(NamedTuple):
    weight: Array
    """Outputs by inputs, as in torch."""
    bias: Array


class Normaliser(NamedTuple):
    """An observation becomes `(observation - mean) * scale`, within plus and minus `clip`."""

    mean: Array
    scale: Array
    clip: float


def owned_floats(name: str, array: Array, dimensions: int) -> Array:
    if array.dtype.kind != "f" or array.ndim != dimensions or not array.size:
        raise ValueError(f"{name} must be a {dimensions}-dimensional array of floats, not {array.dtype} {array.shape}")
    with np.errstate(over="ignore", invalid="ignore"):
        owned = np.array(array, np.float32, order="C")
    if not np.isfinite(owned).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return owned


@dataclass(frozen=True, eq=False)
class Network:
    """Make one with `Network.of`. The last layer of the policy and of the value has no activation."""

    trunk: tuple[Dense, ...]
    policy: tuple[Dense, ...]
    value: tuple[Dense, ...]
    activation: str
    normaliser: Normaliser | None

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
        if not policy or not value or len(trunk) + len(policy) + len(value) > forward.MAX_LAYERS:
            raise ValueError(f"a network needs policy and value layers, and at most {forward.MAX_LAYERS} layers in all")
        trunk, policy, value = (
            tuple(
                Dense(owned_floats(f"a {name} weight", w, 2), owned_floats(f"a {name} bias", b, 1)) for w, b in layers
            )
            for name, layers in zip(BRANCHES, (trunk, policy, value), strict=True)
        )
        inputs = (*trunk, *policy)[0].weight.shape[1]
        for chain in ((*trunk, *policy), (*trunk, *value)):
            width = inputs
            for weight, bias in chain:
                if weight.shape != (len(bias), width):
                    raise ValueError(
                        f"a weight of shape {weight.shape} doesn't join {width} inputs to {len(bias)} units"
                    )
                width = len(bias)
        if width != 1:
            raise ValueError(f"the value must be one number, not {width}")
        if normaliser is not None:
            mean, scale = owned_floats("the mean", normaliser.mean, 1), owned_floats("the scale", normaliser.scale, 1)
            if not len(mean) == len(scale) == inputs:
                raise ValueError(f"the normaliser's statistics don't fit {inputs} inputs")
            normaliser = Normaliser(mean, scale, checks.positive_number("the normaliser's clip", normaliser.clip))
        return cls(trunk, policy, value, activation, normaliser)

    @property
    def inputs(self) -> int:
        return int((*self.trunk, *self.policy)[0].weight.shape[1])

    @property
    def outputs(self) -> int:
        return len(self.policy[-1].bias)

    @functools.cached_property
    def digest(self) -> str:
        plan, parameters, _ = self._packed
        return hashlib.sha256(repr(plan["layers"].tolist()).encode() + parameters.tobytes()).hexdigest()

    def arrays(self, deterministic: bool = False) -> tuple[Array, Array, Array, Array]:
        """The plan, parameters and scratch space that `core.forward` takes."""
        plan, parameters, work_size = self._packed
        if deterministic:
            plan = plan.copy()
            plan["deterministic"] = True
        return plan, parameters, np.empty(work_size, np.float32), np.empty(work_size, np.int64)

    def run(self, observations: Array, masks: Array, deterministic: bool = False) -> tuple[Array, Array]:
        """Action probabilities and values for flat float32 observations and bool masks."""
        assert observations.shape[1:] == (self.inputs,) and masks.shape == (len(observations), self.outputs)
        probabilities, values = np.zeros(masks.shape), np.empty(len(masks), np.float32)
        scratch = np.empty(MAX_ACTIONS + 1, np.uint8), np.empty(MAX_ACTIONS)
        forward.run_batch(*self.arrays(deterministic), *scratch, observations, masks, probabilities, values)
        return probabilities, values

    @functools.cached_property
    def _packed(self) -> tuple[Array, Array, int]:
        plan = np.zeros(1, forward.PLAN)
        plan["inputs"] = work_size = self.inputs
        pieces: list[Array] = []
        if self.normaliser is not None:
            plan["normalises"], plan["clip"] = True, min(self.normaliser.clip, float(np.finfo(np.float32).max))
            pieces += [self.normaliser.mean, self.normaliser.scale]
        count = trunk_output = 0
        for branch in BRANCHES:
            layers, source = getattr(self, branch), trunk_output
            for number, (weight, bias) in enumerate(layers, start=1):
                layer = plan["layers"][0, count]
                is_head = branch != "trunk" and number == len(layers)
                layer["activation"] = forward.IDENTITY if is_head else forward.ACTIVATIONS.index(self.activation)
                layer["outputs"], layer["inputs"] = weight.shape
                layer["source"], layer["target"], layer["start"] = source, work_size, sum(map(len, pieces))
                pieces += [bias, weight.T.ravel()]
                source, work_size, count = work_size, work_size + len(bias), count + 1
            if branch == "trunk":
                trunk_output = source
            elif branch == "policy":
                plan["logits"], plan["policy_layers"] = source, count
            else:
                plan["value"], plan["all_layers"] = source, count
        return plan, np.concatenate(pieces), work_size

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.trunk, self.policy, self.value, self.activation, self.normaliser)
