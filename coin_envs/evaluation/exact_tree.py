"""A small game's whole tree, in sequence form: each seat's information states, and the ends that they lead to."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..agents.agent import Agent
from ..agents.solving import recalling
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.packing import PackedGames
from ..core.position import Position
from ..core.status import CHANCE, OVER
from ..registry import SOLVABLE_ID

MAX_NODES = 1_000_000

_PROBES = 100
_TREES_KEPT = 4
_GAMES_AT_ONCE = 256


class TooLargeError(ValueError):
    """A game's tree is too large to walk."""


@dataclass(frozen=True)
class Decisions:
    """One seat's information states, a row for each.

    A sequence is the seat's last decision: 0 before its first, and then `1 + row * action_count + action`.
    A plan gives each sequence the chance that the seat's own choices lead to it.
    """

    seat: int
    parents: Array
    """The sequence that leads to each."""
    masks: Array
    levels: list[Array]
    """The rows of the seat's first decisions, of its second, and so on."""
    examples: PackedGames
    """A game in each."""

    def action_probabilities(self, agent: Agent) -> Array:
        """Ask an agent how it plays. One with a memory carries it from each decision to those that follow.

        Args:
            agent: Gives probabilities, and is bound to the tree's game.

        Returns:
            The probability of each action in each information state.
        """
        probabilities, size = np.empty(self.masks.shape), getattr(agent, "memory_size", 0)
        games = GameBatch(agent.game, _GAMES_AT_ONCE)
        # The memory after each state. Row 0, which stays zero, is for the first decisions.
        memories = np.zeros((1 + len(self.parents), size), np.float32)
        earlier = 1 + (self.parents - 1) // self.masks.shape[1]
        for level in self.levels:
            for states in np.split(level, range(_GAMES_AT_ONCE, len(level), _GAMES_AT_ONCE)):
                rows = games.rows[: len(states)]
                self.examples.unpack(states, games.records)
                games.memory.write(games.records, rows, self.seat, memories[earlier[states]])
                probabilities[states] = agent.action_probabilities(games, rows, self.seat, remember=True)
                memories[1 + states] = games.memory.read(games.records, rows, self.seat, size)
        return probabilities

    def plan(self, probabilities: Array) -> Array:
        """Multiply a policy's probabilities along each sequence.

        Args:
            probabilities: Of each action in each information state.

        Returns:
            The chance that the seat's own choices lead to each sequence.
        """
        plan = np.ones(1 + self.masks.size)
        by_row = plan[1:].reshape(self.masks.shape)
        for rows in self.levels:
            by_row[rows] = plan[self.parents[rows], None] * probabilities[rows]
        return plan


@dataclass(frozen=True)
class Tree:
    """Both seats' information states, and every end of the game."""

    nodes: int
    decisions: tuple[Decisions, Decisions]
    sequences: Array
    """For each seat, its sequence at each end of the game."""
    luck: Array
    """The chance of the deal and dice that lead to each end."""
    rewards: Array
    """For each seat, its reward at each end."""
    first: Array
    """The seat that went first, at each end."""

    def best_response(self, seat: int, opponent_plan: Array) -> float:
        """Solve for a best response.

        Args:
            seat: The seat that responds.
            opponent_plan: The other seat's, from `Decisions.plan`.

        Returns:
            The most reward that the seat can expect against it.
        """
        own = self.decisions[seat]
        stakes = self.luck * self.rewards[seat] * opponent_plan[self.sequences[1 - seat]]
        values = np.bincount(self.sequences[seat], stakes, minlength=1 + own.masks.size)
        by_row = values[1:].reshape(own.masks.shape)
        for rows in reversed(own.levels):
            np.add.at(values, own.parents[rows], np.where(own.masks[rows], by_row[rows], -np.inf).max(axis=1))
        return float(values[0])


_trees: dict[str, Tree] = {}


def tree_of(game: Game) -> Tree:
    """Walk a game's tree. The last few are kept, so that scoring one more agent is quick.

    Args:
        game: The rules.

    Returns:
        Its tree.

    Raises:
        TooLargeError: If the tree has more than `MAX_NODES`.
    """
    if game.key not in _trees:
        _refuse_if_large(game)
        _trees[game.key] = _Walk(game).tree()
        if len(_trees) > _TREES_KEPT:
            del _trees[next(iter(_trees))]
    return _trees[game.key]


