"""Compares training methods over their seeds."""

import itertools
import json
import math
import os
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..agents.agent import Agent
from ..core.jit.compiling import Array
from ..utils import checks
from ..utils.display import Summary, Table, summary_html
from ..utils.files import StrPath, output_folder, write_atomically
from ..utils.limits import DEFAULT_GAMES, MAX_AGENTS
from ..utils.run_folder import RunFolder
from ..utils.seed_statistics import LEVEL, Sample, half_width, mean_interval, probability_higher
from .arena import Arena, Progress, pairs_for
from .curves import BEST_RESPONSE, exploitability_curve, mean_curves, read_curve, steps_trained
from .entrants import Entry, folder_of, load_entries, runs_of
from .exploitability.exact import solve
from .exploitability.exact_tree import TooLargeError, tree_of
from .pairs import Played, pair_seeds
from .results import Result, agent_fields, csv_text, estimate_cells, notes_on, score_fields

if TYPE_CHECKING:
    from matplotlib.figure import Figure

METRICS = ("score", "exploitability")

# The key of the estimate in each of a method's contrasts with the first method.
_CONTRASTS = {"difference": "value", "probability": "value", "head_to_head": "score"}
# Runs overshoot their `total_steps` by part of a rollout, so budgets within this ratio count as equal.
_EQUAL_BUDGETS = 1.05


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    """The result of `compare`. Each `low` and `high` is an interval over the luck of both the seeds and the games.

    Attributes:
        metric: "score", or "exploitability". With the second, every score but that of `head_to_head` is an exact
            exploitability, so lower is better.
        games: The games that each run played against the opponent.
        against: That opponent's name. It is the last of `agents`, after all the runs. By exploitability it is "best
            response", which plays no games and is not among `agents`.
        methods: Each method's `name`, its runs' mean `steps` (None unless all are run folders), its mean `score` with
            a 95% interval, its `runs` with each one's own score, and its mean learning `curves`. Each after the first
            also has three contrasts with the first, and a `verdict` in words: the `difference` of its mean less the
            first's, the `probability` that one of its runs scores higher than one of the first's, and its runs' score
            `head_to_head` against the first's.
        level: The level of the contrasts' intervals. It is raised from 0.95 by Bonferroni's correction, so that the
            differences all hold together with a probability of 95%.
        difference: With exactly two methods, the first's contrast with the second, and otherwise None.
        probability: Likewise.
        head_to_head: Likewise.
    """

    metric: str
    games: int
    against: str
    methods: list[dict[str, Any]]
    level: float
    difference: dict[str, float] | None = None
    probability: dict[str, float] | None = None
    head_to_head: dict[str, Any] | None = None

    def save(self, folder: StrPath) -> list[Path]:
        """Write `comparison.json`, `.csv` and `.png` in place of any earlier comparison's, and return their paths."""
        from ..utils.figures import save_figure

        folder = output_folder("out", folder)
        return [
            write_atomically(folder / "comparison.json", json.dumps(self.to_dict(), indent=1) + "\n"),
            write_atomically(folder / "comparison.csv", csv_text([self._csv_row(method) for method in self.methods])),
            save_figure(self.plot(), folder / "comparison.png"),
        ]

    def _csv_row(self, method: dict[str, Any]) -> dict[str, Any]:
        row = {"method": method["name"], "runs": len(method["runs"]), "steps": method["steps"]}
        row |= {self.metric: method["score"], "low": method["low"], "high": method["high"]}
        for name, key in _CONTRASTS.items():
            contrast = method.get(name, {})
            row |= {name: contrast.get(key), f"{name}_low": contrast.get("low"), f"{name}_high": contrast.get("high")}
        run_names = {run["name"] for run in method["runs"]}
        notes = notes_on(agent for agent in self.agents if agent["name"] in {*run_names, self.against})
        row |= {"level": self.level, "verdict": method.get("verdict"), "notes": " ".join(notes)}
        return row | {"id": self.id, "against": self.against, "games": self.games}

    def plot(self) -> "Figure":
        """Draw the methods' learning curves and their runs' final scores, in a figure that is not one of pyplot's."""
        from .plots import comparison

        return comparison(self.to_dict())

    def summary(self) -> Summary:
        if self.metric == "score":
            title = f"{self.games:,} games per run against {self.against}"
            style = ".3f"
        else:
            title = "exact exploitability (lower is better)"
            style = ".4f"
        first, *others = self.methods
        interval = f"{100 * self.level:.4g}% interval"
        contrast = (f"Minus {first['name']}", interval) if others else ("", "")
        rows: list[tuple[object, ...]] = [
            ("Method", "Runs", "Steps", self.metric.capitalize(), "95% interval", *contrast)
        ]
        for method in self.methods:
            steps = "-" if method["steps"] is None else f"{method['steps']:,}"
            contrast = ("", "") if method is first else estimate_cells(method["difference"], "value", f"+z{style}")
            rows.append(
                (method["name"], len(method["runs"]), steps, *estimate_cells(method, "score", style), *contrast)
            )
        summary: list[str | Table] = [f"{self.id}, {title}, seed {self.seed}", "", Table(rows)]
        if others:
            summary += ["", self._contrast_table(interval), "", *(method["verdict"] for method in others)]
        if len(others) > 1:
            summary.append(f"The {interval}s allow for {len(others)} comparisons, so that the verdicts hold together.")
        return [*summary, *self._closing_notes()]

    def _contrast_table(self, interval: str) -> Table:
        first, *others = self.methods
        higher = "scores higher" if self.metric == "score" else "is more exploitable"
        header = (f"Against {first['name']}'s runs", f"Chance that a run {higher}", interval, "Head to head", interval)
        rows = [
            (
                method["name"],
                *estimate_cells(method["probability"], "value", ".2f"),
                *estimate_cells(method["head_to_head"], "score", ".3f"),
            )
            for method in others
        ]
        return Table([header, *rows])

    def _repr_html_(self) -> str:
        return summary_html(self.summary(), self.plot())


