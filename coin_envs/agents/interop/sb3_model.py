"""Frozen copies of live Stable-Baselines3 models. Zips are read in `sb3_zip.py`."""

import contextlib
from dataclasses import replace
from typing import Any

import gymnasium as gym
import torch

from ...utils import formats
from ..blueprint import Blueprint, network_blueprint
from ..networks.mlp import Mlp, Normaliser
from ..policy import name_of
from ..user_code import predict_blueprint
from .library_internals import CHOICE_METHODS, TRAINER_PACKAGE, has_hooks, has_stock_methods, is_stock, uncompiled
from .sb3_env import Wrapper, inputs_of
from .sb3_weights import PolicyWeights
from .torch_modules import ACTIVATIONS
from .torch_network import activations_in, frozen_module


def read_model(model: Any) -> Blueprint:
    """Read an SB3 model or policy.

    An actor-critic is copied, and its logits get the action mask applied. The copy is one of our compiled MLPs if it
    has only such layers, and otherwise runs in torch. Any other model plays by its `predict`.
    """
    model = uncompiled(model)
    policy = uncompiled(getattr(model, "policy", model))
    name = name_of(model)
    if str(getattr(policy.predict, "__module__", None)).startswith(TRAINER_PACKAGE) and hasattr(policy, "agent"):
        # Our trainer's networks that have none of SB3's layers convert themselves.
        converted: Blueprint = policy.agent(name).blueprint
        return converted
    with formats.errors_naming(name):
        if not isinstance(model.action_space, gym.spaces.Discrete):
            raise ValueError(f"its action space is a {type(model.action_space).__name__}, and ours are Discrete")
        shape, mode, wrappers = inputs_of(model)
        if cause := why_no_logits(model):
            if wrappers:
                raise ValueError(
                    f"{cause}, so we can't apply its VecNormalize, stacked frames or other wrappers for it; wrap it in"
                    " a function (obs, mask) or a coin_envs.Policy that does"
                )
            return replace(predict_blueprint(model), observation=mode)
    policy = frozen_module(policy)
    with contextlib.suppress(ValueError):
        mlp = as_mlp(policy, wrappers)
        return replace(network_blueprint(name, mlp.architecture, mlp.tensors, shape), observation=mode)
    return Blueprint("sb3", {"policy": policy, "wrappers": wrappers}, name, observation=mode, shape=shape)


def why_no_logits(model: Any) -> str | None:
    """If a model's actions can't be reproduced by sampling from its policy's logits, return a clause that says why."""
    policy = uncompiled(getattr(model, "policy", model))
    if not hasattr(policy, "get_distribution"):
        return "it is not an actor-critic"
    if not (is_stock(model, "predict") and is_stock(policy, *CHOICE_METHODS)):
        return "it has a predict of its own"
    return None


def as_mlp(policy: Any, wrappers: list[Wrapper]) -> Mlp:
    """Return the MLP that has the policy's layers, or raise a ValueError that says why there is none."""
    changes = {name: arguments for name, *arguments in wrappers if name != "reshape"}
    if hasattr(policy, "lstm_actor"):
        raise ValueError("it is recurrent")
    if [name for name, *_ in wrappers if name != "reshape"] not in ([], ["normalise"]):
        raise ValueError("it was trained on stacked frames" if "stack" in changes else "it is normalised twice")
    for extractor in (policy.pi_features_extractor, policy.vf_features_extractor):
        if not is_stock(extractor, "forward") or list(map(type, extractor.children())) != [torch.nn.Flatten]:
            raise ValueError(f"its features extractor is {type(extractor).__name__}")
    if not has_stock_methods(policy):
        raise ValueError("its policy runs code of its own")
    for part in policy.modules():
        if has_hooks(part) or not (part is policy or is_stock(part, "forward", "forward_actor", "forward_critic")):
            raise ValueError(f"its {type(part).__name__} runs code of its own")
    activations = _activations_in(getattr(policy.mlp_extractor, "policy_net", None), policy.action_net)
    activations |= _activations_in(getattr(policy.mlp_extractor, "value_net", None), policy.value_net)
    if len(activations) > 1:
        raise ValueError(f"it mixes the activations {' and '.join(sorted(activations))}")
    normaliser = None
    if changes:
        mean, scale, clip = changes["normalise"]
        normaliser = Normaliser(mean.ravel(), scale.ravel(), clip)
    # A policy with no hidden layer takes the activation that it was configured with, as its zip does.
    configured = [name for name, kind in ACTIVATIONS.items() if kind is policy.activation_fn]
    weights = PolicyWeights({key: tensor.numpy() for key, tensor in policy.named_parameters(remove_duplicate=False)})
    return weights.take_mlp([*activations, *configured, "identity"][0], normaliser)


def _activations_in(hidden: Any, head: Any) -> set[str]:
    if hidden is None:
        raise ValueError("its mlp_extractor is not Stable-Baselines3's")
    parts = (list(part) if isinstance(part, torch.nn.Sequential) else [part] for part in (hidden, head))
    return activations_in(layer for part in parts for layer in part)
