"""The `coin-train` command."""

import contextlib
import dataclasses
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coin_envs.commands import console
from coin_envs.utils import checks
from coin_envs.utils.display import print_summary
from coin_envs.utils.run_folder import MAX_SEEDS, CurvePoint, RunFolder

if TYPE_CHECKING:
    from ..runs.seeds import SeedRuns
    from ..runs.single import Run

_INTERRUPTED = 130  # Shells use this exit status for a program that Ctrl-C has stopped.

app = console.new_app("Train agents for coin-envs by self-play, and find their weaknesses.")

Seed = Annotated[int | None, typer.Option(help="The seed, in place of the config's. That is 0 by default.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a key, as in total_steps=1e6 or options.max_turns=50."),
]


@app.command()
def run(
    source: Annotated[
        str, typer.Argument(metavar="ID|PRESET|FILE", help="An id, for its best recipe; a preset; or a TOML file.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new or empty folder. By default, a new one under runs/.")
    ] = None,
    seed: Seed = None,
    settings: Settings = None,
    seeds: Annotated[str | None, typer.Option(help="Train several seeds side by side, as in 0-4 or 1,5,7.")] = None,
    jobs: Annotated[int | None, typer.Option(help="Worker processes for --seeds. By default, one per core.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask cluster.")] = None,
    as_json: console.JsonFlag = False,
) -> None:
    """Train an agent, and score it on fresh games."""
    from ..settings.config import load_config

    overrides = console.read_settings(settings)
    config = load_config(source, overrides, seed)  # This reports most mistakes before the slow import of torch.
    if seed is not None and seeds is not None:
        raise ValueError("give --seed or --seeds, not both")
    if jobs is not None and seeds is None:
        raise ValueError("--jobs needs --seeds; for one run's threads, use --set threads=N")
    chosen = [config.seed] if seeds is None else _read_seeds(seeds)
    with _training() as training:
        if seeds is None and scheduler is None:
            _report(training.train(source, out, seed, overrides), as_json)
            return
        _report(training.train_seeds(source, chosen, out, overrides, jobs=jobs, scheduler=scheduler), as_json)


@app.command()
def resume(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Extend the run, as in total_steps=2e7, or give its code again, as in loss=python:mine:loss.",
        ),
    ] = None,
    as_json: console.JsonFlag = False,
) -> None:
    """Continue a run from its last checkpoint. Given a folder of seeds, continue each of its runs."""
    overrides = console.read_settings(settings)
    with _training() as training:
        if RunFolder(folder).seed_list.exists():
            _report(training.resume_seeds(folder, overrides=overrides), as_json)
        else:
            _report(training.resume(folder, overrides=overrides), as_json)


@app.command()
def exploit(
    id: console.IdArgument,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="Any agent spec.")],
    steps: Annotated[float | None, typer.Option(metavar="N", help="Training steps. By default, the preset's.")] = None,
    games: Annotated[
        int | None, typer.Option(metavar="N", help="Fresh games for the score. By default, the preset's.")
    ] = None,
    seed: Seed = None,
    settings: Settings = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the best response as an agent file.")] = None,
    as_json: console.JsonFlag = False,
) -> None:
    """Train a best response to a frozen agent. Its score is a lower bound on how far that agent can be beaten."""
    overrides = console.read_settings(settings)
    overrides |= {} if games is None else {"final_games": games}
    with _training() as training:
        result = training.exploit(id, agent, steps, seed, overrides, out)
    if as_json:
        print(json.dumps(result.to_dict()))
    else:
        print_summary(result.summary())


@app.command()
def presets(
    list_all: Annotated[bool, typer.Option("--all", help="Also list the attackers and the other recipes.")] = False,
) -> None:
    """List the presets to start from or compare with."""
    from ..settings.presets import MAIN_ROLES, ROLES, presets

    listed = presets()
    name_width = max(map(len, listed))
    for role in ROLES if list_all else MAIN_ROLES:
        print(ROLES[role])
        for name, preset in listed.items():
            if preset.label.role == role:
                id = preset.id or "any id"
                steps = int(preset.settings["total_steps"])
                print(f"  {name:<{name_width}}  {id:<20}{steps:>13,} steps  {preset.label.description}")
        print()


@contextlib.contextmanager
def _training() -> Iterator[Any]:
    """Yield the `coin_training` package, which imports torch on first use, and turn Ctrl-C into a short message."""
    try:
        yield sys.modules[__name__.partition(".")[0]]
    except KeyboardInterrupt as interrupt:
        print(f"Stopped; {console.printable(interrupt)}" if interrupt.args else "Stopped.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None


def _read_seeds(text: str) -> list[int]:
    seeds: list[int] = []
    for part in text.split(","):
        found = re.fullmatch(r"\s*(\d{1,18})(?:-(\d{1,18}))?\s*", part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not span or len(seeds) + len(span) > MAX_SEEDS:
            raise ValueError(f"--seeds takes up to {MAX_SEEDS:,} seeds, as in 0-4 or 1,5,7; not {checks.shown(text)}")
        seeds += span
    return seeds


def _report(result: "Run | SeedRuns", as_json: bool) -> None:
    def plain(value: object) -> object:
        return value.model_dump(exclude_none=True) if isinstance(value, CurvePoint) else str(value)

    if as_json:
        print(json.dumps(dataclasses.asdict(result), default=plain))
    else:
        print_summary(result.summary())


def main() -> None:
    console.run(app)
