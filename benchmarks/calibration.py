"""Compares an agent's winning chances in self-play with the results, in tenths."""

import argparse

import numpy as np

import coin_envs
from coin_envs.commands.console import count
from coin_envs.utils.display import print_table

TENTHS = 10


def self_play(id: str, spec: str, games: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For every decision, return its game's number, the agent's winning chance, and the score that its seat got."""
    agent = coin_envs.load_agent(spec, id)
    batch = coin_envs.make_batch(id, games, observation=agent.observation)
    rng = np.random.default_rng(seed)
    step = batch.reset(seed=seed)
    memory = np.zeros((games, 2, agent.memory_size), np.float32)
    scores = np.zeros((games, 2))
    decisions = []
    # Only the first game in each row counts. Stopping after a number of steps would favour short games.
    rows = np.arange(games)
    while len(rows):
        seats = step.seat[rows]
        inputs = step.observation[rows], step.action_mask[rows], memory[rows, seats]
        decisions.append((rows, seats, (agent.value(*inputs).clip(-1, 1) + 1) / 2))
        probabilities, memory[rows, seats] = agent.decide(*inputs)
        actions = step.action_mask.argmax(axis=1)
        actions[rows] = rng.multinomial(1, probabilities).argmax(axis=1)
        step = batch.step(actions)
        scores[rows] = (step.rewards[rows] + 1) / 2
        rows = rows[~step.terminated[rows]]
    numbers, seats, chances = map(np.concatenate, zip(*decisions, strict=True))
    return numbers, chances, scores[numbers, seats]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("id")
    parser.add_argument("agent")
    parser.add_argument("--games", type=count, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    numbers, chances, scores = self_play(arguments.id, arguments.agent, arguments.games, arguments.seed)
    tenths = np.minimum(chances * TENTHS, TENTHS - 1).astype(int)
    table = [("Chance, %", "Decisions", "Predicted", "Scored", "Difference", "95% interval")]
    for tenth in np.unique(tenths):
        chosen = tenths == tenth
        errors = 100 * (scores[chosen] - chances[chosen])
        # A game's decisions share its result, so the standard error treats each game as one cluster.
        standard_error = np.linalg.norm(np.bincount(numbers[chosen], errors - errors.mean())) / len(errors)
        means = (f"{100 * values[chosen].mean():.1f}" for values in (chances, scores))
        label = f"{10 * tenth} to {10 * tenth + 10}"
        table.append((label, len(errors), *means, f"{errors.mean():+.1f}", f"± {1.96 * standard_error:.1f}"))
    print_table(table)


if __name__ == "__main__":
    main()
