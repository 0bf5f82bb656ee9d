"""Immutable nodes of a game's tree. OpenSpiel's states share them, so cloning a state costs nothing."""

import functools
import hashlib
import json
from collections.abc import Iterator
from typing import Any, NamedTuple, Self, TypeAlias

from ..core.game import Game
from ..core.packing import PackedGames
from ..core.position import Position, Simulation
from ..registry import make_game
from ..utils.game_caches import game_cache

# Nodes are cached because solvers walk a small game's tree many times.
_NODES_KEPT = 2**16

_Lines: TypeAlias = "tuple[_Lines | None, str]"
"""A linked list of lines: the earlier lines, and the last. A node shares the earlier ones with its parent."""


class Resample(NamedTuple):
    """A pseudo-step that draws the secrets again from what the seat to act knows."""

    seed: int


class Node:
    """One point in a game, which `step` led to from `parent`. The start has no parent."""

    __slots__ = ("_histories", "_packed", "_root_position", "legal", "parent", "reward", "seat", "step")

    def __init__(self, position: Position, parent: "Node | None" = None, step: int | Resample = 0) -> None:
        self.parent = parent
        self.step = step
        self.seat = position.seat
        self.legal = tuple(position.legal_actions())
        self.reward = 0.0 if self.legal else position.reward(0)
        self._root_position: Position = parent._root_position if parent else position
        self._packed = PackedGames.of(position.games.records)
        self._histories: list[tuple[_Lines, str] | None] = [None, None]
        """For each seat, the lines of its information state and its observation's hash. They are computed on demand."""

    @property
    def game(self) -> Game:
        """The rules, in the perfect-recall mode if the game has one."""
        return self._root_position.game

    def position(self) -> Position:
        """Unpack the game here, into a copy that the caller may change."""
        position = self._root_position.clone()
        self._packed.unpack(slice(None), position.games.records)
        return position

    def information_state(self, seat: int) -> str:
        """Describe all that a seat has seen and done, with a line for each step at which it acted or saw something."""
        unread = []
        node: Node | None = self
        while node is not None and node._histories[seat] is None:
            unread.append(node)
            node = node.parent
        for node in reversed(unread):
            node._histories[seat] = node._history(seat)
        history = self._histories[seat]
        assert history is not None
        earlier, line = history[0]
        lines = [line]
        while earlier is not None:
            earlier, line = earlier
            lines.append(line)
        return "\n".join(reversed(lines))

    def _history(self, seat: int) -> tuple[_Lines, str]:
        position = self.position()
        view_hash = hashlib.blake2b(position.observe(seat).tobytes(), digest_size=8).hexdigest()
        if self.parent is None or (isinstance(self.step, Resample) and seat != self.seat):
            return (None, f"Seat {seat} #{view_hash}"), view_hash
        history = self.parent._histories[seat]
        assert history is not None
        if isinstance(self.step, Resample):
            return history
        # Both parts are needed: an event such as a miss changes no observation, and the words omit some details.
        news = [f"[{self.step}]"] if self.parent.seat == seat else []
        news += [event["text"] for event in self.game.text.events(self.parent.position(), self.step, position, seat)]
        if view_hash != history[1]:
            news.append(f"#{view_hash}")
        return ((history[0], " ".join(news)), view_hash) if news else history

    def earlier_decisions(self) -> Iterator[tuple["Node", "Node"]]:
        """Yield each earlier node at which this node's seat acted, with the node after its action, the latest first.

        They stop at a resampling by the other seat, because that replaced this seat's past.
        """
        node = self
        while node.parent is not None:
            if isinstance(node.step, Resample):
                if node.seat != self.seat:
                    return
            elif node.parent.seat == self.seat:
                yield node.parent, node
            node = node.parent

    def steps(self) -> list[int | Resample]:
        """List every step since the start, in order."""
        steps = []
        node = self
        while node.parent is not None:
            steps.append(node.step)
            node = node.parent
        return steps[::-1]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _replay, (self.game.id, json.dumps(self.game.options), self.steps())


@game_cache(16)
def root(id: str, options_json: str) -> Node:
    """Return the node before the deal."""
    return Node(Position(make_game(id, **json.loads(options_json)).with_perfect_recall()))


@functools.lru_cache(maxsize=_NODES_KEPT)
def child(node: Node, step: int | Resample) -> Node:
    """Return the node after a legal action, a chance outcome, or a resampling."""
    position = node.position()
    if isinstance(step, Resample):
        position = Simulation.draw(position.games, 0, node.seat, step.seed)
    else:
        position.advance(step)
    return Node(position, node, step)


def _replay(id: str, options_json: str, steps: list[int | Resample]) -> Node:
    return functools.reduce(child, steps, root(id, options_json))
