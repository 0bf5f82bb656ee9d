"""The self-play wrapper."""

from typing import Any, cast

import gymnasium as gym

from ..agents.pool import OpponentPool
from ..core.jit.compiling import Array
from ..utils import checks
from .single import CoinEnv


class SelfPlay(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Draws each episode's opponent from a pool. For a batch, pass the pool as `opponent=` instead.

    Args:
        env: One of our envs from `gym.make`, wrapped or not.
        pool: The `OpponentPool` to draw from. Members that are added to it later are drawn too.
    """

    def __init__(self, env: gym.Env[Any, Any], pool: OpponentPool) -> None:
        if not isinstance(getattr(env, "unwrapped", None), CoinEnv):
            raise ValueError(
                f"SelfPlay wraps our envs from gym.make, not {checks.shown(env)}; for a batch, pass opponent=pool"
            )
        if not isinstance(pool, OpponentPool):
            raise ValueError(f"pool must be an OpponentPool, not {checks.shown(pool)}")
        gym.utils.RecordConstructorArgs.__init__(self, pool=pool, _disable_deepcopy=True)
        gym.Wrapper.__init__(self, env)
        self.pool = pool
        env.get_wrapper_attr("set_opponent")(pool)

    def action_masks(self) -> Array:
        """Return a boolean for each action, true if it is legal. sb3-contrib's maskable algorithms call this."""
        masks: Array = self.env.get_wrapper_attr("action_masks")()
        return masks

    def _repr_png_(self) -> bytes | None:
        return cast(CoinEnv, self.unwrapped)._repr_png_()
