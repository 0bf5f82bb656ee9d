"""Keeps users' text, such as an agent's name, as plain text wherever it is shown."""

import os
import shlex


def printable(text: object) -> str:
    """Spell out control characters, so that a name can't move the cursor or forge a line.

    Args:
        text: Anything that `str` takes.

    Returns:
        The text, with each character that can't be printed written as a Python escape.
    """
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def shortened(text: str, length: int) -> str:
    """Cut the middle out of a long name. Paths tend to differ at their ends.

    Args:
        text: The name.
        length: The most characters to keep.

    Returns:
        Printable text of at most that length.
    """
    text, head = printable(text), length // 3
    return text if len(text) <= length else f"{text[:head]}…{text[head + 1 - length :]}"


def spreadsheet_text(text: str) -> str:
    """Make text safe for a CSV cell.

    Args:
        text: The cell's text.

    Returns:
        Printable text, with an apostrophe in front if a spreadsheet would run it as a formula.
    """
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def shell_path(path: str | os.PathLike[str]) -> str:
    """Quote a path for a command line that the user will paste, such as `coin-train resume PATH`.

    Args:
        path: The path, with any `~` already expanded.

    Returns:
        One printable shell word that our commands read as exactly this path.
    """
    text = _unambiguous(path)
    if text.isprintable():
        return shlex.quote(text)
    spelled = (
        letter if letter.isprintable() and letter not in "'\\" else "".join(f"\\x{n:02x}" for n in os.fsencode(letter))
        for letter in text
    )
    return f"$'{''.join(spelled)}'"


def python_path(path: str | os.PathLike[str]) -> str:
    """Quote a path for a line of Python that the user will paste, such as `gym.make(id, opponent=PATH)`.

    Args:
        path: The path, with any `~` already expanded.

    Returns:
        A printable string literal. A bare name gets `./` in front, or a folder named `greedy` would mean the bot.
    """
    text = _unambiguous(path)
    if os.sep not in text or ":" in text.partition(os.sep)[0]:
        text = os.path.join(os.curdir, text)  # noqa: PTH118 (Path would drop the dot)
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _unambiguous(path: str | os.PathLike[str]) -> str:
    """A relative path that can't be taken for a flag or a home folder."""
    text = os.fspath(path)
    return os.path.join(os.curdir, text) if text.startswith(("-", "~")) else text  # noqa: PTH118
