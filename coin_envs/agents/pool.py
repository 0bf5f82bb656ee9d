"""A bounded pool of frozen opponents."""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core.compiling import Array
from ..core.game import Game
from ..utils import checks
from .agent import Agent
from .loading import agent_for, read_agent

MAX_POOL_SIZE = 10_000


@dataclass(eq=False)
class Member:
    name: str
    spec: Agent | str
    weight: float
    founding: bool
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    _fitted: dict[str, Agent] = field(default_factory=dict)

    def agent(self, game: Game) -> Agent:
        if game.key not in self._fitted:
            self._fitted[game.key] = agent_for(self.spec, game)
            self._fitted[game.key].name = self.name
        return self._fitted[game.key]


class OpponentPool:
    """Each episode's opponent is drawn from the members, in proportion to their weights.

    A full pool drops its oldest added member. Those that it was made with go only when no other is left to drop.
    """

    def __init__(self, agents: Iterable[Any] = ("greedy",), max_size: int = 50) -> None:
        self.max_size = checks.whole_number("max_size", max_size, 1, MAX_POOL_SIZE)
        if isinstance(agents, str | bytes | Mapping) or not np.iterable(agents):
            raise ValueError(f"agents must be a list, such as ['greedy']; not {checks.shown(agents)}")
        self.members = [self._member(agent, None, 1.0, founding=True) for agent in agents]
        if len(self.members) > self.max_size:
            raise ValueError(f"{len(self.members)} agents don't fit in a pool of max_size={self.max_size}")
        self.key = uuid.uuid4().hex
        """Shared with this pool's copies in other processes."""
        self._games: dict[str, Game] = {}

    def __len__(self) -> int:
        return len(self.members)

    def __repr__(self) -> str:
        return f"OpponentPool({self.names}, max_size={self.max_size})"

    @property
    def names(self) -> list[str]:
        return [member.name for member in self.members]

    def add(self, agent: Any, name: str | None = None, weight: float = 1.0) -> None:
        """Add a frozen copy of an agent, in play from the next episode."""
        member = self._member(agent, name, weight, founding=False)
        for game in self._games.values():
            member.agent(game)  # One that doesn't fit is refused now, and not in some later episode
        if len(self.members) == self.max_size:
            self.members.remove(next((old for old in self.members if not old.founding), self.members[0]))
        self.members.append(member)

    def serve(self, game: Game) -> None:
        """Check that the members, now and to come, can play this game."""
        for member in self.members:
            member.agent(game)
        self._games[game.key] = game

    def draw(self, draws: Array) -> Array:
        """The member that each uniform number in [0, 1) picks."""
        if not self.members:
            raise ValueError("the opponent pool is empty: add an agent before the first episode")
        weights = np.array([member.weight for member in self.members])
        totals = (weights / weights.max()).cumsum()
        return np.asarray(np.searchsorted(totals[:-1], draws * totals[-1], side="right"))

    def news_for(self, known_keys: Iterable[str]) -> tuple[dict[str, float], list[Member]]:
        """What a copy that holds these members needs for `catch_up`."""
        known = set(known_keys)
        missing = [replace(member, _fitted={}) for member in self.members if member.key not in known]
        return {member.key: member.weight for member in self.members}, missing

    def catch_up(self, weights: Mapping[str, float], missing: Iterable[Member]) -> None:
        by_key = {member.key: member for member in (*missing, *self.members)}
        self.members = [by_key[key] for key in weights]
        for member in self.members:
            member.weight = weights[member.key]

    @staticmethod
    def _member(agent: Any, name: str | None, weight: float, founding: bool) -> Member:
        weight, spec = checks.positive_number("weight", weight), read_agent(agent).frozen()
        own_name = spec.name
        return Member(own_name if name is None else checks.agent_name(name), spec, weight, founding)
