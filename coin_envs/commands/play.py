"""`coin-envs play`."""

import sys
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..registry import id_in_any_case
from ..utils import checks
from . import console

if TYPE_CHECKING:
    from ..play.menu import Menu

_FIRST_SEATS = {"roll": None, "you": 0, "opponent": 1}


def play(
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="The game to offer first, in any letter case.")
    ] = None,
    opponent: Annotated[
        list[str] | None, typer.Option(metavar="AGENT", help="An agent to face, greedy if none. May be repeated.")
    ] = None,
    terminal: Annotated[bool, typer.Option("--terminal", help="Play here, and not in the browser.")] = False,
    port: Annotated[int, typer.Option(metavar="N", help="The page's port; 0 takes any that is free.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the browser.")] = True,
    first: Annotated[str, typer.Option(metavar="roll|you|opponent", help="Who starts.")] = "roll",
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fix the deals, dice and opponent's choices.")] = None,
    record: Annotated[Path | None, typer.Option(metavar="DIR", help="With --terminal, save each game here.")] = None,
    options: console.Options = None,
) -> None:
    """Play against an agent, in the browser or the terminal."""
    from ..play.menu import Menu

    first_seat = _FIRST_SEATS[checks.one_of("--first", first.lower(), _FIRST_SEATS)]
    if record is not None and not terminal:
        raise ValueError("--record goes with --terminal; the page has a button that saves a record")
    menu = Menu(None if id is None else id_in_any_case(id), opponent or (), console.read_settings(options))
    if terminal:
        _in_terminal(menu, first_seat, seed, record)
    else:
        _in_browser(menu, first_seat, seed, port, browser)


def _in_terminal(menu: "Menu", first: int | None, seed: int | None, folder: Path | None) -> None:
    from ..play import terminal
    from ..play.series import Series
    from ..records.game_record import GameRecord

    def keep(record: GameRecord) -> None:
        if folder is not None:
            print(f"Saved {console.printable(record.save_in(folder))}")

    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)  # A bad folder is found now, and not after the game
    offer = menu.offers[menu.default_id]
    adviser = next(iter(offer.advisers.values()))
    print(console.printable(f"{offer.game.title} against {offer.default_opponent}, with hints from {adviser.name}."))
    terminal.play(Series(offer.game, offer.opponents[offer.default_opponent], first, seed), adviser, keep)


def _in_browser(menu: "Menu", first: int | None, seed: int | None, port: int, opens_browser: bool) -> None:
    from ..play import server
    from ..play.api import Api

    api, listener = Api(menu, seed, first), server.listen(port)
    address = f"http://{server.LOOPBACK}:{listener.getsockname()[1]}/"
    print(address, flush=True)
    print("Play at that address. Ctrl-C stops the server.", file=sys.stderr)
    if opens_browser:  # In a thread, since opening some browsers waits until they close
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    server.serve(api, listener)
