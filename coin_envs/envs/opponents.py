"""Who plays seat 1 in each game of a batch."""

import copy
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..agents.loading import agent_for
from ..agents.pool import OpponentPool
from ..core.batch_record import NO_BOT, NO_OPPONENT
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..utils import checks


def _objects(values: list[Any]) -> Array:
    return np.fromiter(values, object, len(values))


class Lineup:
    """Named opponents with weights. Where an agent is None, the caller plays both seats."""

    def __init__(self, names: list[str | None], agents: list[Agent | None], weights: list[float]) -> None:
        self.names, self.agents = _objects(names), _objects(agents)
        self._totals = (np.array(weights) / max(weights)).cumsum()

    def draw(self, draws: Array) -> Array:
        """The entry that each uniform number in [0, 1) picks."""
        return np.asarray(np.searchsorted(self._totals[:-1], draws * self._totals[-1], side="right"))


class Opponents:
    """A game keeps the opponent that it was dealt with, whatever is changed meanwhile."""

    def __init__(self, games: GameBatch, spec: Any, is_optional: bool) -> None:
        self._games, self._is_optional = games, is_optional
        self._agents = np.full(len(games.rows), None, object)
        self.seated_names = np.full(len(games.rows), None, object)
        self._loaded: list[tuple[Any, Agent]] = []
        """The specs of the last `change_lineup`, each with its agent."""
        self.change(spec)

    def change(self, spec: Any) -> None:
        """Face another agent, a pool or nobody (None), from each game's next deal."""
        if isinstance(spec, OpponentPool):
            spec.serve(self._games.game)
            self._use(spec, spec)
        else:
            agent = None if spec is None and self._is_optional else agent_for(spec, self._games.game)
            self._use(Lineup([agent.name if agent else None], [agent], [1.0]), agent)

    def change_lineup(self, specs: Any, weights: Any) -> None:
        """Face one of several named agents, drawn by weight, from each game's next deal."""
        if not isinstance(specs, Mapping) or not specs:
            raise ValueError(f"opponents must be a dict of at least one name and agent, not {checks.shown(specs)}")
        names = [checks.agent_name(name) for name in specs]
        if weights is None:
            weights = dict.fromkeys(names, 1.0)
        if not isinstance(weights, Mapping) or set(weights) != set(names):
            raise ValueError(f"weights must be a dict with the keys {checks.shown(names)}, not {checks.shown(weights)}")
        shares = {name: _weight(name, weights[name]) for name in names}
        if not any(shares.values()):
            raise ValueError("at least one opponent must have a weight above 0")
        loaded: list[tuple[Any, Agent]] = []
        agents = {name: self._load(specs[name], loaded) for name in names}
        self._loaded = loaded
        drawn = [name for name in names if shares[name]]
        self._use(Lineup([*drawn], [agents[name] for name in drawn], [shares[name] for name in drawn]), None)

    def _load(self, spec: Any, loaded: list[tuple[Any, Agent]]) -> Agent | None:
        """The agent that this spec had before, if any, so that its old games and its new ones share one call."""
        game = self._games.game
        if spec is None or (isinstance(spec, Agent) and hasattr(spec, "game") and spec.game.key == game.key):
            return spec
        # A model that is still training is copied when it is loaded, so it is loaded again to get its new weights.
        is_copied = hasattr(spec, "predict") and not hasattr(spec, "decide")
        known = loaded if is_copied else (*loaded, *self._loaded)
        is_text = isinstance(spec, str | os.PathLike)
        agent = next((agent for old, agent in known if old is spec or (is_text and spec == old)), None)
        loaded.append((spec, agent or agent_for(spec, game)))
        return loaded[-1][1]

    def _use(self, choices: Lineup | OpponentPool, source: Agent | OpponentPool | None) -> None:
        self._choices = choices
        self.source = source
        """The one agent or pool that was last asked for, if any."""
        self._is_uniform = False
        """Whether every game has the same opponent, as will every game to come."""
        self.bot = NO_BOT
        """Who plays seat 1 inside the compiled loop."""

    def seat(self, rows: Array) -> None:
        """Give an opponent to each of these newly dealt games."""
        if self._is_uniform or not len(rows):
            return
        choices = self._choices
        picks = choices.draw(self._games.records["opponent_draw"][rows])
        if isinstance(choices, OpponentPool):
            members, picked = list(choices.members), picks.tolist()
            agents = {pick: members[pick].agent(self._games.game) for pick in set(picked)}
            self._agents[rows] = _objects([agents[pick] for pick in picked])
            self.seated_names[rows] = _objects([agents[pick].name for pick in picked])
        else:
            self._agents[rows], self.seated_names[rows] = choices.agents[picks], choices.names[picks]
            self._check_uniform()

    def seat_ahead(self, rows: Array) -> None:
        """Seat these games before their deal if there is nothing to draw, so that a bot can play in the same call."""
        if isinstance(self._choices, Lineup) and len(self._choices.agents) == 1:
            self.seat(rows)

    def _check_uniform(self) -> None:
        choices = self._choices
        if isinstance(choices, Lineup) and len(choices.agents) == 1:
            self._is_uniform = bool(
                (self._agents == choices.agents).all() and (self.seated_names == choices.names).all()
            )
            if self._is_uniform:
                self.bot = NO_OPPONENT if choices.agents[0] is None else choices.agents[0].bot

    def reply(self, rows: Array) -> None:
        """Play seat 1 wherever it is to act: one call for each opponent, with all of its games."""
        if self._is_uniform or len(self._agents) == 1:
            if self._agents[0] is not None:
                self._agents[0].play(self._games, rows, 1)
            return
        waiting = self._games.waiting(rows, 1)
        agents = self._agents[waiting]
        identities = np.fromiter(map(id, agents), np.uint64, len(agents))
        for agent in dict.fromkeys(agents):
            if agent is not None:
                agent.play(self._games, waiting[identities == id(agent)], 1)

    def name(self, row: int) -> Any:
        return self.seated_names[row]

    def names(self, rows: Array) -> Array:
        return self.seated_names.take(rows)

    def copy(self, games: GameBatch, rows: Array) -> "Opponents":
        """The same opponents, for a copy of these games."""
        twin = copy.copy(self)
        twin._games, twin._agents, twin.seated_names = games, self._agents[rows], self.seated_names[rows]
        return twin


def _weight(name: str, value: Any) -> float:
    is_zero = isinstance(value, int | float | np.number) and not isinstance(value, bool) and value == 0
    return 0.0 if is_zero else checks.positive_number(f"the weight of {name!r}, unless 0,", value)
