"""A seat's exact odds on the secrets of a game, given how its opponent is known to play."""

import numpy as np

from ..agents.agent import Agent
from ..agents.rollouts import balanced_draws
from ..core.jit.compiling import Array
from ..core.position import Position

MAX_WORLDS = 2048

_LEAST_PROBABILITY = 1e-12  # Of an action, so that rounding in the agent can't rule the true game out


class Posterior:
    """Every game that fits what a seat has seen, weighted by the chance that the agent would have played it so.

    It is told only public steps and the seat's own observations, so it can hold no secret.

    Args:
        agent: The seat's opponent, bound to a game that has `secrets`.
        seat: Whose odds these are.
        rng: For drawing games, and for thinning them out if they pass `MAX_WORLDS`.

    Attributes:
        worlds: The games, each with the memory that the agent would have there in either seat.
        weights: Their probabilities.
    """

    def __init__(self, agent: Agent, seat: int, rng: np.random.Generator) -> None:
        assert agent.game.secrets is not None
        self.agent, self.seat, self.rng = agent, seat, rng
        self.view = agent.game.with_observation(agent.game.secrets.mode)
        self.worlds, self.weights = Position(agent.game).games, np.ones(1)

    def update(self, step: int | None, observation: Array) -> None:
        """Follow the game by one action or chance outcome.

        Args:
            step: That step, or None if it was hidden from the seat.
            observation: What the seat sees after it, in the mode of `view`.
        """
        worlds, agent = self.worlds, self.agent
        position = Position.at(worlds, 0)  # Who acts, and what is legal, is the same in every world
        options = position.legal_actions() if step is None else [step]
        rows, steps = np.repeat(worlds.rows, len(options)), np.tile(options, len(worlds.rows))
        weights = self.weights[rows]
        if position.seat == 1 - self.seat:
            probabilities = agent.action_probabilities(worlds, worlds.rows, position.seat, remember=True)
            weights *= np.maximum(probabilities[rows, steps], _LEAST_PROBABILITY)
        elif position.seat == self.seat and getattr(agent, "memory_size", 0) > 0:
            agent.action_probabilities(worlds, worlds.rows, position.seat, remember=True)
        self._keep(rows, weights)
        agent.game.loop.advance_rows(self.worlds.records, agent.game.rules, self.worlds.rows, steps)
        fits = (self.worlds.observe(self.worlds.rows, self.seat, self.view)[0] == observation).all(axis=1)
        self._keep(fits.nonzero()[0], self.weights[fits])
        if len(self.weights) > MAX_WORLDS:
            self._thin()

    def draw(self, count: int) -> Array:
        """Draw worlds by their weights.

        Args:
            count: How many.

        Returns:
            Their rows in `worlds`.
        """
        return balanced_draws(self.rng, self.weights, count)

    def _keep(self, rows: Array, weights: Array) -> None:
        if not np.array_equal(rows, self.worlds.rows):
            self.worlds = self.worlds.copy(rows, np.zeros(len(rows), np.uint64))
        self.weights = np.maximum(weights / weights.sum(), np.finfo(float).tiny)

    def _thin(self) -> None:
        """Of the worlds that reached one position by different secrets, one drawn by weight stands for all."""
        kinds = np.unique(self.worlds.full_states(self.worlds.rows), axis=0, return_inverse=True)[1].ravel()
        order = np.argsort(np.log(self.rng.exponential(size=len(kinds))) - np.log(self.weights))
        self._keep(order[np.unique(kinds[order], return_index=True)[1]], np.bincount(kinds, self.weights))
