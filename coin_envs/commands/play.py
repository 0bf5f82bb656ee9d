"""`coin-envs play` and `coin-envs replay`."""

import sys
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


def replay(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A game record.")],
    view: Annotated[str, typer.Option(metavar="0|1|all", help="Show what one seat saw, or everything.")] = "all",
    gif: Annotated[str | None, typer.Option(metavar="OUT", help="Write an animated GIF instead.")] = None,
    browser: Annotated[
        bool | None,
        typer.Option(
            help="Review the game on the page instead. With --no-browser, only print the page's address.",
            show_default=False,
        ),
    ] = None,
    port: Port = 0,
    adviser: Adviser = None,
) -> None:
    """Step through a recorded game. If the input or output is not a terminal, print the whole game instead."""
    from ..play import terminal
    from ..records.game_record import GameRecord
    from ..records.scenes import VIEWS, Story

    seat = VIEWS[checks.one_of("--view", view.lower(), VIEWS)]
    is_served = browser is not None
    if is_served and gif is not None:
        raise ValueError(f"give either {'--browser' if browser else '--no-browser'} or --gif, not both")
    if not is_served and (port or adviser is not None):
        raise ValueError("--port and --adviser need --browser or --no-browser")
    record = GameRecord.load(file)
    if is_served:
        from ..play import server
        from ..play.api import Api
        from ..play.menu import Menu

        api = Api(Menu(record.game.id, (), record.game.options, adviser))
        server.serve(api, port, bool(browser), fragment=f"#review={api.open(record)['key']}&view={view.lower()}")
        return
    if gif is not None:
        from ..records.gif import save_gif

        if not gif.lower().endswith(".gif"):  # This check also keeps a typing mistake from overwriting the record.
            raise ValueError(f"{gif}: the name after --gif must end in .gif")
        print(console.printable(save_gif(Story.of(record, seat), gif)))
        return
    print(console.printable(f"{record.game.id}: seat 0 is {record.names[0]}, and seat 1 is {record.names[1]}."))
    if sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty():
        terminal.step_through(record, seat)
    else:
        terminal.print_story(Story.of(record, seat))
