"""The spec `python:MODULE:NAME`, which finds an object in the user's own code."""

import functools
import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any

from ..utils import checks


def import_spec(spec: str) -> Any:
    """Import the object that a spec names, from the installed packages or else the working folder.

    Args:
        spec: `python:MODULE:NAME`. Both parts may be dotted.

    Returns:
        The object; for a class, an instance made with no arguments.
    """
    parts = spec.split(":")[1:]
    if len(parts) != 2 or not all(word.isidentifier() for part in parts for word in part.split(".")):
        raise ValueError(
            f"{checks.shown(spec)} must be python:MODULE:NAME, such as python:my_bots:Cautious for the class"
            " Cautious in the working folder's my_bots.py"
        )
    module_name, name = parts
    package = module_name.partition(".")[0]
    importlib.invalidate_caches()
    if package not in sys.modules and importlib.util.find_spec(package) is None:
        # An installed command doesn't have the working folder on sys.path. The folder is added for good, because
        # the module's later imports and worker processes need it too.
        if (folder := str(Path.cwd())) not in sys.path:
            sys.path.append(folder)
        if importlib.util.find_spec(package) is None:
            raise ValueError(f"{spec}: there is no module {package!r}, installed or in the working folder")
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise ValueError(f"{spec}: importing {module_name} raised {type(error).__name__}: {error}") from error
    try:
        found = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        source = getattr(module, "__file__", None) or module_name
        raise ValueError(f"{spec}: {source} has no {name!r}{checks.suggestion(name, dir(module))}") from None
    try:
        return found() if isinstance(found, type) else found
    except Exception as error:
        raise ValueError(f"{spec}: {name}() raised {type(error).__name__}: {error}") from error
