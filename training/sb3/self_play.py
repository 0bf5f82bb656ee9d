"""The callback that turns a user's own Stable-Baselines3 training into self-play."""

import cloudpickle
from stable_baselines3.common.callbacks import BaseCallback

from coin_envs import OpponentPool
from coin_envs.utils import checks, formats

_MAX_INTERVAL = 10**12


class SelfPlayCallback(BaseCallback):
    """Adds a snapshot of the model to a pool every so many steps, and keeps worker processes' copies up to date.

    `every` counts the steps of all envs, across calls of `learn`. A model that can't be copied as an opponent is
    refused before it trains.
    """

    def __init__(self, pool: OpponentPool, every: int = 20_000, verbose: int = 0) -> None:
        super().__init__(verbose)
        if not isinstance(pool, OpponentPool):
            raise ValueError(f"pool must be an OpponentPool, not {checks.shown(pool)}")
        self.pool = pool
        self.every = checks.whole_number("every", every, 1, _MAX_INTERVAL)
        self._steps = 0
        """Steps so far. The model's own count can't serve, since each call of `learn` resets it."""
        self._shared: list[tuple[str, float]] | None = None
        """The keys and weights of the pool's members when the envs' copies were last updated."""

    def _on_training_start(self) -> None:
        self._steps = max(self._steps, self.model.num_timesteps)
        self._shared = None
        self._share()
        with formats.errors_naming("SelfPlayCallback can't take snapshots of this model"):
            trial = OpponentPool([self.model])
            try:
                cloudpickle.dumps(trial.news_for([]))
            except Exception as error:
                raise ValueError(f"it can't be pickled ({error})") from error

    def _on_step(self) -> bool:
        before = self._steps
        self._steps += self.training_env.num_envs
        if self._steps // self.every > before // self.every:
            self.pool.add(self.model, name=f"step-{self._steps}")
        self._share()
        return True

    def _share(self) -> None:
        """If the pool has changed, send the change to each env that plays it, which may be in another process."""
        members = [(member.key, member.weight) for member in self.pool.members]
        if members == self._shared:
            return
        env = self.training_env
        held = env.env_method("pool_members", self.pool.key) if env.has_attr("pool_members") else []
        copies = [index for index, keys in enumerate(held) if keys is not None]
        if not copies:
            raise ValueError("no training env plays this pool: wrap it in SelfPlay(env, pool), or pass opponent=pool")
        held_by_all = set.intersection(*(set(held[index]) for index in copies))
        env.env_method("update_pool", cloudpickle.dumps(self.pool.news_for(held_by_all)), indices=copies)
        self._shared = members
