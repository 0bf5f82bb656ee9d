"""Measures our speed and that of other libraries in one run (`make bench`).

All workloads are timed in turn in each round, and each ratio compares two timings from the same round.
"""

import argparse
import json
import os
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

# The libraries read these variables when they are imported.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"

import training_workloads  # noqa: E402
import workloads  # noqa: E402
from timing import OtherPython, Timer  # noqa: E402
from workloads import Workload  # noqa: E402

from coin_envs.utils import files  # noqa: E402
from coin_envs.utils.display import print_table  # noqa: E402
from coin_envs.utils.figures import new_figure, save_figure  # noqa: E402

WHICH_COIN = "WhichCoin-v0"
TACTICAL = "TacticalGame-v0"
GAMES = {"Which Coin": WHICH_COIN, "Tactical": TACTICAL}
CARTPOLE = "Gymnasium CartPole-v1"
LEDUC = "OpenSpiel Leduc"
BASELINE = " (baseline)"

Rates = dict[str, list[float]]


@dataclass(frozen=True)
class Row:
    name: str
    make: Callable[[], Workload]
    peers: tuple[str, ...] = ()
    """The names of the rows that this row's rate is compared with."""
    cores: int = 1
    in_baseline: bool = False
    """Whether `--baseline` also runs this row, in the other interpreter."""


def _ours(name: str, make: Callable[[], Workload], *peers: str, cores: int = 1) -> Row:
    return Row(name, make, peers, cores, in_baseline=True)


def _single() -> list[Row]:
    ours = partial(workloads.single, opponent="random")
    peers = {
        LEDUC: partial(workloads.openspiel_game, "leduc_poker"),
        "OpenSpiel Connect Four": partial(workloads.openspiel_game, "connect_four", 500),
        "PettingZoo Leduc": partial(workloads.pettingzoo_game, "classic/leduc_holdem-v4"),
        "PettingZoo Connect Four": partial(workloads.pettingzoo_game, "classic/connect_four-v3"),
    }
    return [
        Row(CARTPOLE, partial(workloads.single, "CartPole-v1")),
        _ours("Tactical", partial(ours, TACTICAL), CARTPOLE),
        _ours("Which Coin, a batch of 1,024", partial(workloads.batch, WHICH_COIN), CARTPOLE),
        _ours("Which Coin", partial(ours, WHICH_COIN), CARTPOLE, LEDUC),
        *(Row(name, make, (CARTPOLE,)) for name, make in peers.items()),
    ]


def _batch() -> list[Row]:
    return [
        _ours("Which Coin", partial(workloads.both_seats, WHICH_COIN), "Pgx Leduc"),
        Row("Pgx Leduc", partial(workloads.pgx_game, "leduc_holdem")),
        _ours("Tactical", partial(workloads.both_seats, TACTICAL), "Pgx Connect Four"),
        Row("Pgx Connect Four", partial(workloads.pgx_game, "connect_four")),
    ]


def _scaling() -> list[Row]:
    return [
        row
        for name, id in GAMES.items()
        for row in (
            _ours(f"{name}, 10,240 envs", partial(workloads.batch, id, 10_240, 100), f"{name}, 1,024 envs"),
            _ours(f"{name}, 1,024 envs", partial(workloads.batch, id, 1024, 100)),
        )
    ]


def _two_and_one(name: str, make: Callable[..., Workload], keyword: str) -> list[Row]:
    return [
        _ours(f"{name}, two cores", partial(make, **{keyword: 2}), f"{name}, one core", cores=2),
        _ours(f"{name}, one core", partial(make, **{keyword: 1})),
    ]


def _threads() -> list[Row]:
    batches = {name: partial(workloads.both_seats, id, 8192, 100) for name, id in GAMES.items()}
    return [row for name, make in batches.items() for row in _two_and_one(name, make, "threads")]


def _start() -> list[Row]:
    programs = {f"One step of {name}": partial(workloads.first_step, id) for name, id in GAMES.items()}
    programs["coin-envs evaluate"] = partial(workloads.command_line, f"evaluate {TACTICAL} grandmaster greedy")
    return [
        _ours(f"{name}, {kind}", partial(make, cached))
        for name, make in programs.items()
        for kind, cached in (("first start", False), ("later starts", True))
    ]


def _memory() -> list[Row]:
    return [_ours(id, partial(workloads.games_per_byte, id)) for id in workloads.coin_envs.IDS]


def _training() -> list[Row]:
    rows = []
    for name, id in GAMES.items():
        preset = training_workloads.PRESETS[id]
        stock = Row(f"{name}, stock MaskablePPO", partial(training_workloads.stock, id))
        rows += [_ours(preset, partial(training_workloads.ours, preset), stock.name), stock]
    return [*rows, _ours("tactical-entities", partial(training_workloads.ours, "tactical-entities"), stock.name)]


