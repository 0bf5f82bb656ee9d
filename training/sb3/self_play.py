"""The callback that feeds a user's own self-play loop."""

import cloudpickle
from stable_baselines3.common.callbacks import BaseCallback

from coin_envs.agents.loading import read_agent
from coin_envs.agents.pool import OpponentPool
from coin_envs.utils import checks

_MAX_INTERVAL = 10**12


class SelfPlayCallback(BaseCallback):
    """Adds a snapshot of the model to the pool every so many steps, and keeps worker processes' copies up to date."""

    def __init__(self, pool: OpponentPool, every: int = 20_000, verbose: int = 0) -> None:
        super().__init__(verbose)
        if not isinstance(pool, OpponentPool):
            raise ValueError(f"pool must be an OpponentPool, not {checks.shown(pool)}")
        self.pool = pool
        self.every = checks.whole_number("every", every, 1, _MAX_INTERVAL)
        self._snapshots_due = 0
        self._shared: list[tuple[str, float]] | None = None

    def _on_training_start(self) -> None:
        self._snapshots_due = self.model.num_timesteps // self.every
        self._shared = None
        self._share()

    def _on_step(self) -> bool:
        if self.num_timesteps // self.every > self._snapshots_due:
            self._snapshots_due = self.num_timesteps // self.every
            snapshot = read_agent(self.model)
            snapshot.observation = self.training_env.get_attr("observation_mode", 0)[0]  # A model names none
            self.pool.add(snapshot, name=f"step-{self.num_timesteps}")
        self._share()
        return True

    def _share(self) -> None:
        members = [(member.key, member.weight) for member in self.pool.members]
        if members == self._shared:
            return
        held = self.training_env.env_method("pool_members", self.pool.key)
        copies = [index for index, keys in enumerate(held) if keys is not None]
        if not copies:
            raise ValueError("no training env plays this pool: wrap it in SelfPlay(env, pool), or pass opponent=pool")
        held_by_all = set.intersection(*(set(held[index]) for index in copies))
        self.training_env.env_method("update_pool", cloudpickle.dumps(self.pool.news_for(held_by_all)), indices=copies)
        self._shared = members
