"""`coin-envs evaluate`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .. import registry
from ..utils.limits import DEFAULT_GAMES
from . import console

if TYPE_CHECKING:
    from ..evaluation.matches import MatchResult

_PLAY = {True: "samples", False: "takes its likeliest action", None: "chooses by its own code"}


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
        _show(result)
    if record is not None:
        print(f"Records added to {console.printable(record)}: {len(result.records):,}", file=sys.stderr)


def _show(result: "MatchResult") -> None:
    a, b = (console.printable(agent["name"]) for agent in result.agents)
    unit = "games" if result.best_of == 1 else f"best-of-{result.best_of} series"
    print(f"{a} scores {result.score:.3f} against {b} (95% interval {result.low:.3f} to {result.high:.3f})")
    print(
        f"{result.games:,} {unit} of {result.id}, seed {result.seed}:"
        f" {result.wins:,} won, {result.losses:,} lost, {result.unfinished:,} unfinished"
    )
    print(f"Going first it scores {result.score_first:.3f}, and going second {result.score_second:.3f}.")
    print(f"A game lasts {result.mean_turns:.1f} turns, and whoever starts it scores {result.first_mover_score:.3f}.\n")
    endings = [
        (reason, *(f"{n:,}" for n in tally.values())) for reason, tally in result.endings.items() if any(tally.values())
    ]
    console.print_table([("Games ended by", "Won", "Lost", "Unfinished"), *endings])
    print()
    agents = [
        (agent["name"], agent["observation"], _PLAY[agent["sampled"]], f"{illegal:,}")
        for agent, illegal in zip(result.agents, result.illegal_actions, strict=True)
    ]
    console.print_table([("Agent", "Observation", "Play", "Illegal actions"), *agents], left=3)
