"""What `coin-envs` and `coin-train` share: reading `--set`, printing users' text safely, and reporting mistakes."""

import ast
import contextlib
import io
import os
import re
import sys
import warnings
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from ..utils import checks
from ..utils.escaping import printable as printable


def count(text: str | int) -> int:
    """Parse a whole number as people type it, such as 100000, 100_000 or 1e5."""
    with contextlib.suppress(ValueError):
        if float(text).is_integer():
            return int(float(text))
    raise typer.BadParameter(f"{checks.shown(text)} is not a whole number")


JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
IdArgument = Annotated[str, typer.Argument(metavar="ID", help="An id from `coin-envs list`, in any letter case.")]
Options = Annotated[
    list[str] | None, typer.Option("--set", metavar="OPTION=VALUE", help="Set an option of the game. May be repeated.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same deals to any agents.")]
Deterministic = Annotated[bool, typer.Option("--deterministic", help="Make networks take their likeliest action.")]
Jobs = Annotated[int, typer.Option(metavar="N", help="Worker processes. The results are the same for any number.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler (extra 'dask').")
]

AGENT_HELP = (
    "random, greedy, cautious, search, search:N, search:N:AGENT, champion, grandmaster, bayes, a run folder, a"
    " .safetensors or .onnx file, an SB3 .zip, or python:MODULE:NAME."
)

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_QUOTED_STRING = re.compile(r"""[rR]?(?:"[^"]*"|'[^']*')""")
# These are the escapes that `json.dumps` writes in a path: a doubled backslash, and a character outside ASCII.
_PATH_ESCAPE = re.compile(r"\\\\|\\u[0-9a-fA-F]{4}")
_LIST_WITHOUT_QUOTES = re.compile(r"""\[([^][()"']+)\]""")


def new_app(help: str) -> typer.Typer:
    """Create a Typer program with subcommands. Add the commands to it, and then pass it to `run`."""
    return typer.Typer(
        help=help, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def read_settings(settings: Iterable[str] | None) -> dict[str, Any]:
    """Parse the KEY=VALUE arguments of `--set` into a dict.

    A value that is a Python literal, or true, false, none or null in any letter case, is converted. So is a list whose
    strings have lost their quotes to the shell. Any other value stays a string.
    """
    values = {}
    for setting in settings or ():
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not key or not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {checks.shown(setting)}")
        value = _read_value(text)
        values[key] = int(value) if isinstance(value, float) and value.is_integer() else value
    return values


def _read_value(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    # The text as it was typed comes second. It serves for a string with an escaped quote, such as 'it\'s'.
    for literal in (_QUOTED_STRING.sub(_keep_backslashes, text), text):
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(literal)
    # A folder may itself be named like a list. `Path.exists` would raise an error for a text that is too long.
    if (found := _LIST_WITHOUT_QUOTES.fullmatch(text)) and not os.path.exists(text):  # noqa: PTH110
        return [_read_value(item.strip()) for item in found[1].split(",") if item.strip()]
    return text


def _keep_backslashes(string: re.Match[str]) -> str:
    r"""Double the backslashes of a quoted string, so that "runs\best" is a Windows path and holds no backspace.

    A raw string is left as it is, and so is one whose backslashes are all escaped already.
    """
    literal = string[0]
    if literal[0] in "rR" or "\\" not in _PATH_ESCAPE.sub("", literal):
        return literal
    return literal.replace("\\", "\\\\")


def run(app: typer.Typer) -> None:
    """Run a program from `new_app`. Bad input ends it with one line, and any other exception with its traceback."""

    def show_warning(message: Warning | str, *_details: Any, **_more: Any) -> None:
        with contextlib.suppress(OSError):
            print(f"warning: {printable(message)}", file=sys.stderr)

    warnings.showwarning = show_warning
    # A name that the terminal can't encode must not crash the printing of the results. And with line buffering, a
    # closed pipe is noticed within the command, where Typer handles it, and not as the interpreter exits.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        app()
    except Exception as error:
        if not checks.is_refusal(error):
            raise
        sys.exit(f"error: {printable(error)}")
