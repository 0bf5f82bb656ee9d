"""Reads and writes the files of the compile cache.

Each file starts with a checksum, so that damaged machine code is compiled again instead of being run.
"""

import contextlib
import hashlib
import os
from pathlib import Path

from ...utils.files import write_atomically

_CHECKSUM_BYTES = hashlib.sha256().digest_size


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


def read(name: str) -> bytes | None:
    """Return the content stored under this name, or None if there is no undamaged file."""
    for path in _paths(name):
        with contextlib.suppress(OSError):
            stored = path.read_bytes()
            if stored[:_CHECKSUM_BYTES] == _checksum(name, stored[_CHECKSUM_BYTES:]):
                return stored[_CHECKSUM_BYTES:]
    return None


def write(name: str, content: bytes) -> None:
    """Store the content in the first writable cache folder. If none is, the next process just compiles again."""
    for path in _paths(name):
        with contextlib.suppress(OSError):
            write_atomically(path, _checksum(name, content) + content)
            return
