"""Turns a preset or a file, with a user's overrides, into a checked config in which nothing is left open."""

import math
import os
from collections.abc import Collection, Mapping
from typing import Any

import coin_envs
from coin_envs.registry import make_game
from coin_envs.utils import checks, files, formats, specs

from .agents import architecture_of, load_init
from .dotted_keys import check_keys, dotted_settings, flatten, nest
from .presets import ConfigFile, read_config_file
from .schema import Config
from .user_objects import CODE_KEYS, read_agent_specs, read_code

SPEC_KEYS = ("init", "eval_opponent", "league.bots", "league.agents")
"""The keys whose values are agent specs, or lists of them."""

_INNER_BUDGET_KEYS = {"league.exploiter_steps", "learner.oracle_steps"}
"""The steps of each best response that a run trains along the way."""


def load_config(source: files.StrPath, overrides: Mapping[str, Any] | None = None, seed: int | None = None) -> Config:
    """Read a preset or a file, and apply overrides, whose keys may be dotted."""
    changes = read_overrides(overrides) | ({} if seed is None else {"seed": seed})
    file = read_config_file(source)
    with formats.errors_naming(source_name(source, changes)):
        if "id" not in changes and ":" in str(file.settings.get("id")):
            raise ValueError(
                "a config file can't name a module to import: give the plain id, and the module in COIN_ENVS_MODULES"
            )
        if "id" not in file.settings | changes:
            raise ValueError(f"id: it is missing. Name the game, as in --set id={coin_envs.IDS[0]}")
        for key in {*SPEC_KEYS, *CODE_KEYS} - set(changes):
            for spec in spec_list(file.settings.get(key)):
                specs.refuse_code(spec, "a config file")
        user_keys = file.user_keys | set(changes)
        settings = file.settings | changes
        if "turn_cost" in user_keys and "final_turn_cost" not in user_keys:
            settings.pop("final_turn_cost", None)  # A cost of 0 must not rise to the preset's final one.
        config = _fitted_to_budget(resolve(settings, user_keys), file, user_keys)
        return _without_missing_bots(config, changes)


def _fitted_to_budget(config: Config, file: ConfigFile, user_keys: Collection[str]) -> Config:
    """Scale the keys that the user left open.

    A short run then still has many updates and takes bold steps, and a long one has steadier gradients. A preset's
    exploiters and oracles keep their share of the time.
    """
    growth = config.total_steps / file.tuned_steps
    if config.algorithm == "psro":
        growth = min(growth, 1)  # A longer run has more oracles, each with the preset's own budget.

    def scaled(value: float, power: float, least: float, most: float) -> float:
        return min(max(value * 2.0 ** round(power * math.log2(growth)), least), most)

    rate = config.learning_rate
    values = {
        "n_envs": int(scaled(config.n_envs, 1 / 2, 8, 4096)),
        "batch_size": int(scaled(config.batch_size, 1 / 3, 64, 4096)),
        "n_epochs": config.n_epochs * (2 if growth < 0.1 else 1),
        "learning_rate": scaled(rate, -1 / 4, rate / 2, rate * 2),
    }
    for key in (file.settings.keys() - file.user_keys) & _INNER_BUDGET_KEYS:
        values[key] = max(1, round(file.settings[key] * growth))
    return with_overrides(config, {key: value for key, value in values.items() if key not in user_keys})


def _without_missing_bots(config: Config, overridden_keys: Collection[str]) -> Config:
    """In a game that has no bots of its own, put `random` in their place, under its own name."""
    if make_game(config.id).default_opponent != "random":
        return config

    def replaced(spec: str) -> str:
        return "random" if spec in ("greedy", "cautious") else spec

    changes = {
        "eval_opponent": replaced(config.eval_opponent),
        "league.bots": list(dict.fromkeys(map(replaced, config.league.bots))),
    }
    return with_overrides(config, {key: value for key, value in changes.items() if key not in overridden_keys})


def with_overrides(config: Config, overrides: Mapping[str, Any]) -> Config:
    """Change some keys of a resolved config, and check the result."""
    return formats.validate(Config, nest(dotted_settings(config) | read_overrides(overrides)))


def source_name(source: files.StrPath, overrides: Mapping[str, Any] | None) -> str:
    """Say where a config came from, for an error message."""
    return f"{os.fspath(source)}{' with its overrides' if overrides else ''}"


def spec_list(value: Any) -> list[Any]:
    """Give the value of one of `SPEC_KEYS` as a list."""
    return value if isinstance(value, list) else [value]


def settings_with_code(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Pick out the settings that hold a `python:` spec. A run that has any needs them again in order to resume."""
    keys = [key for key in (*CODE_KEYS, *SPEC_KEYS) if any(map(specs.imports_code, spec_list(settings.get(key))))]
    return {key: settings[key] for key in keys}


def read_overrides(overrides: Mapping[str, Any] | None) -> dict[str, Any]:
    """Flatten a user's overrides to dotted keys, refuse unknown ones, and name each object or path by text."""
    if overrides is not None and not isinstance(overrides, Mapping):
        raise ValueError(f"overrides must be a dict, not {checks.shown(overrides)}")
    changes = flatten(overrides or {})
    check_keys(changes)
    for key in changes.keys() & SPEC_KEYS:
        changes[key] = read_agent_specs(changes[key], is_list=key.startswith("league."))
    for key in changes.keys() & CODE_KEYS:
        changes[key] = read_code(key, changes[key])
    return changes


def resolve(settings: Mapping[str, Any], user_keys: Collection[str]) -> Config:
    """Validate settings, and fill in the observation mode and the rule options.

    Args:
        settings: Values by dotted keys.
        user_keys: The keys that the user gave. If `init` is among them, that agent's architecture replaces whichever
            of `ARCHITECTURE_KEYS` the user didn't give.
    """
    settings = dict(settings)
    if isinstance(settings.get("id"), str):
        settings["id"] = coin_envs.id_in_any_case(settings["id"])
    # A run's own config.toml gives the whole architecture, so it still loads after its `init` has been deleted.
    if settings.get("init") and "init" in user_keys and not {"network", "layers", "observation"} <= set(user_keys):
        rules = {key: value for key, value in settings.items() if key in ("id", "init") or key.startswith("options.")}
        architecture = architecture_of(load_init(formats.validate(Config, nest(rules)), settings["init"]))
        settings |= {key: value for key, value in architecture.items() if key not in user_keys}
    config = formats.validate(Config, nest(settings))
    game = coin_envs.describe(**config.game_keywords())
    options = {name: value for name, value in game.options.items() if value is not None}
    return config.model_copy(update={"observation": game.mode, "options": options})
