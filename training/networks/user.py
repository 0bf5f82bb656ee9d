"""A user's own torch module as the trainer's network. `docs/methods.md` says what the module must do."""

import copy
import weakref
from typing import Any

import torch

import coin_envs
from coin_envs.agents.interop.torch_modules import UserModule
from coin_envs.agents.interop.torch_network import module_blueprint
from coin_envs.core.jit.compiling import Array
from coin_envs.utils import checks

from ..settings.user_objects import UserObject
from .base import OwnLayersPolicy

_TRIAL_GAMES = 3
_SIGNATURES = (
    "forward(observations) must return (logits, values); or, with the attribute memory_size,"
    " forward(observations, memory) must return (logits, memory, values)"
)

_modules_in_use: weakref.WeakSet[torch.nn.Module] = weakref.WeakSet()


def new_module(make: UserObject, observation_space: Any, action_space: Any) -> torch.nn.Module:
    """Call the config's `network`, and check that it gives a module."""
    if isinstance(make.value, torch.nn.Module):
        raise ValueError(
            f"network must be a function (observation_space, action_space) that makes a module, and {make} is a module"
            " itself. A run needs several, so pass its class, or a lambda that makes one"
        )
    module = make.value(observation_space, action_space)
    if not isinstance(module, torch.nn.Module):
        raise ValueError(f"the network {make} must return a torch module, not {checks.shown(module)}")
    # A function may return the same module every time, but an exploiter must not train the learner's own weights.
    if module in _modules_in_use:
        module = copy.deepcopy(module)
    _modules_in_use.add(module)
    return module


class UserPolicy(OwnLayersPolicy):
    """Runs the module that `make` returns, and checks its outputs.

    The module is in training mode whenever torch records gradients. So dropout and batch norm act as in
    Stable-Baselines3: they are on in updates, and off in rollouts.
    """

    kind = "user"

    def __init__(self, *arguments: Any, make: UserObject, **keywords: Any) -> None:
        self._make = make
        super().__init__(*arguments, **keywords)

    def make_layers(self) -> None:
        module = new_module(self._make, self.observation_space, self.action_space)
        self.user_code = f"the network {self._make}"
        if not self._make.endswith(type(module).__name__):
            self.user_code += f" ({type(module).__name__})"
        observations = torch.zeros(_TRIAL_GAMES, *self._observation_shape)
        masks = torch.ones(_TRIAL_GAMES, int(self.action_space.n), dtype=torch.bool)  # type: ignore[attr-defined]
        with torch.no_grad():
            self.decision = UserModule(module.cpu().eval(), observations, masks)
        self.memory_size = self.decision.memory_size
        if not self.decision.has_values:
            raise ValueError(f"{self.user_code} gives no values: {_SIGNATURES}")
        if not any(parameter.requires_grad for parameter in module.parameters()):
            raise ValueError(f"{self.user_code} has no parameters to train")
        if self.aux_size and not self.memory_size:
            raise ValueError(
                f"aux_observation is predicted from the memory of a network of your own, and {self.user_code} has"
                " none: set aux_observation to None"
            )
        with torch.no_grad():
            self.outputs(observations, masks.numpy())

    @property
    def _observation_shape(self) -> tuple[int, ...]:
        return self.observation_space.shape or ()

    def head_width(self) -> int:
        return self.memory_size

    def outputs(self, observations: torch.Tensor, masks: Array) -> torch.Tensor:
        return self.step(observations, masks, torch.zeros(len(masks), self.memory_size))[0]

    def sequence_outputs(
        self, observations: torch.Tensor, masks: Array, batch_sizes: list[int], memory: Array
    ) -> torch.Tensor:
        state = torch.from_numpy(memory)
        outputs = []
        start = 0
        for count in batch_sizes:
            rows = slice(start, start + count)
            step_outputs, state = self.step(observations[rows], masks[rows], state[:count])
            outputs.append(step_outputs)
            start += count
        return torch.cat(outputs)

    def step(self, observations: torch.Tensor, masks: Array, memory: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        self._set_mode(len(masks))
        # The inputs are copied, because a user's module may change them in place.
        inputs = observations.reshape(-1, *self._observation_shape), torch.from_numpy(masks), memory
        copies = [tensor.to(self.device, copy=True) for tensor in inputs]
        logits, next_memory, values = self.decision(*copies, True)
        self._check_shape("logits", logits, masks.shape)
        self._check_shape("a next memory", next_memory, tuple(memory.shape))
        self._check_shape("values", values, (len(masks),))
        next_memory = next_memory.float()
        outputs = self.with_aux(torch.cat([logits, values[:, None]], 1).float(), next_memory).cpu()
        self._check_finite(outputs.detach(), masks)
        return outputs, next_memory.cpu()

    def _set_mode(self, count: int) -> None:
        self.decision.train(torch.is_grad_enabled())
        # Batch norm can't train on one row, which is all that remains at the end of a minibatch's longest sequence.
        if count == 1:
            for part in self.decision.modules():
                if isinstance(part, torch.nn.BatchNorm1d):
                    part.eval()

    def _check_shape(self, name: str, found: Any, shape: tuple[int, ...]) -> None:
        if not isinstance(found, torch.Tensor) or found.shape != shape:
            given = tuple(found.shape) if isinstance(found, torch.Tensor) else f"a {type(found).__name__}"
            raise ValueError(f"{self.user_code} must give {name} of shape {shape}, not {given}: {_SIGNATURES}")

    def _check_finite(self, outputs: torch.Tensor, masks: Array) -> None:
        if outputs.sum().isfinite():
            return
        # A module that sees the mask may give its illegal actions a logit of -inf.
        action_count = masks.shape[1]
        if not outputs[:, :action_count][torch.from_numpy(masks)].isfinite().all():
            raise ValueError(f"{self.user_code} gave NaN or infinite logits")
        if not outputs[:, action_count:].isfinite().all():
            raise ValueError(f"{self.user_code} gave NaN or infinite values")

    def agent(self, name: str) -> Any:
        agent = coin_envs.load_agent(module_blueprint(self.decision.module), **self.game)
        agent.name = name
        return agent

    def load_agent_weights(self, agent: Any) -> None:
        weights = self.decision.weights()
        for name, array in agent.module_weights.items():
            if name not in weights or weights[name].shape != array.shape:
                raise ValueError(
                    f"init must come from the same network, and {self.user_code} has no weight {name} of shape"
                    f" {array.shape}, as {agent.name!r} has"
                )
            weights[name].detach().copy_(torch.tensor(array))
