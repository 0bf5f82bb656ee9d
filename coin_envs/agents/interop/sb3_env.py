"""Finds out, from a live model's env, how wrappers changed our observations before its policy saw them."""

import copy
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize

from ...core.jit.compiling import Array
from .library_internals import last_observations

_ADVICE = "make that change in a features extractor instead, or in a coin_envs.Policy that wraps the model"
_TRIALS = 8

Wrapper = tuple[Any, ...]
"""What a wrapper does to observations: a key of `torch_modules.STAGES`, and then the arguments of that class."""


class Inputs(NamedTuple):
    """How a model gets its inputs from our observations."""

    shape: tuple[int, ...]
    """The shape of an observation before any wrapper."""
    mode: str | None
    """The observation mode, if the model still has its env."""
    wrappers: list[Wrapper]
    """What the wrappers do, the innermost first."""


def inputs_of(model: Any) -> Inputs:
    """Follow the wrappers of a model's env, and refuse one that we can't apply to an opponent's observations.

    Any normalisation statistics are copied, so further training doesn't change them. A policy has no env.
    """
    space = model.observation_space
    # The layers end at a user's adapter around something with no space of its own, such as a PettingZoo env.
    envs = list(itertools.takewhile(_has_space, _layers(model)))
    if isinstance(space, gym.spaces.Dict) and "action_mask" in space.spaces:
        raise ValueError(
            "its observation space is a Dict with the mask in it, and agents take one Box; train it without"
            " mask_in_observation, or wrap it in a coin_envs.Policy that builds the dict"
        )
    if not isinstance(space, gym.spaces.Box):
        raise ValueError(f"its observation space is a {type(space).__name__}, and ours are one Box; {_ADVICE}")
    wrappers = [each for inner, env in zip(envs[1:], envs, strict=False) for each in _effects(env, inner)][::-1]
    innermost = _without_mask(envs[-1].observation_space) if envs else space
    if not (isinstance(innermost, gym.spaces.Box) and _in_range(innermost.low) and _in_range(innermost.high)):
        raise ValueError(
            f"its observations, of shape {space.shape}, don't lie between 0 and 1 as ours do. If it was trained on one"
            " of our envs, pass env= to the model's load, with the wrappers of its training and no SubprocVecEnv"
        )
    if not any(name == "normalise" for name, *_ in wrappers):
        _refuse_lost_normalising(model, envs)
    mode = _ask_workers(envs[-1]) if envs and isinstance(envs[-1], SubprocVecEnv) else _mode_of(model)
    return Inputs(tuple(innermost.shape), mode, wrappers)


def _in_range(observations: Array) -> bool:
    """Whether all numbers lie between 0 and 1, as in all of our observations."""
    return bool(((observations >= 0) & (observations <= 1)).all())


def _has_space(env: Any) -> bool:
    return isinstance(getattr(env, "observation_space", None), gym.Space)


def _without_mask(space: gym.Space[Any]) -> gym.Space[Any]:
    """Return the space of the observations themselves, if `mask_in_observation` has put them in a dict."""
    if isinstance(space, gym.spaces.Dict) and set(space.spaces) == {"observation", "action_mask"}:
        return space["observation"]
    return space


def _layers(model: Any) -> Iterator[Any]:
    """Yield a model's env and all within it, the outermost first. A DummyVecEnv is followed into its first env."""
    env = getattr(model, "env", None)
    while env is not None:
        yield env
        env = env.envs[0] if isinstance(env, DummyVecEnv) else vars(env).get("venv", vars(env).get("env"))


