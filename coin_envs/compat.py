"""Everything that only serves files written by earlier releases: pickled pools, and Stable-Baselines3 zips.

The first three releases pickled a pool's own objects, and a pickle names each class by its module and name. Where such
a class still exists, its objects arrive with their old attributes. `OLD_NAMES` provides the other classes. `pool_data`
then converts those attributes to the data that a pool pickles as now.
"""

import importlib.machinery
import pkgutil
import sys
from abc import ABC
from collections.abc import Callable, Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

State = dict[str, Any]
"""The attributes of a pickled object."""

_ANY_NAME = "*"
_MLP = "coin_envs.agents.networks.mlp"
_GONE_MODULES = (
    *("adapters", "entity_agent", "lstm_agent", "network_agent", "policy_search", "torch_agent", "torch_steps"),
    *("trained", "users", "interop.torch_spec"),
)

OLD_NAMES: dict[str, Mapping[str, str | None]] = {
    **{f"coin_envs.agents.{module}": {_ANY_NAME: None} for module in _GONE_MODULES},
    "coin_envs.agents.bots": dict.fromkeys(["CautiousAgent", "GreedyAgent", "RandomAgent"]),
    "coin_envs.agents.loading": {"ShippedAgent": None},
    "coin_envs.agents.network": {"Network": f"{_MLP}:Mlp", _ANY_NAME: _MLP},
    "coin_envs.agents.onnx_agent": {"Graph": "coin_envs.agents.interop.onnx_network", _ANY_NAME: None},
    "coin_envs.agents.search": {"SearchAgent": None},
    "coin_envs.utils.state_keeper": {_ANY_NAME: None},
    # The zips that release 1's callbacks wrote also hold the trainer's games, which loading a model doesn't need.
    "coin_envs.core.tables": {_ANY_NAME: None},
    "coin_envs.envs.watching": {_ANY_NAME: None},
}
"""What stands for each class that an old file may name, by its old module and then by its old name.

That is a class's place, as "module:name" or, if it has kept its name, "module"; or None for a `Remains`.
"""


class Remains(ABC):  # noqa: B024
    """Holds the attributes of an object whose class is gone. It has `Agent`'s base, so that it can turn into one."""

    def __setstate__(self, state: State) -> None:
        revive(self, state)

    def __reduce__(self) -> tuple[Any, ...]:
        return SimpleNamespace, ()  # One may be left inside a user's object, which is then pickled again.


def revive(old: Any, state: State) -> None:
    """Unpickle an object of an earlier release. If it is a loaded agent, turn it into today's, in place.

    Such an agent may lie anywhere, as in a user's own bot or in an `EnvSpec`.
    """
    vars(old).update(state)
    if state.get("is_bound"):
        # These modules import this one, so they are looked up late.
        blueprint = pkgutil.resolve_name("coin_envs.agents.blueprint:Blueprint").from_data(_agent(old))
        agent = pkgutil.resolve_name("coin_envs.agents.loading:build")(blueprint, state["game"])
        old.__class__ = type(agent)
        old.__dict__ = vars(agent)


def pool_data(pool: State) -> State:
    """Convert the attributes of an old `OpponentPool` to version 1 of a pool's data."""
    members = [
        {"agent": _agent(old.spec) | {"name": old.name}, "weight": old.weight, "founding": old.founding, "key": old.key}
        for old in pool["members"]
    ]
    return {"format_version": 1, "max_size": pool["max_size"], "key": pool["key"], "members": members}


def _agent(old: Any) -> State:
    """Convert an old agent to a blueprint's data."""
    if isinstance(old, str):  # Release 1 kept `champion` and `search:N:champion` as text.
        rollouts = int(old.split(":")[1]) if ":" in old else 0
        return {"kind": "shipped", "content": "champion", "name": old, "origin": None, "rollouts": rollouts}
    state = vars(old)
    if "_blueprint" in state:  # `revive` has brought it up to date.
        return dict(old.blueprint.to_data())
    if state.get("guide") is not None:
        return _agent(state["guide"]) | {"name": state["name"], "rollouts": state["budget"]}
    origin = state.get("origin")
    kind, content = _kind_and_content(type(old).__name__, state)
    shape = state.get("shape")
    if kind == "predict" and (space := getattr(content, "observation_space", None)) is not None:
        shape = space.shape
    return {
        "kind": kind,
        "content": content,
        "name": state["name"],
        "observation": state.get("observation"),
        "names_observation": state.get("names_observation", origin is not None and kind != "pool"),
        "shape": None if kind == "act" else shape,
        "origin": origin and vars(origin),
        "deterministic": state.get("deterministic", False),
    }


_CODE_KINDS = {
    "FunctionAgent": "function",
    "PredictAgent": "predict",
    "TextAgent": "text",
    "UserPolicyAgent": "policy",
    "ViewAgent": "act",
}


