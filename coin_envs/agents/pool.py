"""A bounded pool of frozen opponents, which can grow while envs draw from it."""

import copy
import functools
import inspect
import io
import pickle
import threading
import uuid
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import cloudpickle
import numpy as np

from .. import compat
from ..core.game import Game
from ..utils import checks, formats
from .agent import Agent
from .blueprint import Blueprint
from .draws import checked_weights
from .interop.library_internals import copy_for_playing, is_sb3
from .loading import agent_for, read_by_type, read_spec
from .networks.network import Network
from .pool_agent import KIND, MAX_POOL_SIZE

FORMAT_VERSION = 1
"""The version of the data that a pool pickles as."""

# All pools share this lock, because a pool with its own lock could not be pickled. Reading needs no lock, because every
# change replaces the whole list of members.
_CHANGING = threading.RLock()


@dataclass(eq=False)
class Member:
    """One opponent of a pool."""

    blueprint: Blueprint
    weight: float
    founding: bool
    """Whether the pool was made with this member, which is then dropped last."""
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    _agents: dict[Hashable, Agent] = field(default_factory=dict)
    """The member's agent for each game that the pool serves, by the game's key."""

    def agent(self, game: Game) -> Agent:
        if game.key not in self._agents:
            self._agents.setdefault(game.key, agent_for(self.blueprint, game))
        return self._agents[game.key]


class OpponentPool:
    """Several agents, of which one is drawn for each game, in proportion to their weights.

    As an env's opponent, a pool is live: a member that is added later is drawn too. It is also a spec like any other,
    which stands for the members that it has at that moment.

    Args:
        agents: The specs of the first members. By default it is `greedy`, or `random` in a game with no such bot.
        max_size: The most members. A full pool drops its oldest addition; the first members go only when no other is
            left to drop.
        weights: How often each of `agents` is drawn, relative to the others. Some may be 0. By default, all are 1.
    """

    def __init__(
        self, agents: Iterable[Any] | None = None, max_size: int = 50, weights: Iterable[float] | None = None
    ) -> None:
        self.max_size = checks.whole_number("max_size", max_size, 1, MAX_POOL_SIZE)
        if agents is None:
            agents = [Blueprint("default", None, "greedy")]
        if isinstance(agents, str | bytes | Mapping) or not np.iterable(agents):
            raise ValueError(f"agents must be a list, such as ['greedy']; not {checks.shown(agents)}")
        self.members = [Member(_frozen(read_spec(agent)), 1.0, founding=True) for agent in agents]
        if len(self.members) > self.max_size:
            raise ValueError(f"{len(self.members)} agents don't fit in a pool of max_size={self.max_size}")
        if weights is not None:
            given = checks.listing("weights", weights)
            if len(given) != len(self.members):
                raise ValueError(f"weights must have a number for each of {len(self.members)} agents, not {len(given)}")
            for member, weight in zip(self.members, checked_weights(self.names, given), strict=True):
                member.weight = weight
        self.key = uuid.uuid4().hex
        """Identifies this pool and its copies in other processes."""
        self._games: dict[Hashable, Game] = {}

    def __len__(self) -> int:
        return len(self.members)

    def __repr__(self) -> str:
        return f"OpponentPool({self.names}, max_size={self.max_size})"

    @property
    def names(self) -> list[str]:
        """The members' names, the oldest first."""
        return [member.blueprint.name for member in self.members]

    @property
    def weights(self) -> list[float]:
        """The members' weights, in the order of `names`."""
        return [member.weight for member in self.members]

    def add(self, agent: Any, name: str | None = None, weight: float = 1.0) -> None:
        """Add a frozen copy of any agent spec, in play from the next episode. Any thread may call this.

        Args:
            name: What `info["opponent"]` calls it; by default, the agent's own name.
            weight: How often it is drawn, relative to the other members.
        """
        weight = checks.positive_number("weight", weight)
        blueprint = _frozen(read_spec(agent))
        if name is not None:
            blueprint = replace(blueprint, name=checks.agent_name(name))
        member = Member(blueprint, weight, founding=False)
        with _CHANGING:
            for game in self._games.values():
                member.agent(game)  # This refuses an agent that doesn't fit now, and not in some later episode.
            kept = list(self.members)
            while len(kept) >= self.max_size:
                kept.remove(next((old for old in kept if not old.founding), kept[0]))
            self.members = [*kept, member]

    def serve(self, game: Game) -> None:
        """Check that the members, now and to come, can play a game. An env calls this when it is given the pool."""
        with _CHANGING:
            for member in self.members:
                member.agent(game)
            self._games[game.key] = game

    def news_for(self, known_keys: Iterable[str]) -> tuple[dict[str, float], list[Member]]:
        """Return the arguments of `catch_up` for a copy in another process, which holds the members of these keys."""
        known = set(known_keys)
        members = self.members
        missing = [replace(member, _agents={}) for member in members if member.key not in known]
        return {member.key: member.weight for member in members}, missing

    def catch_up(self, weights: Mapping[str, float], missing: Iterable[Member]) -> None:
        """Make this copy equal to the pool whose `news_for` gave the arguments."""
        with _CHANGING:
            by_key = {member.key: member for member in (*missing, *self.members)}
            for key, weight in weights.items():
                by_key[key].weight = weight
            self.members = [by_key[key] for key in weights]

    def __getstate__(self) -> dict[str, Any]:
        members = [
            {"agent": each.blueprint.to_data(), "weight": each.weight, "founding": each.founding, "key": each.key}
            for each in self.members
        ]
        return {"format_version": FORMAT_VERSION, "max_size": self.max_size, "key": self.key, "members": members}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "format_version" not in state:
            state = compat.pool_data(state)
        with formats.errors_naming("the pickled pool"):
            formats.check_version(state["format_version"], FORMAT_VERSION)
        self.max_size = state["max_size"]
        self.key = state["key"]
        self.members = [
            Member(Blueprint.from_data(each["agent"]), each["weight"], each["founding"], each["key"])
            for each in state["members"]
        ]
        self._games = {}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Share the members, which are frozen. Gymnasium copies a pool whenever it reads a wrapped env's spec."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), members=list(map(copy.copy, self.members)), _games=dict(self._games))
        return twin