def _grandmasters() -> list[Row]:
    stock = {id: f"{name}, stock MaskablePPO" for name, id in GAMES.items()}
    peers = {id: stock[TACTICAL if id.startswith("Tactical") else WHICH_COIN] for id in workloads.coin_envs.IDS}
    rows = [_ours(id, partial(workloads.opponent_decisions, id, "grandmaster"), peer) for id, peer in peers.items()]
    bayes = partial(workloads.opponent_decisions, WHICH_COIN, "bayes")
    rows.append(Row(f"{WHICH_COIN}, bayes", bayes, (stock[WHICH_COIN],)))
    return rows + [Row(name, partial(training_workloads.stock, id)) for id, name in stock.items()]


def _cores() -> list[Row]:
    events = {
        "Tournament": partial(workloads.tournament, TACTICAL, ["random", "greedy", "search:10", "champion"], 1500),
        "Search match": partial(workloads.match, WHICH_COIN, "search", "greedy", 2000),
    }
    return [row for name, make in events.items() for row in _two_and_one(name, make, "jobs")]


GROUPS = {
    "single": ("Through gym.make, and the peers' own single envs: steps/s", _single),
    "batch": ("make_batch of 1,024: decisions/s", _batch),
    "scaling": ("gym.make_vec: learner steps/s", _scaling),
    "threads": ("make_batch of 8,192: decisions/s", _threads),
    "start": ("A whole process: seconds", _start),
    "memory": ("A game in make_batch: bytes", _memory),
    "training": ("Training: learner steps/s", _training),
    "grandmasters": ("As the opponent in a batch of 1,024: decisions/s", _grandmasters),
    "cores": ("Evaluation: games/s", _cores),
}


def measure(rows: list[Row], rounds: int, by_cpu_time: bool, baseline: str | None) -> Rates:
    timers = {row.name: Timer(row.make, row.cores, by_cpu_time) for row in rows}
    other = baseline and OtherPython(baseline)
    rates = {}
    for _ in range(rounds):
        for row in rows:
            rates.setdefault(row.name, []).append(timers[row.name].rate())
            if other and row.in_baseline:
                rates.setdefault(row.name + BASELINE, []).append(other.rate(row.name, row.make, row.cores, by_cpu_time))
    if other:
        other.close()
    results = {name: timer.workload.result for name, timer in timers.items()}
    for row in rows:
        if row.cores > 1 and results[row.name] != results[row.peers[0]]:
            raise RuntimeError(f"{row.name} gave a different result from {row.peers[0]}")
    return rates


def spread(values: list[float], form: str) -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def report(title: str, rows: list[Row], rates: Rates) -> None:
    def figure(name: str) -> str:
        values = rates[name] if title.endswith("/s") else [1 / rate for rate in rates[name]]
        return spread(values, ".2f" if title.endswith("seconds") else ",.0f")

    lines = [(title, "Median (least to most)", "Times better", "Than")]
    for row in rows:
        first_cells = row.name, figure(row.name)
        peers = {peer: peer for peer in row.peers}
        if row.name + BASELINE in rates:
            peers[row.name + BASELINE] = f"the baseline's {figure(row.name + BASELINE).partition(' ')[0]}"
        for peer, label in peers.items():
            ratios = [own / other for own, other in zip(rates[row.name], rates[peer], strict=True)]
            lines.append((*first_cells, spread(ratios, ".2f"), label))
            first_cells = "", ""
        if not peers:
            lines.append((*first_cells, "", ""))
    print_table(lines)
    print(flush=True)


def draw(results: dict[str, Rates], path: Path) -> None:
    bars = [
        (f"{name}{suffix}", rates)
        for group, suffix in (("single", ""), ("batch", ", batch"))
        for name, rates in results.get(group, {}).items()
        if "batch" not in name and not name.endswith(BASELINE)
    ]
    bars.sort(key=lambda bar: statistics.median(bar[1]))
    figure, axes = new_figure(7.5, 1 + 0.32 * len(bars))
    for place, (name, rates) in enumerate(bars):
        median = statistics.median(rates)
        is_ours = name.startswith(("Which Coin", "Tactical"))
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
    parser.add_argument("--baseline", metavar="PYTHON", help="an interpreter with another coin-envs to compare")
    parser.add_argument("--cpu-time", action="store_true", help="time by CPU time, and skip the two-core rows")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the folder to write speed.json and speed.png to")
    arguments = parser.parse_args()
    if not hasattr(os, "sched_setaffinity"):
        print("This system can't keep a process to one core, so Pgx may use several.", file=sys.stderr)
    results = {}
    for group in arguments.only:
        title, list_rows = GROUPS[group]
        rows = [row for row in list_rows() if row.cores == 1 or not arguments.cpu_time]
        results[group] = measure(rows, arguments.rounds, arguments.cpu_time, arguments.baseline)
        report(title, rows, results[group])
        if arguments.out:
            files.write_atomically(arguments.out / "speed.json", json.dumps({"format_version": 1, **results}, indent=1))
    if arguments.out and {"single", "batch"} & results.keys():
        draw(results, arguments.out / "speed.png")


if __name__ == "__main__":
    main()
