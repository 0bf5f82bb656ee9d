"""Code that the single, vector and PettingZoo envs share."""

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
from ..core.jit.compiling import Array
from ..utils import checks
from ..utils.specs import path_as_text
from .renderer import RENDER_FPS, RENDER_MODES
from .stepper import Stepper


def metadata() -> dict[str, Any]:
    return {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}


def observation_space_of(game: Game, mask_in_observation: bool = False) -> spaces.Space[Any]:
    space = spaces.Box(0.0, 1.0, game.layout.shape, np.float32)
    if not mask_in_observation:
        return space
    # TorchRL's masks must be booleans. That rules out `MultiBinary`, whose values are int8.
    mask_space = spaces.Box(0, 1, (game.action_count,), np.bool_)  # type: ignore[arg-type]
    return spaces.Dict({"observation": space, "action_mask": mask_space})


def observation_of(observation: Array, mask: Array, mask_in_observation: bool) -> Any:
    """Return one observation, or a batch of them, in the form that `observation_space_of` describes."""
    return {"observation": observation, "action_mask": mask.astype(bool)} if mask_in_observation else observation


def state_space_of(game: Game) -> spaces.Box:
    return spaces.Box(0.0, 1.0, game.state_layout.shape, np.float32)


def aec_env(id: str, **options: Any) -> Any:
    """Make a PettingZoo AEC env, in which you play both `player_0` and `player_1`.

    The options are those of `gym.make`, except `opponent`.
    """
    checks.import_extra("pettingzoo", "pettingzoo")
    return importlib.import_module(".aec", __package__).CoinAECEnv(id, **options)


class FacesOpponents:
    """A mixin for the Gymnasium envs, in which an opponent plays seat 1."""

    stepper: Stepper
    _spec: EnvSpec | None = None

    def set_opponent(self, opponent: Any) -> None:
        """Face another agent, or an `OpponentPool`, from the next episode on."""
        self.stepper.opponents.change(opponent)
        if self._spec is not None:
            self._keep_spec(dataclasses.replace(self._spec, kwargs={**self._spec.kwargs, "opponent": opponent}))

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
        """Return the keys of the members in this env's copy of a pool, or None if the env doesn't play that pool.

        `SelfPlayCallback` calls this to find what an env in another process is missing. `pool_key` is the pool's `key`.
        """
        pool = self.stepper.opponents.source
        if isinstance(pool, OpponentPool) and pool.key == pool_key:
            return [member.key for member in pool.members]
        return None

    def update_pool(self, news: bytes) -> None:
        """Bring this env's copy of a pool up to date.

        `SelfPlayCallback` calls this with a pickled result of `OpponentPool.news_for`. The pickle is trusted, since it
        comes from the process that started this env.
        """
        pool = self.stepper.opponents.source
        assert isinstance(pool, OpponentPool)
        pool.catch_up(*pickle.loads(news))

    def _repr_png_(self) -> bytes | None:
        """Show a notebook the board as the learner sees it, once the env is reset. A batch shows its first game."""
        return self.stepper.renderer.png(0, 0) if self.stepper.is_ready else None

    def _keep_spec(self, spec: EnvSpec | None) -> None:
        # Gymnasium deep-copies an env's spec, which fails if the opponent in it is a live model. So the spec gets our
        # frozen copy of the model instead. A path becomes text, so that the spec can be written as JSON.
        if spec is not None and not isinstance(given := spec.kwargs.get("opponent", ""), str):
            opponent = path_as_text(given) if isinstance(given, os.PathLike) else self.stepper.opponents.source
            spec = dataclasses.replace(spec, kwargs={**spec.kwargs, "opponent": opponent})
        self._spec = spec

    spec = property(lambda self: self._spec, _keep_spec)
