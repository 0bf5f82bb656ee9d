"""Trains our NFSP and OpenSpiel's on WhichCoinMini-v0 with matching settings, and prints their exact exploitability.

OpenSpiel's PyTorch NFSP needs one more package: pip install dm-tree.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyspiel
import torch
from open_spiel.python import rl_environment
from open_spiel.python.pytorch import nfsp

import coin_envs
import coin_envs.openspiel
import coin_training
from coin_envs.core.jit.compiling import Array
from coin_envs.utils.run_folder import RunFolder

ID = "WhichCoinMini-v0"
POINTS = 4
LAYERS = [64, 64]
BATCH_SIZE = 128
LEARNING_RATE = 1e-3
MAX_GRAD_NORM = 0.5
ANTICIPATION = 0.1
EPSILON = 0.06
REPLAY_SIZE = 20_000
RESERVOIR_SIZE = 100_000
TARGET_EVERY = 20
# Each of OpenSpiel's two agents takes a gradient step after this many calls: one for each of its own decisions, and one
# at the end of each game. A game has about five decisions, so that is a gradient step for every 95 decisions or so.
CALLS_PER_GRADIENT_STEP = 64
DECISIONS_PER_GRADIENT_STEP = 95


class AveragePolicy(coin_envs.Policy):
    """One of OpenSpiel's agents' average policy. Mini's observations are symmetric, so it can play either seat."""

    def __init__(self, agent: Any) -> None:
        self.network = agent._avg_network

    @torch.no_grad()
    def decide(self, observations: Array, action_masks: Array, memory: Array) -> tuple[Array, Array]:
        logits = self.network(torch.tensor(observations)).masked_fill(~torch.tensor(action_masks), -np.inf)
        return logits.softmax(1).numpy(), memory


def openspiel_curve(steps: int, seed: int) -> Iterator[float]:
    game = pyspiel.load_game(f"cached_tree(game={ID}())")
    env = rl_environment.Environment(game, observation_type=rl_environment.ObservationType.OBSERVATION)
    env.seed(seed)
    agents = [
        nfsp.NFSP(
            seat,
            env.observation_spec()["info_state"][0],
            env.action_spec()["num_actions"],
            LAYERS,
            RESERVOIR_SIZE,
            ANTICIPATION,
            batch_size=BATCH_SIZE,
            rl_learning_rate=LEARNING_RATE,
            sl_learning_rate=LEARNING_RATE,
            min_buffer_size_to_learn=BATCH_SIZE,
            learn_every=CALLS_PER_GRADIENT_STEP,
            optimizer_str="adam",
            gradient_clipping=MAX_GRAD_NORM,
            seed=10 * seed + 5 * seat,
            replay_buffer_capacity=REPLAY_SIZE,
            # Its DQN counts only the calls in which it plays the best response.
            update_target_network_every=round(TARGET_EVERY * CALLS_PER_GRADIENT_STEP * ANTICIPATION),
            epsilon_start=EPSILON,
            epsilon_end=EPSILON,
        )
        for seat in range(2)
    ]
    played = 0
    for point in range(1, POINTS + 1):
        while played < steps * point // POINTS:
            time_step = env.reset()
            while not time_step.last():
                time_step = env.step([agents[time_step.current_player()].step(time_step).action])
                played += 1
            for agent in agents:
                agent.step(time_step)
        results = [coin_envs.exploitability(ID, AveragePolicy(agent)) for agent in agents]
        yield float(np.mean([results[seat].seat_values[1 - seat] for seat in range(2)]))


def our_curve(steps: int, seed: int) -> Iterator[float]:
    overrides = {
        "total_steps": 10**12,  # This holds the learning rate and epsilon constant. The callback ends the run.
        "snapshot_every": steps // POINTS,
        "n_envs": 32,
        "layers": LAYERS,
        "precision": "float32",
        "batch_size": BATCH_SIZE,
        "learning_rate": LEARNING_RATE,
        "max_grad_norm": MAX_GRAD_NORM,
        "vf_coef": 0.0,
        "learner.anticipation": ANTICIPATION,
        "learner.epsilon": EPSILON,
        "learner.replay_size": REPLAY_SIZE,
        "learner.reservoir_size": RESERVOIR_SIZE,
        "learner.target_every": TARGET_EVERY,
        "learner.replay_ratio": BATCH_SIZE / DECISIONS_PER_GRADIENT_STEP,
    }
    with tempfile.TemporaryDirectory() as folder:
        coin_training.train(
            "which-coin-mini-nfsp", folder, seed, overrides, lambda point: point.steps < steps, progress_bar=False
        )
        for snapshot in RunFolder(folder).snapshot_files().values():
            yield coin_envs.exploitability(ID, snapshot).exploitability


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300_000, help="decisions in each run (default: %(default)s)")
    parser.add_argument("--seeds", type=int, default=3, help="runs of each implementation (default: %(default)s)")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    headings = [f"{arguments.steps * point // POINTS:,} steps" for point in range(1, POINTS + 1)]
    print("| NFSP | Seed |", " | ".join(headings), "| CPU time |")
    print("|---|" + "--:|" * (POINTS + 2))
    for name, curve in (("OpenSpiel's", openspiel_curve), ("Ours", our_curve)):
        for seed in range(arguments.seeds):
            start = time.process_time()
            cells = " | ".join(f"{value:.3f}" for value in curve(arguments.steps, seed))
            print(f"| {name} | {seed} | {cells} | {time.process_time() - start:.0f} s |", flush=True)


if __name__ == "__main__":
    main()
