"""The decorators that compile a function with Numba, and `specialise`, which builds the generic loops for a game."""

import importlib.util
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from .linking import CachedDispatcher, Entry

Record: TypeAlias = Any
"""One element of a structured array. Compiled code reads its fields as attributes."""
Array: TypeAlias = NDArray[Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_SPECIALISING = threading.RLock()


def record(**fields: Any) -> np.dtype[Any]:
    """Make a record type, whose fields compiled code reads as attributes.

    Each field is a NumPy type, another record type, or a pair (type, shape).
    """
    dtype = np.dtype(list(fields.items()), align=True)
    for name in fields:
        if dtype[name].shape and dtype[name].base == np.bool_:
            raise ValueError(f"Numba can't compile a record with an array of booleans: give {name} the type np.int8")
    return dtype


def copy_records(records: Array) -> Array:
    """Copy a structured array as raw bytes. NumPy's own copy goes field by field, which is many times slower."""
    return records.view(np.uint8).copy().view(records.dtype)


def compiled(function: _Function, *, inline: bool = False, nogil: bool = False, reorder: bool = False) -> _Function:
    """Compile one of this package's functions, with options that trade Numba's safety for speed.

    Counting references would cost more than most of these functions do, so they must not allocate or return an array.
    A division by zero doesn't raise, and integer arguments are widened to int64. Users get `toolkit.compiled`.

    Args:
        inline: Whether to inline the function into each compiled caller.
        nogil: Whether to release the GIL while the function runs.
        reorder: Whether the compiler may reorder floating-point sums, which lets it vectorise them.
    """
    fastmath = {"contract", "reassoc"} if reorder else {"contract"}
    options = {"_nrt": False, "error_model": "numpy", "fastmath": fastmath, "forceinline": inline, "nogil": nogil}
    return cast(_Function, Entry(function, options))


def with_bounds_checks(function: _Function) -> _Function:
    """Return a copy of a compiled function in which an index out of bounds raises IndexError, in its callees too."""
    dispatcher: Any = function
    kind = Entry if isinstance(dispatcher, Entry) else CachedDispatcher
    return cast(_Function, kind(dispatcher.py_func, dispatcher.targetoptions | {"boundscheck": True}))


def without_type_checks(function: _Function, *arguments: Any) -> _Function:
    """Return the compiled function's entry point for arguments of exactly these types.

    Calling it skips Numba's dispatch on argument types, which saves about a microsecond.
    """
    return cast(_Function, cast(Any, function).compile(tuple(map(numba.typeof, arguments))))


def inlined(function: _Function) -> _Function:
    """Compile a function and inline it into its callers. This slows compiling, so use it only on the hot path."""
    return compiled(function, inline=True)


def reordered(function: _Function) -> _Function:
    """Compile a function whose floating-point sums may be reordered, so that they can be vectorised."""
    return compiled(function, reorder=True)


def without_gil(function: _Function) -> _Function:
    """Compile a function that releases the GIL while it runs."""
    return compiled(function, nogil=True)


class _HasModule(Protocol):
    @property
    def module(self) -> ModuleType: ...


def specialise(template: str, functions: _HasModule) -> ModuleType:
    """Load a copy of the module `core/<template>.py` whose global `functions` is bound to one game's functions.

    Passing the functions as arguments would be simpler, but Numba can't cache such code on disk.
    """
    name = f"{functions.module.__name__}_{template}"
    with _SPECIALISING:
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, Path(__file__).parents[1] / f"{template}.py")
            assert spec is not None and spec.loader is not None
            module = importlib.util.module_from_spec(spec)
            vars(module).update(__package__="coin_envs.core", __spec__=None, functions=functions.module)
            # This lets a template pass its own `functions` to `specialise`, as `search.py` does.
            vars(functions.module)["module"] = functions.module
            spec.loader.exec_module(module)
            sys.modules[name] = module
    return sys.modules[name]
