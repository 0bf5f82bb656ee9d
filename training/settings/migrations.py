"""Brings what earlier releases of the trainer stored up to date."""

import re
from collections.abc import Mapping
from typing import Any

_TACTICAL = {"base": "TacticalGame-v0"}
_SMALL_BOARD = {"base": "TacticalGame6x6-v0"}
_FOG = {"base": "TacticalGameFog-v0"}
RETIRED_PRESETS: dict[str, dict[str, Any]] = {
    "tactical-base": _TACTICAL | {"total_steps": 21_000_000},
    "tactical-grandmaster": _TACTICAL | {"total_steps": 30_000_000},
    "tactical-grandmaster-final": _TACTICAL | {"total_steps": 37_000_000},
    "tactical-6x6-grandmaster": _SMALL_BOARD | {"total_steps": 30_000_000},
    "tactical-6x6-grandmaster-final": _SMALL_BOARD | {"total_steps": 37_000_000},
    "tactical-fog-grandmaster": _FOG | {"total_steps": 63_000_000},
    "tactical-fog-grandmaster-final": _FOG | {"total_steps": 76_000_000},
    "tactical-refine": _TACTICAL | {"total_steps": 30_000_000, "init": "grandmaster"},
}
"""The stages that once made the Tactical grandmasters. As a `base`, each is its id's recipe with all its
stages' steps. As a `previous_stage`, it is that recipe as it ships.
"""


def migrate_config(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Replace the names of retired presets in a config file's settings, and convert those of version 1."""
    inherited = dict(RETIRED_PRESETS.get(str(settings.get("base")).lower(), {}))
    replaced = {"base": inherited.pop("base")} if inherited else {}
    if "previous_stage" in settings:
        inherited.pop("init", None)
        if stage := RETIRED_PRESETS.get(str(settings["previous_stage"]).lower()):
            replaced["previous_stage"] = stage["base"]
    if settings.get("format_version") == 1:
        replaced["format_version"] = 2
        if isinstance(threads := settings.get("threads"), int) and threads > 1:
            replaced["threads"] = threads - 1  # One of them played the games, and torch had the others.
    return inherited | dict(settings) | replaced


def version_1_optimizer_state(tensors: Mapping[str, Any], prefix: str, parameter: str) -> dict[str, Any]:
    """Find a parameter's optimiser state in a checkpoint of version 1, which has it as `PREFIX KEY/PARAMETER`."""
    pattern = rf"{re.escape(prefix)}(?!weights/|average/)(\w+)/{re.escape(parameter)}"
    return {found[1]: tensor for name, tensor in tensors.items() if (found := re.fullmatch(pattern, name))}
