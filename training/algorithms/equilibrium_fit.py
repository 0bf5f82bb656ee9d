"""`algorithm = "exact"`: solve a small game, and fit the network to its equilibrium."""

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

import coin_envs

from ..networks.base import legal_log_probabilities
from ..settings.config import Config
from .league_ppo import LeaguePPO

_REACH_POWER = 0.5  # A best response steers towards rare states, so they are drawn more often than play meets them


def solution(config: Config) -> Any:
    """Solve a run's game, or say why it can't be trained this way.

    Args:
        config: The run's.

    Returns:
        The result of `coin_envs.equilibrium`.
    """
    solved = _solve(config.id, json.dumps(config.options))
    if config.observation != solved.observation:
        raise ValueError(
            f"the exact algorithm needs observation={solved.observation!r}, not {config.observation!r}: an equilibrium"
            " depends on all that a seat has seen"
        )
    return solved


@functools.lru_cache(maxsize=1)
def _solve(id: str, options_json: str) -> Any:
    return coin_envs.equilibrium(id, **json.loads(options_json))


class EquilibriumFit(LeaguePPO):
    """Supervised learning in place of PPO. A step is one of the equilibrium's decisions, and no games are played."""

    def finish_training(
        self, between_updates: Callable[[], None], goes_on: Callable[[], bool], callbacks: Sequence[BaseCallback] = ()
    ) -> None:
        """Train up to `total_steps`.

        Args:
            between_updates: Called after each minibatch.
            goes_on: Stops the training by returning False.
            callbacks: Must be empty, since there are no env steps for them to see.
        """
        if callbacks:
            raise ValueError("the exact algorithm plays no games for SB3's callbacks; pass a function of each snapshot")
        config, solved = self.config, solution(self.config)
        rng = np.random.default_rng([config.seed, self.trained_steps])
        weights = solved.reach**_REACH_POWER
        while self.trained_steps < config.total_steps and goes_on():
            count = min(config.batch_size, config.total_steps - self.trained_steps)
            losses = self._update(solved, rng.choice(len(weights), count, p=weights / weights.sum()))
            self.num_timesteps = self.trained_steps + count
            self._finish_update(losses, self.num_timesteps)
            between_updates()

    def _update(self, solved: Any, rows: Any) -> dict[str, float]:
        config, optimizer, masks = self.config, self.policy.optimizer, solved.action_masks[rows]
        outputs = self.policy.outputs(torch.from_numpy(solved.observations[rows]), masks)
        logs = legal_log_probabilities(outputs, masks)
        policy_loss = -(torch.from_numpy(solved.probabilities[rows]) * logs).sum(dim=1).mean()
        value_loss = (outputs[:, -1] - torch.from_numpy(solved.values[rows])).square().mean()
        optimizer.param_groups[0]["lr"] = config.learning_rate * (1 - self.trained_steps / config.total_steps)
        optimizer.zero_grad()
        (policy_loss + config.vf_coef * value_loss).backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        return {"policy_loss": policy_loss.item(), "value_loss": value_loss.item()}
