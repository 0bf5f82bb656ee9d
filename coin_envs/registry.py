"""The registry of ids, built-in and user-defined. This is the only file outside `games/` that names a game."""

import functools
import importlib
import importlib.metadata
import importlib.util
import os
import pkgutil
import re
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from .utils import checks, jobs, specs
from .utils.game_caches import clear_game_caches

if TYPE_CHECKING:
    from .core.game import Game

_BUILT_IN = {
    "WhichCoin-v0": "which_coin:WhichCoin",
    "WhichCoinMini-v0": "which_coin:WhichCoinMini",
    "TacticalGame-v0": "tactical:Tactical",
    "TacticalGame6x6-v0": "tactical:Tactical6x6",
    "TacticalGameFog-v0": "tactical:TacticalFog",
}
IDS = tuple(_BUILT_IN)
"""The ids that come with the package."""
SOLVABLE_ID = "WhichCoinMini-v0"
"""The id that is small enough for an exact `exploitability`."""
ENV_OPTIONS = (
    "opponent",
    "first",
    "illegal",
    "render_mode",
    "events",
    "state_in_info",
    "numeric_info",
    "mask_in_observation",
    "threads",
)
"""The options that every env accepts, as opposed to a game's rule options."""
ENTRY_POINT_GROUP = "coin_envs.ids"
MODULES_VARIABLE = "COIN_ENVS_MODULES"

_ID_PATTERN = r"[A-Za-z]\w{0,60}-v\d{1,6}"

_games: dict[str, "type[Game] | str"] = {}
"""Each id's class, or the `module:Class` to import when it is first needed."""
_modules: dict[str, str] = {}
"""For each id that we registered by importing a module, that module's name."""
_listeners: list[Callable[[str], None]] = []


def register_game(id: str, game_class: "type[Game]") -> None:
    """Register a game of your own, so that every env, agent, tool and command accepts its id.

    Args:
        id: A name and a version, such as "Race-v0". Registering one of your ids again replaces its class.
        game_class: A subclass of `SimpleGame` or `Game`, from `coin_envs.games.toolkit`.
    """
    _check_id(id)
    _check_class(id, game_class)
    _add(id, game_class)
    jobs.repeat_in_workers(id, functools.partial(register_game, id, game_class))


def registered_ids() -> tuple[str, ...]:
    """List `IDS`, followed by the ids from installed packages and from `register_game`."""
    for module in os.environ.get(MODULES_VARIABLE, "").replace(",", " ").split():
        _import(module)
    return tuple(_games)


def for_each_id(listener: Callable[[str], None]) -> None:
    """Call `listener` with every id that is registered now, and each time that an id is registered later."""
    ids = registered_ids()
    _listeners.append(listener)
    for id in ids:
        listener(id)


def register_installed_games() -> None:
    """Register the built-in ids and those that installed packages declare as entry points, without importing a game."""
    for id, place in _BUILT_IN.items():
        _add(id, f"{__package__}.games.{place}")
    for entry in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        try:
            _check_id(entry.name)
        except ValueError as error:  # A mistake in another package must not make importing this one fail.
            warnings.warn(f"the entry point {entry.value} is ignored: {error}", stacklevel=2)
        else:
            _add(entry.name, entry.value)


def _check_id(id: Any) -> None:
    if not isinstance(id, str) or not re.fullmatch(_ID_PATTERN, id, re.ASCII):
        raise ValueError(f"an id must be a name and a version, such as 'Race-v0'; not {checks.shown(id)}")
    taken = [other for other in _games if other.lower() == id.lower() and (other in IDS or other != id)]
    if taken or (id in gym.registry and id not in _games):
        raise ValueError(f"the id {[*taken, id][0]} is taken: choose another name")


