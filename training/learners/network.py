"""The config's network, in the form that any learner can train."""

from typing import Any, NamedTuple

import numpy as np
import torch

import coin_envs
from coin_envs.core.jit.compiling import Array

from ..networks.base import VALUE, LeaguePolicy, legal_log_probabilities
from ..settings.schema import Config


class Outputs(NamedTuple):
    """A network's outputs for one decision in each of n games."""

    logits: torch.Tensor
    """The unmasked outputs, of shape (n, actions). A Q-learner can take them as its action values."""
    log_probabilities: torch.Tensor
    """The log-softmax over the legal actions. An illegal action gets about -1e8, since 0 * -inf is NaN."""
    values: torch.Tensor
    """The expected rewards, of shape (n,)."""
    memory: torch.Tensor
    """The memory for each game's next decision by the same seat, of shape (n, memory_size)."""


class Network:
    """The config's network with its optimiser, whatever its architecture. `Learner.new_network` makes one.

    Attributes:
        module: The torch module, for its `parameters()` and `state_dict()`.
        averaged: A copy of it that holds the average of its weights, or `module` itself without `averaging`.
        optimizer: Its optimiser, as the config's `optimizer` says.
        memory_size: The length of its memory, or 0 if it has none.
    """

    def __init__(self, config: Config, module: LeaguePolicy, averaged: LeaguePolicy, rng: np.random.Generator) -> None:
        self.module = module
        self.optimizer = module.optimizer
        self.memory_size = module.memory_size
        self.averaged = averaged
        self._parameters = list(module.parameters())
        self._max_grad_norm = config.max_grad_norm
        self._rng = rng

    def __call__(self, observations: Any, action_masks: Any, memory: Any = None) -> Outputs:
        """Run the latest weights on one decision in each of n games. The arguments may be arrays or tensors.

        Args:
            observations: Of shape (n, *observation shape).
            action_masks: The legal actions, of shape (n, actions).
            memory: Of shape (n, memory_size). The default is zeros, as at a seat's first decision.

        Returns:
            The tensors `logits`, `log_probabilities`, `values` and `memory`.
        """
        masks = np.ascontiguousarray(torch.as_tensor(action_masks, dtype=torch.bool).numpy())
        inputs = torch.as_tensor(observations, dtype=torch.float32).flatten(1).contiguous()
        memory = torch.zeros(len(masks), self.memory_size) if memory is None else torch.as_tensor(memory).float()
        outputs, memory = self.module.step(inputs, masks, memory)
        return Outputs(outputs[:, : masks.shape[1]], legal_log_probabilities(outputs, masks), outputs[:, VALUE], memory)

    def sample(self, log_probabilities: torch.Tensor) -> Array:
        """Draw an action for each row of log probabilities, with random numbers that the run's seed fixes."""
        # The largest of the log probabilities plus Gumbel noise is a sample from their distribution.
        noise = self._rng.gumbel(size=log_probabilities.shape)
        return np.asarray((log_probabilities.detach().numpy() + noise).argmax(axis=1))

    def minimise(self, loss: torch.Tensor, learning_rate: float, max_grad_norm: float | None = None) -> None:
        """Take one step of the optimiser, with the gradient clipped to `max_grad_norm`, which defaults to the config's.

        For the config's schedule, give `config.learning_rate * learner.progress_remaining` as the learning rate.
        """
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate
        self.optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        norm = torch.nn.utils.clip_grad_norm_(self._parameters, max_grad_norm or self._max_grad_norm, foreach=True)
        if not norm.isfinite():
            raise ValueError("the gradient of the loss is NaN or infinite")
        self.optimizer.step()

    def load(self, agent: coin_envs.Agent) -> None:
        """Take the weights of an agent that has this architecture, such as `train_response` gives."""
        self.module.load_agent_weights(agent)

    def agent(self, name: str) -> coin_envs.Agent:
        """Make a frozen copy that can play, from the averaged weights if this network has them."""
        return self.averaged.agent(name)
