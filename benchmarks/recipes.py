"""Trains the ids' recipes, the MLP presets and stock MaskablePPO at several budgets, each on one thread.

It prints a table of their scores, and draws OUT/recipes.png. Runs that OUT already holds are only scored again.
"""

import argparse
import statistics
import time
from pathlib import Path
from typing import NamedTuple

import torch
from matplotlib.ticker import ScalarFormatter
from training_workloads import stock_model

import coin_envs
import coin_training
from coin_envs.utils.figures import new_panels, save_figure

STOCK = "Stock MaskablePPO"
PLANS = {
    "WhichCoin-v0": {
        "WhichCoin-v0": {50_000: 10, 200_000: 5, 2_000_000: 3},
        "which-coin": {200_000: 5, 8_000_000: 1},
        STOCK: {32_768: 1, 131_072: 1},
    },
    "TacticalGame-v0": {
        "TacticalGame-v0": {200_000: 3, 3_300_000: 3},
        "tactical": {200_000: 3, 12_000_000: 1},
        STOCK: {32_768: 1, 131_072: 1},
    },
}
"""For each id and trainer, the number of seeds at each number of steps."""
GAMES = {"WhichCoin-v0": 10_000, "TacticalGame-v0": 2000}
OPPONENTS = ("greedy", "champion", "grandmaster")
FIRST_SEED = 10  # The recipes were tuned on lower seeds.


class Point(NamedTuple):
    seconds: float
    scores: list[float]
    """Each seed's score against `champion`."""


def trained(out: Path, id: str, trainer: str, steps: int, seed: int) -> tuple[Path, float]:
    """Give the agent's path, and the CPU time of its whole run."""
    folder = out / f"{id}-{trainer}-{steps}-{seed}".replace(" ", "-")
    timing = folder / "cpu-seconds.txt"
    if not timing.exists():
        start = time.process_time()
        if trainer == STOCK:
            folder.mkdir(parents=True)
            stock_model(id, seed).learn(steps).save(folder / "model.zip")
        else:
            coin_training.train(trainer, folder, seed, {"total_steps": steps}, progress_bar=False)
        timing.write_text(str(time.process_time() - start))
    return folder / "model.zip" if trainer == STOCK else folder, float(timing.read_text())


def spread(scores: list[float]) -> str:
    mean = f"{statistics.fmean(scores):.3f}"
    return mean if len(scores) == 1 else f"{mean} ({min(scores):.3f} to {max(scores):.3f})"


def measure(out: Path, id: str, trainer: str, steps: int, seeds: int) -> Point:
    """Print one row of the table."""
    agents, times = zip(*(trained(out, id, trainer, steps, FIRST_SEED + seed) for seed in range(seeds)), strict=True)
    scores = {
        opponent: [coin_envs.evaluate(id, agent, opponent, GAMES[id], seed=2027).score for agent in agents]
        for opponent in OPPONENTS
    }
    seconds = statistics.fmean(times)
    name = f"{STOCK}, `{id}`" if trainer == STOCK else f"`{trainer}`"
    print(f"| {name} | {steps:,} | {seeds} | {seconds:.0f} s |", *(f"{spread(s)} |" for s in scores.values()))
    return Point(seconds, scores["champion"])


def draw(results: dict[str, dict[str, list[Point]]], path: Path) -> None:
    figure, panels = new_panels([5, 5], 4)
    for axes, (id, curves) in zip(panels, results.items(), strict=True):
        for trainer, points in curves.items():
            label = trainer if trainer == STOCK else f"coin-train run {trainer}"
            means = [statistics.fmean(point.scores) for point in points]
            (line,) = axes.plot([point.seconds for point in points], means, marker="o", label=label)
            for seconds, scores in points:
                axes.plot([seconds] * 2, [min(scores), max(scores)], color=line.get_color())
        axes.axhline(0.5, color="grey", linestyle="--", linewidth=1)
        axes.set(title=id, xlabel="CPU seconds of a whole run", ylabel="Score against champion", xscale="log")
        axes.set_ylim(0, None)
        axes.set_xticks([3, 10, 30, 100, 300])
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.grid(alpha=0.3)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), frameon=False)
    save_figure(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, metavar="OUT", help="the folder for the runs and the picture")
    out = parser.parse_args().out
    torch.set_num_threads(1)
    for id in PLANS:  # These pay for the imports and the compiled code, which a process loads only once.
        trained(out / "warm-up", id, id, 1000, time.time_ns())
    print("| Trainer | Steps | Seeds | CPU time |", *(f"Against `{opponent}` |" for opponent in OPPONENTS))
    print("|---|--:|--:|--:|--:|--:|--:|")
    results = {
        id: {trainer: [measure(out, id, trainer, *each) for each in plan.items()] for trainer, plan in plans.items()}
        for id, plans in PLANS.items()
    }
    draw(results, out / "recipes.png")


if __name__ == "__main__":
    main()
