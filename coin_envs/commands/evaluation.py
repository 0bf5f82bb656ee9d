"""The commands that measure agents: `evaluate`, `tournament`, `compare` and `exploitability`.

Each imports its work only when it runs, so that `--help` need not import Numba.
"""

import contextlib
import gc
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import registry
from ..utils import checks, files
from ..utils.display import print_summary
from ..utils.limits import DEFAULT_GAMES, DEFAULT_MAX_SNAPSHOTS, DEFAULT_RESPONSE_GAMES, DEFAULT_ROLLOUTS
from ..utils.progress import Bar, can_draw
from . import console

_AGENT_HELP = (
    "A built-in agent other than search, the path of a network or a pool, or python:MODULE:NAME for a Policy or a pool."
)


def evaluate(
    id: console.IdArgument,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=console.AGENT_HELP)],
    opponent: Annotated[str, typer.Argument(metavar="OPPONENT", help="The agent to play against.")],
    games: Annotated[
        int, typer.Option(metavar="N", parser=console.count, help="Games or series to play, rounded up to be even.")
    ] = DEFAULT_GAMES,
    seed: console.Seed = 0,
    settings: console.Options = None,
    best_of: Annotated[int, typer.Option(metavar="N", help="Play and score best-of-N series.")] = 1,
    deterministic: console.Deterministic = False,
    record: Annotated[Path | None, typer.Option(metavar="DIR", help="Add a record of each game to a folder.")] = None,
    losses_only: Annotated[bool, typer.Option("--losses-only", help="Record only the games that AGENT lost.")] = False,
    jobs: console.Jobs = 1,
    scheduler: console.Scheduler = None,
    as_json: console.JsonFlag = False,
) -> None:
    """Score one agent against another, with a 95% interval."""
    from ..evaluation import arena, matches

    # The imported libraries live until the exit. Without this, each full garbage collection would scan them again.
    gc.freeze()
    id = registry.id_in_any_case(id)
    with _measuring(as_json) as progress:
        result = matches.evaluate(
            id,
            agent,
            opponent,
            games,
            seed,
            best_of=best_of,
            deterministic=deterministic,
            record=record,
            losses_only=losses_only,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            **arena.known_options(id, console.read_settings(settings)),
        )
    _show(result, as_json)
    if record is not None:
        print(f"Records added to {console.printable(record)}: {len(result.records):,}", file=sys.stderr)


def tournament(
    id: console.IdArgument,
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help=f"{console.AGENT_HELP} A folder of runs enters them all."),
    ],
    games: Annotated[
        int, typer.Option(metavar="N", parser=console.count, help="Games in each match; rounded up to an even number.")
    ] = DEFAULT_GAMES,
    seed: console.Seed = 0,
    settings: console.Options = None,
    snapshots: Annotated[bool, typer.Option("--snapshots", help="Enter each run folder's snapshots.")] = False,
    max_snapshots: Annotated[
        int, typer.Option(metavar="N", help="Enter at most N evenly spaced snapshots of each run.")
    ] = DEFAULT_MAX_SNAPSHOTS,
    deterministic: console.Deterministic = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write JSON, CSV and plots to a folder.")] = None,
    jobs: console.Jobs = 1,
    scheduler: console.Scheduler = None,
    as_json: console.JsonFlag = False,
) -> None:
    """Play a round robin, and rate the agents on the Elo scale."""
    from ..evaluation import arena, tournaments

    id = registry.id_in_any_case(id)
    options = arena.known_options(id, console.read_settings(settings))
    if out is not None:
        files.output_folder("--out", out)
    with _measuring(as_json) as progress:
        result = tournaments.tournament(
            id,
            agents,
            games,
            seed,
            snapshots=snapshots,
            max_snapshots=max_snapshots,
            deterministic=deterministic,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            **options,
        )
    _save_and_show(result, out, as_json)


