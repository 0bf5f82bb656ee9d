"""The decorators that compile a function with Numba, and generic loops compiled once for each game."""

import importlib.util
import sys
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

try:
    from .numba_internals import Entry
except ImportError as error:
    warnings.warn(f"coin-envs will compile at every start, and run slower: {error}", stacklevel=1)
    Entry = None  # type: ignore[assignment,misc]

Record: TypeAlias = Any
"""One element of a structured array. Compiled code reads its fields as attributes."""
Array: TypeAlias = NDArray[Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_SPECIALISING = threading.RLock()


def record(**fields: Any) -> np.dtype[Any]:
    """Make a record type, whose fields compiled code reads as attributes.

    Args:
        **fields: For each field, a NumPy type, another record type, or a pair (type, shape).

    Returns:
        A NumPy structured type.
    """
    return np.dtype(list(fields.items()), align=True)


def copy_records(records: Array) -> Array:
    """A copy as raw bytes; NumPy's own goes field by field, many times slower."""
    return records.view(np.uint8).copy().view(records.dtype)


def compiled(function: _Function, *, inline: bool = False, nogil: bool = False, reorder: bool = False) -> _Function:
    """Compile a function with Numba when it is first called, and keep the result in a disk cache.

    Args:
        function: It may call other compiled functions, but may not allocate arrays. Its indices are not checked.
        inline: Whether to compile it into each of its callers.
        nogil: Whether other threads may run while it does.
        reorder: Whether sums of floats may be taken in any order, so that they use vector instructions.

    Returns:
        The compiled function, which Python and other compiled functions can call.
    """
    if numba.config.DISABLE_JIT:
        vars(_refuse_to_interpret)["py_func"] = function
        return cast(_Function, _refuse_to_interpret)
    fastmath = {"contract", "reassoc"} if reorder else {"contract"}
    options = {"forceinline": inline, "nogil": nogil, "error_model": "numpy", "fastmath": fastmath}
    vars(function)["compile_options"] = inline, nogil, reorder  # For its fingerprint
    return cast(_Function, numba.njit(**options)(function) if Entry is None else Entry(function, options))


def _refuse_to_interpret(*_arguments: Any) -> None:
    raise ValueError("coin-envs can't run with NUMBA_DISABLE_JIT set, as its games work only when compiled: unset it")


def without_type_checks(function: _Function, *arguments: Any) -> _Function:
    """A compiled function's machine code for arguments of exactly these types. It saves a microsecond a call."""
    if not hasattr(function, "compile"):
        return function
    return cast(_Function, function.compile(tuple(map(numba.typeof, arguments))))


def inlined(function: _Function) -> _Function:
    """Compile a function into each of its callers. Only for the path of every step: it makes compiling slower."""
    return compiled(function, inline=True)


def reordered(function: _Function) -> _Function:
    """Compile a function whose sums may be added up in any order, and so several terms at a time."""
    return compiled(function, reorder=True)


def without_gil(function: _Function) -> _Function:
    """Compile a function that lets other threads run meanwhile."""
    return compiled(function, nogil=True)


class _HasModule(Protocol):
    @property
    def module(self) -> ModuleType: ...


def specialise(template: str, functions: _HasModule) -> ModuleType:
    """Load a generic module of `core` anew, with its global `functions` bound to one game's `GameFunctions`.

    Passing the functions as arguments would be plainer, but code compiled that way can't be cached on disk.
    """
    name = f"{functions.module.__name__}_{template}"
    with _SPECIALISING:
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, Path(__file__).parents[1] / f"{template}.py")
            assert spec is not None and spec.loader is not None
            module = importlib.util.module_from_spec(spec)
            vars(module).update(__package__="coin_envs.core", __spec__=None, functions=functions.module)
            vars(functions.module)["module"] = functions.module  # So that one template can specialise another
            spec.loader.exec_module(module)
            sys.modules[name] = module
    return sys.modules[name]
