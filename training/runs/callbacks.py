"""Sorts the `callback` argument of `train` and `resume` into its two kinds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from coin_envs.utils import checks
from coin_envs.utils.run_folder import CurvePoint

from ..learners.table import learner_class
from ..settings.schema import Config


@dataclass(frozen=True)
class UserCallbacks:
    sb3: Sequence[BaseCallback] = ()
    """Stable-Baselines3's callbacks, which the learner calls at each step."""
    functions: Sequence[Callable[[CurvePoint], object]] = ()
    """The functions that the run calls at each snapshot."""

    def on_snapshot(self, point: CurvePoint) -> bool:
        """Call every function, each with its own copy of the point. Returns False if one of them stops the run."""
        answers = [function(point.model_copy(deep=True)) for function in self.functions]
        return not any(map(_says_stop, answers))


def sort_callbacks(callback: Any, config: Config) -> UserCallbacks:
    if callback is None:
        return UserCallbacks()
    sb3 = []
    functions = []
    for each in callback if isinstance(callback, list | tuple) else [callback]:
        if isinstance(each, BaseCallback):
            sb3.append(each)
        elif not callable(each) or (isinstance(each, type) and issubclass(each, BaseCallback)):
            raise ValueError(
                "callback must be a function, an instance of an SB3 callback, or a list of those; not"
                f" {checks.shown(each)}"
            )
        else:
            functions.append(each)
    if sb3 and not learner_class(config).takes_sb3_callbacks:
        raise ValueError(
            f"the {config.algorithm} algorithm plays no games that Stable-Baselines3's callbacks could watch; pass a"
            " function of one argument, which is called at each snapshot"
        )
    return UserCallbacks(sb3, functions)


def _says_stop(answer: object) -> bool:
    """Tell whether a callback returned a false value, such as NumPy's False. Returning None doesn't stop a run."""
    return answer is not None and not answer
