"""Finds weights that a user's agent reads from a closure or a global, which a pool's deep copy can't freeze."""

import contextlib
import dis
import enum
import functools
import inspect
import numbers
import os
import random
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .agent import Agent

_ENTRY_POINTS = ("decide", "predict", "act", "__call__")
_NETWORK_METHODS = ("parameters", "predict", "decide")
_WITHOUT_WEIGHTS = (
    *(type(None), numbers.Number, np.generic, str, bytes, range, enum.Enum, os.PathLike, type, ModuleType),
    *(np.random.Generator, np.random.RandomState, random.Random, np.ufunc),
)


def shared_variable(code: Any) -> str | None:
    """Look for state that a deep copy of a user's agent would share with the original.

    Args:
        code: A function, or an object with `decide`, `predict` or `act`.

    Returns:
        The name of such a variable, or None. For a function, any mutable value is reported. For an object, whose
        attributes a copy does freeze, only an outside network is reported.
    """
    while isinstance(code, functools.partial):  # A deep copy of a partial copies its arguments, but not its function.
        code = code.func
    if isinstance(code, FunctionType):
        return _first_variable(code, _can_change, set())
    methods = [code] if inspect.ismethod(code) else [getattr(code, name, None) for name in _ENTRY_POINTS]
    functions = (method.__func__ for method in methods if inspect.ismethod(method))
    return next(filter(None, (_first_variable(function, _is_network, set()) for function in functions)), None)


def _first_variable(function: Any, is_shared: Callable[[Any], bool], seen: set[FunctionType]) -> str | None:
    """Return the first outside variable for which `is_shared` holds, in a function or the helpers that it calls."""
    function = inspect.unwrap(function)  # This looks through decorators such as `torch.no_grad()`.
    if not isinstance(function, FunctionType) or function in seen:
        return None
    seen.add(function)
    for name, value in _variables(function):
        if not isinstance(value, FunctionType):
            if is_shared(value.__self__ if inspect.ismethod(value) else value):
                return name
        # Only closures and the user's own module are followed: a library's caches and settings are not weights.
        elif (value.__closure__ or value.__module__ == function.__module__) and (
            found := _first_variable(value, is_shared, seen)
        ):
            return found
    return None


def _variables(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Yield the name and value of each closure variable, default argument and global that a function uses."""
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # A cell raises this if its variable is not assigned yet.
            yield name, cell.cell_contents
    for name, parameter in inspect.signature(function).parameters.items():
        yield name, parameter.default
    for name in _global_names(function.__code__):
        yield name, function.__globals__.get(name)


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _global_names(instruction.argval)


def _can_change(value: Any) -> bool:
    if isinstance(value, Agent):
        return value.user_code is not None  # Our own agents' weights are frozen.
    if isinstance(value, tuple | frozenset):
        return any(map(_can_change, value))
    if isinstance(value, np.ndarray):
        return value.flags.writeable or value.base is not None
    return not (isinstance(value, _WITHOUT_WEIGHTS) or inspect.isroutine(value))


def _is_network(value: Any) -> bool:
    return _can_change(value) and any(callable(getattr(value, name, None)) for name in _NETWORK_METHODS)
