"""Magnetic mirror descent (Sokota et al., 2023, https://arxiv.org/abs/2206.05825), in self-play.

At each information state, an update moves the policy towards the maximiser of

    E[advantage] - temperature * KL(policy, magnet) - KL(policy, previous policy) / step_size.

With a fixed magnet, self-play settles on a regularised equilibrium, which nears a Nash equilibrium as the temperature
falls. A magnet that trails the policy removes that bias without a low temperature. The advantages are normalised, so
the temperature is in units of their standard deviation.
"""

import torch
from pydantic import Field

from coin_training import Context, Learner, Minibatch, PPOLearner

from .base import COMMON_KEYS, Baseline


class MMDLearner(Baseline, PPOLearner):
    """PPO's rollouts, advantages and minibatches, with MMD's objective. A step is one decision by either seat."""

    class Settings(Learner.Settings):
        temperature: float = Field(0.2, gt=0, description="The weight of the KL divergence from the magnet, at first")
        final_temperature: float = Field(0.05, gt=0, description="The same at the end. It falls geometrically")
        step_size: float = Field(2.0, gt=0, description="1 over the weight of the KL divergence from the last policy")
        magnet_rate: float = Field(
            0.0, ge=0, le=1, description="How far the magnet moves towards the policy after each update. 0 fixes it"
        )

    config_keys = (
        *COMMON_KEYS,
        *("n_steps", "n_epochs", "gae_lambda", "normalize_advantage", "target_kl", "aux_observation", "aux_coef"),
        *("unfinished_penalty", "leak_cost", "luck_coef"),
    )
    uses_league = False

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        context.league.latest_share = 1.0
        # The magnet starts as the first policy, which is the config's `init`, or else almost uniform.
        self.magnet = self.new_network("magnet")
        self.magnet.module.load_state_dict(self.network.module.state_dict())

    def loss(self, batch: Minibatch) -> torch.Tensor:
        settings = self.settings
        temperature_ratio = settings.temperature / settings.final_temperature
        temperature = settings.final_temperature * temperature_ratio**self.progress_remaining
        with torch.no_grad():
            magnet = self.magnet(batch.observations, batch.action_masks).log_probabilities

        # Zeroing the illegal actions before `exp` avoids its slow path for numbers that underflow.
        probabilities = (batch.log_probabilities * batch.action_masks).exp() * batch.action_masks
        log_ratios = batch.log_probabilities - batch.old_log_probabilities
        expected_advantage = log_ratios.gather(1, batch.actions[:, None]).flatten().exp() * batch.advantages
        magnet_kl = (probabilities * (batch.log_probabilities - magnet)).sum(1)
        previous_kl = (probabilities * log_ratios).sum(1)
        objective = expected_advantage - temperature * magnet_kl - previous_kl / settings.step_size

        value_loss = (batch.values - batch.returns).square()
        loss: torch.Tensor = (self.config.vf_coef * value_loss - objective).mean()
        return loss

    def update(self) -> dict[str, float]:
        losses = super().update()
        # The paper's magnet becomes a weighted geometric mean of itself and the policy, which is a weighted mean of
        # their logits. For a network, a weighted mean of the weights stands in for that.
        with torch.no_grad():
            for magnet, latest in zip(self.magnet.module.parameters(), self.network.module.parameters(), strict=True):
                magnet.lerp_(latest, self.settings.magnet_rate)
        return losses
