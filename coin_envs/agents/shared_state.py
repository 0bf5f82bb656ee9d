"""Finds weights that a user's agent reaches through a closure or a global, and that its copies therefore share."""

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

from .trained import TrainedAgent

_ENTRY_POINTS = ("decide", "predict", "act", "__call__")
_NETWORK_METHODS = ("parameters", "predict", "decide")
_WITHOUT_WEIGHTS = (
    *(type(None), numbers.Number, np.generic, str, bytes, range, enum.Enum, os.PathLike, type, ModuleType),
    *(np.random.Generator, np.random.RandomState, random.Random, np.ufunc, TrainedAgent),
)


def shared_variable(code: Any) -> str | None:
    """Look for state that a deep copy of a user's agent would share with the original.

    Args:
        code: A function, or an object with `decide`, `predict` or `act`.

    Returns:
        The name of such a variable, or None. For a function, anything that can change counts. An object keeps its
        own state when copied, so there only a network counts.
    """
    while isinstance(code, functools.partial):  # Its arguments are copied, and its function is not
        code = code.func
    if isinstance(code, FunctionType):
        return _first_variable(code, _can_change, set())
    methods = [code] if inspect.ismethod(code) else [getattr(code, name, None) for name in _ENTRY_POINTS]
    functions = (method.__func__ for method in methods if inspect.ismethod(method))
    return next(filter(None, (_first_variable(function, _is_network, set()) for function in functions)), None)


def _first_variable(function: Any, counts: Callable[[Any], bool], seen: set[FunctionType]) -> str | None:
    function = inspect.unwrap(function)  # As from under `torch.no_grad()`
    if not isinstance(function, FunctionType) or function in seen:
        return None
    seen.add(function)
    for name, value in _variables(function):
        if not isinstance(value, FunctionType):
            if counts(value.__self__ if inspect.ismethod(value) else value):
                return name
        # A library's functions have caches and settings of their own, which are not the user's weights.
        elif (value.__closure__ or value.__module__ == function.__module__) and (
            found := _first_variable(value, counts, seen)
        ):
            return found
    return None


def _variables(function: FunctionType) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The variable has no value yet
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
    if isinstance(value, tuple | frozenset):
        return any(map(_can_change, value))
    if isinstance(value, np.ndarray):
        return value.flags.writeable or value.base is not None
    return not (isinstance(value, _WITHOUT_WEIGHTS) or inspect.isroutine(value))


def _is_network(value: Any) -> bool:
    return _can_change(value) and any(callable(getattr(value, name, None)) for name in _NETWORK_METHODS)
