"""Clones `grandmaster` into a plain MLP from a dataset of its games, and goes on from there by self-play.

Usage: python examples/clone_grandmaster.py [GAMES] [STEPS]
"""

import sys

import torch

import coin_envs
import coin_training

ID = "WhichCoin-v0"


def clone(games):
    # The teacher plays from its own observation mode, and the dataset holds the one that the student will see.
    data = coin_envs.collect(ID, "grandmaster", "grandmaster", games=games, observation="belief")
    observations, masks, actions = (torch.tensor(data[name]) for name in ("observations", "action_masks", "actions"))
    student = torch.nn.Sequential(
        torch.nn.Linear(observations.shape[1], 128),
        torch.nn.ReLU(),
        torch.nn.Linear(128, 128),
        torch.nn.ReLU(),
        torch.nn.Linear(128, masks.shape[1]),
    )
    optimizer = torch.optim.Adam(student.parameters(), 3e-3)
    for _ in range(4):
        for rows in torch.randperm(len(actions)).split(256):
            logits = student(observations[rows]).masked_fill(~masks[rows], -1e8)
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits, actions[rows]).backward()
            optimizer.step()
    return student


def main(games=20_000, steps=500_000):
    torch.manual_seed(0)
    student = clone(games)
    print(f"The clone scores {coin_envs.evaluate(ID, student, 'greedy', games=20_000).score:.3f} against greedy.")
    run = coin_training.train(ID, overrides={"init": student, "total_steps": steps})
    print(f"After self-play it scores {run.score:.3f}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
