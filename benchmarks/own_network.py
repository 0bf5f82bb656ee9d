"""Trains a user's copy of our MLP with `ppo_loss` beside the built-in one, and compares their speeds and scores.

Usage: python benchmarks/own_network.py [STEPS] [SEEDS]

Both train the preset `which-coin` on one thread, in float32, and take turns. A time is the CPU time of a whole run,
with its snapshots and scoring. Two short runs come first, which pay what a process pays only once: for the user's
network, that is importing the ONNX exporter and tracing the module.
"""

import statistics
import sys
import tempfile
import time

import torch

import coin_training


class Mlp(torch.nn.Module):
    """Our `mlp` as a user would write it, with Stable-Baselines3's orthogonal initialisation."""

    def __init__(self, observation_space, action_space):
        super().__init__()
        first = linear(observation_space.shape[0], 128, gain=2**0.5)
        second = linear(128, 128, gain=2**0.5)
        self.trunk = torch.nn.Sequential(first, torch.nn.ReLU(), second, torch.nn.ReLU())
        self.policy = linear(128, action_space.n, gain=0.01)
        self.value = linear(128, 1, gain=1.0)

    def forward(self, observations):
        features = self.trunk(observations)
        return self.policy(features), self.value(features)


def linear(inputs, outputs, gain):
    layer = torch.nn.Linear(inputs, outputs)
    torch.nn.init.orthogonal_(layer.weight, gain)
    torch.nn.init.zeros_(layer.bias)
    return layer


METHODS = {"built-in": {}, "user's": {"network": Mlp, "loss": coin_training.ppo_loss}}


def timed_run(method, steps, seed):
    overrides = METHODS[method] | {"total_steps": steps, "precision": "float32"}
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        run = coin_training.train("which-coin", folder, seed, overrides, progress_bar=False)
        return time.process_time() - start, run.score


def main(steps=3_000_000, seeds=3):
    for method in METHODS:
        print(f"{method:8} first short run: {timed_run(method, 2048, 0)[0]:.1f} s", flush=True)
    results = {method: [] for method in METHODS}
    for seed in range(seeds):
        for method in METHODS:
            seconds, score = timed_run(method, steps, seed)
            results[method].append((seconds, score))
            print(f"{method:8} seed {seed}: {seconds:.1f} s, {score:.3f} against greedy", flush=True)

    rates = {}
    for method, runs in results.items():
        seconds, scores = zip(*runs, strict=True)
        rates[method] = steps / statistics.mean(seconds)
        print(f"{method:8} {rates[method]:,.0f} steps a second, mean score {statistics.mean(scores):.3f}")
    built_in, users = rates.values()
    print(f"The user's copy trains at {users / built_in:.2f} of the built-in speed.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