def compare(
    id: str,
    a: Any,
    b: Any = None,
    games: int = DEFAULT_GAMES,
    seed: int | None = 0,
    *,
    metric: str = "score",
    against: Any = None,
    deterministic: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Find out which training methods are better than the first, allowing for the luck of their seeds.

    The arguments that are not listed here are those of `evaluate`.

    Args:
        a: A dict of methods by name, or the first of two methods. A method is a folder of runs, such as one from
            `coin-train run --seeds`, or a list of agents of any kind.
        b: The second of two methods.
        games: The games that each run plays against the opponent. It plays about as many head to head.
        seed: Fixes the games; None for fresh ones. A method's run number k plays the deals of `seed + k`.
        metric: "score" for each run's score against the opponent, or "exploitability" for its exact exploitability, in
            a game that is small enough. The result has the same fields either way.
        against: The opponent that every run is scored against. By default it is `greedy`, or `random` in a game
            without that bot.
    """
    arena = Arena(id, options)
    is_by_score = checks.one_of("metric", metric, METRICS) == "score"
    if not is_by_score:
        _check_solvable(arena, against)
    seed = checks.seed_or_entropy(seed)
    named = _named_runs(a, b)
    counts = [len(runs) for runs in named.values()]
    pairs = pairs_for(games, sum(counts) + sum(min(counts[0], count) for count in counts[1:]))
    entries = [entry for runs in named.values() for entry in runs]
    if is_by_score:
        entries.append(Entry(arena.game.default_opponent if against is None else against, None))
    agents = load_entries(entries, arena, deterministic)
    loaded = iter(agents)
    methods = [_Method(name, {next(loaded): folder_of(run.spec) for run in runs}) for name, runs in named.items()]
    for method in methods:
        method.refuse_repeats()
    curves = [method.curves(arena, metric, deterministic) for method in methods]
    runs = agents[: sum(counts)]
    figures = {} if is_by_score else {run: _exploitability_fields(run) for run in runs}

    seeds = _schedule(methods, agents[-1] if is_by_score else None, seed, pairs)
    matches = arena.play(list(seeds), list(seeds.values()), jobs, scheduler, progress)
    played = dict(zip(seeds, matches, strict=True))
    if is_by_score:
        figures = {run: score_fields(played[run, agents[-1]].outcomes) for run in runs}

    opponent = agents[-1].name if is_by_score else BEST_RESPONSE
    level = 1 - (1 - LEVEL) / max(1, len(methods) - 1)
    rows = [method.fields(figures) | {"curves": curve} for method, curve in zip(methods, curves, strict=True)]
    for method, row in zip(methods[1:], rows[1:], strict=True):
        row |= _contrasts(row, rows[0], [[played[a, b] for a in methods[0].runs] for b in method.runs], level)
        row["verdict"] = _verdict(row, rows[0], opponent if is_by_score else None)
    return Comparison(
        id=arena.game.id,
        options=arena.options,
        seed=seed,
        agents=agent_fields(agents, [entry.spec for entry in entries], list(played), matches),
        metric=metric,
        games=2 * pairs,
        against=opponent,
        methods=rows,
        level=level,
        **(_from_the_other_side(rows[1]) if len(rows) == 2 else {}),
    )


@dataclass(frozen=True)
class _Method:
    name: str
    runs: dict[Agent, RunFolder | None]
    """Each run's agent, and its folder if it has one."""

    def refuse_repeats(self) -> None:
        """Refuse two folders that hold the same run, which would pass for seeds that agree."""
        seen: dict[tuple[int, object], Agent] = {}
        for run, folder in self.runs.items():
            if folder is None or (summary := folder.read_summary()) is None or summary.seed is None:
                continue
            # Configs that differ only in a key such as `eval_games` still train the same agent.
            config = folder.config.read_bytes() if folder.config.is_file() else folder.path.resolve()
            for sign in (config, run.digest or config):
                if (earlier := seen.setdefault((summary.seed, sign), run)) is not run:
                    raise ValueError(
                        f"{earlier.name} and {run.name} repeat one run, with seed {summary.seed}, so they can't count"
                        f" as two of {self.name}. Leave one out, or train it with another --seed"
                    )

    def curves(self, arena: Arena, metric: str, deterministic: bool) -> list[dict[str, Any]]:
        curves = [
            read_curve(folder, run.origin.options if run.origin else {})
            if metric == "score"
            else exploitability_curve(folder, run.origin, arena.game, deterministic)
            for run, folder in self.runs.items()
            if folder is not None
        ]
        return mean_curves([curve for curve in curves if curve])

    def fields(self, figures: Mapping[Agent, dict[str, Any]]) -> dict[str, Any]:
        runs = [{"name": run.name, **figures[run]} for run in self.runs]
        budgets = [0 if folder is None else steps_trained(folder) for folder in self.runs.values()]
        steps = round(statistics.fmean(budgets)) if all(budgets) else None
        score, low, high = mean_interval(*_sample(runs))
        return {"name": self.name, "steps": steps, "score": score, "low": low, "high": high, "runs": runs}


def _named_runs(a: Any, b: Any) -> dict[str, list[Entry]]:
    if isinstance(a, Mapping) != (b is None):
        raise ValueError("give either a dict of methods by name, with the other arguments by keyword, or two methods")
    if b is None:
        methods = dict(a)
    else:
        first, second = (
            str(Path(method)) if isinstance(method, str | os.PathLike) else letter
            for method, letter in ((a, "A"), (b, "B"))
        )
        methods = {first: a, f"{second} #2" if second == first else second: b}
    checks.whole_number("the number of methods", len(methods), 1, MAX_AGENTS)
    named = {}
    for name, method in methods.items():
        if not (isinstance(name, str) and name):
            raise ValueError(f"a method's name must be text, not {checks.shown(name)}")
        specs = method if isinstance(method, list | tuple) else [method]
        named[name] = [run for spec in specs for run in runs_of(Entry(spec, None))]
        checks.whole_number(f"the number of runs in {name}", len(named[name]), 1, MAX_AGENTS)
    return named


def _check_solvable(arena: Arena, against: Any) -> None:
    """Refuse a comparison by exploitability that would ignore an argument, or whose game is too large."""
    if against is not None:
        raise ValueError("exploitability is measured against each run's own best response, so leave out against")
    if arena.first is not None:
        raise ValueError("exploitability is measured with a fair roll for who starts, so leave out first")
    try:
        tree_of(arena.game)
    except TooLargeError as error:
        raise ValueError(f"these runs can be compared only by score, because {error}") from None


def _exploitability_fields(agent: Agent) -> dict[str, Any]:
    """Give an agent's exact exploitability in the fields of a match's score. It plays no games, and has no error."""
    value = solve(agent).exploitability
    return {"wins": 0, "losses": 0, "unfinished": 0, "score": value, "low": value, "high": value}


def _schedule(
    methods: list[_Method], opponent: Agent | None, seed: int, pairs: int
) -> dict[tuple[Agent, Agent], Array]:
    """Give the seeds of every match: each run against the opponent, and the first method's runs against the others'.

    Each of a method's matches has deals of its own, so that its runs' scores are independent.
    """
    seeds: dict[tuple[Agent, Agent], Array] = {}
    if opponent is not None:
        for method in methods:
            seeds |= {(run, opponent): pair_seeds(seed + number, pairs) for number, run in enumerate(method.runs)}
    first, *others = methods
    for method in others:
        most_runs = max(len(first.runs), len(method.runs))
        for number, meeting in enumerate(itertools.product(first.runs, method.runs), start=most_runs):
            seeds[meeting] = pair_seeds(seed + number, math.ceil(pairs / most_runs))
    return seeds


def _sample(runs: Sequence[dict[str, Any]]) -> Sample:
    return Sample([run["score"] for run in runs], [run["high"] - run["low"] for run in runs])


def _contrasts(
    method: dict[str, Any], first: dict[str, Any], matches: list[list[Played]], level: float
) -> dict[str, Any]:
    """Contrast a method with the first. `matches` has a row for each of its runs, with the first's runs' games."""
    samples = [_sample(method["runs"]), _sample(first["runs"])]
    difference = method["score"] - first["score"]
    margin = half_width(samples, level)
    probability = probability_higher(samples[0].scores, samples[1].scores, level)

    # Both methods' seeds vary, so the interval of the score head to head combines the variance of each.
    outcomes = -np.array([[match.outcomes for match in row] for row in matches])
    sides = [
        _sample([score_fields(run.reshape(-1, 2)) for run in side]) for side in (outcomes, outcomes.swapaxes(0, 1))
    ]
    score = statistics.fmean(sides[0].scores)
    score_margin = half_width(sides, level)
    return {
        "difference": {
            "value": difference,
            "low": max(-1.0, difference - margin),
            "high": min(1.0, difference + margin),
        },
        "probability": dict(zip(("value", "low", "high"), probability, strict=True)),
        "head_to_head": {
            "score": score,
            "low": max(0.0, score - score_margin),
            "high": min(1.0, score + score_margin),
            "games": outcomes.size,
        },
    }


def _from_the_other_side(method: dict[str, Any]) -> dict[str, Any]:
    """Turn a method's contrasts with the first into the first's contrasts with it."""
    mirrored = {}
    for name, key in _CONTRASTS.items():
        total = 0 if name == "difference" else 1
        own = method[name]
        mirrored[name] = own | {key: total - own[key], "low": total - own["high"], "high": total - own["low"]}
    return mirrored


def _verdict(method: dict[str, Any], first: dict[str, Any], opponent: str | None) -> str:
    """Say what the runs show about a method and the first. `opponent` is None in a comparison by exploitability."""
    better = "less exploitable than {}" if opponent is None else "better than {} against {}"
    difference = method["difference"]
    if unknown := [each["name"] for each in (first, method) if _sample(each["runs"]).variance() == math.inf]:
        verdict = (
            f"There is no verdict on {method['name']}. One run, or one exact figure, can't show how the seeds of"
            f" {' or '.join(unknown)} vary: train several, with `coin-train run PRESET --seeds 0-4`."
        )
    elif difference["low"] > 0 or difference["high"] < 0:
        is_ahead = (difference["value"] > 0) == (opponent is not None)
        winner, loser = (method, first) if is_ahead else (first, method)
        loses_directly = method["head_to_head"]["high"] < 0.5 if is_ahead else method["head_to_head"]["low"] > 0.5
        doubt = ", but clearly loses when the two play each other" if loses_directly else ""
        verdict = f"{winner['name']} is clearly {better.format(loser['name'], opponent)}{doubt}."
    else:
        verdict = f"These runs don't show whether {method['name']} is {better.format(first['name'], opponent)}."
        verdict += f" More {'seeds' if opponent is None else 'seeds or games'} narrow the interval."
    budgets = method["steps"], first["steps"]
    if None not in budgets and max(budgets) > _EQUAL_BUDGETS * min(budgets):
        verdict += (
            f" Their budgets are unequal: {method['name']} trained for {method['steps']:,} steps, and {first['name']}"
            f" for {first['steps']:,}."
        )
    return verdict
