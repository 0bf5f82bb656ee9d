"""Helpers for reading our stored formats: version checks, validation, and errors that name the file."""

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
    """Prefix the message of any ValueError raised in the block with `source`, which is usually a file's path."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from (None if checks.is_refusal(error) else error)


def load_json(text: str | bytes) -> Any:
    """Parse JSON. Every kind of damage, including nesting that is too deep, raises ValueError."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON ({error})") from None


def check_version(version: Any, newest: int) -> None:
    """Require a `format_version` from 1 to `newest`, which is the latest that this release can read."""
    if isinstance(version, int) and version > newest:
        raise ValueError(
            f"it has format version {version}, but coin-envs {__version__} reads up to version {newest}:"
            " upgrade coin-envs"
        )
    checks.whole_number("format_version", version, 1, newest)


def parse(model: type[_Model], data: Any, newest_version: int, what: str) -> _Model:
    """Validate parsed JSON against a pydantic model, after checking its `format_version`.

    The version comes first so that a file from a newer release gets advice to upgrade, and not an error about a field.
    A file that lacks the version or a required field is said not to be `what`, a name such as "a game record".
    """
    if not isinstance(data, dict):
        raise ValueError(f"not {what}: expected a JSON object, not {checks.shown(data)}")
    if "format_version" not in data:
        raise ValueError(f"not {what}: it has no field format_version")
    check_version(data["format_version"], newest_version)
    for name, field in model.model_fields.items():
        if field.is_required() and name not in data:
            raise ValueError(f"not {what}: it has no field {name}")
    return validate(model, data)


def validate(model: type[_Model], data: Any) -> _Model:
    """Validate data against a pydantic model. A failure raises a one-line ValueError that names the first bad field."""
    # pydantic is slow to import, and an env that plays against a bot never needs it.
    from pydantic import ValidationError

    try:
        return model.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        cause = None
        if fault["type"] == "value_error":
            message = str(fault["ctx"]["error"])
            cause = fault["ctx"]["error"].__cause__  # This is a user's exception, if the validator ran their code.
        elif fault["type"] == "missing":
            message = "it is missing"
        else:
            message = f"{fault['msg']}, not {checks.shown(fault['input'])}"
        raise ValueError(f"{where}: {message}" if where else message) from cause