def compare(
    id: console.IdArgument,
    methods: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME=]RUNS...",
            help="A folder of runs for each method, as from `coin-train run --seeds`. The first is the baseline.",
        ),
    ],
    metric: Annotated[
        str, typer.Option(metavar="NAME", help="score, or exploitability (exact, so the game must be small).")
    ] = "score",
    against: Annotated[
        str | None,
        typer.Option(
            metavar="AGENT", help="The opponent that a score is against. Default: greedy, if the game has it."
        ),
    ] = None,
    games: Annotated[
        int,
        typer.Option(
            metavar="N", parser=console.count, help="Games of each run against that opponent, and head to head."
        ),
    ] = DEFAULT_GAMES,
    seed: console.Seed = 0,
    settings: console.Options = None,
    deterministic: console.Deterministic = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write JSON, CSV and a plot to a folder.")] = None,
    jobs: console.Jobs = 1,
    scheduler: console.Scheduler = None,
    as_json: console.JsonFlag = False,
) -> None:
    """Find out which training methods are better than the first, over their seeds."""
    from ..evaluation import arena, comparisons

    id = registry.id_in_any_case(id)
    options = arena.known_options(id, console.read_settings(settings))
    if out is not None:
        files.output_folder("--out", out)
    with _measuring(as_json) as progress:
        result = comparisons.compare(
            id,
            _named_methods(methods),
            games=games,
            seed=seed,
            metric=metric,
            against=against,
            deterministic=deterministic,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            **options,
        )
    _save_and_show(result, out, as_json)


def exploitability(
    id: console.IdArgument,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=_AGENT_HELP)],
    settings: console.Options = None,
    deterministic: console.Deterministic = False,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="exact, local, or auto (exact if the game is small enough, else local).")
    ] = "auto",
    games: Annotated[
        int, typer.Option(metavar="N", parser=console.count, help="Games that a local best response plays.")
    ] = DEFAULT_RESPONSE_GAMES,
    rollouts: Annotated[
        int,
        typer.Option(
            metavar="N", parser=console.count, help="The most roll-outs that a local best response gives an action."
        ),
    ] = DEFAULT_ROLLOUTS,
    seed: console.Seed = 0,
    jobs: console.Jobs = 1,
    as_json: console.JsonFlag = False,
) -> None:
    """Measure how much a best response wins against an agent: exactly in a small game, or else as a lower bound."""
    from ..evaluation.exploitability import methods

    id = registry.id_in_any_case(id)
    options = console.read_settings(settings)
    for name in options:
        checks.one_of("an option", name, [*registry.game_class(id).defaults, "observation"])
    with _measuring(as_json) as progress:
        result = methods.exploitability(
            id,
            agent,
            deterministic=deterministic,
            method=method,
            games=games,
            rollouts=rollouts,
            seed=seed,
            jobs=jobs,
            progress=progress,
            **options,
        )
    _show(result, as_json)


@contextlib.contextmanager
def _measuring(as_json: bool) -> Iterator[Callable[[int, int], None] | None]:
    """Yield the `progress` argument of a measurement, and hide the warnings that its summary will repeat."""
    with warnings.catch_warnings(), contextlib.closing(Bar("games", leave=False)) as bar:
        if not as_json:
            warnings.simplefilter("ignore", checks.ResultWarning)
        yield bar.show if can_draw() else None


def _show(result: Any, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.to_dict()))
    else:
        print_summary(result.summary())


def _save_and_show(result: Any, out: Path | None, as_json: bool) -> None:
    """Save a result before printing it, which a closed pipe would end. It is printed even if saving fails."""
    try:
        written = [] if out is None else result.save(out)
    finally:
        _show(result, as_json)
    if written:
        print(f"Wrote to {console.printable(out)}: {', '.join(path.name for path in written)}", file=sys.stderr)


def _named_methods(words: list[str]) -> dict[str, str]:
    """Read arguments of the form NAME=RUNS or RUNS. A path that exists is a path, even if it is `runs/lr=0.1`."""
    methods: dict[str, str] = {}
    for word in words:
        name, equals, runs = word.partition("=")
        if not equals or os.path.exists(files.user_path(word)):  # noqa: PTH110 (Path's own raises for a long name)
            name, runs = str(Path(word)), word
        methods[f"{name} #{len(methods) + 1}" if name in methods else name] = runs
    return methods
