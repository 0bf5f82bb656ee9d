"""Reading users' files within a size limit, writing files atomically, and removing them."""

import contextlib
import errno
import io
import json
import os
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import checks

MEGABYTE = 2**20
MAX_AGENT_BYTES = 256 * MEGABYTE
PARTIAL_SUFFIX = ".partial"
# Windows denies replacing or removing a file that any program has open, and virus scanners briefly open every new file.
# These pauses between tries add up to about ten seconds. Elsewhere, a denial is final.
_RETRY_SECONDS = tuple(0.01 * 2**number for number in range(10)) if os.name == "nt" else ()

StrPath = str | os.PathLike[str]


def user_path(path: StrPath) -> Path:
    """Expand a leading `~` in a path that a user gave. `./~` means a folder named `~`. The function is idempotent."""
    expanded = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for a name like ~x)
    # `Path` drops the dot of `./~`, which a second call would take for the home folder, so it is made absolute.
    return expanded if os.path.expanduser(expanded) == str(expanded) else expanded.absolute()  # noqa: PTH111


def output_folder(name: str, folder: Any) -> Path:
    """Create a folder, check that it is writable, and return its path. Errors call the argument `name`.

    Call this before long work, so that the work isn't done for results that can't be saved.
    """
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise ValueError(f"{name} must be the path of a folder, not {checks.shown(folder)}")
    path = user_path(folder)
    try:
        path.mkdir(parents=True, exist_ok=True)
        # `tempfile` isn't used, because on Windows it treats a PermissionError as a name collision and keeps retrying.
        probe = _partial_path(path)
        probe.touch(exist_ok=False)
        remove(probe)
    except FileExistsError:
        raise ValueError(f"{path}: {name} must be a folder, and this is a file") from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    return path


def read_bytes(path: StrPath, limit: int, kind: str) -> bytes:
    """Read a user's file of at most `limit` bytes. `kind` is what errors call the file, such as "a config"."""
    path = user_path(path)
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file")
    if not path.is_file():
        raise ValueError(f"{path}: {kind} must be a file")
    if path.stat().st_size > limit:
        raise ValueError(f"{path}: larger than the limit of {limit // MEGABYTE} MB for {kind}")
    return path.read_bytes()


def read_text(path: StrPath, limit: int, kind: str) -> str:
    """Read a user's text file like `read_bytes`. It may be UTF-8 or UTF-16, and have any line endings."""
    data = read_bytes(path, limit, kind)
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: not UTF-8 or UTF-16 text (byte {error.start}); save it as UTF-8") from None


def write_atomically(path: StrPath, content: bytes | str) -> Path:
    """Write bytes, or text as UTF-8, to a file, creating its folder if necessary. Return the path with `~` expanded.

    However the process stops, the path holds either the old file or the complete new one.
    """
    path = user_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _partial_path(path.parent)
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        _retry_while_in_use(path, lambda: partial.replace(path))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
    return path


def remove(path: Path) -> None:
    """Remove a file if it exists."""
    _retry_while_in_use(path, lambda: path.unlink(missing_ok=True))


def _partial_path(folder: Path) -> Path:
    """Return a new path in the folder for a temporary file."""
    return folder / f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}"


def _retry_while_in_use(path: Path, change: Callable[[], object]) -> None:
    """Call a function that replaces or removes the file at `path`, and try again for a while if that is denied."""
    if path.is_dir() and not path.is_symlink():  # Windows would report this case as a denied access too.
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    for pause in _RETRY_SECONDS:
        with contextlib.suppress(PermissionError):
            change()
            return
        time.sleep(pause)
    try:
        change()
    except PermissionError as error:
        reason = f"{error.strerror} (the file may be read-only, or open in another program)"
        raise PermissionError(error.errno, reason, str(path)) from error


def write_agent(path: StrPath, data: bytes) -> Path:
    """Write an agent's file atomically, unless it would be too large to load."""
    if len(data) > MAX_AGENT_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_AGENT_BYTES // MEGABYTE} MB for an agent")
    return write_atomically(path, data)
