"""Assigns an opponent to seat 1 of each game in a batch, and lets the opponents play."""

import copy
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..agents.draws import checked_weights, draw_by_weight
from ..agents.loading import agent_for, is_fixed
from ..agents.pool import Member, OpponentPool
from ..core.batch_record import NO_BOT, NO_OPPONENT
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.memory import require_room
from ..utils import checks, formats


def _objects(values: list[Any]) -> Array:
    return np.fromiter(values, object, len(values))


class Opponents:
    """The opponents of a batch's games. A change of opponent affects only games that are dealt afterwards.

    Where a game's opponent is None, the caller plays both seats. A single None is allowed only if `is_optional`.
    """

    def __init__(self, games: GameBatch, spec: Any, is_optional: bool) -> None:
        self._games = games
        self._is_optional = is_optional
        self._agents = np.full(len(games.rows), None, object)
        self.seated_names = np.full(len(games.rows), None, object)
        """The name of each game's opponent."""
        self._loaded: list[tuple[Any, Agent]] = []
        """The specs of the last `change_lineup` call, each with the agent that was loaded for it."""
        self.change(spec)

    def change(self, spec: Any) -> None:
        """Use another agent, a pool or no opponent (None) for the games that are dealt from now on."""
        if isinstance(spec, OpponentPool):
            spec.serve(self._games.game)
            self._offer_members(spec)
            self._use(spec)
        else:
            agent = None if spec is None and self._is_optional else agent_for(spec, self._games.game)
            self._offer([agent.name if agent else None], [agent], [1.0])
            self._use(agent)

    def change_lineup(self, specs: Any, weights: Any) -> None:
        """Draw one of several named agents, by weight, for each game that is dealt from now on."""
        if not isinstance(specs, Mapping) or not specs:
            raise ValueError(f"opponents must be a dict of at least one name and agent, not {checks.shown(specs)}")
        names = [checks.agent_name(name) for name in specs]
        if weights is None:
            weights = dict.fromkeys(names, 1.0)
        if not isinstance(weights, Mapping) or set(weights) != set(names):
            raise ValueError(f"weights must be a dict with the keys {checks.shown(names)}, not {checks.shown(weights)}")
        shares = dict(zip(names, checked_weights(names, [weights[name] for name in names]), strict=True))
        loaded: list[tuple[Any, Agent]] = []
        agents = {name: self._load(specs[name], loaded) for name in names}
        self._loaded = loaded
        drawn = [name for name in names if shares[name]]
        self._offer([*drawn], [agents[name] for name in drawn], [shares[name] for name in drawn])
        self._use(None)

    def _load(self, spec: Any, loaded: list[tuple[Any, Agent]]) -> Agent | None:
        """Load a spec, and add it to `loaded`.

        A spec that was loaded before keeps its agent, so that games in progress and new games share a forward pass. A
        file can be written again, and a model or a pool can change, so those keep it only if its hash is the same.
        """
        game = self._games.game
        if spec is None or (isinstance(spec, Agent) and spec.game.key == game.key):
            return spec
        agent = _agent_of(spec, loaded)
        if agent is None:
            agent = _agent_of(spec, self._loaded)
            if agent is None or not (is_fixed(spec) or agent.blueprint.content is spec):
                fresh = agent_for(spec, game)
                if agent is None or fresh.digest is None or fresh.digest != agent.digest:
                    agent = fresh
            loaded.append((spec, agent))
        return agent

    def _offer(self, names: list[str | None], agents: list[Agent | None], weights: list[float]) -> None:
        """Set the opponents from which each new game draws one."""
        for agent in filter(None, agents):
            with formats.errors_naming(agent.name):
                require_room(len(self._games.rows), agent.memory_size)
        self._offered_names = _objects(names)
        self._offered = _objects(agents)
        self._weights = weights

    def _offer_members(self, pool: OpponentPool) -> None:
        members = pool.members
        agents = [member.agent(self._games.game) for member in members]
        self._offer([agent.name for agent in agents], [*agents], [member.weight for member in members])
        self._members: list[Member] = members
        """The list that the pool had when it was last offered. Every change to a pool replaces that list."""

    def _use(self, source: Agent | OpponentPool | None) -> None:
        self.source = source
        """The single agent or pool that was last set, or None after `change_lineup`."""
        self._prepare_logs()
        self._is_single = len(self._offered) == 1 and not isinstance(source, OpponentPool)
        self._is_uniform = False
        """Whether all current and future games have the same opponent, so that nothing needs to be drawn."""
        self.bot = NO_BOT
        """The `bot` argument of the compiled loop. It is NO_BOT unless all games face the same compiled bot or nobody.
        """

    def seat(self, rows: Array) -> None:
        """Assign an opponent to each of these newly dealt games."""
        if self._is_uniform or not len(rows):
            return
        if isinstance(self.source, OpponentPool):
            if self.source.members is not self._members:
                self._offer_members(self.source)
                self._prepare_logs()
            if not self._members:
                raise ValueError("the opponent pool is empty: add an agent before the first episode")
        picks = draw_by_weight(self._weights, self._games.records["opponent_draw"][rows])
        self._agents[rows] = self._offered[picks]
        self.seated_names[rows] = self._offered_names[picks]
        if (
            self._is_single
            and (self._agents == self._offered).all()
            and (self.seated_names == self._offered_names).all()
        ):
            self._is_uniform = True
            self.bot = NO_OPPONENT if self._offered[0] is None else self._offered[0].bot

    def _prepare_logs(self) -> None:
        """Make sure that the games dealt from now on have logs, if an opponent reads them."""
        if isinstance(self.source, OpponentPool):
            # A member that reads logs may be added at any time, and is drawn only after its game has been dealt.
            self._games.keep_logs(only_openings=True)
        if any(agent.reads_log for agent in filter(None, self._offered)):
            self._games.keep_logs()

    def seat_ahead(self, rows: Array) -> None:
        """If there is only one opponent, assign it before the deal, so a compiled bot can play in the same call."""
        if self._is_single:
            self.seat(rows)

    def reply(self, rows: Array) -> None:
        """Play seat 1 in those of these games where it is to act. Each opponent is called once, with all its games."""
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

    def copy(self, games: GameBatch, rows: Array) -> "Opponents":
        """Return the opponents for `games`, which is a copy of these rows of the batch."""
        clone = copy.copy(self)
        clone._games = games
        clone._prepare_logs()
        clone._agents = self._agents[rows]
        clone.seated_names = self.seated_names[rows]
        return clone


def _agent_of(spec: Any, loaded: list[tuple[Any, Agent]]) -> Agent | None:
    is_text = isinstance(spec, str | os.PathLike)
    return next((agent for old, agent in loaded if old is spec or (is_text and spec == old)), None)
