"""The games and agents on offer. They are fixed before play begins, so the page can only pick among them by name."""

import contextlib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..agents.agent import Agent
from ..agents.loading import BUILT_IN, SHIPPED, agent_for, read_agent
from ..core.batch_record import NO_BOT
from ..core.game import Game
from ..registry import IDS, make_game, registered_ids

DEFAULT_OPPONENT = "greedy"


@dataclass(frozen=True)
class Offer:
    """One game, and the agents that fit it.

    Args:
        game: The rules.
        opponents: By name: the built-in agents that the game has, and the user's.
        advisers: Those that give probabilities, and so can give hints. The bots come last.
        default_opponent: The name to offer first.
        default_adviser: The user's choice, or else the strongest that is built in.
    """

    game: Game
    opponents: dict[str, Agent]
    advisers: dict[str, Agent]
    default_opponent: str
    default_adviser: str


class Menu:
    """An offer for every registered id.

    Args:
        id: The id to offer first. If None, the first agent's own.
        opponents: Specs of the user's agents, from Python or the command line. Each is offered where it fits.
        options: Rule options, for `id` alone.
        adviser: The spec of the agent to ask first for hints, or None.
    """

    def __init__(
        self,
        id: str | None = None,
        opponents: Sequence[Any] = (),
        options: Mapping[str, Any] | None = None,
        adviser: Any = None,
    ) -> None:
        if options and id is None:
            raise ValueError("options belong to one game: give its id too")
        self._opponents = [read_agent(spec) for spec in opponents]
        self._advisers = [] if adviser is None else [read_agent(adviser)]
        named = self._opponents + self._advisers
        chosen = make_game(id or _home_of(named), **(options or {}))
        for agent in named if id else named[:1]:
            agent_for(agent, chosen, in_game_mode=True)  # For its error, or its warning
        for agent in self._advisers:
            if not agent.gives_probabilities:
                raise agent.unknown_probabilities()
        self.default_id = chosen.id
        self.offers = {game.id: self._offer(chosen if game.id == chosen.id else game) for game in _games()}

    def offer_for(self, game: Game) -> Offer:
        """Find the agents for a game that may have rule options of its own, as a record's does.

        Args:
            game: The rules.

        Returns:
            The offer.
        """
        listed = self.offers.get(game.id)
        return listed if listed and listed.game.key == game.key else self._offer(game)

    def _offer(self, game: Game) -> Offer:
        named, preferred = _fitting(self._opponents, game), _fitting(self._advisers, game)
        opponents = _fitting([name for name in BUILT_IN if ":" not in name], game) | named | preferred
        able = [name for name, agent in opponents.items() if agent.gives_probabilities]
        able.sort(key=lambda name: (opponents[name].bot != NO_BOT, name == DEFAULT_OPPONENT))
        adviser = next(name for name in (*preferred, *reversed(SHIPPED), DEFAULT_OPPONENT, *able) if name in able)
        advisers = {name: opponents[name] for name in able}
        return Offer(game, opponents, advisers, next(iter(named), DEFAULT_OPPONENT), adviser)


def _games() -> list[Game]:
    """Every registered game, with its default options. One from another package that is broken is left out."""
    games = []
    for id in registered_ids():
        try:
            games.append(make_game(id))
        except ValueError as error:
            warnings.warn(f"{id} is not on offer: {error}", stacklevel=1)
    return games


def _fitting(specs: Sequence[Any], game: Game) -> dict[str, Agent]:
    agents = {}
    for spec in specs:
        with contextlib.suppress(ValueError, OSError), warnings.catch_warnings(action="ignore"):
            agent = agent_for(spec, game, in_game_mode=True)
            agents[agent.name] = agent
    return agents


def _home_of(agents: Sequence[Agent]) -> str:
    """The id that the first agent was trained on, or else the first that it fits. Each agent must fit some id."""
    homes = []
    for given in agents:
        fits = {game.id: agent for game in _games() for agent in _fitting([given], game).values()}
        home = next(iter(fits), IDS[0])
        origin = getattr(fits.get(home) or agent_for(given, make_game(home)), "origin", None)
        homes.append(origin.id if origin and origin.id in fits else home)
    return homes[0] if homes else IDS[0]
