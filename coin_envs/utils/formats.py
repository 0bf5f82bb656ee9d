"""What the readers of our stored formats share: versions, validation, and errors that name the file."""

import contextlib
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from ..version import __version__
from . import checks
from .files import StrPath

if TYPE_CHECKING:
    from pydantic import BaseModel

_Model = TypeVar("_Model", bound="BaseModel")


@contextlib.contextmanager
def errors_naming(source: StrPath) -> Iterator[None]:
    """Put a file's name before the message of any ValueError raised in the block.

    Args:
        source: The file.
    """
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def load_json(text: str | bytes) -> Any:
    """Parse JSON, with a ValueError for every kind of damage.

    Args:
        text: The JSON.

    Returns:
        Its value.
    """
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not whole JSON ({error})") from None


def check_version(version: Any, newest: int) -> None:
    """Refuse a format version that we can't read.

    Args:
        version: The `format_version` found.
        newest: The latest that this release reads.
    """
    if isinstance(version, int) and version > newest:
        raise ValueError(
            f"it has format version {version}, but coin-envs {__version__} reads up to version {newest}: upgrade it"
        )
    checks.whole_number("format_version", version, 1, newest)


def parse(model: type[_Model], data: Any, newest_version: int) -> _Model:
    """Check a stored object's `format_version`, and only then its fields, which a newer format may have changed.

    Args:
        model: The pydantic model of its fields.
        data: The parsed JSON.
        newest_version: The latest format that this release reads.

    Returns:
        The checked object.
    """
    if not isinstance(data, dict):
        raise ValueError(f"expected a JSON object, not {checks.shown(data)}")
    check_version(data.get("format_version"), newest_version)
    return validate(model, data)


def validate(model: type[_Model], data: Any) -> _Model:
    """Check data against a model, with a one-line ValueError that names the first field at fault.

    Args:
        model: A pydantic model.
        data: The data.

    Returns:
        The checked object.
    """
    from pydantic import ValidationError  # Slow to import, and an env with a bot reads no file

    try:
        return model.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        if fault["type"] == "value_error":
            message = str(fault["ctx"]["error"])
        else:
            message = (
                "it is missing" if fault["type"] == "missing" else f"{fault['msg']}, not {checks.shown(fault['input'])}"
            )
        raise ValueError(f"{where}: {message}" if where else message) from None
