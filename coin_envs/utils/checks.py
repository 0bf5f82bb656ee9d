"""Checks on users' arguments. Compiled code has no bounds checks, so every input passes through one of these."""

import difflib
import importlib
import math
import re
import reprlib
import sys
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

_shortener = reprlib.Repr()
_shortener.maxstring = _shortener.maxother = 80


class MissingExtraError(ImportError):
    """A feature needs an extra that is not installed."""


def shown(value: object) -> str:
    """Describe a value for an error message.

    Args:
        value: Anything.

    Returns:
        Its repr on one line, cut short if it is long.
    """
    return re.sub(r"\n\s*", " ", _shortener.repr(value))


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """Require a whole number in a range.

    Args:
        name: What the error calls the argument.
        value: What the user gave.
        low: The least allowed.
        high: The most allowed.

    Returns:
        The number, as a plain int.
    """
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {shown(value)}")
    return int(value)


def whole_numbers(name: str, values: Any, low: int, high: int, length: int | None = None) -> list[int]:
    """Require a list of whole numbers in a range.

    Args:
        name: What the error calls the argument.
        values: What the user gave.
        low: The least allowed.
        high: The most allowed.
        length: How many there must be; None for any number.

    Returns:
        The numbers, as a list of plain ints.
    """
    listed = listing(name, values)
    if length is not None and len(listed) != length:
        raise ValueError(f"{name} must hold {length} numbers from {low} to {high}, not {shown(values)}")
    return [whole_number(f"each of {name}", value, low, high) for value in listed]


def listing(name: str, values: Any) -> list[Any]:
    """Require a sequence or an array that is not text.

    Args:
        name: What the error calls the argument.
        values: What the user gave.

    Returns:
        Its items, as a list.
    """
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if isinstance(values, str | bytes) or not isinstance(values, Sequence):
        raise ValueError(f"{name} must be a list, not {shown(values)}")
    if isinstance(values, range) and values[MAX_LIST_LENGTH:]:  # The one list that can be longer than memory
        raise ValueError(f"{name} may hold at most {MAX_LIST_LENGTH:,} values, not {shown(values)}")
    return list(values)


def array(name: str, values: Any) -> np.ndarray[Any, Any]:
    """Require something that NumPy can make a rectangular array of.

    Args:
        name: What the error calls the argument.
        values: What the user gave.

    Returns:
        The array.
    """
    try:
        return np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must be an array with rows of one length, not {shown(values)}") from None


def positive_number(name: str, value: Any) -> float:
    """Require a finite number above 0.

    Args:
        name: What the error calls the argument.
        value: What the user gave.

    Returns:
        The number, as a float.
    """
    is_too_long = isinstance(value, int) and abs(value) > sys.float_info.max
    if isinstance(value, bool) or not isinstance(value, Real) or is_too_long or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above 0, not {shown(value)}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """Require True or False.

    Args:
        name: What the error calls the argument.
        value: What the user gave.

    Returns:
        The value, as a plain bool.
    """
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {shown(value)}")
    return bool(value)


def agent_name(value: Any) -> str:
    """Require text that can serve as an agent's name.

    Args:
        value: What the user gave.

    Returns:
        The name.
    """
    if not isinstance(value, str) or not 0 < len(value) <= MAX_NAME_LENGTH:
        raise ValueError(f"name must be text of 1 to {MAX_NAME_LENGTH} characters, not {shown(value)}")
    return value


def one_of(name: str, value: Any, choices: Iterable[str]) -> str:
    """Require one of a few words.

    Args:
        name: What the error calls the argument.
        value: What the user gave.
        choices: The words allowed.

    Returns:
        The word, as a plain str.
    """
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; not {shown(value)}{suggestion(value, choices)}")
    return choices[choices.index(value)]  # A plain str, though the value may be NumPy's or an enum's


def suggestion(value: object, choices: Iterable[str]) -> str:
    """Guess what a mistyped word meant.

    Args:
        value: What the user gave.
        choices: The words allowed.

    Returns:
        A remark to append to a message, or nothing if no choice is near.
    """
    nearest = difflib.get_close_matches(str(value)[:MAX_NAME_LENGTH], list(choices), n=1)
    return f" (did you mean {nearest[0]!r}?)" if nearest else ""


def seed_or_entropy(seed: Any) -> int:
    """Require a seed, or None.

    Args:
        seed: What the user gave.

    Returns:
        The seed; for None, a fresh one from the operating system.
    """
    if seed is None:
        return int(np.random.default_rng().integers(2**63))
    return whole_number("seed", seed, 0, MAX_SEED)


def first_seat(value: Any) -> int | None:
    """Require a value for the option `first`.

    Args:
        value: What the user gave.

    Returns:
        The seat that starts, or None for a fair roll.
    """
    if value is not None and (isinstance(value, bool) or not isinstance(value, Integral) or value not in (0, 1)):
        raise ValueError(f"first must be one of None, 0, 1; not {shown(value)}")
    return None if value is None else int(value)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it.

    Args:
        module: Its name.
        extra: Our extra that installs it.

    Returns:
        The module.
    """
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs the extra '{extra}' ({error.name} is missing): pip install 'coin-envs[{extra}]'"
        ) from error
