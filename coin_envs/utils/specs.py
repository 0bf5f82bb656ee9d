"""Detects agent specs that would import code, so that specs from a file or a web request can be refused."""

import re
from typing import Any

from . import checks

PYTHON_PREFIX = "python:"


def imports_code(spec: Any) -> bool:
    """Return whether a spec is `python:MODULE:NAME`, either by itself or as the agent of `search:N:AGENT`."""
    return isinstance(spec, str) and re.match(rf"(search:[^:]*:)*{PYTHON_PREFIX}", spec.lower()) is not None


def refuse_code(spec: Any, source: str) -> None:
    """Raise ValueError if a spec would import code. `source` says where it came from, such as "a config file"."""
    if imports_code(spec):
        raise ValueError(
            f"{checks.shown(spec)} would run code, so it can't come from {source}: give it in Python or on the"
            " command line"
        )
