"""Escapes users' text, such as an agent's name, so that terminals, spreadsheets and shells treat it as plain text."""

import os
import shlex
import subprocess


def printable(text: object) -> str:
    """Replace unprintable characters with Python escapes, so that a name can't move the cursor or forge a line."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def shortened(text: str, length: int) -> str:
    """Make text printable, and cut it to at most `length` characters by removing its middle.

    More of the end is kept than of the start, because paths tend to differ at their ends.
    """
    text = printable(text)
    head = length // 3
    return text if len(text) <= length else f"{text[:head]}…{text[head + 1 - length :]}"


def spreadsheet_text(text: str) -> str:
    """Make text printable for a CSV cell, with an apostrophe in front if a spreadsheet would run it as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def shell_path(path: str | os.PathLike[str]) -> str:
    """Quote a path as one printable shell word, for a command that the user will paste, like `coin-train resume PATH`.

    Any `~` for the home folder must already be expanded.
    """
    text = _unambiguous(path)
    return printable(subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text))


def python_path(path: str | os.PathLike[str]) -> str:
    """Quote a path as a string literal, for Python code that the user will paste, like `gym.make(id, opponent=PATH)`.

    Any `~` for the home folder must already be expanded. A bare name gets `./` in front, since a folder named `greedy`
    would otherwise be taken for the bot.
    """
    text = _unambiguous(path)
    if os.sep not in text or ":" in text.partition(os.sep)[0]:
        text = os.path.join(os.curdir, text)  # noqa: PTH118 (Path would drop the dot)
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _unambiguous(path: str | os.PathLike[str]) -> str:
    """Put `./` before a path that would otherwise be taken for a command-line flag or a home folder."""
    text = os.fspath(path)
    return os.path.join(os.curdir, text) if text.startswith(("-", "~")) else text  # noqa: PTH118
