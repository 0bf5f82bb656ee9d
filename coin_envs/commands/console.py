"""What `coin-envs` and `coin-train` share: reading `--set`, printing users' text safely, and reporting mistakes."""

import ast
import sys
import warnings
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from .. import checks

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
IdArgument = Annotated[str, typer.Argument(metavar="ID", help="An id from `coin-envs list`, in any letter case.")]
Options = Annotated[
    list[str] | None, typer.Option("--set", metavar="OPTION=VALUE", help="Set an option of the game. May be repeated.")
]

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def new_app(help: str) -> typer.Typer:
    return typer.Typer(
        help=help, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def read_settings(settings: Iterable[str] | None) -> dict[str, Any]:
    """KEY=VALUE pairs. A value is a number, list or quoted string if it reads as one, and else the text itself."""
    values = {}
    for setting in settings or ():
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not key or not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {checks.shown(setting)}")
        try:
            value = _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = text
        values[key] = int(value) if isinstance(value, float) and value.is_integer() else value
    return values


def printable(text: object) -> str:
    """Text with its control characters spelled out, so that a name can't move the cursor or forge a line."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def run(app: typer.Typer) -> None:
    """Run a command. A user's mistake gets one line and a non-zero exit status, and no traceback."""

    def show_warning(message: Warning | str, *_details: Any, **_more: Any) -> None:
        print(f"warning: {printable(message)}", file=sys.stderr)

    warnings.showwarning = show_warning
    try:
        app()
    except (ValueError, OSError, checks.MissingExtraError) as error:
        sys.exit(f"error: {printable(error)}")
