"""The ids. This is the only file outside `games/` that names a game."""

import importlib
from typing import TYPE_CHECKING, Any

from .utils import checks

if TYPE_CHECKING:
    from .core.game import Game

GAMES = {
    "WhichCoin-v0": "which_coin:WhichCoin",
    "WhichCoinMini-v0": "which_coin:WhichCoinMini",
    "TacticalGame-v0": "tactical:Tactical",
    "TacticalGame6x6-v0": "tactical:Tactical6x6",
    "TacticalGameFog-v0": "tactical:TacticalFog",
}
IDS = tuple(GAMES)
SOLVABLE_ID = "WhichCoinMini-v0"
"""The id that is small enough for `exploitability`."""
ENV_OPTIONS = ("opponent", "first", "illegal", "render_mode", "events", "state_in_info", "threads")
"""The options of every env that leave its game as it is."""


def game_class(id: str) -> "type[Game]":
    if isinstance(id, str):
        id = id.removeprefix("coin_envs:")
    folder, name = GAMES[checks.one_of("the id", id, IDS)].split(":")
    found: type[Game] = getattr(importlib.import_module(f".games.{folder}", __package__), name)
    return found


def make_game(id: str, /, observation: str | None = None, **rule_options: Any) -> "Game":
    return game_class(id)(id.removeprefix("coin_envs:"), observation, **rule_options)


def id_in_any_case(text: str) -> str:
    """The id that a person typed."""
    return checks.one_of("the id", {id.lower(): id for id in IDS}.get(text.lower(), text), IDS)
