"""Neural fictitious self-play (Heinrich and Silver, 2016, https://arxiv.org/abs/1603.01121).

In each game, each seat plays either an epsilon-greedy best response or the average policy. DQN learns the best response
from all the games. The average policy, which is the agent, learns to imitate a uniform sample of all the best
response's past actions. The paper gives each player its own networks; here, the seats share theirs.
"""

from collections.abc import Mapping

import numpy as np
import torch
from pydantic import Field

from coin_envs import make_batch
from coin_training import Context

from .base import COMMON_KEYS, Baseline
from .dqn import DQN, DQNSettings
from .episodes import Array, decision_type, play_games, sampling_player

AVERAGE, BEST_RESPONSE = range(2)


class NFSPLearner(Baseline):
    """A step is one decision by either seat."""

    class Settings(DQNSettings):
        anticipation: float = Field(0.1, gt=0, le=1, description="The chance that a seat plays the best response")
        reservoir_size: int = Field(500_000, ge=1, description="The best response's decisions that are kept to imitate")

    config_keys = COMMON_KEYS

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.games = make_batch(num_games=self.config.n_envs, autoreset=False, **self.config.game_keywords())
        self.games.reset(seed=int(self.rng.integers(2**63)))
        self.policy = self.new_network()
        self.dqn = DQN(self, decision_type(self.games))
        self.reservoir = Reservoir(self.settings.reservoir_size, decision_type(self.games), self.rng)

    def collect(self, max_steps: int) -> int:
        self.dqn.epsilon = self.settings.epsilon * self.progress_remaining
        draws = self.rng.random((self.config.n_envs, 2))
        seating = np.where(draws < self.settings.anticipation, BEST_RESPONSE, AVERAGE)
        self.decisions = play_games(self.games, [sampling_player(self.policy), self.dqn.act], seating)
        return len(self.decisions)

    def update(self) -> dict[str, float]:
        self.reservoir.add(self.decisions[self.decisions["player"] == BEST_RESPONSE])
        settings = self.config.at(self.progress_remaining)
        losses = {}
        for _ in range(self.dqn.remember(self.decisions)):
            losses["td_loss"] = self.dqn.learn(settings)
            if self.reservoir.seen:
                losses["imitation_loss"] = self._imitate(settings.learning_rate)
        return losses

    def _imitate(self, learning_rate: float) -> float:
        """Take one gradient step on the average policy, and return its cross-entropy."""
        size = self.config.batch_size
        # NFSP has no use for the value head, but hints, search and the local best response read a saved agent's. So
        # some recent decisions are appended to the minibatch, and the value head is fitted to their final rewards.
        recent = self.decisions.take(self.rng.integers(len(self.decisions), size=1 + size // 4))
        batch = np.concatenate([self.reservoir.sample(size), recent])
        outputs = self.policy(batch["observation"], batch["action_mask"])
        actions = torch.tensor(batch["action"][:size])
        cross_entropy = torch.nn.functional.nll_loss(outputs.log_probabilities[:size], actions)
        value_loss = (outputs.values[size:] - torch.tensor(recent["final_reward"])).square().mean()
        self.policy.minimise(cross_entropy + self.config.vf_coef * value_loss, learning_rate)
        return cross_entropy.item()

    def checkpoint(self) -> dict[str, torch.Tensor]:
        return super().checkpoint() | self.reservoir.checkpoint()

    def restore(self, tensors: Mapping[str, torch.Tensor]) -> None:
        super().restore(tensors)
        self.reservoir.restore(tensors)


class Reservoir:
    """A uniform sample of all the decisions that were ever added."""

    FIELDS = ("observation", "action_mask", "action")
    """The fields that imitation needs."""

    def __init__(self, size: int, record: np.dtype[np.void], rng: np.random.Generator) -> None:
        self.decisions = np.zeros(size, record)
        self.seen = 0
        self._rng = rng

    def add(self, decisions: Array) -> None:
        """Fill the free rows. After that, the nth decision replaces a random row with the probability size / n."""
        size = len(self.decisions)
        numbers = self.seen + np.arange(len(decisions))
        rows = np.where(numbers < size, numbers, self._rng.integers(numbers + 1))
        self.decisions.put(rows[rows < size], decisions[rows < size])
        self.seen += len(decisions)

    def sample(self, count: int) -> Array:
        return self.decisions.take(self._rng.integers(min(self.seen, len(self.decisions)), size=count))

    def checkpoint(self) -> dict[str, torch.Tensor]:
        tensors = {f"reservoir.{field}": torch.from_numpy(self.decisions[field][: self.seen]) for field in self.FIELDS}
        return tensors | {"reservoir.seen": torch.tensor(self.seen)}

    def restore(self, tensors: Mapping[str, torch.Tensor]) -> None:
        self.seen = int(tensors["reservoir.seen"])
        for field in self.FIELDS:
            self.decisions[field][: self.seen] = tensors[f"reservoir.{field}"].numpy()
