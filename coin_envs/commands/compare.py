"""`coin-envs compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .. import registry
from ..utils import files
from ..utils.limits import DEFAULT_GAMES
from . import console

if TYPE_CHECKING:
    from ..evaluation.comparisons import Comparison


def compare(
    id: console.IdArgument,
    a: Annotated[str, typer.Argument(metavar="A", help="A folder of seeds, from `coin-train run --seeds`.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The folder of seeds to compare it with.")],
    against: Annotated[str, typer.Option(metavar="AGENT", help="The opponent that every run plays.")] = "greedy",
    games: Annotated[
        int, typer.Option(metavar="N", parser=console.count, help="Games of each run against that opponent.")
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
    from ..evaluation import arena, comparisons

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
            against=against,
            deterministic=deterministic,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            **options,
        )
    console.save_and_show(result, out, as_json, _show)


def _show(result: "Comparison") -> None:
    print(
        console.printable(f"{result.id}, {result.games:,} games per run against {result.against}, seed {result.seed}")
    )
    print()
    rows = [
        (letter, method["name"], len(method["runs"]), *_figure(method, "score", ".3f"))
        for letter, method in zip("AB", result.methods, strict=True)
    ]
    console.print_table([("", "Method", "Runs", "Score", "95% interval"), *rows], left=2)
    print()
    console.print_table(
        [
            ("A's score minus B's", *_figure(result.difference, "value", "+z.3f")),
            ("Probability that a run of A outscores a run of B", *_figure(result.probability, "value", ".2f")),
            ("Score of A's runs playing B's", *_figure(result.head_to_head, "score", ".3f")),
        ]
    )
    print(f"\n{_verdict(result)}")


def _figure(fields: dict[str, Any], key: str, style: str) -> tuple[str, str]:
    return f"{fields[key]:{style}}", f"{fields['low']:{style}} to {fields['high']:{style}}"


def _verdict(result: "Comparison") -> str:
    against = console.printable(result.against)
    if any(len(method["runs"]) < 2 for method in result.methods):
        return "One run can't show how a method's seeds vary. Train several, with `coin-train run PRESET --seeds 0-4`."
    if result.difference["low"] > 0 or result.difference["high"] < 0:
        is_a = result.difference["value"] > 0
        direct = result.head_to_head
        loses_directly = direct["high"] < 0.5 if is_a else direct["low"] > 0.5
        doubt = ", but clearly loses when the two methods play each other" if loses_directly else ""
        return f"{'A' if is_a else 'B'} is clearly better against {against}{doubt}."
    return f"These runs don't show that either is better against {against}. More seeds or games narrow the intervals."
