"""Numba compilation: a disk cache that cannot go stale, and generic loops compiled once for each game."""

import functools
import hashlib
import importlib.util
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Record: TypeAlias = Any
"""One element of a structured array. Compiled code reads its fields as attributes."""
Array: TypeAlias = NDArray[Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_PACKAGE = Path(__file__).parent.parent
_NEVER_COMPILED = {"picture.py", "text.py"}


def record(**fields: Any) -> np.dtype[Any]:
    """A record type. A field is a type, or (type, shape)."""
    return np.dtype(list(fields.items()), align=True)


def copy_records(records: Array) -> Array:
    """A copy as raw bytes; NumPy's own goes field by field, many times slower."""
    return records.view(np.uint8).copy().view(records.dtype)


def _fingerprint() -> str:
    """Numba only notices edits to a function's own file, so the cache folder is named after all compiled sources."""
    digest = hashlib.sha256(f"{numba.__version__} {np.__version__} {numba.config.BOUNDSCHECK}".encode())
    for folder in ("core", "games"):
        for source in sorted((_PACKAGE / folder).rglob("*.py")):
            if source.name not in _NEVER_COMPILED:
                digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def _cache_folder() -> str | None:
    """The first folder that we can write to; None compiles in memory at every start."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    for root in filter(None, (numba.config.CACHE_DIR, user_cache)):
        try:
            folder = Path(root).expanduser() / "coin-envs" / _fingerprint()
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except (OSError, RuntimeError):  # RuntimeError: the user has no home folder
            continue
        return str(folder)
    return None


def _widening(dispatcher: Any) -> Any:
    """Pass every small or constant integer as int64. Numba would compile the function anew for each such type."""
    resolve = dispatcher.get_call_template

    def resolve_widened(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        is_narrow = [isinstance(kind, numba.types.Integer) and kind != numba.uint64 for kind in arguments]
        widened = (numba.int64 if narrow else kind for narrow, kind in zip(is_narrow, arguments, strict=True))
        return resolve(tuple(widened), keywords)

    dispatcher.get_call_template = resolve_widened
    return dispatcher


def compiled(function: _Function, *, inline: bool = False, nogil: bool = False, reorder: bool = False) -> _Function:
    """Compile a function. It may not allocate: without Numba's reference counting, calls cost next to nothing."""
    # Cache files are named after this, and each game's copy of a generic loop needs its own.
    function.__qualname__ = f"{function.__module__}.{function.__name__}"
    folder, users_folder = _cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder or users_folder
    try:
        jit = numba.njit(
            cache=folder is not None, forceinline=inline, nogil=nogil,
            fastmath={"contract", "reassoc"} if reorder else {"contract"},
            error_model="numpy", no_cfunc_wrapper=True, _nrt=False,
        )  # fmt: skip
        return cast(_Function, _widening(jit(function)))
    finally:
        numba.config.CACHE_DIR = users_folder


def inlined(function: _Function) -> _Function:
    """Compile a function into each of its callers. Only for the path of every step: it makes compiling slower."""
    return compiled(function, inline=True)


def reordered(function: _Function) -> _Function:
    """Compile a function whose sums may be added up in any order, and so several terms at a time."""
    return compiled(function, reorder=True)


def without_gil(function: _Function) -> _Function:
    """Compile a function that lets other threads run meanwhile."""
    return compiled(function, nogil=True)


@functools.cache
def specialise(template: str, game: ModuleType) -> ModuleType:
    """Load a generic module of this folder anew, with its global `functions` bound to one game's compiled functions.

    Passing the functions as arguments would be plainer, but Numba's disk cache misses on those at every start.
    """
    name = f"{game.__name__}_{template}"
    spec = importlib.util.spec_from_file_location(name, Path(__file__).with_name(f"{template}.py"))
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    vars(module).update(__package__=__package__, __spec__=None, functions=game)
    sys.modules[name] = module
    spec.loader.exec_module(module)
    return module
