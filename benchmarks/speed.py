"""Our speed beside the peers', in one run: `make bench`. Each ratio is taken within one round of timings."""

import argparse
import contextlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # Read when the libraries load
    os.environ[variable] = "1"

import training_workloads  # noqa: E402
import workloads  # noqa: E402
from workloads import Workload  # noqa: E402

from coin_envs.commands.console import print_table  # noqa: E402
from coin_envs.evaluation.figures import new_figure, save_figure  # noqa: E402
from coin_envs.utils import files  # noqa: E402

WHICH_COIN, TACTICAL = "WhichCoin-v0", "TacticalGame-v0"
CARTPOLE = "Gymnasium CartPole-v1"


@dataclass(frozen=True)
class Row:
    name: str
    make: Callable[[], Workload]
    peer: str | None = None
    """The row that this one is divided by."""
    cores: int = 1


def _single() -> list[Row]:
    ours = partial(workloads.single, opponent="random")
    peers = [
        ("PettingZoo Leduc", partial(workloads.pettingzoo_game, "classic/leduc_holdem-v4")),
        ("PettingZoo Connect Four", partial(workloads.pettingzoo_game, "classic/connect_four-v3")),
        ("OpenSpiel Leduc", partial(workloads.openspiel_game, "leduc_poker")),
        ("OpenSpiel Connect Four", partial(workloads.openspiel_game, "connect_four", 500)),
    ]
    return [
        Row("Which Coin", partial(ours, WHICH_COIN), CARTPOLE),
        Row(CARTPOLE, partial(workloads.single, "CartPole-v1")),
        Row("Tactical", partial(ours, TACTICAL), CARTPOLE),
        Row("Which Coin, a batch of 1,024", partial(workloads.batch, WHICH_COIN), CARTPOLE),
        *(Row(name, make, CARTPOLE) for name, make in peers),
    ]


def _batch() -> list[Row]:
    return [
        row
        for name, id, peer, game in (
            ("Which Coin", WHICH_COIN, "Pgx Leduc", "leduc_holdem"),
            ("Tactical", TACTICAL, "Pgx Connect Four", "connect_four"),
        )
        for row in (
            Row(name, partial(workloads.batch, id, both_seats=True), peer),
            Row(peer, partial(workloads.pgx_game, game)),
        )
    ]


def _scaling() -> list[Row]:
    return [
        row
        for name, id in (("Which Coin", WHICH_COIN), ("Tactical", TACTICAL))
        for row in (
            Row(f"{name}, 10,240 envs", partial(workloads.batch, id, 10_240, 100), f"{name}, 1,024 envs"),
            Row(f"{name}, 1,024 envs", partial(workloads.batch, id, 1024, 100)),
        )
    ]


def _training() -> list[Row]:
    return [
        row
        for name, id in (("Which Coin", WHICH_COIN), ("Tactical", TACTICAL))
        for row in (
            *(
                Row(preset, partial(training_workloads.ours, preset), f"{name}, stock MaskablePPO")
                for preset in training_workloads.PRESETS[id]
            ),
            Row(f"{name}, stock MaskablePPO", partial(training_workloads.stock, id)),
        )
    ]


def _cores() -> list[Row]:
    events = {
        "Tournament": partial(workloads.tournament, TACTICAL, ["random", "greedy", "search:10", "champion"], 1500),
        "Search match": partial(workloads.match, WHICH_COIN, "search", "greedy", 2000),
    }
    return [
        row
        for name, make in events.items()
        for row in (
            Row(f"{name}, two cores", partial(make, jobs=2), f"{name}, one core", cores=2),
            Row(f"{name}, one core", partial(make, jobs=1)),
        )
    ]


GROUPS = {
    "single": ("Through gym.make, and the peers' own single envs: steps/s", _single),
    "batch": ("A batch of 1,024: decisions/s of both seats", _batch),
    "scaling": ("A larger batch: learner steps/s", _scaling),
    "training": ("Training: learner steps/s", _training),
    "cores": ("Evaluation: games/s", _cores),
}


@contextlib.contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Keep every thread of this process to so many cores; JAX would take them all."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return

    def confine(cores: list[int]) -> None:
        for thread in Path("/proc/self/task").iterdir():
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), cores)

    available = sorted(os.sched_getaffinity(0))
    confine(available[-count:])
    try:
        yield
    finally:
        confine(available)


def rate(workload: Workload) -> float:
    getattr(workload, "prepare", lambda: None)()
    start = time.perf_counter()
    return workload() / (time.perf_counter() - start)


def measure(rows: list[Row], rounds: int) -> dict[str, list[float]]:
    made: dict[str, Workload] = {}
    rates: dict[str, list[float]] = {row.name: [] for row in rows}
    for number in range(1 + rounds):  # The first is a warm-up
        for row in rows:
            with on_cores(row.cores):
                made[row.name] = made.get(row.name) or row.make()
                rates[row.name] += [rate(made[row.name])][: bool(number)]
    for row in rows:
        if row.cores > 1 and made[row.name].result != made[row.peer].result:
            raise RuntimeError(f"{row.name} gave another result than {row.peer}")
    return rates


def spread(values: list[float], form: str) -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def report(title: str, rows: list[Row], rates: dict[str, list[float]]) -> None:
    lines = [(title, "Median (least to most)", "Ratio", "To")]
    for row in rows:
        ratios = [own / peer for own, peer in zip(rates[row.name], rates.get(row.peer, ()), strict=False)]
        lines.append(
            (row.name, spread(rates[row.name], ",.0f"), spread(ratios, ".2f") if ratios else "", row.peer or "")
        )
    print_table(lines)
    print(flush=True)


def draw(results: dict[str, dict[str, list[float]]], path: Path) -> None:
    bars = [
        (f"{name}{suffix}", rates)
        for group, suffix in (("single", ""), ("batch", ", batch"))
        for name, rates in results.get(group, {}).items()
        if "batch" not in name
    ]
    bars.sort(key=lambda bar: statistics.median(bar[1]))
    figure, axes = new_figure(7.5, 1 + 0.32 * len(bars))
    for place, (name, rates) in enumerate(bars):
        median, is_ours = statistics.median(rates), name.startswith(("Which Coin", "Tactical"))
        reach = [[median - min(rates)], [max(rates) - median]]
        axes.barh(place, median, xerr=reach, color="#c9772b" if is_ours else "#9aa5b1", ecolor="#333333")
    axes.set_yticks(range(len(bars)), [name for name, _ in bars])
    axes.set(xscale="log", xlabel="Steps per second on one core (a batch is 1,024 games; log scale)")
    axes.grid(axis="x", alpha=0.3)
    save_figure(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--out", type=Path, metavar="DIR", help="for speed.json and speed.png")
    arguments = parser.parse_args()
    if not hasattr(os, "sched_setaffinity"):
        print("This system can't keep a process to one core, so Pgx may use several.", file=sys.stderr)
    results = {}
    for group in arguments.only:
        title, list_rows = GROUPS[group]
        rows = list_rows()
        results[group] = measure(rows, arguments.rounds)
        report(title, rows, results[group])
    if arguments.out:
        files.write_atomically(arguments.out / "speed.json", json.dumps({"format_version": 1, **results}, indent=1))
        draw(results, arguments.out / "speed.png")


if __name__ == "__main__":
    main()
