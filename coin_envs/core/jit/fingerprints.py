"""Hashes everything that a compiled function is built from. The hash names its file in the compile cache.

Numba's own cache looks only at the file that defines the function, so it goes stale when a callee or a constant in
another file changes.
"""

import hashlib
import pickle
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

# The code of these libraries is not hashed, because the cache's key includes their versions.
_LIBRARIES = {"builtins", "llvmlite", "math", "numba", "numpy"}


def fingerprint(function: Any) -> str:
    """Hash a function's code, and that of every function and constant that it refers to, in any module."""
    digest = hashlib.sha256()
    seen = set[int]()
    for piece in _pieces(function, (), seen):
        digest.update(hashlib.sha256(piece).digest())
    return digest.hexdigest()


def _pieces(value: Any, names: tuple[str, ...], seen: set[int]) -> Iterator[bytes]:
    """Yield the byte strings to hash for one value.

    `names` are the global and attribute names used by the code that refers to the value. If the value is a module, only
    its attributes with those names are followed.
    """
    if isinstance(value, ModuleType):
        yield value.__name__.encode()
        if value.__name__.partition(".")[0] not in _LIBRARIES:
            yield from _named(vars(value), names, seen)
        return
    # Unwrap a compiled function or an intrinsic to get its Python function.
    value = getattr(value, "__wrapped__", value)
    if isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__qualname__}".encode()
        if id(value) not in seen and str(value.__module__).partition(".")[0] not in _LIBRARIES:
            seen.add(id(value))
            yield from _function(value, seen)
    elif isinstance(value, tuple):
        yield f"{type(value).__name__} {getattr(value, '_fields', len(value))}".encode()
        for item in value:
            yield from _pieces(item, names, seen)
    elif isinstance(value, CodeType):
        yield value.co_code + repr((value.co_argcount, value.co_names)).encode()
        yield from _pieces(value.co_consts, (), seen)
    else:
        try:
            yield pickle.dumps(value)
        except (pickle.PicklingError, TypeError, AttributeError):
            yield repr(value).encode()


def _function(function: FunctionType, seen: set[int]) -> Iterator[bytes]:
    names = tuple(dict.fromkeys(_names(function.__code__)))
    cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
    yield repr(getattr(function, "compile_options", None)).encode()
    yield from _pieces((function.__code__, function.__defaults__, cells), names, seen)
    yield from _named(function.__globals__, names, seen)


def _named(namespace: dict[str, Any], names: tuple[str, ...], seen: set[int]) -> Iterator[bytes]:
    for name in names:
        if name in namespace:
            yield name.encode()
            # Modules may import each other, so a name is followed only once along a chain of attributes.
            yield from _pieces(namespace[name], tuple(other for other in names if other != name), seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