def _too_large(game: Game) -> TooLargeError:
    bound = "the method 'local'" if game.secrets else "`coin-train exploit`"
    return TooLargeError(
        f"{game.id} with max_turns={game.max_turns} is too large to solve exactly: its tree has over {MAX_NODES:,}"
        f" nodes. {SOLVABLE_ID} with its default options is small enough; here, {bound} gives a lower bound"
    )


def _refuse_if_large(game: Game) -> None:
    """Knuth's estimate: on a random path, the product of the branchings so far is on average the size of that level."""
    rng, total = np.random.default_rng(0), 0
    for _ in range(_PROBES):
        position, width = Position(game), 1
        while steps := position.legal_actions():
            width *= len(steps)
            total += width
            if total > MAX_NODES * _PROBES:
                raise _too_large(game)
            position.advance(steps[rng.integers(len(steps))])


class _Memory(NamedTuple):
    """What a seat knows at a node."""

    number: int
    """Equal for equal series of its own observations and actions."""
    observation: bytes
    sequence: int
    decisions: int


class _Found(NamedTuple):
    memory: _Memory
    mask: Array
    example: PackedGames


class _Walk:
    def __init__(self, game: Game) -> None:
        self.game = recalling(game)
        self.nodes = 0
        self.numbers: dict[tuple[int, int, bytes], int] = {}
        self.rows: tuple[dict[tuple[int, int], int], ...] = ({}, {})
        self.found: tuple[list[_Found], ...] = ([], [])
        self.ends: list[tuple[int, int, int, float, int]] = []
        # One position is stepped and put back, through views made once: its own methods would take most of the time.
        self.position = Position(self.game)
        self.records = self.position.games.records
        self.words = self.records.view(np.uint64)
        self.status = self.position.state["status"]
        self.observation = np.empty((1, self.game.observation_size), np.float32)
        self.mask = np.empty((1, self.game.action_count), np.int8)

    def tree(self) -> Tree:
        self._visit([_Memory(0, b"", 0, 0)] * 2, 1.0)
        ends = np.array(self.ends).T
        sequences, first, luck, winners = ends[:2].astype(np.int64), ends[2].astype(np.int8), ends[3], ends[4]
        reward = (winners == 0) * 1.0 - (winners == 1)
        decisions = self._decisions(0), self._decisions(1)
        return Tree(self.nodes, decisions, sequences, luck, np.array([reward, -reward]), first)

    def _visit(self, memories: list[_Memory], luck: float) -> None:
        self.nodes += 1
        if self.nodes > MAX_NODES:
            raise _too_large(self.game)
        status, seat = self.status, int(self.status["actor"])
        if seat == OVER:
            self.ends.append((memories[0].sequence, memories[1].sequence, status["first"], luck, status["winner"]))
            return
        memories = [self._after_seeing(memories[0], 0), self._after_seeing(memories[1], 1)]
        steps, before = self.position.legal_actions(), self.words.copy()
        if seat == CHANCE:
            luck /= len(steps)
        else:
            own = memories[seat]
            first_sequence = 1 + self._row(seat, own) * self.game.action_count
        for step in steps:
            if seat != CHANCE:
                memories[seat] = _Memory(own.number, own.observation, first_sequence + step, own.decisions + 1)
            self.words[:] = before
            self.game.loop.advance(self.records, self.game.rules, step)
            self._visit(memories, luck)

    def _after_seeing(self, memory: _Memory, seat: int) -> _Memory:
        rows = self.position.games.rows
        self.game.loop.observe_rows(self.records, self.game.rules, rows, seat, self.observation, self.mask)
        observation = self.observation.tobytes()
        # An observation that hasn't changed is no news, or a seat could count the steps that it can't see.
        if observation == memory.observation:
            return memory
        number = self.numbers.setdefault((memory.number, memory.sequence, observation), len(self.numbers) + 1)
        return _Memory(number, observation, memory.sequence, memory.decisions)

    def _row(self, seat: int, memory: _Memory) -> int:
        found = self.found[seat]
        row = self.rows[seat].setdefault((memory.number, memory.sequence), len(found))
        if row == len(found):
            found.append(_Found(memory, self.position.action_mask(), PackedGames.of(self.records)))
        return row

    def _decisions(self, seat: int) -> Decisions:
        found = self.found[seat]
        depths = np.array([state.memory.decisions for state in found])
        return Decisions(
            seat,
            parents=np.array([state.memory.sequence for state in found]),
            masks=np.array([state.mask for state in found]),
            levels=[np.flatnonzero(depths == depth) for depth in np.unique(depths)],
            examples=PackedGames.joined([state.example for state in found]),
        )
