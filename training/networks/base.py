"""What the trainer asks of a network."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

import coin_envs
from coin_envs.core.jit.compiling import Array
from coin_envs.utils.state_keeper import StateKeeper

from ..algorithms.rollout import Rollout

_ILLEGAL_LOGIT = -1e8
_TRAINING_ONLY = ("aux.", "onlooker.")


class Minibatch(NamedTuple):
    members: Array
    """The decisions in it or, for a network with a memory, the sequences of them."""
    replay: Callable[[Array], tuple[Array, torch.Tensor]]
    """Takes any of the members. Gives their rows in the rollout's flat arrays, and `outputs` by the latest weights."""


class LeaguePolicy(MaskableActorCriticPolicy):
    """A Stable-Baselines3 policy that also has the trainer's faster entry points.

    Args:
        game: The keywords of `coin_envs.network_agent` for its game: `id`, `observation` and the rule options.
        aux_size: How many numbers it also learns to predict. Only training uses them.
    """

    kind: ClassVar[str]
    memory_size = 0
    onlooker: "LeaguePolicy | None"

    def __init__(
        self, *arguments: Any, game: Mapping[str, Any] | None = None, aux_size: int = 0, **keywords: Any
    ) -> None:
        self.game, self.aux_size = dict(game or {}), aux_size
        super().__init__(*arguments, **keywords)
        self.onlooker = None
        if aux_size:
            self.aux = linear_layer(self.head_width(), aux_size, gain=0.5)
            self.optimizer.add_param_group({"params": list(self.aux.parameters())})

    def add_onlooker(self, onlooker: "LeaguePolicy") -> None:
        """Train and checkpoint, along with this network, one that predicts its choices for `leak_cost`."""
        self.onlooker = onlooker
        self.optimizer.add_param_group({"params": list(onlooker.parameters())})

    def head_width(self) -> int:
        return int(cast(list[int], self.net_arch)[-1])

    def with_aux(self, outputs: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        """Put the predictions between the logits and the value, in an update."""
        if not (self.aux_size and torch.is_grad_enabled()):
            return outputs
        return torch.cat([outputs[:, :-1], self.aux(features.float()), outputs[:, -1:]], 1)

    def playing_weights(self) -> dict[str, torch.Tensor]:
        return {name: tensor for name, tensor in self.state_dict().items() if not name.startswith(_TRAINING_ONLY)}

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"game": self.game}

    def outputs(self, observations: torch.Tensor, masks: Array) -> torch.Tensor:
        """Each row's logits and then its value, as float32. The logits of illegal actions may be anything."""
        raise NotImplementedError

    def step(self, observations: torch.Tensor, masks: Array, memory: Array) -> tuple[Array, Array]:
        """`outputs` and the new memory, for one decision in each game."""
        return self.outputs(observations, masks).numpy(), memory

    def minibatches(self, rollout: Rollout, size: int, rng: np.random.Generator) -> list[Minibatch]:
        """One pass over a rollout."""

        def replay(rows: Array) -> tuple[Array, torch.Tensor]:
            return rows, self.outputs(rollout.observations_at(rows), rollout.masks_at(rows))

        usable = rollout.usable_rows()
        return [Minibatch(rows, replay) for rows in np.array_split(rng.permutation(usable), -(-len(usable) // size))]

    def file_tensors(self) -> dict[str, torch.Tensor]:
        """The weights, by their names in an agent file."""
        return self.playing_weights()

    def agent(self, name: str) -> Any:
        """A frozen copy that plays without torch."""
        tensors = {key: tensor.detach().numpy() for key, tensor in self.file_tensors().items()}
        return coin_envs.network_agent(kind=self.kind, tensors=tensors, name=name, **self.game)

    def start_from(self, agent: Any) -> None:
        """Take an agent's weights. `settings.start` has checked that they fit."""
        for key, tensor in self.file_tensors().items():
            tensor.detach().copy_(torch.from_numpy(agent.tensors[key]))


class OwnLayersPolicy(LeaguePolicy):
    """A network with none of Stable-Baselines3's layers. `predict` goes through a copy as an agent."""

    net_arch: list[int]

    def make_layers(self) -> None:
        raise NotImplementedError

    def _build(self, lr_schedule: Any) -> None:
        self.make_layers()
        self._state_keeper = StateKeeper()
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
        agent.rng = np.random.default_rng(int(torch.randint(2**62, ())))  # So that SB3's seed fixes the draws
        state = self._state_keeper.recall(state, episode_start)
        actions, state = agent.predict(observation, state, episode_start, deterministic, action_masks)
        self._state_keeper.keep(state, np.size(episode_start))
        return actions, state

    def _refuse(self, *_arguments: Any, **_keywords: Any) -> Any:
        raise NotImplementedError(
            f"the {self.kind} network can predict, but only coin-train can train it: resume its run, or start a new one"
            " with --set init=AGENT"
        )

    forward = evaluate_actions = get_distribution = predict_values = _refuse


def legal_log_probabilities(outputs: torch.Tensor, masks: Array) -> torch.Tensor:
    """An illegal action's is hugely negative but finite, so that 0 times it is 0."""
    return outputs[:, : masks.shape[1]].masked_fill(torch.from_numpy(~masks), _ILLEGAL_LOGIT).log_softmax(1)


def linear_layer(inputs: int, outputs: int, gain: float = 2**0.5, bias: bool = True) -> torch.nn.Linear:
    layer = torch.nn.Linear(inputs, outputs, bias)
    LeaguePolicy.init_weights(layer, gain)
    return layer


def head_layer(inputs: int, outputs: int) -> torch.nn.Linear:
    """Its last output is the value. The others start near zero, so that the first policy is nearly uniform."""
    layer = linear_layer(inputs, outputs, gain=0.5)
    layer.weight.detach()[:-1] *= 0.02
    return layer
