"""Reads from a live model's env what became of our observations before its policy saw them."""

import copy
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize

from ..core.jit.compiling import Array
from .torch_steps import Normalise, Reshape, StackFrames, Stage

_ADVICE = "make that change in a features extractor instead, or in a coin_envs.Policy that wraps the model"
_TRIALS = 8


class Inputs(NamedTuple):
    """The shape of our observations, their mode if the env is there to ask, and the stages that they go through."""

    shape: tuple[int, ...]
    mode: str | None
    stages: list[Stage]


def inputs_of(model: Any) -> Inputs:
    """Follow the wrappers of a model's env, and refuse one that we can't apply to an opponent's observations.

    Args:
        model: An SB3 model, or a policy, which has no env.

    Returns:
        Its inputs, with frozen copies of any statistics.
    """
    space, envs = model.observation_space, list(_layers(getattr(model, "env", None)))
    if not isinstance(space, gym.spaces.Box):
        raise ValueError(f"its observation space is a {type(space).__name__}, and ours are one Box; {_ADVICE}")
    stages = [stage for inner, env in zip(envs[1:], envs, strict=False) for stage in _stages(env, inner)][::-1]
    innermost = envs[-1].observation_space if envs else space
    if not (isinstance(innermost, gym.spaces.Box) and _in_range(innermost.low) and _in_range(innermost.high)):
        raise ValueError(
            "it was trained on changed observations, whose bounds are not 0 and 1, by a wrapper that we can't read;"
            " load it with env= and the wrappers that it was trained under, in this process"
        )
    if not any(isinstance(stage, Normalise) for stage in stages):
        _refuse_lost_normalising(model, envs)
    mode = _ask_workers(envs[-1]) if envs and isinstance(envs[-1], SubprocVecEnv) else _mode(envs)
    return Inputs(tuple(innermost.shape), mode, stages)


def _in_range(observations: Array) -> bool:
    """Whether these could be our observations."""
    return bool(((observations >= 0) & (observations <= 1)).all())


def _layers(env: Any) -> Iterator[Any]:
    """From the outermost wrapper inwards; of a DummyVecEnv, on into its first env."""
    while env is not None:
        yield env
        env = env.envs[0] if isinstance(env, DummyVecEnv) else vars(env).get("venv", vars(env).get("env"))


def _stages(env: Any, inner: Any) -> list[Stage]:
    """What one wrapper does."""
    name, held, before, after = type(env).__name__, vars(env), inner.observation_space, env.observation_space
    if not isinstance(before, gym.spaces.Box) or not isinstance(after, gym.spaces.Box):
        raise ValueError(f"its wrapper {name} changes the kind of observation; {_ADVICE}")
    if (isinstance(env, VecNormalize) and env.norm_obs) or isinstance(env, gym.wrappers.NormalizeObservation):
        statistics, clip = held["obs_rms"], held.get("clip_obs", math.inf)
        return [Normalise(statistics.mean, 1 / np.sqrt(statistics.var + held["epsilon"]), clip)]
    if isinstance(env, gym.wrappers.FrameStackObservation):
        padding = None if env.padding_type == "reset" else env.padding_value
        stack = StackFrames(before.shape, env.stack_size, None, padding)
        return [stack if env.stack_size > 1 else Reshape(after.shape)]
    if isinstance(env, VecFrameStack):
        stacking = env.stacked_obs
        stack = StackFrames(before.shape, stacking.n_stack, stacking.stack_dimension, np.zeros(before.shape))
        return [stack] if stacking.n_stack > 1 else []
    if isinstance(env, gym.ActionWrapper) and any(env.action(each) != each for each in range(inner.action_space.n)):
        raise ValueError(f"its wrapper {name} changes the actions; wrap the model in a coin_envs.Policy that does too")
    if not (_keeps_observations(env, before) if isinstance(env, gym.ObservationWrapper) else before == after):
        raise ValueError(f"its wrapper {name} changes the observations; {_ADVICE}")
    return [] if before.shape == after.shape else [Reshape(after.shape)]


def _keeps_observations(wrapper: Any, space: gym.spaces.Box) -> bool:
    """Whether it at most reshapes them. A copy is asked, without its env, in case the wrapper keeps count."""
    twin = copy.deepcopy(wrapper, {id(wrapper.env): wrapper.env})
    for trial in np.random.default_rng(0).uniform(0, 1, (_TRIALS, *space.shape)).astype(np.float32):
        changed = np.ravel(twin.observation(trial.copy()))
        if changed.size != trial.size or not np.allclose(changed, trial.ravel(), atol=1e-6):
            return False
    return True


def _refuse_lost_normalising(model: Any, envs: list[Any]) -> None:
    """Its last observations show whether they were changed. Off-policy models have `_last_original_obs` regardless."""
    last, had_normalising = getattr(model, "_last_obs", None), getattr(model, "_last_original_obs", None) is not None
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


def _mode(envs: list[Any]) -> str | None:
    return getattr(envs[-1], "observation_mode", None) if envs else None


def _ask_workers(env: Any) -> str | None:
    """The mode of envs in other processes, whose wrappers we can name but not read."""
    if env.closed or env.waiting:
        return None
    for kind in (gym.ObservationWrapper, gym.wrappers.FrameStackObservation):
        if env.env_is_wrapped(kind, 0)[0] and not env.env_is_wrapped(gym.wrappers.FlattenObservation, 0)[0]:
            raise ValueError(
                "its envs change their observations in worker processes, where we can't read how; use VecNormalize"
                " and VecFrameStack around the SubprocVecEnv, or a DummyVecEnv"
            )
    return env.get_attr("observation_mode", 0)[0] if env.has_attr("observation_mode") else None