def _check_class(id: str, game_class: Any) -> None:
    from .core.game import Game

    if not (isinstance(game_class, type) and issubclass(game_class, Game)):
        raise ValueError(f"the class of {id} must be a subclass of SimpleGame or Game, not {checks.shown(game_class)}")
    missing = sorted(game_class.__abstractmethods__)
    missing += [name for name in game_class.class_variables() if not hasattr(game_class, name)]
    if missing:
        raise ValueError(f"{game_class.__name__}, the class of {id}, must define {', '.join(missing)}")
    if "max_turns" not in game_class.defaults:
        raise ValueError(f"{game_class.__name__}.defaults must include max_turns")
    if clash := set(game_class.defaults) & {*ENV_OPTIONS, "observation"}:
        raise ValueError(f"{game_class.__name__}.defaults can't include {', '.join(sorted(clash))}")


def _add(id: str, game_class: "type[Game] | str") -> None:
    if id in _games:
        clear_game_caches()
    else:
        _add_to_libraries(id)
    _games[id] = game_class
    for listener in _listeners:
        listener(id)


def _add_to_libraries(id: str) -> None:
    # Gymnasium's default wrappers would hide `action_masks`, so they are off and the env does their checks itself.
    gym.register(
        id,
        entry_point="coin_envs.envs.single:CoinEnv",
        vector_entry_point="coin_envs.envs.vector:CoinVectorEnv",
        order_enforce=False,
        disable_env_checker=True,
        kwargs={"game_id": id},
    )
    if importlib.util.find_spec("pettingzoo") is not None:
        pettingzoo = importlib.import_module("pettingzoo")
        if hasattr(pettingzoo, "register"):  # Older releases of PettingZoo have no registry.
            pettingzoo.register("aec", id, "coin_envs.envs.aec:CoinAECEnv", kwargs={"game_id": id})


def _import(module: str) -> None:
    """Import a module that registers games. As with `python -m`, the module may be in the current folder."""
    if not all(part.isidentifier() for part in module.split(".")):
        raise ValueError(f"{checks.shown(module)} is not the name of a module")
    specs.look_in_working_folder(module.partition(".")[0])
    known = set(_games)
    try:
        importlib.import_module(module)
    except ImportError as error:
        raise ValueError(f"the module {module!r}, which should register a game, can't be imported: {error}") from error
    _modules.update(dict.fromkeys(_games.keys() - known, module))


def id_with_module(id: str) -> str:
    """Write an id as `module:Id-v0`, from which `gym.make` registers it without any other import."""
    return f"{_modules.get(id, __package__)}:{id}"


def _import_module_prefix(id: Any) -> Any:
    """If an id has the form `module:Id-v0`, import the module and return the rest."""
    if isinstance(id, str) and ":" in id:
        module, _, id = id.partition(":")
        _import(module)
    return id


def registered_id(id: Any) -> str:
    """Check that an id is registered, and return it.

    Unlike `game_class`, this never imports a module that the id names, so it is safe for ids read from files.
    """
    if isinstance(id, str) and (id := id.removeprefix(f"{__package__}:")) in _games:
        return checks.one_of("the id", id, _games)
    try:
        return checks.one_of("the id", id, registered_ids())
    except ValueError as error:
        if isinstance(id, str) and re.fullmatch(_ID_PATTERN, id) and not checks.suggestion(id, _games):
            raise ValueError(f"{error}. For a game of your own, name its module in {MODULES_VARIABLE}") from None
        raise


def game_class(id: str) -> "type[Game]":
    """Return the class of an id, importing it if necessary. The id may have the form `module:Id-v0`."""
    id = registered_id(_import_module_prefix(id))
    found = _games[id]
    if isinstance(found, str):
        try:
            loaded: type[Game] = pkgutil.resolve_name(found)
        except (ImportError, AttributeError) as error:
            raise ValueError(f"{found}, the class of {id}, can't be imported: {error}") from error
        _check_class(id, loaded)
        found = _games[id] = loaded
    return found


def make_game(id: str, /, observation: str | None = None, **rule_options: Any) -> "Game":
    id = registered_id(_import_module_prefix(id))
    return game_class(id)(id, observation, **rule_options)


def id_in_any_case(text: str) -> str:
    """Resolve an id that a person typed, in any letter case.

    With `module:Id-v0` this imports the module that registers the id, so don't pass it text from a file.
    """
    text = _import_module_prefix(text)
    return registered_id({id.lower(): id for id in registered_ids()}.get(text.lower(), text))
