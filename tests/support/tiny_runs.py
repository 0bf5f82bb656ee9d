"""Training runs that take a fraction of a second."""

from pathlib import Path

from stable_baselines3.common.callbacks import ConvertCallback

import coin_training

TINY = {
    "total_steps": 2048,
    "snapshot_every": 512,
    "n_envs": 32,
    "n_steps": 8,
    "batch_size": 128,
    "layers": [16],
    "eval_games": 20,
    "final_games": 40,
}
TINY_FLAGS = [f"--set={key}={value}" for key, value in TINY.items()]


def train(out, preset="which-coin", seed=0, callback=None, **changes):
    return coin_training.train(preset, out, seed, TINY | changes, callback, progress_bar=False)


def at_each_step(function):
    """Make a Stable-Baselines3 callback of a function that takes its `locals`. Returning False stops the run."""
    return ConvertCallback(lambda scope, _: function(scope) is not False)


def weights(run):
    return (Path(run) / "best.safetensors").read_bytes()
