"""A seat's beliefs about the secrets of a game, given a model of how its opponent plays.

Both kinds apply Bayes' rule to worlds, which are whole games that fit what the seat has seen: a world's weight is the
likelihood of the opponent's actions in it. `SampledBelief` weighs a sample of worlds, needs only the present position,
and allows that the model may be wrong. `ExactBelief` follows every world from the deal on, and trusts the model.
"""

import numpy as np

from ...core.batch_record import UNLIMITED
from ...core.full_state import lacks_full_state
from ...core.game import Game
from ...core.game_batch import GameBatch
from ...core.jit.compiling import Array
from ...core.memory import games_at_once
from ...core.position import Position
from ..agent import Agent
from .rollouts import decide_once_per_input

MAX_EXACT_WORLDS = 2048
_MAX_SAMPLED_WORLDS = 4096
_GAMES_AT_ONCE = 512

# A sampled belief allows for an opponent that differs from the model, in two ways. The opponent may choose at random
# with this probability at any decision.
_DEVIATION_PROBABILITY = 0.05
# Or the model may not describe the opponent at all. These are the prior log odds of that.
_WRONG_MODEL_LOG_ODDS = 1.0

# An exact belief gives every action at least this probability, so that rounding can't rule out the true world.
_MIN_PROBABILITY = 1e-12


class Belief:
    """A probability distribution over worlds."""

    weights: Array
    """The probability of each world."""

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """Draw indices of worlds by systematic resampling, which gives each world nearly its exact share."""
        points = (np.arange(count) + rng.random()) / count
        return np.asarray(self.weights.cumsum().searchsorted(points).clip(max=len(self.weights) - 1))


class SampledBelief(Belief):
    """A belief by importance sampling. `sample_beliefs` makes them.

    Args:
        seeds: For each world, the seed from which `GameBatch.copy` draws it.
        weights: The probability of each world.
    """

    def __init__(self, seeds: Array, weights: Array) -> None:
        self.seeds = seeds
        self.weights = weights


def can_sample_beliefs(game: Game) -> bool:
    """Whether the game can list the steps that led to a drawn world, which `sample_beliefs` needs."""
    return game.secrets is not None and game.secrets.retrace is not None


def sample_beliefs(
    model: Agent, games: GameBatch, rows: Array, rngs: list[np.random.Generator], draws: int
) -> list[SampledBelief]:
    """Draw worlds from what the seat to act knows, and weigh each by the likelihood of the opponent's play in it.

    Args:
        model: The agent that the opponent is assumed to play like, in a game that `can_sample_beliefs`.
        games: The true games. Their secrets are not read.
        rows: Which of those games. The same seat must be to act in all.
        draws: How many worlds to draw for each row, with that row's generator.
    """
    draws = min(draws, _MAX_SAMPLED_WORLDS)
    seeds = np.concatenate([rng.integers(2**64, size=draws, dtype=np.uint64) for rng in rngs])
    rows = rows.repeat(draws)
    at_once = games_at_once(_GAMES_AT_ONCE, model.memory_size)
    pieces = (slice(start, start + at_once) for start in range(0, len(rows), at_once))
    worlds = (games.copy(rows[piece], seeds[piece], resample=True) for piece in pieces)
    log_ratios = np.concatenate([_replay_opponent(model, each)[1] for each in worlds]).reshape(-1, draws)
    log_weights = np.logaddexp(log_ratios, _WRONG_MODEL_LOG_ODDS)
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    return list(map(SampledBelief, seeds.reshape(-1, draws), weights / weights.sum(axis=1, keepdims=True)))


def draw_worlds(agent: Agent, games: GameBatch, rows: Array, seeds: Array, recall: int = UNLIMITED) -> GameBatch:
    """Draw a world for each row from what the seat to act knows, for the agent to play both seats of.

    The opponent's true memory holds its secrets, so a drawn world starts without it. Where the game can list a world's
    steps, the agent is given the memory that it would have had in the opponent's seat.

    Args:
        games: The true games, with the agent's memory for the seat to act.
        rows: Which of those games. A row may repeat. The same seat must be to act in all.
        recall: The opponent's memory is built from at most this many of the latest turns.
    """
    worlds = games.copy(rows, seeds, resample=True)
    if agent.memory_size and can_sample_beliefs(agent.game):
        opponent = 1 - int(worlds.status["actor"][0])
        replays = _replay_opponent(agent, worlds, int(worlds.status["turn"].min()) - recall)[0]
        memory = replays.memory.read(replays.records, replays.rows, opponent, agent.memory_size)
        worlds.memory.write(worlds.records, worlds.rows, opponent, memory)
    return worlds


