"""Frozen copies of live Stable-Baselines3 models. Zips are read in `sb3_zip.py`."""

from typing import Any

import gymnasium as gym
import torch

from ..core.game import Game
from ..registry import make_game, registered_ids
from ..utils import formats
from .adapters import PredictAgent
from .agent import Agent
from .network import Dense, Network, Normaliser
from .policy import copy_of, name_of
from .sb3_env import Inputs, inputs_of
from .sb3_zip import joined_network
from .torch_agent import TorchAgent, frozen_module, uncompiled
from .torch_steps import ACTIVATIONS, ActorCritic, Normalise, Reshape, Staged, StockActorCritic

_STOCK_PACKAGES = ("stable_baselines3.", "sb3_contrib.", "coin_training.algorithms.recurrent_policy", "torch.nn.")
_POLICY_METHODS = ("get_distribution", "extract_features", "_get_action_dist_from_latent", "predict_values")


def read_model(model: Any) -> Agent:
    """An agent that plays as an SB3 model or policy does.

    Args:
        model: The model or policy.

    Returns:
        For an actor-critic, a frozen copy that we mask: compiled if that plays alike, and otherwise run by torch. Any
        other model is asked through its `predict`.
    """
    policy, name = uncompiled(getattr(model, "policy", model)), name_of(model)
    if str(getattr(policy.predict, "__module__", None)).startswith("coin_training.networks."):
        own: Agent = policy.agent(name)  # A network of our trainer's that has none of SB3's layers
        return own
    with formats.errors_naming(name):
        if not isinstance(model.action_space, gym.spaces.Discrete):
            raise ValueError(f"its action space is a {type(model.action_space).__name__}, and ours are Discrete")
        inputs = inputs_of(model)
        if own_choice(model):
            return _asked(model, inputs)
    policy = copy_of(name, policy, frozen_module)
    step = Staged(inputs.stages, (StockActorCritic if _has_stock_methods(policy) else ActorCritic)(policy))
    agent = TorchAgent(name, step, inputs.shape, int(model.action_space.n))
    agent.observation = inputs.mode
    try:
        agent.candidate = _perceptron(policy, inputs)
    except ValueError as error:
        agent.candidate = str(error)
        return agent
    # Checked now if we can, so that a pool holds only the weights. Otherwise `bind` does it.
    if (game := _fitting_game(agent)) is None:
        return agent
    agent.game = game
    checked = agent.compiled()
    del checked.game
    return checked


def own_choice(model: Any) -> str | None:
    """Why a model's actions are not simply drawn from its policy's distribution; None if they are.

    Args:
        model: An SB3 model or policy.

    Returns:
        The reason, as a clause for an error message.
    """
    policy = uncompiled(getattr(model, "policy", model))
    if not hasattr(policy, "get_distribution"):
        return "it is not an actor-critic"
    if not (_is_stock(model, "predict") and _is_stock(policy, "predict", "_predict", "obs_to_tensor")):
        return "it has a predict of its own"
    return None


def _asked(model: Any, inputs: Inputs) -> PredictAgent:
    if inputs.stages:
        raise ValueError(
            f"{own_choice(model)}, so we can't apply its VecNormalize, stacked frames or other wrappers for it; wrap it"
            " in a function (obs, mask) or a coin_envs.Policy that does"
        )
    agent = PredictAgent(model)
    agent.observation = inputs.mode
    return agent


def _is_stock(owner: Any, *methods: str) -> bool:
    """Whether these methods are the libraries' own. One that is missing counts as stock."""
    found = [getattr(owner, method) for method in methods if hasattr(owner, method)]
    return all(str(getattr(method, "__module__", None)).startswith(_STOCK_PACKAGES) for method in found)


def _has_stock_methods(policy: Any) -> bool:
    lstms = [getattr(policy, name, None) for name in ("lstm_actor", "lstm_critic")]
    return (
        _is_stock(policy, *_POLICY_METHODS, "_process_sequence")
        and _is_stock(policy.action_dist, "proba_distribution")
        and all(lstm is None or (type(lstm) is torch.nn.LSTM and not _has_hooks(lstm)) for lstm in lstms)
    )


def _has_hooks(module: torch.nn.Module) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks)


def _fitting_game(agent: TorchAgent) -> Game | None:
    for game in map(make_game, registered_ids()):
        for mode in game.modes:
            if (game.layout_of(mode).shape, game.action_count) == (agent.shape, agent.action_count):
                return game.with_observation(mode)
    return None


def _perceptron(policy: Any, inputs: Inputs) -> Network:
    """The network that the policy's layers describe, or a ValueError that says why they describe none.

    A user's own code rules one out, since it may act only in positions that no check would meet.
    """
    stages = [stage for stage in inputs.stages if not isinstance(stage, Reshape)]
    if hasattr(policy, "lstm_actor"):
        raise ValueError("it is recurrent")
    if [type(stage) for stage in stages] not in ([], [Normalise]):
        raise ValueError("it was trained on stacked frames" if any(s.memory_size for s in stages) else "it is wrapped")
    for extractor in (policy.pi_features_extractor, policy.vf_features_extractor):
        if not _is_stock(extractor, "forward") or list(map(type, extractor.children())) != [torch.nn.Flatten]:
            raise ValueError(f"its features extractor is {type(extractor).__name__}")
    for part in policy.modules():
        methods = _POLICY_METHODS if part is policy else ("forward", "forward_actor", "forward_critic")
        if not _is_stock(part, *methods) or _has_hooks(part):
            raise ValueError(f"its {type(part).__name__} runs code of its own")
    activations: set[str] = set()
    branches = [
        _dense_layers([getattr(policy.mlp_extractor, hidden, None), head], activations)
        for hidden, head in (("policy_net", policy.action_net), ("value_net", policy.value_net))
    ]
    if len(activations) > 1:
        raise ValueError(f"it mixes the activations {' and '.join(sorted(activations))}")
    normaliser = None
    if stages and isinstance(only := stages[0], Normalise):
        normaliser = Normaliser(only.mean.numpy().ravel(), only.scale.numpy().ravel(), only.clip)
    stated = [name for name, kind in ACTIVATIONS.items() if kind is policy.activation_fn]
    return joined_network(branches[0], branches[1], [*activations, *stated, "identity"][0], normaliser)


def _dense_layers(parts: list[Any], activations: set[str]) -> list[Dense]:
    """The linear layers among these modules. The names of the activations between them are added to the set."""
    if any(part is None for part in parts):
        raise ValueError("its mlp_extractor is not Stable-Baselines3's")
    leaves: list[Any] = [leaf for part in parts for leaf in (part if isinstance(part, torch.nn.Sequential) else [part])]
    leaves = [leaf for leaf in leaves if not isinstance(leaf, torch.nn.Dropout)]
    plain = {repr(kind()): name for name, kind in ACTIVATIONS.items()}  # A repr shows any changed setting
    for number, leaf in enumerate(leaves):
        if number % 2 and (name := plain.get(repr(leaf).replace("inplace=True", "").replace(", )", ")"))):
            activations.add(name)
        elif number % 2 or type(leaf) is not torch.nn.Linear or leaf.bias is None:
            raise ValueError(f"it has the layer {' '.join(repr(leaf).split())}")
    if not len(leaves) % 2:
        raise ValueError("its last layer is an activation")
    return [Dense(leaf.weight.detach().cpu().numpy(), leaf.bias.detach().cpu().numpy()) for leaf in leaves[::2]]