@read_by_type.register(OpponentPool)
def _read_pool(pool: OpponentPool) -> Blueprint:
    members = pool.members
    if not members:
        raise ValueError("the pool is empty: add an agent before it plays")
    return Blueprint(KIND, [(member.blueprint, member.weight) for member in members], f"pool of {len(members)}")


def _frozen(blueprint: Blueprint) -> Blueprint:
    """Copy a user's code, so that further training doesn't change it. Reading a spec has already copied any network."""
    content = blueprint.content
    if blueprint.kind == KIND:
        return replace(blueprint, content=[(_frozen(member), weight) for member, weight in content])
    if not blueprint.is_user_code:
        return blueprint
    is_function = inspect.isroutine(content) or isinstance(content, functools.partial)
    try:
        content = _copy_function(content) if is_function else copy_for_playing(content)
    except Exception as error:
        raise ValueError(
            f"{blueprint.name!r} can't be copied ({error}). To use it as it stands, call it from a function at the top"
            " level of a module that you import, and add that function"
        ) from None
    return replace(blueprint, content=content)


def _copy_function(function: Any) -> Any:
    """Copy a function with the variables that it uses, by a round trip through cloudpickle."""
    kept: dict[int, tuple[Any, Any]] = {}

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: Any) -> int | None:
            # Unpickling a class in the process that defined it would overwrite its methods. A model holds its env, and
            # so this very pool.
            is_shared = isinstance(value, type | Network)
            if not (is_shared or is_sb3(value)):
                return None
            if id(value) not in kept:
                kept[id(value)] = value, value if is_shared else copy_for_playing(value)
            return id(value)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return kept[key][1]

    Pickler(data := io.BytesIO()).dump(function)
    return Unpickler(io.BytesIO(data.getvalue())).load()
