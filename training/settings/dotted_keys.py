"""Settings are merged as flat dicts with dotted keys, such as `league.latest`. This converts and checks them."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any

import coin_envs
from coin_envs.utils import checks

from .schema import Config, LeagueConfig, int_if_whole

_OPEN_TABLES = ("options.", "learner.")
"""The keys in these tables depend on the game and on the algorithm, so they are checked later."""
_TABLES = ("league", "options", "learner")
_KEYS_OF_FILES_ONLY = ("base", "previous_stage")
_MAX_KEYS_REPORTED = 5
_MAX_KEY_LENGTH_MATCHED = 100


def flatten(table: Mapping[str, Any]) -> dict[str, Any]:
    return dict(_dotted_items(table, ""))


def dotted_settings(config: Config) -> dict[str, Any]:
    """Give every value of a config by its dotted key. Unlike `model_dump`, it keeps the user's objects."""
    return flatten(dict(config) | {"league": dict(config.league)})


def _dotted_items(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        key = f"{prefix}{name}"
        if isinstance(value, Mapping):
            yield from _dotted_items(value, f"{key}.")
        elif key.startswith("options."):
            yield key, int_if_whole(value)
        else:
            yield key, list(value) if isinstance(value, tuple) else value


def nest(settings: Mapping[str, Any]) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for key, value in settings.items():
        table, _, name = key.partition(".")
        if name:
            tables.setdefault(table, {})[name] = value
        else:
            tables[key] = value
    return tables


def check_keys(settings: Mapping[str, Any]) -> None:
    """Refuse unknown keys. Call this before checking values, since a misspelt key often causes the other faults."""
    dotted_by_name = {name: name for name in Config.model_fields if name not in _TABLES}
    dotted_by_name |= {name: f"league.{name}" for name in LeagueConfig.model_fields}
    faults = []
    for key in settings:
        if key in _TABLES:
            faults.append(f"{key} must be a table")
        elif key not in dotted_by_name.values() and not key.startswith(_OPEN_TABLES):
            faults.append(f"unknown key {checks.shown(key)}{_suggestion(key, dotted_by_name)}")
    if faults:
        raise ValueError("; ".join(faults[:_MAX_KEYS_REPORTED]))


def _suggestion(key: str, dotted_by_name: dict[str, str]) -> str:
    """Match by the key's last part alone, so that a key in the wrong table is pointed to the right one."""
    options = {name: f"options.{name}" for id in coin_envs.IDS for name in coin_envs.describe(id).options}
    candidates = dotted_by_name | options | {name: name for name in _KEYS_OF_FILES_ONLY if name != key}
    nearest = difflib.get_close_matches(key.rpartition(".")[-1][:_MAX_KEY_LENGTH_MATCHED], candidates, n=1)
    return f" (did you mean {candidates[nearest[0]]!r}?)" if nearest else ""
