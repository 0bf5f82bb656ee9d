"""Workloads for our trainer and for stock MaskablePPO."""

import tempfile

from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from workloads import Workload

import coin_training

PRESETS = {"WhichCoin-v0": "which-coin", "TacticalGame-v0": "tactical"}
"""Each id's MLP preset."""
STEPS = 2**19
_SIZES = {"n_envs": 1024, "batch_size": 1024, "n_epochs": 1, "threads": 1}
"""These are fixed, so that `--baseline` compares the same work whatever each version's presets say."""
_STOCK_ROLLOUT = 8 * 2048


def stock_model(id: str, seed: int = 0) -> MaskablePPO:
    """Make a MaskablePPO with all of SB3's defaults, which trains against the id's default opponent."""
    return MaskablePPO("MlpPolicy", make_vec_env(id, 8, seed), seed=seed, device="cpu")


def stock(id: str) -> Workload:
    model = stock_model(id)
    return Workload(lambda: model.learn(_STOCK_ROLLOUT).num_timesteps)


def ours(preset: str) -> Workload:
    """Time a complete short run of a preset, including its set-up, its snapshots, their scoring and all its files."""

    def run() -> int:
        with tempfile.TemporaryDirectory() as folder:
            changes = _SIZES | {"snapshot_every": STEPS // 2, "final_games": 2, "total_steps": STEPS}
            return coin_training.train(preset, folder, overrides=changes, progress_bar=False).steps

    return Workload(run)
