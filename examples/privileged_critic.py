"""PPO in fog with a critic that sees the full state, as in MAPPO (Yu et al., 2021, https://arxiv.org/abs/2103.01955).

Usage: python examples/privileged_critic.py [STEPS] [SEED]

The critic serves only in training. The agent that is saved sees no more than any other.
"""

import sys

import torch

import coin_envs
import coin_training


class PrivilegedCritic(coin_training.PPOLearner):
    keeps_states = True

    def __init__(self, context):
        super().__init__(context)
        inputs = coin_envs.make_batch(self.config.id, 1, **self.config.options).state_space.shape[0]
        self.critic = torch.nn.Sequential(torch.nn.Linear(inputs, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1))
        self.critic_optimizer = torch.optim.Adam(self.critic.parameters(), 1e-3)

    def values(self, states, seats):
        """A state is from seat 0's side, and a value is the acting seat's."""
        return self.critic(states)[..., 0] * (1 - 2 * seats)

    @torch.no_grad()
    def prepare(self, rollout):
        rollout.values = self.values(rollout.states, rollout.seats)
        rollout.last_values = self.values(rollout.last_states, rollout.last_seats)

    def loss(self, batch):
        self.critic_optimizer.zero_grad()
        (self.values(batch.states, batch.seats) - batch.returns).square().mean().backward()
        self.critic_optimizer.step()
        return coin_training.ppo_loss(batch)


def main(steps=2_000_000, seed=0):
    for name, algorithm in (("PPO", "ppo"), ("Privileged critic", PrivilegedCritic)):
        run = coin_training.train("tactical-fog", None, seed, {"algorithm": algorithm, "total_steps": steps})
        print(f"{name}: {run.score:.3f} against {run.opponent}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
