"""The wrapper that saves a record of each game."""

import os
from typing import Any, SupportsFloat, cast

import gymnasium as gym

from ..core.jit.compiling import Array
from ..envs.single import CoinEnv
from ..utils import checks
from ..utils.files import StrPath, output_folder
from .game_record import GameRecord

LEARNER_NAME = "learner"


class RecordGames(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Saves a record of each episode as it ends, for `coin-envs replay`.

    Args:
        env: One of our envs from `gym.make`, wrapped or not.
        folder: Where the records go. It is made if need be, and several envs may share it.
    """

    def __init__(self, env: gym.Env[Any, Any], folder: StrPath) -> None:
        inner = getattr(env, "unwrapped", None)
        if not isinstance(inner, CoinEnv):
            raise ValueError(f"RecordGames wraps our envs from gym.make, not {checks.shown(env)}")
        self.folder = output_folder("folder", folder).absolute()
        # The folder is recorded as text, so that the env's spec can be written as JSON.
        gym.utils.RecordConstructorArgs.__init__(self, folder=os.fspath(folder))
        gym.Wrapper.__init__(self, env)
        self._stepper = inner.stepper

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._stepper.games.keep_logs()
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        games = self._stepper.games
        # A game that was dealt before the env was wrapped has no log.
        if (terminated or truncated) and games.has_whole_log(0):
            names = (LEARNER_NAME, self._stepper.opponents.seated_names[0])
            GameRecord.from_batch(games, 0, names).save_in(self.folder)
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> Array:
        """Return whether each action is legal now. sb3-contrib's maskable algorithms call this method."""
        masks: Array = self.env.get_wrapper_attr("action_masks")()
        return masks

    def _repr_png_(self) -> bytes | None:
        return cast(CoinEnv, self.unwrapped)._repr_png_()
