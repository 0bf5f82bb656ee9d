"""Gymnasium environments for two coin board games. Importing this registers their ids."""

import lazy_loader

from .compat import serve_old_names
from .registry import register_installed_games

# The names in __init__.pyi are imported on first use, so that registering the ids doesn't import Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_installed_games()
serve_old_names()