def _replay_opponent(model: Agent, worlds: GameBatch, first_turn: int = 0) -> tuple[GameBatch, Array]:
    """Replay each world from its deal, with the model in the seat that is not to act now, from `first_turn` on.

    Returns:
        The replayed games, which hold the model's memory. And for each, the log of how much likelier that seat's
        actions were under the model than under random play.
    """
    game = model.game
    assert game.secrets is not None and game.secrets.retrace is not None
    opponent = 1 - int(worlds.status["actor"][0])
    totals = np.zeros(len(worlds.rows))
    replays = Position(game).games.copy(np.zeros_like(worlds.rows), worlds.rows)
    for steps in game.secrets.retrace(worlds.records["state"], game.rules).T:
        rows = replays.rows[steps >= 0]
        if len(choosing := replays.waiting(rows[replays.status["turn"][rows] >= first_turn], opponent)):
            probabilities = decide_once_per_input(model, replays, choosing, opponent)
            model.remember_actions(replays, choosing, opponent, steps[choosing])
            chosen = probabilities[range(len(choosing)), steps[choosing]]
            legal_count = replays.status["legal_count"][choosing]
            totals[choosing] += np.log((1 - _DEVIATION_PROBABILITY) * chosen * legal_count + _DEVIATION_PROBABILITY)
        game.loop.advance_rows(replays.records, game.rules, rows, steps[rows])
    return replays, totals


class ExactBelief(Belief):
    """The posterior over every world that fits what a seat has seen.

    It is told only the public steps and the seat's own observations, so it can't depend on a secret.

    Args:
        agent: The seat's opponent, in a game that has `secrets`.
        seat: The seat that holds the belief.
        rng: The generator for merging worlds when there are more than `MAX_EXACT_WORLDS`.

    Attributes:
        view: The rules in the observation mode that `update` takes.
        worlds: The worlds, each with the memory that the agent would have there in either seat.
    """

    def __init__(self, agent: Agent, seat: int, rng: np.random.Generator) -> None:
        assert agent.game.secrets is not None
        self.agent = agent
        self.seat = seat
        self.rng = rng
        self.view = agent.game.with_observation(agent.game.secrets.mode)
        self.worlds = Position(agent.game).games
        self.weights = np.ones(1)

    def update(self, step: int | None, observation: Array) -> None:
        """Follow the game by one action or chance outcome.

        Args:
            step: That step, or None if it was hidden from the seat. Each world then branches on every possible step.
            observation: What the seat sees after the step, in the mode of `view`.
        """
        worlds = self.worlds
        agent = self.agent
        position = Position.at(worlds, 0)  # The seat to act and the legal steps are the same in every world.
        options = position.legal_actions() if step is None else [step]
        rows = np.repeat(worlds.rows, len(options))
        steps = np.tile(options, len(worlds.rows))
        weights = self.weights[rows]
        if position.seat == 1 - self.seat:
            probabilities = agent.action_probabilities(worlds, worlds.rows, position.seat, remember=True)
            weights *= np.maximum(probabilities[rows, steps], _MIN_PROBABILITY)
        elif position.seat == self.seat:
            agent.remember(worlds, worlds.rows, position.seat)  # In roll-outs, the agent plays this seat too.
        self._keep(rows, weights)
        if position.seat >= 0:
            agent.remember_actions(self.worlds, self.worlds.rows, position.seat, steps)
        agent.game.loop.advance_rows(self.worlds.records, agent.game.rules, self.worlds.rows, steps)
        fits = (self.worlds.observe(self.worlds.rows, self.seat, self.view)[0] == observation).all(axis=1)
        self._keep(fits.nonzero()[0], self.weights[fits])
        if len(self.weights) > MAX_EXACT_WORLDS:
            self._merge()

    def _keep(self, rows: Array, weights: Array) -> None:
        if not np.array_equal(rows, self.worlds.rows):
            self.worlds = self.worlds.copy(rows, np.zeros(len(rows), np.uint64))
        self.weights = np.maximum(weights / weights.sum(), np.finfo(float).tiny)

    def _merge(self) -> None:
        """Merge the worlds that reached the same position by different hidden steps into one, drawn by weight."""
        worlds = self.worlds
        if lacks_full_state(worlds.game):
            states = np.frombuffer(worlds.records["state"].tobytes(), np.uint8).reshape(len(worlds.rows), -1)
        else:
            states = worlds.full_states(worlds.rows)  # A state record may also hold the steps that led to it.
        positions = np.unique(states, axis=0, return_inverse=True)[1].ravel()
        # After a sort by exponential noise over weight, each position's first world is a draw in proportion to weight.
        order = np.argsort(np.log(self.rng.exponential(size=len(positions))) - np.log(self.weights))
        self._keep(order[np.unique(positions[order], return_index=True)[1]], np.bincount(positions, self.weights))
