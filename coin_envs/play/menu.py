"""The games and agents that a player can choose from.

They are fixed before the server starts, so a request can only pick one by name, and can never load a file or code.
"""

import contextlib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..agents.agent import Agent
from ..agents.blueprint import Blueprint
from ..agents.loading import BUILT_IN, SHIPPED, agent_for, build, read_spec
from ..core.batch_record import NO_BOT
from ..core.game import Game
from ..registry import IDS, make_game, registered_ids

_DESCRIPTIONS = {
    "random": "Plays any legal move. The weakest.",
    "greedy": "A simple bot that takes what it can get now. A good first opponent.",
    "cautious": "A simple bot that takes no risks.",
    "search": "Tries out many ways that the game could go before each move. Strong.",
    "champion": "A network trained by self-play. Strong.",
    "grandmaster": "A network trained for longer than champion, and stronger.",
    "bayes": "Infers what you know from your choices, and hides what it knows.",
}


@dataclass(frozen=True)
class Offer:
    """One game on the menu, with the agents that can play it.

    Attributes:
        opponents: The game's built-in agents and the user's own, by name.
        advisers: The opponents that can give hints, because they give action probabilities. The bots come last.
        default_opponent: The name of the opponent that is selected at first.
        default_adviser: The name of the adviser that the user chose, or else of the strongest built-in one.
        strongest: The name of the strongest built-in agent, or None if no trained agent is shipped for the game.
    """

    game: Game
    opponents: dict[str, Agent]
    advisers: dict[str, Agent]
    default_opponent: str
    default_adviser: str
    strongest: str | None

    def descriptions(self) -> dict[str, str]:
        """Return a sentence or two about each opponent, by name."""
        return {
            name: _DESCRIPTIONS.get(name, "An agent that you named on the command line.") for name in self.opponents
        }


class Menu:
    """An `Offer` for every registered id.

    Args:
        id: The id that is selected at first. The default is the id that the first agent was trained on.
        opponents: Specs of the user's agents. Each is offered in every game that it can play.
        options: Rule options, which apply only to `id`.
        adviser: The spec of the default agent for hints, or None.
    """

    def __init__(
        self,
        id: str | None = None,
        opponents: Sequence[Any] = (),
        options: Mapping[str, Any] | None = None,
        adviser: Any = None,
    ) -> None:
        if options and id is None:
            raise ValueError("rule options apply to one game, so give its id too")
        self._opponents = [read_spec(spec) for spec in opponents]
        self._advisers = [] if adviser is None else [read_spec(adviser)]
        named = self._opponents + self._advisers
        chosen = make_game(id or _default_id(named), **(options or {}))
        for blueprint in named if id else named[:1]:
            agent_for(blueprint, chosen, in_game_mode=True)  # This raises or warns if the agent doesn't fit the game.
        for blueprint in self._advisers:
            home = chosen if id else make_game(_default_id([blueprint]))
            build(blueprint.in_mode_of(home), home).require_probabilities()
        self.default_id = chosen.id
        self.offers = {game.id: self._offer(chosen if game.id == chosen.id else game) for game in _games()}

    def offer_for(self, game: Game) -> Offer:
        """Return the offer for a game whose rule options may differ from the menu's, as those of a record can."""
        listed = self.offers.get(game.id)
        return listed if listed and listed.game.key == game.key else self._offer(game)

    def _offer(self, game: Game) -> Offer:
        named = _fitting(self._opponents, game)
        preferred = _fitting(self._advisers, game)
        opponents = _fitting([read_spec(name) for name in BUILT_IN if ":" not in name], game) | named | preferred
        able = [name for name, agent in opponents.items() if _can_advise(agent)]
        bot = game.default_opponent
        able.sort(key=lambda name: (opponents[name].bot != NO_BOT, name == "greedy"))
        adviser = next(name for name in (*preferred, *reversed(SHIPPED), bot, *able) if name in able)
        advisers = {name: opponents[name] for name in able}
        strongest = next((name for name in reversed(SHIPPED) if name in opponents), None)
        return Offer(game, opponents, advisers, next(iter(named), bot), adviser, strongest)


def _games() -> list[Game]:
    """Return every registered game with its default options. A broken game from another package is left out."""
    games = []
    for id in registered_ids():
        try:
            games.append(make_game(id))
        except ValueError as error:
            warnings.warn(f"{id} is left out of the menu: {error}", stacklevel=1)
    return games


def _fitting(blueprints: Sequence[Blueprint], game: Game) -> dict[str, Agent]:
    """Return those of the agents that can play the game, by name."""
    agents = {}
    for blueprint in blueprints:
        with contextlib.suppress(ValueError, OSError):
            agent = build(blueprint.in_mode_of(game), game)
            agents[agent.name] = agent
    return agents


def _can_advise(agent: Agent) -> bool:
    try:
        agent.require_probabilities()
    except ValueError:
        return False
    return True


def _default_id(agents: Sequence[Blueprint]) -> str:
    """Return the id that the first agent was trained on, or else the first id that it can play.

    This raises ValueError if any of the agents can play no id at all.
    """
    homes = []
    for given in agents:
        fits = {game.id: agent for game in _games() for agent in _fitting([given], game).values()}
        home = next(iter(fits), IDS[0])
        origin = (fits.get(home) or agent_for(given, make_game(home))).origin
        homes.append(origin.id if origin and origin.id in fits else home)
    return homes[0] if homes else IDS[0]
