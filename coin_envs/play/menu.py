"""The games and agents on offer. They are fixed before play begins, so the page can only pick among them by name."""

import contextlib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..agents.agent import Agent
from ..agents.loading import BUILT_IN, agent_for
from ..agents.network_agent import NetworkAgent
from ..core.game import Game
from ..registry import IDS, make_game

DEFAULT_OPPONENT = "greedy"
_BUILT_IN = [name for name in BUILT_IN if ":" not in name]


@dataclass(frozen=True)
class Offer:
    game: Game
    opponents: dict[str, Agent]
    default_opponent: str

    @property
    def advisers(self) -> dict[str, Agent]:
        """The agents that can give hints: networks, which also have a value, and last `greedy`."""
        networks = {name: agent for name, agent in self.opponents.items() if isinstance(agent, NetworkAgent)}
        return {**networks, DEFAULT_OPPONENT: agent_for(DEFAULT_OPPONENT, self.game)}


class Menu:
    """Every id, each with the built-in agents and those of `opponents` that fit it. `options` are for `id` alone."""

    def __init__(
        self, id: str | None = None, opponents: Sequence[Any] = (), options: Mapping[str, Any] | None = None
    ) -> None:
        if options and id is None:
            raise ValueError("options belong to one game: give its id too")
        chosen = make_game(id or _home_of(opponents), **(options or {}))
        for spec in opponents if id else opponents[:1]:
            agent_for(spec, chosen, in_game_mode=True)  # For its error, or its warning
        self.default_id = chosen.id
        self.offers = {each: _offer(chosen if each == chosen.id else make_game(each), opponents) for each in IDS}


def _fitting(specs: Sequence[Any], game: Game) -> dict[str, Agent]:
    agents = {}
    for spec in specs:
        with contextlib.suppress(ValueError, OSError), warnings.catch_warnings(action="ignore"):
            agent = agent_for(spec, game, in_game_mode=True)
            agents[agent.name] = agent
    return agents


def _offer(game: Game, specs: Sequence[Any]) -> Offer:
    named = _fitting(specs, game)
    opponents = _fitting(_BUILT_IN, game) | named
    return Offer(game, opponents, next(iter(named), DEFAULT_OPPONENT))


def _home_of(specs: Sequence[Any]) -> str:
    """The id that the first agent was trained on, or else the first that it fits. Each agent must fit some id."""
    homes = []
    for spec in specs:
        fits = {id: agent for id in IDS for agent in _fitting([spec], make_game(id)).values()}
        home = next(iter(fits), IDS[0])
        origin = getattr(fits.get(home) or agent_for(spec, make_game(home)), "origin", None)
        homes.append(origin.id if origin and origin.id in fits else home)
    return homes[0] if homes else IDS[0]
