"""Where agents lie in a run folder and a zip, for the trainer that writes them and the code that reads them."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from . import checks, files

SUFFIX = ".safetensors"
BEST_AGENT = f"best{SUFFIX}"
SNAPSHOTS = "snapshots"
ZIP_MEMBER = f"agent{SUFFIX}"
"""Holds a network of our trainer's that is not a stock policy."""


def output_file(name: str, path: Any, other_formats: Collection[str] = (".zip",)) -> Path:
    """Check that an agent can be written to a path and then loaded from it, and make its folder.

    Args:
        name: What the error calls the argument.
        path: The path that the user gave.
        other_formats: The suffixes to refuse, since the file would be read as something that it is not.

    Returns:
        The path, with `~` expanded.
    """
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or Path(path).suffix.lower() in other_formats:
        raise ValueError(f"{name} must name a {SUFFIX} file, not {checks.shown(path)}")
    return files.output_folder(f"the folder of {name}", files.user_path(path).parent) / Path(path).name


def snapshot_files(run_folder: files.StrPath) -> dict[int, Path]:
    """Find a run's snapshots.

    Args:
        run_folder: It need not have any.

    Returns:
        Each one's file by its steps, in rising order.
    """
    paths = Path(run_folder, SNAPSHOTS).glob(f"*{SUFFIX}")
    return dict(sorted((int(path.stem), path) for path in paths if path.stem.isdecimal()))
