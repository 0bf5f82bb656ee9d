"""What the readers of our stored formats share: versions, validation, and errors that name the file."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..version import __version__
from . import checks
from .files import StrPath

_Model = TypeVar("_Model", bound=BaseModel)


@contextlib.contextmanager
def blaming(source: StrPath) -> Iterator[None]:
    """Put a file's name before any ValueError raised inside."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def load_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not whole JSON ({error})") from None


def check_version(version: Any, newest: int) -> None:
    if isinstance(version, int) and version > newest:
        raise ValueError(
            f"it has format version {version}, but coin-envs {__version__} reads up to version {newest}: upgrade it"
        )
    checks.whole_number("format_version", version, 1, newest)


def parse(model: type[_Model], data: Any, newest_version: int) -> _Model:
    """Check a stored object's `format_version`, and only then its fields, which a newer format may have changed."""
    if not isinstance(data, dict):
        raise ValueError(f"expected a JSON object, not {checks.shown(data)}")
    check_version(data.get("format_version"), newest_version)
    return validate(model, data)


def validate(model: type[_Model], data: Any) -> _Model:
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
