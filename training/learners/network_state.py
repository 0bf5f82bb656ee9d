"""What a checkpoint holds of a torch module, of an optimiser and of a learning-rate scheduler."""

import copy
import json
from collections.abc import Mapping
from typing import Any

import torch
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from coin_envs.utils import formats

from ..settings.migrations import version_1_optimizer_state

_WEIGHTS = "weights"
_AVERAGE = "average"


class NetworkState:
    """A module in training. Its *weights* are its parameters and its buffers, such as a batch norm's statistics.

    Args:
        averaging_steps: The steps to average the weights over, or 0 for no average.
        prefix: Starts each of its keys in a checkpoint, to tell them from those of the learner's other modules.

    Attributes:
        latest: The module that the optimiser trains.
        averaged: The module to take snapshots from. With `averaging_steps`, it is a copy that holds a moving average
            of the weights. In self-play the weights cycle around a mixed equilibrium, and their average is closer to
            it. Without `averaging_steps`, it is `latest` itself.
    """

    def __init__(
        self, module: torch.nn.Module, optimizer: Optimizer | None, averaging_steps: float, prefix: str
    ) -> None:
        self.latest = module
        self.averaged = copy.deepcopy(module) if averaging_steps else module
        self.optimizer = optimizer
        self._averaging_steps = averaging_steps
        self._prefix = prefix

    def update_average(self, steps_before: int, new_steps: int) -> None:
        """Move the average towards the latest weights, after an update that learned from `new_steps` steps."""
        if self.averaged is self.latest:
            return
        # This is a plain mean until the window has filled, and an exponential moving average after that.
        rate = min(1.0, new_steps / min(steps_before + new_steps, self._averaging_steps))
        averages = _weights_of(self.averaged)
        with torch.no_grad():
            for name, latest in _weights_of(self.latest).items():
                if latest.is_floating_point():
                    averages[name].lerp_(latest, rate)
                else:
                    averages[name].copy_(latest)

    def checkpoint(self) -> dict[str, torch.Tensor]:
        """Give each weight as `weights/NAME`, its average as `average/NAME`, and the optimiser's state."""
        parts = {_WEIGHTS: self.latest} | ({} if self.averaged is self.latest else {_AVERAGE: self.averaged})
        tensors = {
            f"{self._prefix}{part}/{name}": weights.detach()
            for part, module in parts.items()
            for name, weights in _weights_of(module).items()
        }
        if self.optimizer is not None:
            tensors |= OptimizerState(self.optimizer, f"{self._prefix}optimizer").checkpoint()
        return tensors

    def restore(self, tensors: Mapping[str, torch.Tensor]) -> None:
        """Load what `checkpoint` gave. Keys that belong to anything else are ignored."""
        averages = _weights_of(self.averaged)
        for name, weights in _weights_of(self.latest).items():
            stored = tensors.get(f"{self._prefix}{_WEIGHTS}/{name}")
            if stored is None or stored.shape != weights.shape:
                raise ValueError(f"it has no weights {self._prefix}{name} that fit the run's learner and config")
            with torch.no_grad():
                averages[name].copy_(tensors.get(f"{self._prefix}{_AVERAGE}/{name}", stored))
                weights.copy_(stored)
            if self.optimizer is not None and (state := version_1_optimizer_state(tensors, self._prefix, name)):
                self.optimizer.state[weights] = {key: tensor.to(weights.device) for key, tensor in state.items()}
        if self.optimizer is not None:
            OptimizerState(self.optimizer, f"{self._prefix}optimizer").restore(tensors)


class OptimizerState:
    """The whole `state_dict` of an optimiser or a scheduler, as JSON under `NAME.state` with its tensors beside it."""

    def __init__(self, owner: Optimizer | LRScheduler, name: str) -> None:
        self._owner = owner
        self._key = f"{name}.state"

    def checkpoint(self) -> dict[str, torch.Tensor]:
        tensors: dict[str, torch.Tensor] = {}

        def encode(value: Any) -> Any:
            if isinstance(value, torch.Tensor):
                tensors[key := f"{self._key}/{len(tensors)}"] = value
                return {"tensor": key}
            if isinstance(value, Mapping):  # JSON's own objects would turn numeric keys into text.
                return {"items": [[key, encode(each)] for key, each in value.items()]}
            if isinstance(value, list | tuple):
                return list(map(encode, value))
            if value is None or isinstance(value, int | float | str):
                return value
            raise ValueError(f"a checkpoint can't hold the {type(value).__name__} in {self._key}")

        text = json.dumps(encode(self._owner.state_dict()))
        return tensors | {self._key: torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)}

    def restore(self, tensors: Mapping[str, torch.Tensor]) -> None:
        def decode(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(decode, value))
            if not isinstance(value, dict):
                return value
            return (
                tensors[value["tensor"]] if "tensor" in value else {key: decode(each) for key, each in value["items"]}
            )

        if self._key in tensors:  # A checkpoint of version 1 has only the tensors that `NetworkState` finds.
            self._owner.load_state_dict(decode(formats.load_json(tensors[self._key].numpy().tobytes())))


def _weights_of(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    """List the parameters and buffers by name. One that several layers share is listed once."""
    return dict(module.named_parameters()) | dict(module.named_buffers())
