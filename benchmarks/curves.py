"""Plots a measure for each snapshot of some run folders: python benchmarks/curves.py MEASURE OUT.png LABEL=FOLDER..."""

import argparse
from pathlib import Path

from matplotlib.ticker import EngFormatter, PercentFormatter, ScalarFormatter

import coin_envs
from coin_envs.utils.figures import new_figure, save_figure
from coin_envs.utils.run_folder import RunFolder
from coin_training.settings.config import load_config

GAMES = 100


def unfinished(id: str, agent: Path) -> float:
    return coin_envs.evaluate(id, agent, agent, GAMES).unfinished / GAMES


def exploitability(id: str, agent: Path | str) -> float:
    return coin_envs.exploitability(id, agent).exploitability


def main() -> None:
    measures = {measure.__name__: measure for measure in (unfinished, exploitability)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("out", type=Path)
    parser.add_argument("runs", nargs="+", metavar="LABEL=FOLDER")
    arguments = parser.parse_args()
    figure, axes = new_figure(7, 3.8)
    for label, _, folder in (run.partition("=") for run in arguments.runs):
        id = load_config(RunFolder(folder).config).id
        snapshots = RunFolder(folder).snapshot_files()
        values = [measures[arguments.measure](id, snapshot) for snapshot in snapshots.values()]
        axes.plot(list(snapshots), values, marker="o", markersize=3, label=label)
        print(f"{label}:", *(f"{value:.4g}" for value in values))
    if arguments.measure == "exploitability":
        axes.axhline(exploitability(id, "greedy") / 10, color="grey", linestyle="--", label="A tenth of greedy's")
        axes.set(yscale="log", ylabel="Exact exploitability")
        axes.set_yticks([0.005, 0.01, 0.02, 0.05])
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(ScalarFormatter())
    else:
        axes.set(ylabel="Unfinished games against itself")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(title=id, xlabel="Training steps", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    save_figure(figure, arguments.out)


if __name__ == "__main__":
    main()
