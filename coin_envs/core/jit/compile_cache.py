"""The disk cache of compiled code.

Numba's own cache goes stale when a callee in another file changes, misses on closures, and crashes on a damaged file.
Here a file is named by a hash of all that its code depends on, and starts with a checksum.
"""

import contextlib
import functools
import hashlib
import multiprocessing
import os
import pickle
import sys
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core.codegen import RuntimeLinker
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from ...utils.files import write_atomically
from .fingerprints import fingerprint

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class CompileCache:
    """Implements the cache interface of a Numba dispatcher."""

    cache_path = None

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def _name(self, signature: Any, codegen: Any) -> str:
        key = fingerprint(self._dispatcher), str(signature), codegen.magic_tuple(), _toolchain()
        digest = hashlib.sha256(repr((key, numba.config.BOUNDSCHECK)).encode()).hexdigest()
        return f"{self._dispatcher.__name__}-{digest[:32]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        stored = _read(self._name(signature, context.codegen()))
        if stored is None:
            _explain_the_wait()
            return None
        symbols, parts = pickle.loads(stored)
        # `refresh` imports all of Numba's implementations, which takes a second. Most code needs no symbol of theirs,
        # or only those of the runtime that counts references.
        if not all(map(llvm.address_of_symbol, symbols)):
            rtsys.initialize(context)
        if not all(map(llvm.address_of_symbol, symbols)):
            context.refresh()
        return CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: Any, result: Any) -> None:
        # A callee that calls `print` needs its own Numba environment to be registered.
        for environment in result._find_referenced_environments():
            result.library.codegen.set_env(environment.env_name, environment)
        symbols = _outside_symbols(result.library._final_module)
        # Dynamic globals and some recursive calls use addresses in this process, so such code can't be cached.
        if not (result.library.has_dynamic_globals or any(name.startswith(RuntimeLinker.PREFIX) for name in symbols)):
            _write(self._name(signature, result.codegen), dumps((symbols, result._reduce())))

    def flush(self) -> None:
        pass


def _outside_symbols(module: Any) -> list[str]:
    """Return the external symbols that the machine code needs from the process that loads it."""
    values = (*module.functions, *module.global_variables)
    return [value.name for value in values if value.is_declaration and not value.name.startswith("llvm.")]


@functools.cache
def _toolchain() -> tuple[Any, ...]:
    """Return the versions and settings, besides the function itself, that the machine code depends on."""
    sources = b"".join(Path(__file__).with_name(name).read_bytes() for name in ("compile_cache.py", "linking.py"))
    return (
        hashlib.sha256(sources).hexdigest(),
        sys.version,
        numba.__version__,
        np.__version__,
        llvm.llvm_version_info,
        int(numba.config.OPT),
    )


@functools.cache
def _explain_the_wait() -> None:
    """Tell the user why the program is slow to start. This prints once in a process, and only to a terminal."""
    with contextlib.suppress(AttributeError, OSError, ValueError):  # Standard error may be missing or closed
        if sys.stderr.isatty() and multiprocessing.parent_process() is None:
            print("coin-envs: compiling for this machine, which takes some seconds the first time.", file=sys.stderr)


def _paths(name: str) -> list[Path]:
    """Return the possible locations of a cache file, in order of preference."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    paths = []
    for root in filter(None, (os.environ.get("NUMBA_CACHE_DIR"), user_cache)):
        with contextlib.suppress(RuntimeError):  # `expanduser` raises if the user has no home folder.
            paths.append(Path(root).expanduser() / "coin-envs" / name)
    return paths


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def _read(name: str) -> bytes | None:
    """Return the content stored under this name, or None if there is no undamaged file."""
    for path in _paths(name):
        with contextlib.suppress(OSError):
            stored = path.read_bytes()
            if stored[:_CHECKSUM_BYTES] == _checksum(name, stored[_CHECKSUM_BYTES:]):
                return stored[_CHECKSUM_BYTES:]
    return None


def _write(name: str, content: bytes) -> None:
    """Store the content in the first writable cache folder. If none is, the next process just compiles again."""
    for path in _paths(name):
        with contextlib.suppress(OSError):
            write_atomically(path, _checksum(name, content) + content)
            return
