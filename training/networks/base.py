"""The base classes of the trainer's networks."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, cast

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

import coin_envs
from coin_envs.agents.networks.agent import NetworkAgent
from coin_envs.core.jit.compiling import Array

VALUE = -1
"""The value's column in a network's outputs. The logits come first."""

Player = Callable[[Array, Array, Array], tuple[Array, Array]]
"""Maps observations, action masks and memory to a network's outputs and the next memory, without gradients."""

ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}

_ILLEGAL_LOGIT = -1e8
_TRAINING_ONLY_PREFIXES = ("aux.", "onlooker.")


class LeaguePolicy(MaskableActorCriticPolicy):
    """A Stable-Baselines3 policy with extra methods that return raw logits and values, which the trainer uses.

    Those methods take and return tensors on the CPU, whichever device the weights are on.

    Args:
        game: The `id`, `observation` and rule options, as `coin_envs.network_agent` takes them.
        aux_size: The number of outputs of the auxiliary head, which exists only in training.
    """

    kind: ClassVar[str]
    """The architecture's name, in configs and in agent files."""
    memory_size = 0
    """The length of the recurrent state, or 0 for a network without one."""
    matmul_dtype = torch.float32
    """The type of the matrix products, in a network that has a choice."""
    user_code: str | None = None
    """How an error names the network, if it is a user's own."""
    onlooker: "LeaguePolicy | None"
    """With `leak_cost`, the network that predicts this one's actions from the other seat's observation.

    It is a submodule, so that it shares this network's optimiser and checkpoint.
    """

    def __init__(
        self, *arguments: Any, game: Mapping[str, Any] | None = None, aux_size: int = 0, **keywords: Any
    ) -> None:
        self.game = dict(game or {})
        self.aux_size = aux_size
        super().__init__(*arguments, **keywords)
        self.onlooker = None
        if aux_size:
            self.aux = linear_layer(self.head_width(), aux_size, gain=0.5)

    def head_width(self) -> int:
        """Give the width of the features that the output heads read."""
        return int(cast(list[int], self.net_arch)[-1])

    def with_aux(self, outputs: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        """Insert the auxiliary head's outputs between the logits and the value. Rollouts skip this head."""
        if not (self.aux_size and torch.is_grad_enabled()):
            return outputs
        return torch.cat([outputs[:, :VALUE], self.aux(features.float()), outputs[:, VALUE:]], 1)

    def playing_weights(self) -> dict[str, torch.Tensor]:
        """Give the `state_dict` without the auxiliary head and the onlooker."""
        weights = self.state_dict()
        return {name: tensor for name, tensor in weights.items() if not name.startswith(_TRAINING_ONLY_PREFIXES)}

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"game": self.game}

    def outputs(self, observations: torch.Tensor, masks: Array) -> torch.Tensor:
        """Run a network without memory. Each float32 row holds the unmasked logits, and then the value."""
        raise NotImplementedError

    def sequence_outputs(
        self, observations: torch.Tensor, masks: Array, batch_sizes: list[int], memory: Array
    ) -> torch.Tensor:
        """Run a recurrent network over sequences that are laid out as in a torch `PackedSequence`.

        Args:
            observations: Every sequence's first observation, then every second one, and so on, longest sequence first.
            masks: The legal actions, in the same order.
            batch_sizes: How many sequences have a first observation, how many a second, and so on.
            memory: The recurrent state that each sequence starts from.

        Returns:
            A row of logits and a value for each observation.
        """
        raise NotImplementedError

    def step(self, observations: torch.Tensor, masks: Array, memory: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Run the network for one decision in each game. Returns the outputs, and the next recurrent state."""
        return self.outputs(observations, masks), memory

    def player(self) -> Player:
        """Give a function that runs the present weights on arrays. It is good until they next change."""

        @torch.no_grad()
        def play(observations: Array, masks: Array, memory: Array) -> tuple[Array, Array]:
            outputs, next_memory = self.step(torch.from_numpy(observations).flatten(1), masks, torch.from_numpy(memory))
            return outputs.numpy(), next_memory.numpy()

        return play

    def file_tensors(self) -> dict[str, torch.Tensor]:
        """Give the weights under the names that they have in an agent file."""
        return self.playing_weights()

    def agent(self, name: str) -> NetworkAgent:
        """Make a frozen copy that plays without torch."""
        tensors = {key: tensor.detach().cpu().numpy() for key, tensor in self.file_tensors().items()}
        activation = self.activation_fn.__name__.lower()
        return coin_envs.network_agent(kind=self.kind, tensors=tensors, name=name, activation=activation, **self.game)

    def load_agent_weights(self, agent: Any) -> None:
        """Copy the weights of an agent that has the same architecture."""
        for key, tensor in self.file_tensors().items():
            tensor.detach().copy_(torch.from_numpy(agent.tensors[key]))


class OwnLayersPolicy(LeaguePolicy):
    """A network that builds its own layers in place of Stable-Baselines3's.

    Of the stock policy's methods only `predict` works, by way of a frozen copy of the network.
    """

    net_arch: list[int]
    _kept_state: Any = None

    def make_layers(self) -> None:
        raise NotImplementedError

    def _build(self, lr_schedule: Any) -> None:
        self.make_layers()
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> Any:
        agent = self.agent(type(self).__name__)
        # Seeding from torch makes SB3's `set_random_seed` fix the sampled actions.
        agent.rng = np.random.default_rng(int(torch.randint(2**62, ())))
        agent.kept_state = self._kept_state
        # As for any Stable-Baselines3 policy, a call with neither argument is a game's first.
        starts = True if state is None and episode_start is None else episode_start
        answer = agent.predict(observation, state, starts, deterministic, action_masks)
        self._kept_state = agent.kept_state
        return answer

    def _refuse(self, *_arguments: Any, **_keywords: Any) -> Any:
        raise NotImplementedError(
            f"the {self.kind} network can predict, but only coin-train can train it: resume its run, or start a new one"
            " with --set init=AGENT"
        )

    forward = evaluate_actions = get_distribution = predict_values = _refuse


def legal_log_probabilities(outputs: torch.Tensor, masks: Array) -> torch.Tensor:
    """Mask the logits and take their log-softmax. Illegal actions get a finite number, since 0 * -inf is NaN."""
    return outputs[:, : masks.shape[1]].masked_fill(torch.from_numpy(~masks), _ILLEGAL_LOGIT).log_softmax(1)


def linear_layer(inputs: int, outputs: int, gain: float = 2**0.5, bias: bool = True) -> torch.nn.Linear:
    layer = torch.nn.Linear(inputs, outputs, bias)
    LeaguePolicy.init_weights(layer, gain)
    return layer


def head_layer(inputs: int, outputs: int) -> torch.nn.Linear:
    """Make a layer whose last output is the value. The others start near 0, so the first policy is almost uniform."""
    layer = linear_layer(inputs, outputs, gain=0.5)
    layer.weight.detach()[:VALUE] *= 0.02
    return layer
