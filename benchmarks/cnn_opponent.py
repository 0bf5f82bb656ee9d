"""Measures the speed of a small CNN as the opponent in a batch of 1,024 games, as a live model and as an ONNX file.

Usage: python benchmarks/cnn_opponent.py [STEPS]

The rates are the learner's steps per second of CPU time, with random legal actions. `champion` is timed for comparison.
"""

import runpy
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import MaskablePPO

import coin_envs
import coin_training

ID = "TacticalGame-v0"
GAMES = 1024
SET_UP_STEPS = 8


def rate(opponent, steps):
    envs = gym.make_vec(ID, GAMES, opponent=opponent)
    rng = np.random.default_rng(0)
    _, info = envs.reset(seed=0)
    seconds = []
    for _ in range(SET_UP_STEPS + steps):
        actions = (rng.random(info["action_mask"].shape) * info["action_mask"]).argmax(axis=1)
        start = time.process_time()
        *_, info = envs.step(actions)
        seconds.append(time.process_time() - start)
    return GAMES * steps / sum(seconds[SET_UP_STEPS:])


def main(steps=20):
    torch.set_num_threads(1)
    cnn = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "convolutional_self_play.py"))["SmallCnn"]
    network = {"features_extractor_class": cnn, "net_arch": []}
    model = MaskablePPO("MlpPolicy", gym.make(ID, observation="planes"), policy_kwargs=network, seed=0, device="cpu")
    print(f"champion  {rate('champion', steps):9,.0f} steps a second")
    print(f"CNN, live {rate(coin_envs.load_agent(model, ID, observation='planes'), steps):9,.0f}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        path = coin_training.save_agent(model, Path(folder, "cnn.onnx"), ID, observation="planes")
        print(f"CNN, ONNX {rate(path, steps):9,.0f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
