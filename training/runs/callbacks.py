"""Sorts the `callback` argument of `train` and `resume` into its two kinds."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback

from coin_envs.utils import checks
from coin_envs.utils.run_folder import CurvePoint

from ..learners.table import learner_class
from ..settings.schema import Config


@dataclass(frozen=True)
class UserCallbacks:
    sb3: Sequence[BaseCallback] = ()
    """Stable-Baselines3's callbacks, which the learner calls at each step."""
    on_snapshot: Callable[[CurvePoint], object] = lambda point: None
    """A function that the run calls at each snapshot."""


def sort_callbacks(callback: Any, config: Config) -> UserCallbacks:
    callbacks = _sorted(callback)
    if callbacks.sb3 and not learner_class(config).takes_sb3_callbacks:
        raise ValueError(
            f"the {config.algorithm} algorithm plays no games that Stable-Baselines3's callbacks could watch; pass a"
            " function of one argument, which is called at each snapshot"
        )
    return callbacks


def says_stop(answer: object) -> bool:
    """Tell whether a callback returned False, either Python's or NumPy's. Returning None doesn't stop a run."""
    return answer is not None and not answer


def _sorted(callback: Any) -> UserCallbacks:
    if callback is None:
        return UserCallbacks()
    listed = list(callback) if isinstance(callback, list | tuple) else [callback]
    if all(isinstance(each, BaseCallback) for each in listed):
        return UserCallbacks(sb3=listed)
    if not callable(callback):
        raise ValueError(f"callback must be a function or SB3 callbacks, not {checks.shown(callback)}")
    try:
        inspect.signature(callback).bind(None)
    except TypeError:  # A function that can't take one argument is SB3's kind, which takes `locals` and `globals`.
        return UserCallbacks(sb3=[ConvertCallback(lambda *scopes: not says_stop(callback(*scopes)))])
    return UserCallbacks(on_snapshot=callback)
