"""Tells which agent specs import code, so that whatever reads specs from a file or a request can refuse them."""

import re
from typing import Any

from . import checks

PYTHON_PREFIX = "python:"


def imports_code(spec: Any) -> bool:
    """Whether loading a spec would import a module that the spec names.

    Args:
        spec: Any agent spec.

    Returns:
        True for `python:MODULE:NAME`, also as the guide of a search.
    """
    return isinstance(spec, str) and re.match(rf"(search:[^:]*:)*{PYTHON_PREFIX}", spec.lower()) is not None


def refuse_code(spec: Any, source: str) -> None:
    """Raise ValueError for a spec that `imports_code`.

    Args:
        spec: Any agent spec.
        source: Where it came from, such as "a config file".
    """
    if imports_code(spec):
        raise ValueError(
            f"{checks.shown(spec)} would run code, so it can't come from {source}: give it in Python or on the"
            " command line"
        )
