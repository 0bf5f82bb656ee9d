"""A torch network as an agent. Only loaders that have met a torch object import this."""

import copy
import threading
from typing import Any, Self

import torch

from ..core.game import Game
from ..core.jit.compiling import Array
from .network import Network
from .network_agent import NetworkAgent
from .runtime_agent import Outputs, RuntimeAgent, disagreement
from .torch_steps import Reshape, Staged, Step
from .trained import TrainedAgent

_ONE_AT_A_TIME = threading.Lock()
"""An SB3 policy keeps its last distribution in an attribute, so two threads can't share it."""


class TorchAgent(RuntimeAgent):
    """Runs a `Step` on the CPU, for all the games that wait on it.

    Args:
        name: The agent's name.
        step: The network, which nothing else may go on training.
        shape: The shape of one observation.
        actions: How many logits it gives.
        digest: A hash of its weights, if no code of the user's has a say in its play.
    """

    def __init__(self, name: str, step: Step, shape: tuple[int, ...], actions: int, digest: str | None = None) -> None:
        super().__init__(name, shape)
        self.step = step.eval()
        self.memory_size, self.has_values = step.memory_size, step.has_values
        self.candidate: Network | str = "it is not a multilayer perceptron"
        """A compiled network that may play as this one does, or the reason why there is none."""
        self._actions, self._digest = actions, digest
        self.try_out()

    @property
    def action_count(self) -> int:
        return self._actions

    @property
    def weights_digest(self) -> str | None:
        return self._digest

    def outputs(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        inputs = torch.from_numpy(observations), torch.from_numpy(masks.copy()), torch.from_numpy(memory.copy())
        with _ONE_AT_A_TIME, torch.no_grad():
            logits, next_memory, values = self.step(*inputs, with_values)
        return Outputs(logits.numpy(), next_memory.numpy(), None if values is None else values.numpy())

    def bind(self, game: Game) -> TrainedAgent:  # type: ignore[override]
        agent = copy.copy(self)
        if self.shape and self.observation in game.modes:
            layout = game.layout_of(self.observation)
            if self.shape == (layout.size,) != layout.shape:  # It was trained on flattened planes
                agent.step, agent.shape = Staged([Reshape(self.shape)], self.step), layout.shape
        return super(TorchAgent, agent).bind(game).compiled()

    def compiled(self) -> Self | NetworkAgent:
        """The candidate, if it plays as this agent does in its game; or else this agent."""
        if isinstance(self.candidate, str):
            return self
        model = copy.copy(self)
        model.deterministic = False
        twin = NetworkAgent(self.name, self.candidate, self.game.layout.shape)
        twin.observation, twin.game = self.observation, self.game
        if fault := disagreement(model, twin, self.game):
            self.candidate = f"it does more than its layers show: from theirs, {fault}"
            return self
        twin.deterministic = self.deterministic
        return twin


def frozen_module(module: torch.nn.Module) -> Any:
    """A copy for playing: on the CPU, in evaluation mode, and without `torch.compile` or an optimiser.

    Args:
        module: Any torch module, which is left as it is.

    Returns:
        The copy.
    """
    module = uncompiled(module)
    stand_ins: dict[int, Any] = {}
    for part in module.modules():
        for value in vars(part).values():
            last_distribution = getattr(value, "distribution", None)
            if isinstance(last_distribution, torch.distributions.Distribution):
                stand_ins[id(last_distribution)] = None
            elif isinstance(value, torch.optim.Optimizer):
                stand_ins[id(value)] = None
            elif isinstance(value, torch.Tensor) and not value.is_leaf:  # Left by training, and can't be copied
                stand_ins[id(value)] = value.detach().clone()
    twin = copy.deepcopy(module, stand_ins)
    for part in list(twin.modules()):
        for name, child in list(part.named_children()):
            setattr(part, name, uncompiled(child))
    return twin.cpu().eval().requires_grad_(False)


def uncompiled(module: Any) -> Any:
    """The module inside `torch.compile`, which would compile again for each copy and each size of batch.

    Args:
        module: A torch module, compiled or not.

    Returns:
        The plain module.
    """
    return getattr(module, "_orig_mod", module)
