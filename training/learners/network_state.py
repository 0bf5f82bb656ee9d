"""What most learners keep about a torch network: its optimiser, a moving average of its weights, and a checkpoint."""

import copy
from collections.abc import Mapping
from typing import Generic, TypeVar

import torch

from ..settings.schema import Config

_Network = TypeVar("_Network", bound=torch.nn.Module)
_WEIGHTS = "weights"
_AVERAGE = "average"
_SHAPED_LIKE_THE_PARAMETER = (_WEIGHTS, _AVERAGE, "exp_avg", "exp_avg_sq")


class NetworkState(Generic[_Network]):
    """A network in training. To hold several networks, pass them as one `torch.nn.ModuleDict`.

    Args:
        network: The network.
        optimizer: The optimiser, whose state must be tensors; or None to leave that state out of checkpoints.
        config: The run's config, which says how long to average over.

    Attributes:
        latest: The network that the optimiser trains.
        averaged: The network to take snapshots from. With `config.averaging`, it is a copy that holds a moving average
            of the weights. In self-play the weights cycle around a mixed equilibrium, and their average is closer to
            it. Without `config.averaging`, it is `latest` itself.
    """

    def __init__(self, network: _Network, optimizer: torch.optim.Optimizer | None, config: Config) -> None:
        self.latest = network
        self.averaged = copy.deepcopy(network) if config.averaging else network
        self._optimizer_state = {} if optimizer is None else optimizer.state
        self._window = config.averaging * config.total_steps

    def update_average(self, steps_before: int, new_steps: int) -> None:
        """Move the average towards the latest weights, after an update that learned from `new_steps` steps."""
        if self.averaged is self.latest:
            return
        # This is a plain mean until the window has filled, and an exponential moving average after that.
        rate = new_steps / min(steps_before + new_steps, self._window)
        with torch.no_grad():
            for average, latest in zip(self.averaged.parameters(), self.latest.parameters(), strict=True):
                average.lerp_(latest, min(1.0, rate))

    def checkpoint(self) -> dict[str, torch.Tensor]:
        """Give each parameter as `weights/NAME`, its average as `average/NAME`, and optimiser state as `KEY/NAME`."""
        tensors = {}
        for name, parameter in self.latest.named_parameters():
            tensors[f"{_WEIGHTS}/{name}"] = parameter.detach()
            if self.averaged is not self.latest:
                tensors[f"{_AVERAGE}/{name}"] = self.averaged.get_parameter(name).detach()
            for key, value in self._optimizer_state.get(parameter, {}).items():
                tensors[f"{key}/{name}"] = value
        return tensors

    def restore(self, tensors: Mapping[str, torch.Tensor]) -> None:
        for name, parameter in self.latest.named_parameters():
            state = {key.partition("/")[0]: tensor for key, tensor in tensors.items() if key.endswith(f"/{name}")}
            shapes = {state[key].shape for key in _SHAPED_LIKE_THE_PARAMETER if key in state}
            if _WEIGHTS not in state or shapes != {parameter.shape}:
                raise ValueError(f"the parameter {name} doesn't fit the network that the run's config describes")
            weights = state.pop(_WEIGHTS)
            with torch.no_grad():
                self.averaged.get_parameter(name).copy_(state.pop(_AVERAGE, weights))
                parameter.copy_(weights)
            self._optimizer_state[parameter] = state
