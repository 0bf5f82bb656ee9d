"""The names of agent files, which both the trainer and `coin_envs` use."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from . import checks, files

SUFFIX = ".safetensors"
ZIP_MEMBER = f"agent{SUFFIX}"
"""In a zip from our trainer, this member is the agent file of a network that is not a stock policy."""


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
