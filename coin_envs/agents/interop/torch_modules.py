"""Torch modules that give every kind of torch network the one signature that we run and export.

Exported files name their weights by attribute, and `compat.py` reads old pickles' attributes.
"""

import inspect
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ...core.jit.compiling import Array
from ...utils import checks
from ..networks.mlp import Mlp
from ..policy import MAX_MEMORY_SIZE
from .library_internals import replace_run_lstm, run_lstm, uncompiled

ACTIVATIONS: dict[str, type[nn.Module]] = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "elu": nn.ELU,
    "leaky_relu": nn.LeakyReLU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "identity": nn.Identity,
}

Layers = Sequence[tuple[Array, Array]]
"""The weight and the bias of each dense layer."""
Decision = tuple[Tensor, Tensor, Tensor | None]
"""Logits, the next memory, and the values if they were asked for."""


class DecisionModule(nn.Module):
    """Makes one decision in each of n games: `forward(observations, masks, memory, with_values) -> Decision`."""

    memory_size = 0
    has_values = True

    def prepare_export(self) -> None:
        """Replace whatever the ONNX exporter can't trace. The exporter calls this on its own copy of the module."""


class Stage(nn.Module):
    """Repeats what an env wrapper did to observations: `forward(observations, memory) -> (observations, memory)`."""

    memory_size = 0


