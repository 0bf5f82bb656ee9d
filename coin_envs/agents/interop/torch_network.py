"""A network that torch runs. This module is imported only once a spec has turned out to need torch."""

import copy
import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import torch

from ...core.game import Game
from ...core.jit.compiling import Array
from ..agent import one_line
from ..blueprint import Blueprint, network_blueprint
from ..networks.mlp import Dense, Mlp
from ..networks.network import CACHE_SIZED_BATCH, Network, Outputs
from ..policy import blueprint_of_code
from .library_internals import has_hooks, has_stock_methods, is_stock, uncompiled
from .torch_modules import (
    ACTIVATIONS,
    STAGES,
    ActorCritic,
    DecisionModule,
    Staged,
    StockActorCritic,
    StockLstm,
    UserModule,
)

# An SB3 policy keeps its last distribution in an attribute, so two threads must not run one at the same time.
_ONE_AT_A_TIME = threading.Lock()
# These attributes of an activation module don't change what it computes.
_IGNORED_SETTINGS = ("training", "inplace")


class TorchNetwork(Network):
    """Runs a `DecisionModule` on the CPU. The module must not be trained any further.

    Args:
        shape: The shape in which the module takes one observation.
        digest: A hash of its weights, or None if it runs a user's code, which a hash of the weights wouldn't cover.
    """

    max_batch_size = CACHE_SIZED_BATCH

    def __init__(
        self, module: DecisionModule, shape: tuple[int, ...], action_count: int, digest: str | None = None
    ) -> None:
        self.module = module.eval()
        self.shape = shape
        self.has_values = module.has_values
        self._action_count = action_count
        self._digest = digest

    @property
    def action_count(self) -> int:
        return self._action_count

    @property
    def memory_size(self) -> int:
        return self.module.memory_size

    @property
    def digest(self) -> str | None:
        return self._digest

    @property
    def module_weights(self) -> Mapping[str, Array]:
        weights = self.module.weights() if isinstance(self.module, UserModule) else {}
        return {name: tensor.numpy() for name, tensor in weights.items()}

    def forward(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        # The masks and the memory are copied, because a user's module may change its inputs in place.
        inputs = map(torch.from_numpy, (observations.reshape(-1, *self.shape), masks.copy(), memory.copy()))
        with _ONE_AT_A_TIME, torch.no_grad():
            logits, next_memory, values = self.module(*inputs, with_values)
        return Outputs(logits.float().numpy(), None if values is None else values.numpy(), next_memory.numpy())


def torch_network(blueprint: Blueprint, game: Game) -> TorchNetwork:
    """Build the network for a blueprint of the kind `module`, `sb3` or `sb3 lstm`."""
    content = blueprint.content
    shape = blueprint.shape or game.layout.shape
    if blueprint.kind == "sb3 lstm":
        lstm = StockLstm(**content["layers"])
        return TorchNetwork(lstm, shape, len(content["layers"]["policy"][-1][1]), content["digest"])
    if blueprint.kind == "sb3":
        stages = [STAGES[name](*arguments) for name, *arguments in content["wrappers"]]
        policy = content["policy"]
        step = (StockActorCritic if has_stock_methods(policy) else ActorCritic)(policy)
        return TorchNetwork(Staged(stages, step), shape, int(policy.action_space.n))
    try:
        module = UserModule(content, torch.zeros(3, *shape), torch.ones(3, game.action_count, dtype=torch.bool))
    except Exception as error:
        raise ValueError(
            f"on 3 observations of shape {shape} (observation={game.observation!r}) it raised"
            f" {type(error).__name__}: {one_line(error)}. forward(observations) must give logits; or, with the"
            " attribute memory_size, forward(observations, memory) must give logits and memory"
        ) from error
    return TorchNetwork(module, shape, game.action_count)


def read_module(module: torch.nn.Module) -> Blueprint:
    """Copy a user's module. A plain `Sequential` of linear layers becomes one of our MLPs, which needs no torch."""
    blueprint = module_blueprint(module)
    try:
        mlp = _as_mlp(blueprint.content)
    except ValueError:
        return blueprint
    converted = network_blueprint(blueprint.name, mlp.architecture, mlp.tensors, (mlp.input_size,))
    return replace(converted, observation=blueprint.observation, names_observation=blueprint.names_observation)


def module_blueprint(module: torch.nn.Module) -> Blueprint:
    """Copy a module that torch is to run, by one of the `forward` methods in `docs/agents.md`."""
    return blueprint_of_code("module", frozen_module(module))


def _as_mlp(module: torch.nn.Module) -> Mlp:
    is_changed = any(has_hooks(part) or not is_stock(part, "forward") for part in module.modules())
    if type(module) is not torch.nn.Sequential or is_changed:
        raise ValueError("it runs code of its own")
    layers = list(module)
    if layers and type(layers[0]) is torch.nn.Flatten and _settings(layers[0]) == _settings(torch.nn.Flatten()):
        del layers[0]
    activations = activations_in(layers)
    if len(activations) > 1:
        raise ValueError("it mixes activations")
    linear = [layer for layer in layers if type(layer) is torch.nn.Linear]
    dense = [Dense(layer.weight.float().numpy(), layer.bias.float().numpy()) for layer in linear]
    return Mlp.of(dense[:-1], dense[-1:], [], min(activations, default="relu"))


def activations_in(layers: Iterable[torch.nn.Module]) -> set[str]:
    """Check that linear layers alternate with activations that our MLP has, and return the activations' names."""
    layers = [layer for layer in layers if type(layer) is not torch.nn.Dropout]
    activations = set()
    for number, layer in enumerate(layers):
        if number % 2 and (name := _activation_name(layer)):
            activations.add(name)
        elif number % 2 or type(layer) is not torch.nn.Linear or layer.bias is None:
            raise ValueError(f"it has the layer {' '.join(str(layer).split())}")
    if not len(layers) % 2:
        raise ValueError("its last layer is an activation")
    return activations


def _activation_name(layer: torch.nn.Module) -> str | None:
    """Return our name for an activation module that has its default settings, or None for any other module."""
    for name, kind in ACTIVATIONS.items():
        if type(layer) is kind and _settings(layer) == _settings(kind()):
            return name
    return None


def _settings(layer: torch.nn.Module) -> dict[str, Any]:
    return {key: value for key, value in vars(layer).items() if key[0] != "_" and key not in _IGNORED_SETTINGS}


def frozen_module(module: torch.nn.Module) -> Any:
    """Copy a module for playing: on the CPU, in evaluation mode, and without `torch.compile` or an optimiser."""
    module = uncompiled(module)
    # deepcopy takes these replacements, by the id of the original, in place of what it can't or need not copy.
    replacements: dict[int, Any] = {}
    for part in module.modules():
        for value in vars(part).values():
            last_distribution = getattr(value, "distribution", None)
            if isinstance(last_distribution, torch.distributions.Distribution):
                replacements[id(last_distribution)] = None
            elif isinstance(value, torch.optim.Optimizer):
                replacements[id(value)] = None
            elif isinstance(value, torch.Tensor) and not value.is_leaf:
                replacements[id(value)] = value.detach().clone()
    try:
        frozen = copy.deepcopy(module, replacements)
    except Exception as error:
        raise ValueError(f"{type(module).__name__} can't be copied ({error})") from None
    for part in list(frozen.modules()):
        for name, child in list(part.named_children()):
            setattr(part, name, uncompiled(child))
    return frozen.cpu().eval().requires_grad_(False)
