"""Everything that only serves files written by earlier releases: pickled pools, and Stable-Baselines3 zips.

A pickle names each class by its module and name. `OLD_NAMES` says what now stands behind every such name that has
changed. The table refers to classes by name, as a pickle does, so nothing is imported until an old file is opened.
"""

import importlib.machinery
import pkgutil
import sys
from abc import ABC
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

import numpy as np

State = dict[str, Any]
"""The attributes of a pickled object."""
Replacement = str | type
"""A class, or the place of one as "module:name". With "module" alone, the class has kept its name."""

_NETWORKS = "coin_envs.agents.networks"
_INTEROP = "coin_envs.agents.interop"
_USER_CODE = "coin_envs.agents.user_code"
_SEARCH = "coin_envs.agents.search"
_COMMON_ATTRIBUTES = ("name", "observation", "deterministic", "rng", "game")


class Unused:
    """Stands in for a class whose pickled objects are never read."""


def _rebuilt_by(build: Callable[[State], Any]) -> type:
    """Return a class whose objects, when they are unpickled, turn into the agent that `build` makes of their state."""

    # Python lets an object change its class only between classes of one layout, and agents derive from ABC.
    class OldAgent(ABC):  # noqa: B024
        def __setstate__(self, state: State) -> None:
            agent = build(state)
            self.__class__ = type(agent)
            vars(self).update(vars(agent), is_bound="game" in state)
            vars(self).update({name: state[name] for name in _COMMON_ATTRIBUTES if name in state})

    return OldAgent


def _new(place: str, *arguments: Any) -> Any:
    return pkgutil.resolve_name(place)(*arguments)


def _bot(spec: str) -> type:
    return _rebuilt_by(lambda state: _new("coin_envs.agents.bots:BotAgent", spec))


def _search(state: State) -> Any:
    """Release 1 had one class for both searches, with a `guide` that could be None."""
    if state.get("guide") is None:
        return _new(f"{_SEARCH}.tree_search:TreeSearchAgent", state["name"], state["budget"])
    return _new(f"{_SEARCH}.policy_search:PolicySearchAgent", state["name"], state["budget"], state["guide"])


def _network_agent(network_of: Callable[[State], Any]) -> type:
    """Releases 1 and 2 had an agent class for each kind of network."""

    def build(state: State) -> Any:
        network = network_of(state)
        if "game" in state:
            network = network.bind(state["game"], state["origin"])
        return _new(f"{_NETWORKS}.agent:NetworkAgent", state["name"], network, state["shape"], state["origin"])

    return _rebuilt_by(build)


def _onnx_network(state: State) -> Any:
    return _new(f"{_INTEROP}.onnx_network:OnnxNetwork", state["graph"], state["_actions"], state["memory_size"])


def _torch_network(state: State) -> Any:
    arguments = state["step"], state["shape"], state["_actions"], state["_digest"]
    network = _new(f"{_INTEROP}.torch_network:TorchNetwork", *arguments)
    if isinstance(state["candidate"], str):
        network.why_no_kind = state["candidate"]
    else:
        network.mlp = state["candidate"]
    return network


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


def _actor_critic(state: State) -> Any:
    return _new(f"{_USER_CODE}:ViewAgent", _SampledActorCritic(state["code"], state["deterministic"]))


_ANY_NAME = "*"
_USER_AGENTS: dict[str, Replacement] = {
    "ActorCriticAgent": _rebuilt_by(_actor_critic),
    # Release 1 stored no `shape` in this class, so the agent is built again from the user's object.
    "PredictAgent": _rebuilt_by(lambda state: _new(f"{_USER_CODE}:PredictAgent", state["code"])),
    _ANY_NAME: _USER_CODE,
}
_ORIGIN: dict[str, Replacement] = {"Origin": "coin_envs.agents.agent"}

OLD_NAMES: dict[str, Mapping[str, Replacement]] = {
    "coin_envs.agents.adapters": _USER_AGENTS,
    "coin_envs.agents.bots": {"GreedyAgent": _bot("greedy"), "CautiousAgent": _bot("cautious")},
    "coin_envs.agents.entity_agent": {
        "EntityAgent": _network_agent(lambda state: _new(f"{_NETWORKS}.entities:EntityNetwork", state["tensors"]))
    },
    "coin_envs.agents.lstm_agent": {
        "LstmAgent": _network_agent(lambda state: _new(f"{_NETWORKS}.lstm:LstmNetwork", state["tensors"]))
    },
    "coin_envs.agents.network": {"Network": f"{_NETWORKS}.mlp:Mlp", _ANY_NAME: f"{_NETWORKS}.mlp"},
    "coin_envs.agents.network_agent": {"NetworkAgent": _network_agent(lambda state: state["network"]), **_ORIGIN},
    "coin_envs.agents.onnx_agent": {"OnnxAgent": _network_agent(_onnx_network), "Graph": f"{_INTEROP}.onnx_network"},
    "coin_envs.agents.policy_search": {"PolicySearchAgent": _rebuilt_by(_search)},
    "coin_envs.agents.search": {"SearchAgent": _rebuilt_by(_search)},
    "coin_envs.agents.torch_agent": {"TorchAgent": _network_agent(_torch_network)},
    "coin_envs.agents.torch_steps": {_ANY_NAME: f"{_INTEROP}.torch_modules"},
    "coin_envs.agents.trained": _ORIGIN,
    "coin_envs.agents.users": _USER_AGENTS,
    # The zips that release 1's callbacks wrote also hold the trainer's games, which loading a model doesn't need.
    "coin_envs.core.tables": {_ANY_NAME: Unused},
    "coin_envs.envs.watching": {_ANY_NAME: Unused},
}
"""What replaces each class that an old file may name, by its old module and then by its old name."""


def old_names_in(module: str) -> Callable[[str], Any]:
    """Return a module `__getattr__` that serves a module's entries in `OLD_NAMES`.

    A module that still exists assigns this itself. The import hook does so for the modules that are gone.
    """

    def find(name: str) -> Any:
        names = OLD_NAMES[module]
        replacement = names.get(name, names.get(_ANY_NAME))
        if replacement is None or name.startswith("__"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        if isinstance(replacement, str):
            return pkgutil.resolve_name(replacement if ":" in replacement else f"{replacement}:{name}")
        return replacement

    return find


def add_old_modules(modules: Mapping[str, str | None]) -> None:
    """Let a package that builds on this one, such as the trainer, serve its own old modules.

    Args:
        modules: For each module that is gone, the module that now has its classes, or None if they are never read.
    """
    for old, new in modules.items():
        OLD_NAMES[old] = {_ANY_NAME: Unused if new is None else new}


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
