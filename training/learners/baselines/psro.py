"""Policy-space response oracles (Lanctot et al., 2017, https://arxiv.org/abs/1711.00832), with a Nash meta-solver.

The population starts with the random policy. Each iteration trains an oracle, a best response to the meta-strategy, and
adds it. Games against each member fill the oracle's row of the payoff table, and the Nash equilibrium of that table is
the next meta-strategy. The agent is the population, mixed by the meta-strategy. The paper's exploration, a share of
uniformly drawn members, applies here only to the oracles' opponents, because weak members make the agent exploitable.

Each member plays both seats, so one population serves where the paper has one for each player. The oracle learns by
PPO, and starts from the weights of the last one. The first starts from the config's `init`, if there is one.
"""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from pydantic import Field
from scipy.optimize import linprog

import coin_envs
from coin_training import Context, Learner, train_response

from .base import COMMON_KEYS, Baseline
from .episodes import Array


class PSROLearner(Baseline):
    """A step is one decision by an oracle in training. As in PPO's league, its opponents' decisions aren't counted."""

    class Settings(Learner.Settings):
        oracle_steps: int = Field(150_000, ge=1, description="The steps that each best response is trained for")
        payoff_deals: int = Field(
            500, ge=1, description="The deals for each entry of the payoff table. Each is played from both seats"
        )
        exploration: float = Field(
            0.0, ge=0, le=1, description="The share of an oracle's games in which its opponent is drawn uniformly"
        )

    config_keys = (
        *COMMON_KEYS,
        *("n_steps", "n_epochs", "clip_range", "gae_lambda", "normalize_advantage", "target_kl", "luck_coef"),
        *("ent_coef", "final_ent_coef", "barrier_coef", "barrier_span", "kl_coef"),
    )

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.oracle = self.new_network()
        self.population: list[Any] = ["random"]
        self.saved_oracles: list[dict[str, torch.Tensor]] = []
        """The weights of each member but the first."""
        self.payoffs: Array = np.zeros((1, 1))
        """The mean reward of the row's member against the column's."""
        self.meta_strategy: Array = np.ones(1)

    @classmethod
    def check(cls, config: Any, init: Any) -> None:
        super().check(config, init)
        if config.averaging:
            raise ValueError("psro mixes whole agents, and doesn't average their weights: set averaging to 0")

    def collect(self, max_steps: int) -> int:
        steps = min(self.settings.oracle_steps, max_steps)
        exploration = self.settings.exploration
        opponents = self._mixture((1 - exploration) * self.meta_strategy + exploration / len(self.population))
        # Without a cost for each turn, the first oracles can settle on never ending the game.
        shaping = {"turn_cost": self.config.at(self.progress_remaining).turn_cost}
        response = train_response(self, opponents, steps, self.oracle.agent("oracle"), shaping)
        if self.context.should_stop():
            return 0
        self.oracle.load(response)
        return steps

    def update(self) -> dict[str, float]:
        oracle = self.oracle.agent("oracle")
        row = np.array([[self._mean_reward(oracle, member) for member in self.population]])
        reward = float(row[0] @ self.meta_strategy)
        self._add_oracle()
        self.payoffs = np.block([[self.payoffs, -row.T], [row, np.zeros((1, 1))]])
        self.meta_strategy = nash_strategy(self.payoffs)
        return {"oracle_reward": reward}

    def _mean_reward(self, agent: Any, opponent: Any) -> float:
        games = 2 * self.settings.payoff_deals
        seed = int(self.rng.integers(2**63))
        return 2 * coin_envs.evaluate(self.config.id, agent, opponent, games, seed, **self.config.options).score - 1

    def _add_oracle(self) -> None:
        self.population.append(self.oracle.agent(f"oracle {len(self.population)}"))
        self.saved_oracles.append(copy.deepcopy(self.oracle.module.state_dict()))

    def _mixture(self, weights: Array) -> coin_envs.OpponentPool:
        return coin_envs.OpponentPool(self.population, len(self.population), weights)

    def snapshot(self, name: str) -> Any:
        # While no oracle has beaten `random`, the mixture is `random` itself, which must not pass for a trained agent.
        return self._mixture(self.meta_strategy) if self.meta_strategy[1:].any() else self.oracle.agent(name)

    def checkpoint(self) -> dict[str, torch.Tensor]:
        tensors = super().checkpoint()
        for number, weights in enumerate(self.saved_oracles):
            tensors |= {f"member.{number}.{key}": tensor for key, tensor in weights.items()}
        return tensors | {"payoffs": torch.from_numpy(self.payoffs)}

    def restore(self, tensors: Mapping[str, torch.Tensor]) -> None:
        self.payoffs = tensors["payoffs"].numpy()
        self.meta_strategy = nash_strategy(self.payoffs)
        module = self.oracle.module
        for number in range(len(self.payoffs) - 1):
            module.load_state_dict({key: tensors[f"member.{number}.{key}"] for key in module.state_dict()})
            self._add_oracle()
        super().restore(tensors)  # This comes last, because it puts the current oracle's weights back.


def nash_strategy(payoffs: Array) -> Array:
    """Solve a symmetric zero-sum matrix game. Its value is 0, so an equilibrium is a mixture that no column beats."""
    size = len(payoffs)
    solution = linprog(np.zeros(size), A_ub=-payoffs.T, b_ub=np.zeros(size), A_eq=np.ones((1, size)), b_eq=[1])
    weights = solution.x.clip(min=0)  # The solver's tolerance admits weights just below zero.
    return np.asarray(weights / weights.sum())