def _effects(env: Any, inner: Any) -> list[Wrapper]:
    """Return what one wrapper does to observations, if anything, or raise ValueError if we can't repeat it."""
    name = type(env).__name__
    before = _without_mask(inner.observation_space)
    after = env.observation_space
    if not isinstance(before, gym.spaces.Box) or not isinstance(after, gym.spaces.Box):
        raise ValueError(f"its wrapper {name} changes the kind of observation; {_ADVICE}")
    if (isinstance(env, VecNormalize) and env.norm_obs) or isinstance(env, gym.wrappers.NormalizeObservation):
        settings = vars(env)
        statistics = settings["obs_rms"]
        clip = min(settings.get("clip_obs", np.inf), float(np.finfo(np.float32).max))
        return [("normalise", statistics.mean.copy(), 1 / np.sqrt(statistics.var + settings["epsilon"]), clip)]
    if isinstance(env, gym.wrappers.FrameStackObservation):
        padding = None if env.padding_type == "reset" else env.padding_value
        stack: Wrapper = "stack", before.shape, env.stack_size, None, padding
        return [stack if env.stack_size > 1 else ("reshape", after.shape)]
    if isinstance(env, VecFrameStack):
        stacking = env.stacked_obs
        stack = "stack", before.shape, stacking.n_stack, stacking.stack_dimension, np.zeros(before.shape)
        return [stack] if stacking.n_stack > 1 else []
    if isinstance(env, gym.ActionWrapper) and any(env.action(each) != each for each in range(inner.action_space.n)):
        raise ValueError(f"its wrapper {name} changes the actions; wrap the model in a coin_envs.Policy that does too")
    if not (_keeps_observations(env, before) if isinstance(env, gym.ObservationWrapper) else before == after):
        raise ValueError(f"its wrapper {name} changes the observations; {_ADVICE}")
    return [] if before.shape == after.shape else [("reshape", after.shape)]


def _keeps_observations(wrapper: Any, space: gym.spaces.Box) -> bool:
    """Whether a wrapper at most reshapes observations. A copy of it is tried, in case it updates statistics."""
    twin = copy.deepcopy(wrapper, {id(wrapper.env): wrapper.env})
    for trial in np.random.default_rng(0).uniform(0, 1, (_TRIALS, *space.shape)).astype(np.float32):
        given: Any = trial.copy()
        if isinstance(wrapper.env.observation_space, gym.spaces.Dict):
            given = {"observation": given, "action_mask": np.ones(wrapper.env.action_space.n, bool)}
        changed = np.ravel(twin.observation(given))
        if changed.size != trial.size or not np.allclose(changed, trial.ravel(), atol=1e-6):
            return False
    return True


def _refuse_lost_normalising(model: Any, envs: list[Any]) -> None:
    """Refuse a model whose last observations show that it was trained under a wrapper that it no longer has."""
    last, had_normalising = last_observations(vars(model))
    # An off-policy model keeps its unnormalised observations whether or not it had a VecNormalize.
    had_normalising &= not hasattr(model, "replay_buffer") and not any(isinstance(env, VecNormalize) for env in envs)
    if had_normalising and (last is None or not _in_range(last)):
        raise ValueError(
            "it was trained under VecNormalize, but has none now; load it with env=VecNormalize.load(...) before you"
            " pass it on or to coin_training.save_agent"
        )
    if isinstance(last, np.ndarray) and not _in_range(last):
        raise ValueError(
            "its last observations don't lie between 0 and 1, so a wrapper changed them. If that was VecNormalize, load"
            f" it with env=VecNormalize.load(...); otherwise {_ADVICE}"
        )


def _mode_of(model: Any) -> str | None:
    """Return the observation mode of the env inside a model's wrappers, or None if there is no such env of ours."""
    envs = list(_layers(model))
    return getattr(envs[-1], "observation_mode", None) if envs else None


def _ask_workers(env: Any) -> str | None:
    """Return the mode of a SubprocVecEnv's envs. Their wrappers can be detected but not inspected, so are refused."""
    if env.closed or env.waiting:
        return None
    for kind in (gym.ObservationWrapper, gym.wrappers.FrameStackObservation):
        if env.env_is_wrapped(kind, 0)[0] and not env.env_is_wrapped(gym.wrappers.FlattenObservation, 0)[0]:
            raise ValueError(
                "its envs change their observations in worker processes, where we can't read how; use VecNormalize"
                " and VecFrameStack around the SubprocVecEnv, or a DummyVecEnv"
            )
    return env.get_attr("observation_mode", 0)[0] if env.has_attr("observation_mode") else None
