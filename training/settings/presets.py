"""Reads config files, and lists the presets: the config files that ship with the package.

A registered id is a preset too. Each of ours has a file of its name, and any other gets `GENERAL_PRESET`.
"""

import os
import re
import tomllib
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

import coin_envs
from coin_envs.registry import registered_ids
from coin_envs.utils import checks, files, formats
from coin_envs.utils.run_folder import PREVIOUS_STAGE, RunFolder

from .dotted_keys import check_keys, flatten
from .migrations import RETIRED_PRESETS, migrate_config
from .schema import FORMAT_VERSION, Config, Table, int_if_whole

GENERAL_PRESET = "secrets"
ROLES = {
    "start": "Start here",
    "baseline": "Other networks and methods, to compare with",
    "attacker": "Attackers, which `coin-train exploit` trains",
    "recipe": "Recipes of the shipped agents, and ablations",
}
"""The heading for each role, in the order that they are listed."""
MAIN_ROLES = ("start", "baseline")

_MAX_CONFIG_BYTES = files.MEGABYTE


class Label(Table):
    """The keys by which a preset says what it is for. They change no run, and aren't inherited through `base`."""

    description: str = ""
    role: Literal["start", "baseline", "attacker", "recipe"] | None = None
    default: bool = False
    """Whether this is the first choice among the presets that have its id and role."""
    targets: list[str] = Field(default=[])
    """The kinds of agent that an attacker is made for. If empty, it serves any agent that no other one is made for."""


@dataclass(frozen=True)
class ConfigFile:
    """A preset or a user's file, merged with its `base` but not yet validated.

    Attributes:
        label: What it is for.
        settings: Its settings and those that it inherits, by dotted keys.
        user_keys: The keys that a user wrote. For a preset this is empty.
        previous_stage: The preset or file that must be trained first, and whose run is this config's `init`.
        tuned_steps: The `total_steps` that the sizes which it inherits were chosen for.
    """

    label: Label
    settings: dict[str, Any]
    user_keys: set[str]
    previous_stage: files.StrPath | None
    tuned_steps: int

    @property
    def id(self) -> str | None:
        """The env id, or None if it is left for the user to give."""
        return self.settings.get("id")


def presets() -> dict[str, ConfigFile]:
    return {name: read_config_file(name) for name in _preset_paths()}


def presets_for(id: str, role: str) -> dict[str, ConfigFile]:
    """List the presets that have an id and a role, with the default one first."""
    found = [(name, each) for name, each in presets().items() if each.id == id and each.label.role == role]
    return dict(sorted(found, key=lambda item: not item[1].label.default))


def source_title(source: files.StrPath) -> str:
    """Give the name of a preset, an id or a file, as a run's folder takes it."""
    if isinstance(source, str) and (name := _preset_name(source)):
        return name
    path = files.user_path(source)
    return path.stem.lower() if path.exists() else coin_envs.id_in_any_case(os.fspath(source))


def read_config_file(source: files.StrPath) -> ConfigFile:
    """Read a preset by its name or its id, or a TOML file by its path."""
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"a config must be an id, a preset's name or a file's path, not {checks.shown(source)}")
    if isinstance(source, str) and (name := _preset_name(source)):
        return _read_preset(name)
    if (path := files.user_path(source)).exists():
        return _read_file(path)
    if isinstance(source, str) and re.fullmatch(r"[\w.]+:[\w-]+", source):
        return _read_preset(coin_envs.id_in_any_case(source))
    if retired := RETIRED_PRESETS.get(os.fspath(source).lower()):
        raise ValueError(f"the preset {os.fspath(source)} is gone: give {retired['base']}, with more total_steps")
    suggestion = checks.suggestion(source, _preset_names())
    raise ValueError(
        f"there is no id, preset or file {os.fspath(source)!r}{suggestion}; `coin-train presets --all` lists the"
        " presets, and a game of your own is named as MODULE:ID"
    )


def _read_preset(name: str) -> ConfigFile:
    if (path := _preset_paths().get(name)) is None:
        general = _read_preset(GENERAL_PRESET)
        return replace(general, settings=general.settings | {"id": name})
    file = _read_file(path)
    return replace(file, user_keys=set(), tuned_steps=int(file.settings.get("total_steps", file.tuned_steps)))


def _read_file(path: Path) -> ConfigFile:
    text = files.read_text(path, _MAX_CONFIG_BYTES, "a config")
    with formats.errors_naming(path):
        settings = migrate_config(_parse_toml(text))
        formats.check_version(int_if_whole(settings.get("format_version", FORMAT_VERSION)), FORMAT_VERSION)
        label = formats.validate(Label, {key: settings.pop(key) for key in Label.model_fields if key in settings})
        base = _pop_preset_name(settings, "base")
        previous_stage: files.StrPath | None = _pop_preset_name(settings, "previous_stage")
        check_keys(settings)
        if previous_stage is not None and "init" in settings:
            raise ValueError("give init or previous_stage, not both: each says where the first weights come from")

        # A staged run's own config means the stage beside it, wherever the folder has been moved to.
        own_stage = RunFolder(path.parent).previous_stage().config
        if str(settings.get("init")).endswith(PREVIOUS_STAGE) and own_stage.exists():
            previous_stage = own_stage
            del settings["init"]
        user_keys = set(settings)
        if previous_stage is not None:
            settings["init"] = PREVIOUS_STAGE
        if base is None:
            return ConfigFile(label, settings, user_keys, previous_stage, Config.model_fields["total_steps"].default)
        inherited = _read_preset(base)
    return ConfigFile(label, inherited.settings | settings, user_keys, previous_stage, inherited.tuned_steps)


def _parse_toml(text: str) -> dict[str, Any]:
    """Give a config's values by dotted keys. An error quotes its line, whose fault may be an invisible character."""
    try:
        return flatten(tomllib.loads(text))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"\(at line (\d+), column \d+\)$", str(error))
        line = ": " + checks.shown(text.split("\n")[int(place[1]) - 1]) if place else ""
        raise ValueError(f"not valid TOML: {error}{line}") from None


def _pop_preset_name(settings: dict[str, Any], key: str) -> str | None:
    if key not in settings:
        return None
    text = str(settings.pop(key))
    return _preset_name(text) or checks.one_of(key, text, _preset_names())


def _preset_name(text: str) -> str | None:
    """Find a preset or a registered id, in any letter case."""
    if text.lower() in (known := {name.lower(): name for name in _preset_paths()}):
        return known[text.lower()]
    return next((id for id in registered_ids() if id.lower() == text.lower()), None)


def _preset_names() -> list[str]:
    return list(dict.fromkeys([*registered_ids(), *_preset_paths()]))


def _preset_paths() -> dict[str, Path]:
    folder = Path(str(resources.files("coin_training.configs")))
    return {path.stem: path for path in sorted(folder.glob("*.toml"), key=lambda path: path.stem)}
