"""Networks that another library runs, torch or onnxruntime, and the check that two networks play alike."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from .agent import AgentError
from .bots import RandomAgent
from .policy import PolicyAgent
from .trained import TrainedAgent

MAX_ROWS = 256
"""Games in one call of the network. More would only take more memory, and fall out of the CPU's cache."""

_CHECK_GAMES = 16
_CHECK_ROUNDS = 40


class Outputs(NamedTuple):
    """A network's answer for n games: (n, actions) logits, the (n, memory_size) next memory, and any (n,) values."""

    logits: Array
    memory: Array
    values: Array | None


class RuntimeAgent(TrainedAgent):
    """A network that gives logits, which we mask."""

    has_values = False

    @abstractmethod
    def outputs(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        """Run the network on at most MAX_ROWS games. It may leave out the values unless `with_values` is set."""

    def decide(self, observations: Array, action_masks: Array, memory: Array) -> tuple[Array, Array]:
        observations, masks, memory = self.checked_inputs(observations, action_masks, memory)
        logits, next_memory = np.full(masks.shape, -np.inf, np.float32), np.empty_like(memory)
        for rows, outputs in self._in_chunks(observations, masks, memory, with_values=False):
            np.copyto(logits[rows], outputs.logits, where=masks[rows])
            next_memory[rows] = outputs.memory
        largest = logits.max(axis=1, keepdims=True)
        if not np.isfinite(largest).all():
            raise AgentError(f"agent {self.name!r} gave NaN or infinite logits")
        if self.deterministic:
            return np.eye(self.action_count)[logits.argmax(axis=1)], next_memory
        with np.errstate(over="ignore"):
            weights = np.exp(logits - largest)
        return weights / weights.sum(axis=1, keepdims=True), next_memory

    def values(self, games: GameBatch, rows: Array, seat: int) -> Array | None:
        if not self.has_values:
            return None
        values = np.empty(len(rows), np.float32)
        for part, outputs in self._in_chunks(*self.inputs(games, rows, seat), with_values=True):
            values[part] = outputs.values
        if not np.isfinite(values).all():
            raise AgentError(f"agent {self.name!r} gave NaN or infinite values")
        return values

    def try_out(self) -> None:
        """Run the network on zeros, so that one that can't run is refused before any game."""
        assert self.shape is not None
        for count in (1, 3):
            observations, memory = (np.zeros((count, *shape), np.float32) for shape in (self.shape, [self.memory_size]))
            self._checked_outputs(observations, np.ones((count, self.action_count), bool), memory, self.has_values)

    def _in_chunks(
        self, observations: Array, masks: Array, memory: Array, with_values: bool
    ) -> Iterator[tuple[slice, Outputs]]:
        observations = observations.reshape(len(masks), *self.game.layout.shape)
        for start in range(0, len(masks), MAX_ROWS):
            rows = slice(start, start + MAX_ROWS)
            yield rows, self._checked_outputs(observations[rows], masks[rows], memory[rows], with_values)

    def _checked_outputs(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        try:
            outputs = self.outputs(observations, masks, memory, with_values)
        except Exception as error:
            raise AgentError(f"agent {self.name!r} raised {type(error).__name__}: {one_line(error)}") from error
        wanted = [("logits", outputs.logits, masks.shape), ("next memory", outputs.memory, memory.shape)]
        if with_values:
            wanted.append(("values", np.asarray(outputs.values), (len(masks),)))
        for name, array, shape in wanted:
            if array.shape != shape:
                raise AgentError(f"agent {self.name!r} must give {name} of shape {shape}, not {array.shape}")
        return outputs


def one_line(error: BaseException) -> str:
    """Another library's message, cut short and safe to print.

    Args:
        error: What it raised.

    Returns:
        One line of printable text.
    """
    return "".join(letter for letter in " ".join(str(error).split())[:400] if letter.isprintable())


def disagreement(model: PolicyAgent, copy: PolicyAgent, game: Game) -> str | None:
    """Ask two bound agents at the decisions of some random games, each with its own memory.

    Args:
        model: The original.
        copy: What is meant to play as it does.
        game: The rules, in the observation mode of both.

    Returns:
        How they differ, or None if only by rounding.
    """
    rounds = list(_random_decisions(game))
    if not model.memory_size and not copy.memory_size:
        rounds = [tuple(map(np.concatenate, zip(*rounds, strict=True)))]
    masks = np.concatenate([masks for _, _, masks in rounds])
    expected, found = _probabilities(model, rounds), _probabilities(copy, rounds)
    gap = float(abs(expected - found).max())
    # A new network's probabilities are all but even, and then a small gap already changes its likeliest action.
    unevenness = abs(expected - masks / masks.sum(axis=1, keepdims=True)).max()
    return None if gap <= min(1e-4, 2e-7 + 1e-3 * unevenness) else f"its probabilities differ by up to {gap:.2g}"


def _probabilities(agent: PolicyAgent, rounds: list[tuple[Array, ...]]) -> Array:
    memories, found = np.zeros((2 * _CHECK_GAMES, agent.memory_size), np.float32), []
    for slots, observations, masks in rounds:
        probabilities, memories[slots] = agent.decide(observations.copy(), masks, memories[slots])
        found.append(probabilities * masks)
    legal = np.concatenate(found)
    return np.asarray(legal / legal.sum(axis=1, keepdims=True))


def _random_decisions(game: Game) -> Iterator[tuple[Array, ...]]:
    """Round by round: a number for each game and seat that is to act, its observation and its mask."""
    games, player = GameBatch(game, _CHECK_GAMES), RandomAgent("random").bind(game)
    games.seed(games.rows, games.rows)
    games.deal(games.rows)
    for seat in (0, 1) * _CHECK_ROUNDS:
        if len(rows := games.waiting(games.rows, seat)):
            observations, masks = games.observe(rows, seat)
            yield 2 * rows + seat, observations, masks.view(bool)
            player.play(games, rows, seat, limit=1)
