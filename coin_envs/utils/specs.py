"""Agent specs as text: a path's text, and `python:MODULE:NAME`, which can't come from a file or a web request."""

import contextlib
import functools
import importlib
import importlib.util
import os
import re
import sys
from pathlib import Path
from typing import Any

from . import checks

PYTHON_PREFIX = "python:"


def path_as_text(spec: Any) -> Any:
    """Turn a path object into text that means the same as a spec. Anything else is returned as it is."""
    if not isinstance(spec, os.PathLike):
        return spec
    text = os.fsdecode(spec)
    # As text, a relative path such as `champion` would name a built-in agent.
    could_be_built_in = re.fullmatch(rf"[a-z]+|(search:|{PYTHON_PREFIX}).*", text.lower())
    return f"./{text}" if could_be_built_in else text


def imports_code(spec: Any) -> bool:
    """Return whether a spec is `python:MODULE:NAME`, either by itself or as the agent of `search:N:AGENT`."""
    return isinstance(spec, str) and re.match(rf"(search:[^:]*:)*{PYTHON_PREFIX}", spec.lower()) is not None


def split_search(spec: str) -> tuple[str, str]:
    """Split `search:N:AGENT` into `search:N:` and the agent's spec. For any other spec, the first part is empty."""
    found = re.fullmatch(r"(search:\d+:)(.+)", spec, re.IGNORECASE | re.DOTALL)
    return (found[1], found[2]) if found else ("", spec)


def refuse_code(spec: Any, source: str) -> None:
    """Raise ValueError if an untrusted spec would import code. `source` names its origin, such as "a config file"."""
    if imports_code(spec):
        raise ValueError(
            f"{checks.shown(spec)} would run code, so it can't come from {source}: give it in Python or on the"
            " command line"
        )


def look_in_working_folder(package: str) -> bool:
    """Let a package that isn't installed be imported from the working folder, and return whether it is now found."""
    if package in sys.modules or importlib.util.find_spec(package) is not None:
        return True
    # An installed command doesn't have the working folder on sys.path. The folder is added for good, because the
    # module's later imports and worker processes need it too.
    with contextlib.suppress(OSError):  # The working folder may have been removed.
        if (folder := str(Path.cwd())) not in sys.path:
            sys.path.append(folder)
    return importlib.util.find_spec(package) is not None


def import_object(spec: str) -> Any:
    """Import what `python:MODULE:NAME` names, from the installed packages or else the working folder."""
    parts = spec.split(":")[1:]
    if len(parts) != 2 or not all(word.isidentifier() for part in parts for word in part.split(".")):
        raise ValueError(
            f"{checks.shown(spec)} must be python:MODULE:NAME, such as python:my_bots:Cautious for the class"
            " Cautious in the working folder's my_bots.py"
        )
    module_name, name = parts
    package = module_name.partition(".")[0]
    importlib.invalidate_caches()
    if not look_in_working_folder(package):
        raise ValueError(f"{spec}: there is no module {package!r}, installed or in the working folder")
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise ValueError(f"{spec}: importing {module_name} raised {type(error).__name__}: {error}") from error
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        source = getattr(module, "__file__", None) or module_name
        raise ValueError(f"{spec}: {source} has no {name!r}{checks.suggestion(name, dir(module))}") from None
