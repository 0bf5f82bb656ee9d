"""`algorithm = "exact"`: solve a small game, and fit a network to its equilibrium by supervised learning."""

import json
from typing import Any

import torch

import coin_envs
from coin_envs.utils.game_caches import game_cache
from coin_envs.utils.run_folder import RunFolder

from ..networks.building import check_network
from ..sb3.zips import write_zip
from ..settings.schema import Config, NetworkKeys
from .base import Context, Learner

# Observations are sampled in proportion to their reach probability raised to this power. A best response steers the
# game towards rare states, so those need more weight than ordinary play would give them.
_REACH_POWER = 0.5


class EquilibriumFit(Learner):
    """Plays no games. A step is one observation, sampled from the table that `coin_envs.equilibrium` returns."""

    config_keys = (*NetworkKeys.model_fields, "batch_size", "optimizer", "learning_rate", "vf_coef")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._network = self.new_network()
        self._equilibrium = _equilibrium_of(self.config)
        weights = self._equilibrium.reach**_REACH_POWER
        self._row_probabilities = weights / weights.sum()

    @classmethod
    def check(cls, config: Config, init: coin_envs.Agent | None) -> None:
        if config.network != "mlp":
            raise ValueError(f"the exact algorithm fits the mlp network, not {config.network}")
        check_network(config, init)
        needed = _equilibrium_of(config).observation
        if config.observation != needed:
            raise ValueError(
                f"the exact algorithm needs observation={needed!r}, not {config.observation!r}: an equilibrium"
                " depends on all that a seat has seen"
            )

    def collect(self, max_steps: int) -> int:
        count = min(self.config.batch_size, max_steps)
        self._rows = self.rng.choice(len(self._row_probabilities), count, p=self._row_probabilities)
        return count

    def update(self) -> dict[str, float]:
        equilibrium = self._equilibrium
        rows = self._rows
        _, log_probabilities, values, _ = self._network(equilibrium.observations[rows], equilibrium.action_masks[rows])
        policy_loss = -(torch.from_numpy(equilibrium.probabilities[rows]) * log_probabilities).sum(dim=1).mean()
        value_loss = (values - torch.from_numpy(equilibrium.values[rows])).square().mean()

        optimizer = self._network.optimizer
        optimizer.param_groups[0]["lr"] = self.config.learning_rate * self.progress_remaining
        optimizer.zero_grad()
        (policy_loss + self.config.vf_coef * value_loss).backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        return {"policy_loss": policy_loss.item(), "value_loss": value_loss.item()}

    def export(self, folder: RunFolder) -> None:
        write_zip(folder.model, self.config, self._network.averaged, self.steps)


def _equilibrium_of(config: Config) -> Any:
    return _solve(config.id, json.dumps(config.options))


@game_cache(1)
def _solve(id: str, options_json: str) -> Any:
    """Solve a game. The result is cached because both `check` and the learner need it."""
    return coin_envs.equilibrium(id, **json.loads(options_json))
