"""DQN (Mnih et al., 2013, https://arxiv.org/abs/1312.5602), which learns NFSP's best response."""

from typing import Any

import numpy as np
import torch
from pydantic import Field

from coin_training import Learner

from .episodes import Array, td_targets


class DQNSettings(Learner.Settings):
    replay_size: int = Field(200_000, ge=2, description="The recent decisions that DQN learns from")
    replay_ratio: float = Field(1.0, gt=0, description="The decisions that are sampled for each new one")
    target_every: int = Field(20, ge=1, description="The gradient steps between copies to the target network")
    epsilon: float = Field(0.1, ge=0, le=1, description="The chance of a random action at first. It falls to zero")


class DQN:
    """A Q-network for both seats, with its target network and its replay buffer. The network's logits are Q-values.

    The replay buffer holds only recent play, so it is left out of checkpoints, and fills again after a resume.
    """

    def __init__(self, learner: Learner, record: np.dtype[np.void]) -> None:
        self.network = learner.new_network("q")
        self.epsilon = 0.0
        self._target = learner.new_network("target")
        self._config = learner.config
        self._settings = learner.settings
        self._rng = learner.rng
        self._replay = np.zeros(self._settings.replay_size, record)
        self._added = 0
        self._gradient_steps = 0

    @torch.no_grad()
    def act(self, observations: Array, action_masks: Array) -> Array:
        """Choose epsilon-greedy actions."""
        scores = self.network(observations, action_masks).logits.numpy()
        explores = self._rng.random(len(scores)) < self.epsilon
        scores[explores] = self._rng.random(scores[explores].shape)
        return np.asarray(np.where(action_masks, scores, -np.inf).argmax(axis=1))

    def remember(self, decisions: Array) -> int:
        """Add whole episodes to the circular replay buffer. Returns the number of gradient steps that they earn."""
        kept = decisions[-len(self._replay) :]
        self._replay.put(self._added + np.arange(len(kept)), kept, mode="wrap")
        self._added += len(kept)
        earned = self._settings.replay_ratio * len(decisions) / self._config.batch_size
        return int(earned + self._rng.random())  # Rounding at random keeps the mean.

    def sample(self) -> tuple[Array, Array]:
        """Draw a minibatch of decisions, and the one that follows each. That has no meaning where `is_last` is set."""
        rows = self._rng.integers(min(self._added, len(self._replay)), size=self._config.batch_size)
        return self._replay.take(rows), self._replay.take(rows + 1, mode="wrap")

    def learn(self, settings: Any) -> float:
        """Take one gradient step with the config as its schedules stand, and return the mean squared TD error."""
        if self._gradient_steps % self._settings.target_every == 0:
            self._target.module.load_state_dict(self.network.module.state_dict())
        self._gradient_steps += 1

        batch, following = self.sample()
        with torch.no_grad():
            next_q = self._target(following["observation"], following["action_mask"]).logits.numpy()
        next_values = np.where(following["action_mask"], next_q, -np.inf).max(axis=1)
        targets = td_targets(batch, next_values, settings)

        outputs = self.network(batch["observation"], batch["action_mask"])
        q = outputs.logits.gather(1, torch.tensor(batch["action"])[:, None]).flatten()
        td_loss = (q - torch.from_numpy(targets)).square().mean()
        self.network.minimise(td_loss, settings.learning_rate)
        return td_loss.item()
