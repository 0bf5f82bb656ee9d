"""`coin-envs play`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..registry import id_in_any_case
from ..utils import checks, files
from . import console

if TYPE_CHECKING:
    from ..play.menu import Menu

Port = Annotated[int, typer.Option(metavar="N", help="The page's port; 0 takes any that is free.")]
Adviser = Annotated[
    str | None, typer.Option(metavar="AGENT", help="The agent that gives hints and reviews. Default: the strongest.")
]

_FIRST_SEATS = {"roll": None, "you": 0, "opponent": 1}


def play(
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="The id to select at first, in any letter case.")
    ] = None,
    opponent: Annotated[
        list[str] | None, typer.Option(metavar="AGENT", help="An agent to face or watch. May be repeated.")
    ] = None,
    terminal: Annotated[bool, typer.Option("--terminal", help="Play in the terminal, not the browser.")] = False,
    port: Port = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the browser.")] = True,
    first: Annotated[str, typer.Option(metavar="roll|you|opponent", help="Who starts.")] = "roll",
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fix the deals, dice and opponent's choices.")] = None,
    record: Annotated[str | None, typer.Option(metavar="DIR", help="With --terminal, save each game here.")] = None,
    options: console.Options = None,
    adviser: Adviser = None,
) -> None:
    """Play against an agent, in the browser or the terminal. In the browser, also watch two agents play."""
    from ..play.menu import Menu

    first_seat = _FIRST_SEATS[checks.one_of("--first", first.lower(), _FIRST_SEATS)]
    if record is not None and not terminal:
        raise ValueError("--record needs --terminal; in the browser, the page has a button that saves a record")
    menu = Menu(None if id is None else id_in_any_case(id), opponent or (), console.read_settings(options), adviser)
    if terminal:
        _in_terminal(menu, first_seat, seed, record)
    else:
        from ..play import api, server

        server.serve(api.Api(menu, seed, first_seat), port, browser)


def _in_terminal(menu: "Menu", first: int | None, seed: int | None, given: str | None) -> None:
    from ..play import terminal
    from ..play.series import Series
    from ..records.game_record import GameRecord

    # The folder is checked now, so that a bad path doesn't cost the record of a finished game.
    folder = None if given is None else files.output_folder("--record", given)

    def keep(record: GameRecord) -> None:
        if folder is not None:
            print(f"Saved {console.printable(record.save_in(folder))}")

    offer = menu.offers[menu.default_id]
    adviser = offer.advisers[offer.default_adviser]
    print(console.printable(f"{offer.game.title} against {offer.default_opponent}, with hints from {adviser.name}."))
    terminal.play(Series(offer.game, offer.opponents[offer.default_opponent], first, seed), adviser, keep)