class Reshape(Stage):
    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shape = shape

    def forward(self, observations: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        return observations.reshape(-1, *self.shape), memory


class Normalise(Stage):
    """Normalises as VecNormalize does, in float64: a nearly constant feature's rounding error is scaled up 10,000x."""

    mean: Tensor
    scale: Tensor

    def __init__(self, mean: Array, scale: Array, clip: float) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float64))
        self.register_buffer("scale", torch.tensor(scale, dtype=torch.float64))
        self.clip = min(clip, torch.finfo(torch.float32).max)

    def forward(self, observations: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        return ((observations.double() - self.mean) * self.scale).float().clamp(-self.clip, self.clip), memory


class StackFrames(Stage):
    """Stacks frames. The memory holds the earlier frames, the oldest first, and then a 1 once the game has begun.

    The frames are joined along `axis`, or along a new one if that is None. A game starts with copies of `padding`, or
    of its first frame if that is None.
    """

    padding: Tensor | None

    def __init__(self, shape: tuple[int, ...], count: int, axis: int | None, padding: Array | None) -> None:
        super().__init__()
        self.shape = shape
        self.count = count
        self.axis = axis
        self.register_buffer("padding", None if padding is None else torch.tensor(padding).float().reshape(1, -1))
        self.memory_size = (count - 1) * math.prod(shape) + 1

    def forward(self, observations: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        frame = observations.flatten(1)
        has_begun = memory[:, -1:]
        padding = (frame if self.padding is None else self.padding).repeat(1, self.count - 1)
        frames = torch.cat([torch.where(has_begun > 0, memory[:, :-1], padding), frame], 1)
        memory = torch.cat([frames[:, frame.shape[1] :], torch.ones_like(has_begun)], 1)
        frames = frames.reshape(-1, self.count, *self.shape)
        return frames if self.axis is None else torch.cat(frames.unbind(1), self.axis), memory


STAGES: dict[str, type[Stage]] = {"reshape": Reshape, "normalise": Normalise, "stack": StackFrames}
"""The class for each kind of `sb3_env.Wrapper`."""


class Staged(DecisionModule):
    """Applies stages, the innermost wrapper's first, and then a module. Its memory is all of theirs, joined."""

    def __init__(self, stages: Sequence[Stage], step: DecisionModule) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)
        self.step = step
        self.sizes = [stage.memory_size for stage in stages] + [step.memory_size]
        self.memory_size = sum(self.sizes)
        self.has_values = step.has_values

    def prepare_export(self) -> None:
        self.step.prepare_export()

    def forward(self, observations: Tensor, masks: Tensor, memory: Tensor, with_values: bool) -> Decision:
        parts = [memory[:, sum(self.sizes[:number]) :][:, :size] for number, size in enumerate(self.sizes)]
        for number, stage in enumerate(self.stages):
            observations, parts[number] = stage(observations, parts[number])
        logits, parts[-1], values = self.step(observations, masks, parts[-1], with_values)
        return logits, torch.cat([part for part in parts if part.shape[1]] or [memory], 1), values


class ActorCritic(DecisionModule):
    """An SB3 policy, asked through its own `get_distribution`. The memory holds the states of its LSTMs, if any."""

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy
        self.takes_masks = "action_masks" in inspect.signature(policy.get_distribution).parameters
        if hasattr(policy, "lstm_actor"):
            self.layers = policy.lstm_actor.num_layers
            self.width = policy.lstm_actor.hidden_size
            self.memory_size = (2 if policy.lstm_critic is None else 4) * self.layers * self.width

    def prepare_export(self) -> None:
        if self.memory_size:
            # SB3's version has data-dependent control flow, which ONNX can't trace.
            replace_run_lstm(self.policy, _one_step)

    def forward(self, observations: Tensor, masks: Tensor, memory: Tensor, with_values: bool) -> Decision:
        if not self.memory_size:
            values = self.policy.predict_values(observations).flatten() if with_values else None
            return self.logits(observations, masks), memory, values
        states = _unpacked(memory, self.layers, self.width)
        starts = torch.zeros_like(memory[:, 0])
        logits, next_states = self.recurrent_logits(observations, masks, states, starts)
        values = self.policy.predict_values(observations, states[-2:], starts).flatten() if with_values else None
        return logits, _packed(next_states), values

    def logits(self, observations: Tensor, masks: Tensor) -> Any:
        keywords = {"action_masks": masks} if self.takes_masks else {}
        return self.policy.get_distribution(observations, **keywords).distribution.logits

    def recurrent_logits(self, observations: Tensor, masks: Tensor, states: Sequence[Tensor], starts: Tensor) -> Any:
        """Return the logits, and the next states of the actor's LSTM followed by those of the critic's, if any."""
        policy = self.policy
        keywords = {"action_masks": masks} if self.takes_masks else {}
        distribution, next_states = policy.get_distribution(observations, states[:2], starts, **keywords)
        if policy.lstm_critic is not None:
            features = policy.vf_features_extractor(observations)
            next_states = *next_states, *run_lstm(policy, policy.lstm_critic, features, states[2:], starts)[1]
        return distribution.distribution.logits, next_states


class StockActorCritic(ActorCritic):
    """An `ActorCritic` for a policy that overrides none of SB3's methods.

    It builds no distribution objects, and so plays two or three times as fast.
    """

    def logits(self, observations: Tensor, masks: Tensor) -> Any:
        return self._head(self.policy.pi_features_extractor(observations))

    def recurrent_logits(self, observations: Tensor, masks: Tensor, states: Sequence[Tensor], starts: Tensor) -> Any:
        policy = self.policy
        features = policy.pi_features_extractor(observations)
        latent, next_states = _lstm_layers(features, states[:2], policy.lstm_actor.all_weights)
        if policy.lstm_critic is not None:
            features = features if policy.share_features_extractor else policy.vf_features_extractor(observations)
            next_states = *next_states, *_lstm_layers(features, states[2:], policy.lstm_critic.all_weights)[1]
        return self._head(latent), next_states

    def _head(self, features: Tensor) -> Any:
        return self.policy.action_net(self.policy.mlp_extractor.forward_actor(features))


class Perceptron(DecisionModule):
    """One of our MLPs in torch, for exporting it."""

    def __init__(self, network: Mlp) -> None:
        super().__init__()
        self.trunk = dense_layers(network.trunk, network.activation, ends_in_head=False)
        self.policy = dense_layers(network.policy, network.activation)
        self.value = dense_layers(network.value, network.activation)
        self.has_values = network.has_values

    def forward(self, observations: Tensor, masks: Tensor, memory: Tensor, with_values: bool) -> Decision:
        features = self.trunk(observations.flatten(1))
        return self.policy(features), memory, self.value(features).flatten() if with_values else None


class StockLstm(DecisionModule):
    """sb3-contrib's MlpLstmPolicy from its weights alone, with its memory laid out as in `ActorCritic`.

    `actor` and `critic` list each LSTM layer's weights. A critic without an LSTM passes the observation through the
    layer `critic_input`, or reads the actor's output if there is none.
    """

    def __init__(
        self,
        actor: list[list[Array]],
        critic: list[list[Array]],
        critic_input: Layers,
        policy: Layers,
        value: Layers,
        activation: str,
    ) -> None:
        super().__init__()
        self.actor, self.critic = (
            nn.ModuleList(nn.ParameterList(map(_fixed, layer)) for layer in layers) for layers in (actor, critic)
        )
        self.shares = not critic_input
        self.policy = dense_layers(policy, activation)
        self.value = nn.Sequential(dense_layers(critic_input, activation), dense_layers(value, activation))
        self.width = len(actor[0][0]) // 4
        size = 2 * (len(actor) + len(critic)) * self.width
        self.memory_size = checks.whole_number("the size of its memory", size, 1, MAX_MEMORY_SIZE)

    def forward(self, observations: Tensor, masks: Tensor, memory: Tensor, with_values: bool) -> Decision:
        features = observations.flatten(1)
        states = _unpacked(memory, len(self.actor), self.width)
        for_policy, next_states = _lstm_layers(features, states[:2], self.actor)
        for_value = for_policy if self.shares else features
        if len(self.critic):
            for_value, critic_states = _lstm_layers(features, states[2:], self.critic)
            next_states = *next_states, *critic_states
        return self.policy(for_policy), _packed(next_states), self.value(for_value).flatten() if with_values else None


class UserModule(DecisionModule):
    """A user's own module, with the signature that `docs/agents.md` gives."""

    def __init__(self, module: nn.Module, observations: Tensor, masks: Tensor) -> None:
        super().__init__()
        module = uncompiled(module)
        self.module = module
        self.memory_size = checks.whole_number("memory_size", getattr(module, "memory_size", 0), 0, MAX_MEMORY_SIZE)
        self.takes_masks = "action_masks" in inspect.signature(module.forward).parameters
        self.has_values = self(observations, masks, torch.zeros(len(masks), self.memory_size), True)[2] is not None

    def weights(self) -> dict[str, Tensor]:
        """List the user's parameters and buffers. One that several layers share is listed under each of its names."""
        parameters = self.module.named_parameters(remove_duplicate=False)
        return dict(parameters) | dict(self.module.named_buffers(remove_duplicate=False))

    def forward(self, observations: Tensor, masks: Tensor, memory: Tensor, with_values: bool) -> Decision:
        inputs = [observations, masks] if self.takes_masks else [observations]
        if not self.memory_size:
            answer = self.module(*inputs)
            logits, *values = [answer] if isinstance(answer, Tensor) else answer
        elif self.takes_masks:
            logits, memory, *values = self.module(observations, action_masks=masks, memory=memory)
        else:
            logits, memory, *values = self.module(observations, memory)
        return logits, memory, values[0].flatten() if values else None


def dense_layers(layers: Layers, activation: str, ends_in_head: bool = True) -> nn.Sequential:
    """Build torch modules for copies of dense layers. A head is a last layer that has no activation."""
    modules: list[nn.Module] = []
    for weight, bias in layers:
        # Initialising weights on a real device would advance torch's global generator.
        linear = nn.Linear(1, 1, device="meta")
        linear.weight = _fixed(weight)
        linear.bias = _fixed(bias)
        modules += [linear, ACTIVATIONS[activation]()]
    return nn.Sequential(*modules[: -1 if ends_in_head else None])


def _fixed(array: Array) -> nn.Parameter:
    return nn.Parameter(torch.tensor(array, dtype=torch.float32), requires_grad=False)


def _unpacked(memory: Tensor, layers: int, width: int) -> tuple[Tensor, ...]:
    """Split a memory into each LSTM's hidden state and cell state, each of shape (layers, games, width)."""
    return torch.unflatten(memory, 1, (-1, layers, width)).permute(1, 2, 0, 3).contiguous().unbind()


def _packed(states: Sequence[Tensor]) -> Tensor:
    return torch.stack(list(states)).permute(2, 0, 1, 3).flatten(1)


def _one_step(features: Tensor, states: Sequence[Tensor], _episode_starts: Tensor, lstm: Any) -> Any:
    return _lstm_layers(features, states, lstm.all_weights)


def _lstm_layers(features: Tensor, states: Sequence[Tensor], layers: Any) -> tuple[Tensor, tuple[Tensor, ...]]:
    """Run one time step of an LSTM, layer by layer. `nn.LSTM` takes several times as long for one step."""
    hiddens = []
    cells = []
    for number, weights in enumerate(layers):
        features, cell = torch.lstm_cell(features, (states[0][number], states[1][number]), *weights)
        hiddens.append(features)
        cells.append(cell)
    return features, (torch.stack(hiddens), torch.stack(cells))
