"""Trains a recurrent agent by self-play: python examples/recurrent_self_play.py [STEPS]

Which Coin's `present` observation shows only what is in sight now, so the agent must remember the coins that it saw.
"""

import sys

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import coin_envs
import coin_training

ID = "WhichCoin-v0"


class MineOrNot(BaseFeaturesExtractor):
    """Replaces each visible coin's value with whether it is the seat's target.

    A network would need millions of steps to learn this comparison by itself.
    """

    def __init__(self, observation_space):
        super().__init__(observation_space, features_dim=observation_space.shape[0] - 24)
        self.parts = coin_envs.describe(ID, observation="present").observation.slices

    def forward(self, observations):
        where = self.parts["seen"]
        seen = observations[:, where].unflatten(1, (6, 6))
        target = observations[:, None, self.parts["own_target"]]
        mine = (seen * target).sum(2)
        other = (seen * (1 - target)).sum(2)
        return torch.cat([observations[:, : where.start], 3 * mine, other, observations[:, where.stop :]], 1)


def main(steps: int = 2_000_000) -> None:
    pool = coin_envs.OpponentPool(["greedy"], max_size=3)
    env = coin_training.make_vec_env(ID, n_envs=512, seed=0, opponent=pool, observation="present")
    model = coin_training.MaskableRecurrentPPO(
        "MlpLstmPolicy",
        env,
        learning_rate=lambda remaining: 5e-3 * remaining,
        n_steps=16,
        batch_size=1024,
        n_epochs=2,
        gamma=1.0,
        gae_lambda=0.8,
        ent_coef=0.02,
        policy_kwargs={"features_extractor_class": MineOrNot, "lstm_hidden_size": 64, "net_arch": [64]},
        seed=0,
    )
    model.learn(steps, callback=coin_training.SelfPlayCallback(pool, every=max(1, steps // 10)))

    # The ONNX file includes the LSTM, and can be played without torch.
    path = coin_training.save_agent(model, "recurrent.onnx", ID)
    for opponent in ("random", "greedy"):
        result = coin_envs.evaluate(ID, path, opponent, games=4000)
        print(f"Against {opponent}: {result.score:.3f} ({result.low:.3f} to {result.high:.3f})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
