"""Reading users' files within a size limit, and writing files atomically."""

import codecs
import contextlib
import os
import tempfile
import uuid
from pathlib import Path
from typing import Any

from . import checks

MEGABYTE = 2**20
MAX_AGENT_BYTES = 256 * MEGABYTE
PARTIAL_SUFFIX = ".partial"

StrPath = str | os.PathLike[str]


def user_path(path: StrPath) -> Path:
    """Expand `~` in a path that a user gave. Doing so twice changes nothing.

    Args:
        path: The path as given. `./~` means a folder of that name.

    Returns:
        The path that it means.
    """
    expanded = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for a name like ~x)
    # Path drops the dot of `./~`, which would then be taken for the home folder.
    return expanded if os.path.expanduser(expanded) == str(expanded) else expanded.absolute()  # noqa: PTH111


def output_folder(name: str, folder: Any) -> Path:
    """Make a folder and try writing to it, so that no work is done for results that can't be saved.

    Args:
        name: What the error calls the argument.
        folder: The path that the user gave.

    Returns:
        The folder, with `~` expanded.
    """
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise ValueError(f"{name} must be the path of a folder, not {checks.shown(folder)}")
    path = user_path(folder)
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except FileExistsError:
        raise ValueError(f"{path}: {name} must be a folder, and this is a file") from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    return path


def read_bytes(path: StrPath, limit: int, kind: str) -> bytes:
    """Read a user's file.

    Args:
        path: The file.
        limit: The most bytes allowed.
        kind: What errors call the file, such as "a config".

    Returns:
        Its bytes.
    """
    path = user_path(path)
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file")
    if not path.is_file():
        raise ValueError(f"{path}: {kind} must be a file")
    if path.stat().st_size > limit:
        raise ValueError(f"{path}: larger than the limit of {limit // MEGABYTE} MB for {kind}")
    return path.read_bytes()


def read_text(path: StrPath, limit: int, kind: str) -> str:
    """Read a user's text file, in UTF-8 or UTF-16, with or without a byte-order mark.

    Args:
        path: The file.
        limit: The most bytes allowed.
        kind: What errors call the file, such as "a config".

    Returns:
        Its text, with every kind of line end as a newline.
    """
    data = read_bytes(path, limit, kind)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in data[:2]:  # Our formats open with an ASCII character, whose other UTF-16 byte is zero.
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8-sig"
    try:
        return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: not UTF-8 or UTF-16 text (byte {error.start}); save it as UTF-8") from None


def write_atomically(path: StrPath, content: bytes | str) -> Path:
    """Write a file so that, whatever stops the process, it is either the old file or the whole new one.

    Args:
        path: The file. Its folder is made if need be.
        content: Bytes, or text to write as UTF-8.

    Returns:
        The path, with `~` expanded.
    """
    path = user_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
    return path