def _kind_and_content(old_class: str, state: State) -> tuple[str, Any]:
    match old_class:
        case "ShippedAgent":
            return "shipped", state.get("spec", state["name"])
        case "BotAgent" | "CautiousAgent" | "GreedyAgent" | "RandomAgent":
            return "bot", state.get("spec", old_class.removesuffix("Agent").lower())
        case "_BothSeats":  # This is in the league of a zip from release 1, which loading the model never reads.
            return "bot", "random"
        case "SearchAgent" | "TreeSearchAgent":
            return "search", state["budget"]
        case "PoolAgent":
            return "pool", list(zip(map(_agent, state["members"]), state["weights"], strict=True))
        case "ModuleAgent":
            return "module", state["module"]
        case "ActorCriticAgent":
            return "act", _SampledActorCritic(state["code"], state["deterministic"])
        case "EntityAgent" | "LstmAgent":
            kind = "lstm" if old_class == "LstmAgent" else "entities"
            return "network", {"architecture": {"kind": kind}, "tensors": state["tensors"]}
        case "OnnxAgent":
            return "onnx", {
                "graph": state["graph"].data,
                "actions": state["_actions"],
                "memory_size": state["memory_size"],
            }
        case "TorchAgent":
            return _torch_module(state["step"], state["_digest"])
        case "NetworkAgent":
            return _network(state["network"])
    return _CODE_KINDS[old_class], state["code"]


def _network(old: Any) -> tuple[str, Any]:
    match type(old).__name__:
        case "OnnxNetwork":
            return "onnx", {"graph": old.graph.data, "actions": old._action_count, "memory_size": old._memory_size}
        case "TorchNetwork":
            return _torch_module(old.module, old._digest)
    return "network", {"architecture": old.architecture, "tensors": old.tensors}


def _torch_module(old: Any, digest: str | None) -> tuple[str, Any]:
    wrappers: list[tuple[Any, ...]] = []
    while type(old).__name__ == "Staged":
        wrappers += map(_wrapper, old._modules["stages"])
        old = old._modules["step"]
    parts = old._modules
    if type(old).__name__ == "UserModule":
        return "module", parts["module"]
    if type(old).__name__ != "StockLstm":
        return "sb3", {"policy": parts["policy"], "wrappers": wrappers}
    layers = {name: [[each.numpy() for each in layer] for layer in parts[name]] for name in ("actor", "critic")}
    layers |= dict(zip(("critic_input", "value"), map(_dense_layers, parts["value"]), strict=True))
    # All activations are of one class, whose name differs from ours only by its case and an underscore.
    activations = [type(each).__name__.lower() for each in (*parts["policy"][1:2], *parts["value"][1][1:2])]
    activation = [*activations, "identity"][0].replace("leaky", "leaky_")
    policy = _dense_layers(parts["policy"])
    return "sb3 lstm", {"layers": {**layers, "policy": policy, "activation": activation}, "digest": digest}


def _dense_layers(sequential: Any) -> list[Any]:
    return [(linear.weight.numpy(), linear.bias.numpy()) for linear in sequential[::2]]


def _wrapper(stage: Any) -> tuple[Any, ...]:
    buffers = {name: None if tensor is None else tensor.numpy() for name, tensor in stage._buffers.items()}
    match type(stage).__name__:
        case "Normalise":
            return "normalise", buffers["mean"], buffers["scale"], stage.clip
        case "StackFrames":
            return "stack", stage.shape, stage.count, stage.axis, buffers["padding"]
    return "reshape", stage.shape


class _SampledActorCritic:
    """Plays an SB3 policy as release 1 did: one game at a time, by the Gumbel-max trick."""

    def __init__(self, model: Any, deterministic: bool) -> None:
        self.model = model
        self.deterministic = deterministic

    def act(self, view: Any) -> int:
        import torch

        policy = getattr(self.model, "policy", self.model)
        with torch.no_grad():
            distribution = policy.get_distribution(policy.obs_to_tensor(view.observation)[0])
        logits = distribution.distribution.logits[0].cpu().numpy()
        if np.isnan(logits).any():
            raise ValueError("its network gave NaN")
        if not self.deterministic:
            logits = logits + view.rng.gumbel(size=len(logits))
        mask = view.action_mask()
        return int(np.flatnonzero(mask)[logits[mask].argmax()])


def old_names_in(module: str) -> Callable[[str], Any]:
    """Return a module `__getattr__` that serves a module's entries in `OLD_NAMES`.

    A module that still exists assigns this itself. The import hook does so for the modules that are gone.
    """

    def find(name: str) -> Any:
        names = OLD_NAMES[module]
        if name.startswith("__") or not (name in names or _ANY_NAME in names):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        place = names.get(name, names.get(_ANY_NAME))
        if place is None:
            return type(name, (Remains,), {})
        return pkgutil.resolve_name(place if ":" in place else f"{place}:{name}")

    return find


def add_old_modules(modules: Mapping[str, str | None]) -> None:
    """Let a package that builds on this one, such as the trainer, serve its own old modules.

    For each module that is gone, it gives the module that now has its classes, or None if they are never read.
    """
    OLD_NAMES.update({old: {_ANY_NAME: new} for old, new in modules.items()})


class _OldModuleFinder:
    """An import hook. It comes last in `sys.meta_path`, so it is asked only for modules that don't exist."""

    def find_spec(self, name: str, *_details: Any) -> importlib.machinery.ModuleSpec | None:
        if name not in OLD_NAMES:
            return None
        # An old module may have been a package, with other old modules inside it.
        return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, _spec: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = old_names_in(module.__name__)


def serve_old_names() -> None:
    """Make the modules in `OLD_NAMES` importable."""
    sys.meta_path.append(_OldModuleFinder())
