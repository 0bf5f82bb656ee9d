"""The names of agent files, which both the trainer and `coin_envs` use."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from . import checks, files

SUFFIX = ".safetensors"
ONNX_SUFFIX = ".onnx"
ZIP_SUFFIX = ".zip"
ZIP_MEMBER = f"agent{SUFFIX}"
"""In a zip from our trainer, this member is the agent file of a network that is not a stock policy."""


def suffix_by_content(data: bytes) -> str | None:
    """Return the usual suffix of the format that these bytes begin with, or None."""
    if data.startswith(b"PK\x03\x04"):
        return ZIP_SUFFIX
    if data[4:9] == b"\0\0\0\0{":  # These are the high bytes of the header's length, and the start of its JSON.
        return SUFFIX
    if data.startswith(b"\x08"):  # This is the protobuf tag of an ONNX model's first field, ir_version.
        return ONNX_SUFFIX
    return None


def in_any_format(path: Path) -> Path:
    """Find the agent file that has this name and any of the three suffixes. If there is none, give ours."""
    candidates = [path.with_suffix(suffix) for suffix in (SUFFIX, ONNX_SUFFIX, ZIP_SUFFIX)]
    return next(filter(Path.exists, candidates), candidates[0])


def with_implied_suffix(path: files.StrPath) -> Path:
    """Expand `~` in an agent's path, and add `.zip` if only that file exists, as Stable-Baselines3's `load` does."""
    path = files.user_path(path)
    # os.path is used here because Path's methods raise an error for a name that is too long.
    is_implied = not os.path.exists(path) and os.path.isfile(f"{path}{ZIP_SUFFIX}")  # noqa: PTH110, PTH113
    return Path(f"{path}{ZIP_SUFFIX}") if is_implied else path


def output_file(name: str, path: Any, other_formats: Collection[str] = (ZIP_SUFFIX,)) -> Path:
    """Check that an agent can be written to a path and then loaded from it, and make its folder.

    `name` is what an error calls the argument. A file with a suffix in `other_formats` would be misread.
    """
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or Path(path).suffix.lower() in other_formats:
        raise ValueError(f"{name} must name a {SUFFIX} file, not {checks.shown(path)}")
    return files.output_folder(f"the folder of {name}", files.user_path(path).parent) / Path(path).name
