"""The commands that measure agents: `evaluate`, `tournament`, `compare` and `exploitability`.

Each imports its work only when it runs, so that `--help` need not import Numba.
"""

import gc
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from .. import registry
from ..utils import checks, files
from ..utils.display import print_summary
from ..utils.limits import DEFAULT_GAMES, DEFAULT_MAX_SNAPSHOTS, DEFAULT_RESPONSE_GAMES, DEFAULT_ROLLOUTS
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
    from ..evaluation import arena, matches, summaries

    # The imported libraries live until the exit. Without this, each full garbage collection would scan them again.
    gc.freeze()
    id = registry.id_in_any_case(id)
    with console.progress_bar("games") as progress:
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
    if as_json:
        print(json.dumps(result.to_dict()))
    else:
        print_summary(summaries.of_match(result))
    if record is not None:
        print(f"Records added to {console.printable(record)}: {len(result.records):,}", file=sys.stderr)


def tournament(
    id: console.IdArgument,
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help=f"{console.AGENT_HELP} A folder of seeds enters all its runs."),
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
    from ..evaluation import arena, summaries, tournaments

    id = registry.id_in_any_case(id)
    options = arena.known_options(id, console.read_settings(settings))
    if out is not None:
        files.output_folder("--out", out)
    with console.progress_bar("games") as progress:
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
    console.save_and_show(result, out, as_json, summaries.of_tournament(result))


def compare(
    id: console.IdArgument,
    a: Annotated[str, typer.Argument(metavar="A", help="A folder of seeds, from `coin-train run --seeds`.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The folder of seeds to compare it with.")],
    metric: Annotated[
        str, typer.Option(metavar="NAME", help="score, or exploitability (exact, so the game must be small).")
    ] = "score",
    against: Annotated[str, typer.Option(metavar="AGENT", help="The opponent that a score is against.")] = "greedy",
    games: Annotated[
        int,
        typer.Option(
            metavar="N", parser=console.count, help="Games of each run against that opponent, and the other method."
        ),
    ] = DEFAULT_GAMES,
    seed: console.Seed = 0,
    settings: console.Options = None,
    deterministic: console.Deterministic = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write JSON and a picture to a folder.")] = None,
    jobs: console.Jobs = 1,
    scheduler: console.Scheduler = None,
    as_json: console.JsonFlag = False,
) -> None:
    """Find out whether training method A is better than B, over their seeds."""
    from ..evaluation import arena, comparisons, summaries

    id = registry.id_in_any_case(id)
    options = arena.known_options(id, console.read_settings(settings))
    if out is not None:
        files.output_folder("--out", out)
    with console.progress_bar("games") as progress:
        result = comparisons.compare(
            id,
            a,
            b,
            games,
            seed,
            metric=metric,
            against=against,
            deterministic=deterministic,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            **options,
        )
    console.save_and_show(result, out, as_json, summaries.of_comparison(result))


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
    from ..evaluation import summaries
    from ..evaluation.exploitability import exact, methods

    id = registry.id_in_any_case(id)
    options = console.read_settings(settings)
    for name in options:
        checks.one_of("an option", name, [*registry.game_class(id).defaults, "observation"])
    with console.progress_bar("games") as progress:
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
    if as_json:
        print(json.dumps(result.to_dict()))
    elif isinstance(result, exact.Exploitability):
        print_summary(summaries.of_exploitability(result))
    else:
        print_summary(summaries.of_local_best_response(result))
