"""Every use in `coin_envs` of a private part of torch or Stable-Baselines3. Check it when either is upgraded.

It imports neither library, so any module may import it.
"""

import contextlib
import copy
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

CHOICE_METHODS = ("predict", "_predict", "obs_to_tensor")
"""The methods through which an SB3 policy turns an observation into an action."""
_DISTRIBUTION_METHODS = ("get_distribution", "extract_features", "_get_action_dist_from_latent", "predict_values")
"""The methods through which an SB3 actor-critic computes its logits and values."""
TRAINER_PACKAGE = "coin_training."
"""Policy classes from our trainer's package are trusted as SB3's own are."""

_STOCK_PACKAGES = ("stable_baselines3.", "sb3_contrib.", "torch.nn.", TRAINER_PACKAGE)
_COMPILED_MODULE = "_orig_mod"
# These attributes of an SB3 model are large or impossible to pickle, and playing doesn't need them.
_TRAINING_ATTRIBUTES = ("env", "rollout_buffer", "replay_buffer", "_logger", "_vec_normalize_env")


def is_sb3(spec: Any) -> bool:
    """Whether this is a Stable-Baselines3 model or policy, or `torch.compile`'s wrapper around one."""
    base = sys.modules.get("stable_baselines3.common.base_class")
    kinds = () if base is None else (base.BaseAlgorithm, base.BasePolicy)
    return isinstance(uncompiled(spec) if _is_module(spec) else spec, kinds)


def is_network_module(spec: Any) -> bool:
    """Whether this is a torch module that has a `forward`. One without can only be an agent by another interface."""
    if not _is_module(spec):
        return False
    # TorchScript's `forward` is a descriptor that raises when it is read from the class.
    return inspect.getattr_static(type(uncompiled(spec)), "forward") is not sys.modules["torch"].nn.Module.forward


def _is_module(spec: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(spec, torch.nn.Module)


def uncompiled(module: Any) -> Any:
    """Return the module inside `torch.compile`'s wrapper, which would recompile for each copy and batch size."""
    return getattr(module, _COMPILED_MODULE, module)


def uncompiled_key(key: str) -> str:
    """Return a key of a `state_dict` as it would be without `torch.compile`."""
    return key.replace(f"{_COMPILED_MODULE}.", "")


def is_stock(owner: Any, *methods: str) -> bool:
    """Whether these methods come from the libraries, and not from a user's subclass. A missing one counts as stock."""
    found = [getattr(owner, method) for method in methods if hasattr(owner, method)]
    return all(str(getattr(method, "__module__", None)).startswith(_STOCK_PACKAGES) for method in found)


def has_stock_methods(policy: Any) -> bool:
    """Whether an SB3 actor-critic joins its layers as SB3 does, whatever those layers are."""
    lstms = [getattr(policy, name, None) for name in ("lstm_actor", "lstm_critic")]
    return (
        is_stock(policy, *_DISTRIBUTION_METHODS, "_process_sequence")
        and is_stock(policy.action_dist, "proba_distribution", "apply_masking")
        and all(lstm is None or (is_stock(lstm, "forward") and not has_hooks(lstm)) for lstm in lstms)
    )


def has_hooks(module: Any) -> bool:
    """Whether hooks run before or after a torch module's `forward`."""
    return bool(module._forward_hooks or module._forward_pre_hooks)


@contextlib.contextmanager
def without_validation(distribution_class: Any) -> Iterator[None]:
    """Stop torch's distributions from checking their arguments' values, which ONNX can't trace."""
    validates = distribution_class._validate_args
    distribution_class.set_default_validate_args(False)
    try:
        yield
    finally:
        distribution_class.set_default_validate_args(validates)


def run_lstm(policy: Any, lstm: Any, features: Any, states: Any, episode_starts: Any) -> Any:
    """Run one of a recurrent SB3 policy's LSTMs as the policy does. Return its outputs and its next states."""
    return policy._process_sequence(features, states, episode_starts, lstm)


def replace_run_lstm(policy: Any, replacement: Callable[..., Any]) -> None:
    """Make a recurrent SB3 policy run its LSTMs by `replacement(features, states, episode_starts, lstm)`."""
    policy._process_sequence = replacement


def last_observations(attributes: Mapping[str, Any]) -> tuple[Any, bool]:
    """Find the observations that an SB3 model last saw in training, in `vars(model)` or the `data` of a zip.

    Returns:
        The observations or None, and whether the model also kept them as they were before VecNormalize.
    """
    return attributes.get("_last_obs"), attributes.get("_last_original_obs") is not None


def stored_shape(space: Mapping[str, Any]) -> tuple[int, ...]:
    """Return the shape of a space from its attributes in a zip. Gym before 0.20 stored it under a public name."""
    return tuple(int(size) for size in (space["_shape"] if "_shape" in space else space["shape"]))


def copy_for_playing(code: Any) -> Any:
    """Deep-copy a user's object. For an SB3 model or policy, leave out its training state and last distribution."""
    if hasattr(code, "set_parameters"):
        model = copy.copy(code)
        vars(model).update(dict.fromkeys(_TRAINING_ATTRIBUTES), policy=copy_for_playing(code.policy))
        return model
    distribution = getattr(getattr(code, "action_dist", None), "distribution", None)
    return copy.deepcopy(code, {id(distribution): None})
