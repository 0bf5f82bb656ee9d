"""R-NaD's reward transformation (Perolat et al., 2022, https://arxiv.org/abs/2206.15378), on top of our PPO.

Usage: python examples/rnad.py [STEPS] [SEED]

A seat pays its opponent for straying from an anchor policy, and the anchor moves to the latest policy at intervals.
"""

import sys

import torch

import coin_envs
import coin_training


class RNaD(coin_training.PPOLearner):
    class Settings(coin_training.Learner.Settings):
        eta: float = 0.02
        anchors: int = 10

    def __init__(self, context):
        super().__init__(context)
        self.anchor = self.new_network("anchor")

    @torch.no_grad()
    def prepare(self, rollout):
        if self.steps % (self.config.total_steps / self.settings.anchors) < rollout.actions.numel():
            self.anchor.module.load_state_dict(self.network.module.state_dict())
        anchor = self.anchor(rollout.observations.flatten(0, 1), rollout.action_masks.flatten(0, 1)).log_probabilities
        log_ratios = rollout.log_probabilities - anchor.gather(1, rollout.actions.view(-1, 1)).view_as(rollout.actions)
        payments = self.settings.eta * log_ratios * (rollout.seats >= 0)
        acts = rollout.seats[..., None] == torch.arange(2)
        rollout.rewards += torch.where(acts, -payments[..., None], payments[..., None])


def main(steps=2_000_000, seed=0):
    for name, algorithm in (("PPO", "ppo"), ("R-NaD", RNaD)):
        run = coin_training.train("WhichCoinMini-v0", None, seed, {"algorithm": algorithm, "total_steps": steps})
        print(f"{name}: exploitability {coin_envs.exploitability(run.id, run).exploitability:.4f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
