"""What the forms of env have in common."""

import dataclasses
import importlib
import os
import pickle
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from ..agents.pool import OpponentPool
from ..core.game import Game
from ..utils import checks
from .renderer import RENDER_FPS, RENDER_MODES
from .stepper import Stepper


def metadata() -> dict[str, Any]:
    return {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}


def observation_space_of(game: Game) -> spaces.Box:
    return spaces.Box(0.0, 1.0, game.layout.shape, np.float32)


def state_space_of(game: Game) -> spaces.Box:
    return spaces.Box(0.0, 1.0, game.state_layout.shape, np.float32)


def aec_env(id: str, **options: Any) -> Any:
    """Make a PettingZoo AEC env, in which you play both `player_0` and `player_1`.

    Args:
        id: A registered id.
        **options: Those of `gym.make`, except `opponent`.

    Returns:
        The env.
    """
    checks.import_extra("pettingzoo", "pettingzoo")
    return importlib.import_module(".aec", __package__).CoinAECEnv(id, **options)


class FacesOpponents:
    """A mixin for the Gymnasium envs, in which an opponent plays seat 1."""

    stepper: Stepper
    _spec: EnvSpec | None = None

    def set_opponent(self, opponent: Any) -> None:
        """Face another opponent from the next episode on.

        Args:
            opponent: Any agent spec, or an `OpponentPool`.
        """
        self.stepper.opponents.change(opponent)

    @property
    def opponent(self) -> Any:
        """The agent or pool that new episodes face. Setting it is the same as `set_opponent`."""
        return self.stepper.opponents.source

    @opponent.setter
    def opponent(self, opponent: Any) -> None:
        self.set_opponent(opponent)

    @property
    def observation_mode(self) -> str:
        """The name of the learner's observation mode."""
        return self.stepper.game.observation

    def pool_members(self, pool_key: str) -> list[str] | None:
        """Tell `SelfPlayCallback` what this env's copy of a pool holds.

        Args:
            pool_key: The pool's `key`.

        Returns:
            Its members' keys, or None if the env plays no such pool.
        """
        pool = self.stepper.opponents.source
        if isinstance(pool, OpponentPool) and pool.key == pool_key:
            return [member.key for member in pool.members]
        return None

    def update_pool(self, news: bytes) -> None:
        """Let `SelfPlayCallback` bring this env's copy of a pool up to date.

        Args:
            news: A pickle of `OpponentPool.news_for`, from the process that runs this env.
        """
        pool = self.stepper.opponents.source
        assert isinstance(pool, OpponentPool)
        pool.catch_up(*pickle.loads(news))

    def _keep_spec(self, spec: EnvSpec | None) -> None:
        # Gymnasium copies a spec at will, which a live model doesn't survive; our frozen copy of it does.
        if spec is not None and not isinstance(spec.kwargs.get("opponent", ""), str | os.PathLike):
            spec = dataclasses.replace(spec, kwargs={**spec.kwargs, "opponent": self.stepper.opponents.source})
        self._spec = spec

    spec = property(lambda self: self._spec, _keep_spec)
