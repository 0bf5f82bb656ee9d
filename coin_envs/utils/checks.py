"""Checks on users' arguments. Compiled code has no bounds checks, so every input passes through one of these.

A check returns the value as a plain Python type, or raises a ValueError that calls the argument `name`.
"""

import difflib
import importlib
import math
import re
import reprlib
import sys
import traceback
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from types import ModuleType
from typing import Any

import numpy as np

MAX_ENVS = 65_536
MAX_BATCH_NUMBERS = 2**27
MAX_SEED = 2**64 - 1
MAX_NAME_LENGTH = 200
MAX_LIST_LENGTH = 10_000_000

# Typer calls our commands, and its older versions do so through Click.
_OWN_PACKAGES = {"coin_envs", "coin_training", "typer", "click"}

_shortener = reprlib.Repr()
_shortener.maxstring = _shortener.maxother = 80


class MissingExtraError(ImportError):
    """Raised when a feature needs an optional dependency that is not installed."""


class UnknownOptionError(TypeError, ValueError):
    """Raised for an option that a function doesn't take.

    It is a TypeError, as Python raises for an unknown keyword, and a ValueError, as every other bad argument is.
    """


class ResultWarning(UserWarning):
    """Says what spoils a result. The result says so too, so a command that prints it need not show the warning."""


def is_refusal(error: BaseException) -> bool:
    """Tell an answer to bad input, whose message says everything, from a failure that needs its traceback.

    A refusal is an OSError, a missing module, or a ValueError from a `raise` statement, as opposed to one from a faulty
    call of NumPy. Neither it nor its cause may have passed through a user's code or another library's.
    """
    packages = {
        frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in traceback.walk_tb(error.__traceback__)
    }
    last_line = "".join(frame.line or "" for frame in traceback.extract_tb(error.__traceback__, limit=-1))
    is_deliberate = isinstance(error, ValueError | MissingExtraError) and last_line.startswith("raise ")
    return (
        (is_deliberate or isinstance(error, OSError | ModuleNotFoundError))
        and packages <= _OWN_PACKAGES | sys.stdlib_module_names
        and (error.__cause__ is None or is_refusal(error.__cause__))
    )


def shown(value: object) -> str:
    """Return a value's repr for an error message: on one line, and shortened if it is long."""
    return re.sub(r"\n\s*", " ", _shortener.repr(value))


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """Require an integer from `low` to `high`, inclusive. A bool is refused."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {shown(value)}")
    return int(value)


def whole_numbers(name: str, values: Any, low: int, high: int, length: int | None = None) -> list[int]:
    """Require a list of integers from `low` to `high`, inclusive, with exactly `length` items if that is given."""
    listed = listing(name, values)
    if length is not None and len(listed) != length:
        raise ValueError(f"{name} must hold {length} numbers from {low} to {high}, not {shown(values)}")
    return [whole_number(f"each of {name}", value, low, high) for value in listed]


def listing(name: str, values: Any) -> list[Any]:
    """Require a sequence or an array, but not a string, and return its items as a list."""
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if isinstance(values, str | bytes) or not isinstance(values, Sequence):
        raise ValueError(f"{name} must be a list, not {shown(values)}")
    if isinstance(values, range) and values[MAX_LIST_LENGTH:]:  # A range can have more items than fit in memory.
        raise ValueError(f"{name} may hold at most {MAX_LIST_LENGTH:,} values, not {shown(values)}")
    return list(values)


def array(name: str, values: Any) -> np.ndarray[Any, Any]:
    """Require something that NumPy can convert to a rectangular array."""
    try:
        return np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must be an array with rows of one length, not {shown(values)}") from None


def positive_number(name: str, value: Any) -> float:
    """Require a finite number above 0."""
    is_too_long = isinstance(value, int) and abs(value) > sys.float_info.max
    if isinstance(value, bool) or not isinstance(value, Real) or is_too_long or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above 0, not {shown(value)}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """Require True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {shown(value)}")
    return bool(value)


def agent_name(value: Any) -> str:
    """Require a string that can serve as an agent's name."""
    if not isinstance(value, str) or not 0 < len(value) <= MAX_NAME_LENGTH:
        raise ValueError(f"name must be text of 1 to {MAX_NAME_LENGTH} characters, not {shown(value)}")
    return value


def one_of(name: str, value: Any, choices: Iterable[str]) -> str:
    """Require one of the strings in `choices`."""
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; not {shown(value)}{suggestion(value, choices)}")
    # This returns a plain str even if the value is a NumPy string or an enum member.
    return choices[choices.index(value)]


def option_names(id: str, names: Iterable[str], known: Sequence[str]) -> None:
    """Require each of `names` to be one of the `known` options of an id."""
    for name in names:
        try:
            one_of(f"an option of {id}", name, known)
        except ValueError as error:
            # The message starts with Python's own words, which TorchRL looks for when it tries `frameskip` on an env.
            raise UnknownOptionError(f"got an unexpected keyword argument {shown(name)}: {error}") from None


def suggestion(value: object, choices: Iterable[str]) -> str:
    """Return " (did you mean ...?)" with the choice closest to a mistyped value, or "" if none is close."""
    nearest = difflib.get_close_matches(str(value)[:MAX_NAME_LENGTH], list(choices), n=1)
    return f" (did you mean {nearest[0]!r}?)" if nearest else ""


def seed_or_entropy(seed: Any) -> int:
    """Require a seed. For None, return a random seed from the operating system's entropy."""
    if seed is None:
        return int(np.random.default_rng().integers(2**63))
    return whole_number("seed", seed, 0, MAX_SEED)


def first_seat(value: Any) -> int | None:
    """Require a value for the option `first`: the seat that starts, or None for a fair roll."""
    if value is not None and (isinstance(value, bool) or not isinstance(value, Integral) or value not in (0, 1)):
        raise ValueError(f"first must be one of None, 0, 1; not {shown(value)}")
    return None if value is None else int(value)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency. If it is missing, raise an error that says to install the given extra."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs the extra '{extra}' ({error.name} is missing): pip install \"coin-envs[{extra}]\""
        ) from None
