"""Trains a convolutional agent by self-play: python examples/convolutional_self_play.py [STEPS]"""

import sys

from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

import coin_envs
import coin_training

ID = "TacticalGame6x6-v0"


class SmallCnn(BaseFeaturesExtractor):
    """A CNN for small boards. SB3's default CNN is sized for Atari frames, and its strides don't fit a board."""

    def __init__(self, observation_space, channels=16, features_dim=128):
        super().__init__(observation_space, features_dim)
        planes, ranks, files = observation_space.shape
        self.layers = nn.Sequential(
            nn.Conv2d(planes, channels, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(channels * ranks * files, features_dim),
            nn.ReLU(),
        )

    def forward(self, observations):
        return self.layers(observations)


def main(steps: int = 300_000) -> None:
    pool = coin_envs.OpponentPool(["random", "greedy"], max_size=5)
    env = coin_training.make_vec_env(ID, n_envs=128, seed=0, opponent=pool, observation="planes")
    network = {"features_extractor_class": SmallCnn, "net_arch": []}
    model = MaskablePPO(
        "MlpPolicy", env, 2e-3, n_steps=32, batch_size=512, n_epochs=2, ent_coef=0.01, policy_kwargs=network, seed=0
    )
    model.learn(steps, callback=coin_training.SelfPlayCallback(pool, every=max(1, steps // 10)))

    path = coin_training.save_agent(model, "convolutional.onnx", ID)  # The ONNX file can be played without torch.
    for opponent in ("random", "greedy"):
        result = coin_envs.evaluate(ID, path, opponent, games=400)
        print(f"Against {opponent}: {result.score:.3f} ({result.low:.3f} to {result.high:.3f})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
