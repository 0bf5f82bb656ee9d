"""Hashes everything that a compiled function is built from. The hash names its file in the compile cache.

Numba freezes every global, closure variable and default argument into the machine code. Its own cache looks only at the
file that defines the function, so it goes stale when a callee or a constant in another file changes.
"""

import enum
import hashlib
import pickle
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
from llvmlite import ir
from numba.core.typing.templates import builtin_registry
from numba.extending import is_jitted

# The code of these libraries is not hashed, because the cache's key includes their versions.
_LIBRARIES = {"builtins", "enum", "llvmlite", "math", "numba", "numpy"}

_Names = tuple[str, ...]
"""The global and attribute names in a function's code. Of a module or a class, only these attributes are hashed."""


def fingerprint(function: Any) -> str:
    """Hash a function's code, and that of every function and constant that it refers to, in any module."""
    hasher = _Hasher()
    hasher.add(function, ())
    return hasher.digest.hexdigest()


class _Hasher:
    """Walks a graph of functions and constants, and feeds each of them to one digest."""

    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self._visits: dict[tuple[int, _Names], int] = {}
        self._visited: list[Any] = []
        """Keeps each visited value alive, so that no other value can get its id."""

    def add(self, value: Any, names: _Names) -> None:
        if value is None or type(value) in (bool, int, float, str):
            self._write(repr(value))
        elif isinstance(value, CodeType):
            self._add_code(value)
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif isinstance(value, ModuleType):
            self._add_module(value, names)
        elif isinstance(value, type):
            self._add_class(value, names)
        elif isinstance(value, enum.Enum):
            self._add_class(type(value), names)
            self.add(value.value, names)
        elif isinstance(value, tuple | list | dict | set | frozenset):
            self._add_container(value, names)
        elif isinstance(value, numba.types.Type | ir.Type):
            # The pickles of these types hold serial numbers and cached text, which change as other code is compiled.
            self._write(str(value))
        elif hasattr(value, "__wrapped__"):
            self._add_wrapper(value)
        else:
            self._add_class(type(value), names)
            try:
                self._write(pickle.dumps(value))
            except (pickle.PicklingError, TypeError, AttributeError):
                self._write(repr(value))

    def _write(self, piece: str | bytes) -> None:
        data = piece.encode(errors="backslashreplace") if isinstance(piece, str) else piece
        self.digest.update(b"%d:%b" % (len(data), data))

    def _is_first_visit(self, value: Any, names: _Names = ()) -> bool:
        """Number the values that can form cycles. A later visit hashes only the number."""
        key = (id(value), names)
        is_first = key not in self._visits
        if is_first:
            self._visits[key] = len(self._visits)
            self._visited.append(value)
        self._write(f"visit {self._visits[key]}")
        return is_first

    def _add_code(self, code: CodeType) -> None:
        self._write(code.co_code)
        self._write(code.co_exceptiontable)
        # The names of the parameters matter to a caller that passes arguments by keyword.
        self._write(repr((code.co_argcount, code.co_kwonlyargcount, code.co_varnames, code.co_names)))
        for constant in code.co_consts:
            self.add(constant, ())

    def _add_function(self, function: FunctionType, is_wrapped: bool = False) -> None:
        self._write(f"{function.__module__}.{function.__qualname__}")
        # `functools.wraps` changes `__module__`, so the globals say where the code comes from.
        if _is_library(function.__globals__.get("__name__")) or not self._is_first_visit(function):
            return
        names = tuple(dict.fromkeys(_names_in(function.__code__)))
        self._add_code(function.__code__)
        for frozen in (function.__defaults__, function.__kwdefaults__):
            self.add(frozen, names)
        for cell in function.__closure__ or ():
            self.add(cell.cell_contents, names)
        self._add_named(function.__globals__, names)
        if not is_wrapped:
            self.add(_overloads_of(function), ())

    def _add_wrapper(self, wrapper: Any) -> None:
        """Add a compiled function, a `numba.vectorize` function or an intrinsic, with its options."""
        function = wrapper.__wrapped__
        if not isinstance(function, FunctionType):
            self.add(function, ())
            return
        self._add_function(function, is_wrapped=True)
        # Signatures count only if the user has fixed them. Otherwise they grow with each call.
        if is_jitted(wrapper):
            signatures = None if wrapper._can_compile else str(wrapper.nopython_signatures)
            self.add((wrapper.targetoptions, wrapper.locals, signatures), ())
        elif isinstance(wrapper, numba.np.ufunc.dufunc.DUFunc):
            self.add((wrapper.targetoptions, wrapper.types if wrapper._frozen else None), ())

    def _add_module(self, module: ModuleType, names: _Names) -> None:
        self._write(module.__name__)
        if _is_library(module.__name__) or not self._is_first_visit(module, names):
            return
        # `getattr` also finds what a module's `__getattr__` supplies, as Numba does.
        self._add_named({name: getattr(module, name) for name in names if hasattr(module, name)}, names)

    def _add_class(self, kind: type, names: _Names) -> None:
        self._write(f"{kind.__module__}.{kind.__qualname__}")
        if _is_library(kind.__module__) or not self._is_first_visit(kind, names):
            return
        # Compiled code may pass an enum or a named tuple on to a callee, so all of its members count.
        if issubclass(kind, enum.Enum):
            self.add({name: member.value for name, member in kind.__members__.items()}, names)
        for base in kind.__mro__:
            self._add_named(vars(base), names)
            self.add(vars(base).get("_fields"), names)

    def _add_container(self, container: Any, names: _Names) -> None:
        self._add_class(type(container), names)
        if isinstance(container, list | dict) and not self._is_first_visit(container, names):
            return
        self._write(f"length {len(container)}")
        if isinstance(container, set | frozenset):
            container = sorted(container, key=repr)  # The order of a set of strings differs between processes.
        for item in container.items() if isinstance(container, dict) else container:
            self.add(item, names)

    def _add_named(self, namespace: Mapping[str, Any], names: _Names) -> None:
        for name in names:
            if name in namespace:
                self._write(name)
                self.add(namespace[name], names)


def _is_library(module_name: Any) -> bool:
    return str(module_name).partition(".")[0] in _LIBRARIES


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _overloads_of(function: FunctionType) -> list[tuple[Any, Any]]:
    """Return what `numba.extending.overload` has registered to compile in a function's place, with its options."""
    templates = (each for key, kind in builtin_registry.globals if key is function for each in kind.templates)
    return [(vars(template).get("_overload_func"), vars(template).get("_jit_options")) for template in templates]
