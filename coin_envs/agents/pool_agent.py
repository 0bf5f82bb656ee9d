"""A pool as an agent: one of several members is drawn by weight for each game, in secret.

To play, the agent draws a member and leaves the game to it. Analysis tools need action probabilities instead. Those are
the members' own, averaged by the posterior probability of each member given the seat's actions so far. By Kuhn's
theorem, an opponent can't tell the two apart.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..core.batch_record import UNLIMITED
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.memory import Memory
from .agent import Agent, digest_of
from .blueprint import Blueprint
from .draws import draw_by_weight, normalised, seat_uniforms

MAX_POOL_SIZE = 10_000
KIND = "pool"
"""The `architecture.kind` of a pool in our safetensors format."""

# This slot of `games.memory` holds 1 plus the index of the member that was drawn, or 0 before the draw.
_DRAWN = "drawn member"


@dataclass(frozen=True)
class _Parts:
    """Views of the parts of a pool's memory, for n games."""

    posterior: Array
    """Each member's probability given the seat's actions, of shape (n, members). It is zeros before the first."""
    pending: Array
    """Each member's action probabilities at the last decision, until `remember_actions` says which was played."""
    members: list[Array]
    """Each member's own memory."""


class PoolAgent(Agent):
    """A fixed mixture of agents. A member that is a pool is replaced by its own, and one of weight 0 is left out.

    Attributes:
        members: The agents that can be drawn.
        weights: The probability of each.
    """

    def __init__(self, blueprint: Blueprint, game: Game, members: Sequence[Agent], weights: Sequence[float]) -> None:
        parts = [
            (agent, weight * share)
            for member, weight in zip(members, normalised(weights).tolist(), strict=True)
            for agent, share in member.mixture()
            if weight * share > 0
        ]
        super().__init__(replace(blueprint, content=[(agent.blueprint, weight) for agent, weight in parts]), game)
        self.members = [agent for agent, _ in parts]
        self.weights = [weight for _, weight in parts]
        self.gives_probabilities = all(member.gives_probabilities for member in self.members)
        self.takes_mask = all(member.takes_mask for member in self.members)
        self.reads_log = any(member.reads_log for member in self.members)

    def for_game(self, game: Game) -> Self:
        return type(self)(self.blueprint, game, [member.for_game(game) for member in self.members], self.weights)

    @property
    def trained_with(self) -> dict[str, Any]:
        return {key: value for member in self.members for key, value in member.trained_with.items()}

    def mixture(self) -> list[tuple[Agent, float]]:
        return [(self._member(index), weight) for index, weight in enumerate(self.weights)]

    def _member(self, index: int) -> Agent:
        """Return a member as it plays: deterministic if either it or the pool is."""
        member = self.members[index]
        if self.deterministic and not member.deterministic:
            member = copy.copy(member)
            member.deterministic = True
        return member

    @property
    def memory_size(self) -> int:
        own_size = len(self.members) * (1 + self.game.action_count)
        return own_size + sum(member.memory_size for member in self.members)

    @property
    def has_values(self) -> bool:
        return all(member.has_values for member in self.members)

    @property
    def kind(self) -> str | None:
        return None if self._blueprint.is_user_code else KIND

    @property
    def samples(self) -> bool | None:
        return len(self.members) > 1 or self._member(0).samples

    @property
    def digest(self) -> str | None:
        digests = [member.digest for member, _ in self.mixture()]
        if None in digests:
            return None
        if len(digests) == 1:
            return digests[0]
        # The weights are rounded, so that normalising them again, as loading a saved pool does, keeps the hash.
        return digest_of(KIND, *digests, *(f"{weight:.9g}" for weight in self.weights))

    def require_probabilities(self) -> None:
        for member in self.members:
            member.require_probabilities()

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        rows = games.waiting(rows, seat)
        drawn = games.memory.read(games.records, rows, seat, 1, _DRAWN)[:, 0].astype(np.int64) - 1
        if (is_new := drawn < 0).any():
            drawn[is_new] = self._draw(games, rows[is_new], seat)
        for index in np.unique(drawn).tolist():
            self._member(index).play(games, rows[drawn == index], seat, limit)

    def _draw(self, games: GameBatch, rows: Array, seat: int) -> Array:
        """Draw the member for the rest of each game, and return its index.

        The pool may have followed the game so far by `remember`. The draw is then from the posterior, and the member
        takes over the memory that the pool kept for it.
        """
        parts = self._parts(games.memory.read(games.records, rows, seat, self.memory_size))
        drawn = draw_by_weight(self._posterior(parts), seat_uniforms(games, rows, seat))
        games.memory.write(games.records, rows, seat, drawn[:, None] + 1, _DRAWN)
        for index in np.unique(drawn).tolist():
            is_chosen = drawn == index
            games.memory.write(games.records, rows[is_chosen], seat, parts.members[index][is_chosen])
        return drawn

    def action_probabilities(self, games: GameBatch, rows: Array, seat: int, remember: bool = False) -> Array:
        memory = games.memory.read(games.records, rows, seat, self.memory_size)
        parts = self._parts(memory)
        assert not parts.pending.any(), "a pool must be told its action by remember_actions before its next decision"
        posterior = self._posterior(parts)
        probabilities = np.zeros((len(rows), self.game.action_count))
        for index, member, view, places in self._possible_members(games, rows, seat, parts):
            own = member.action_probabilities(view, rows[places], seat, remember)
            probabilities[places] += posterior[places, index, None] * own
            parts.pending[places, index] = own
        if remember:
            games.memory.write(games.records, rows, seat, memory)
        return probabilities

    def remember(self, games: GameBatch, rows: Array, seat: int) -> None:
        if self.gives_probabilities:
            self.action_probabilities(games, rows, seat, remember=True)
            return
        memory = games.memory.read(games.records, rows, seat, self.memory_size)
        for _, member, view, places in self._possible_members(games, rows, seat, self._parts(memory)):
            member.remember(view, rows[places], seat)
        games.memory.write(games.records, rows, seat, memory)

    def remember_actions(self, games: GameBatch, rows: Array, seat: int, actions: Array) -> None:
        memory = games.memory.read(games.records, rows, seat, self.memory_size)
        parts = self._parts(memory)
        posterior = self._posterior(parts)
        joint = posterior * parts.pending[np.arange(len(rows)), :, actions]
        # An action that no member would play says nothing about which member this is.
        parts.posterior[:] = normalised(np.where(joint.any(axis=1, keepdims=True), joint, posterior))
        parts.pending[:] = 0
        for _, member, view, places in self._possible_members(games, rows, seat, parts):
            member.remember_actions(view, rows[places], seat, actions[places])
        games.memory.write(games.records, rows, seat, memory)

    def values(self, games: GameBatch, rows: Array, seat: int) -> Array:
        parts = self._parts(games.memory.read(games.records, rows, seat, self.memory_size))
        posterior = self._posterior(parts)
        values = np.zeros(len(rows))
        for index, member, view, places in self._possible_members(games, rows, seat, parts):
            values[places] += posterior[places, index] * member.values(view, rows[places], seat)
        return values

    def _parts(self, memory: Array) -> _Parts:
        count = len(self.members)
        actions = self.game.action_count
        sizes = [count, count * actions, *(member.memory_size for member in self.members)]
        posterior, pending, *members = np.split(memory, np.cumsum(sizes)[:-1], axis=1)
        return _Parts(posterior, pending.reshape(len(memory), count, actions), members)

    def _posterior(self, parts: _Parts) -> Array:
        has_acted = parts.posterior.any(axis=1, keepdims=True)
        return normalised(np.where(has_acted, parts.posterior, self.weights))

    def _possible_members(
        self, games: GameBatch, rows: Array, seat: int, parts: _Parts
    ) -> Iterator[tuple[int, Agent, GameBatch, Array]]:
        """Yield each member that may be playing, so that the caller can ask it something.

        Yields:
            The member's index, the member, a view of the games that holds the member's own memory, and the places in
            `rows` where the member has not been ruled out. Changes to that memory are copied back into `parts`.
        """
        view = copy.copy(games)
        view.memory = Memory()
        for index, is_possible in enumerate(self._posterior(parts).T > 0):
            if len(places := np.flatnonzero(is_possible)):
                member = self._member(index)
                view.memory.write(games.records, rows[places], seat, parts.members[index][places])
                yield index, member, view, places
                parts.members[index][places] = view.memory.read(games.records, rows[places], seat, member.memory_size)
