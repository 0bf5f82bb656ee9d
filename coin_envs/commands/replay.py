"""`coin-envs replay`."""

import sys
from typing import Annotated

import typer

from ..utils import checks
from . import console
from .play import Adviser, Port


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
