"""A local best response: an opponent that reads an agent's play, and picks each action by roll-outs of that agent."""

import dataclasses
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..agents.rollouts import balanced_dice, best_action, roll_out
from ..core.batch_record import UNLIMITED
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.position import Position
from ..utils.jobs import run_jobs
from ..version import __version__
from .intervals import pair_scores, score_interval
from .pairs import pair_seeds
from .posterior import Posterior

HORIZON = 2
_MEASURING_DRAWS = 128
_PAIRS_A_JOB = 4
_AGREEMENT_LEVEL = 0.999  # So that the check cries wolf in one run of a thousand


@dataclass(frozen=True, kw_only=True)
class LocalBestResponse:
    """What a local best response took from an agent. A true best response takes at least as much.

    Attributes:
        id: The env id.
        options: Its rule options.
        agent: The agent's name.
        agent_hash: A hash of what decides its play; None for a user's code.
        sampled: False if it always took its likeliest action.
        games: How many were played.
        rollouts: The most roll-outs that an action got at one decision.
        seed: Of the games and the roll-outs.
        score: The response's match score, estimated by the sum of its actions' advantages.
        low: The lower end of that score's 95% interval.
        high: Its upper end.
        exploitability: The same as a reward per game: `2 * score - 1`.
        counted_score: The same score, estimated by counting wins.
        counted_low: The lower end of its wider interval.
        counted_high: Its upper end.
        estimates_agree: False if the two scores differ by more than chance explains.
        lower_bound: Always True.
        version: Of this package.
    """

    id: str
    options: dict[str, Any]
    agent: str
    agent_hash: str | None
    sampled: bool | None
    games: int
    rollouts: int
    seed: int
    score: float
    low: float
    high: float
    exploitability: float
    counted_score: float
    counted_low: float
    counted_high: float
    estimates_agree: bool
    lower_bound: bool = True
    version: str = __version__

    def to_dict(self) -> dict[str, Any]:
        """The fields, for JSON.

        Returns:
            A dict of them by name.
        """
        return dataclasses.asdict(self)


class Responder:
    """One seat of one game. All that it knows of the game comes through `posterior.update`.

    Args:
        agent: Its opponent.
        seat: Its own.
        draws: The most roll-outs for an action at one decision.
        rng: For its roll-outs.
    """

    def __init__(self, agent: Agent, seat: int, draws: int, rng: np.random.Generator) -> None:
        self.agent, self.seat, self.draws, self.rng = agent, seat, draws, rng
        self.posterior = Posterior(agent, seat, rng)

    def choose(self) -> int:
        """Decide, when it is to act.

        Returns:
            The action that does best if the agent plays both seats from then on.
        """

        def returns_of(actions: Array, count: int) -> Array:
            return self._returns(np.repeat(actions[:, None], count, axis=1), HORIZON)

        return best_action(np.array(Position.at(self.posterior.worlds, 0).legal_actions()), self.draws, returns_of)

    def advantage(self, action: int) -> float:
        """Estimate an action's gain without bias: on new roll-outs, which go on to the end of the game.

        Args:
            action: A legal action, when it is to act.

        Returns:
            The reward to expect from it, less that from the agent's own choice here.
        """
        worlds = self.posterior.worlds
        others = self.agent.action_probabilities(worlds, worlds.rows[:1], self.seat)[0]
        others[action] = 0  # Where the agent would choose the same, the gain is known to be none
        if not (count := math.ceil(_MEASURING_DRAWS * others.sum())):
            return 0.0
        instead = self.rng.choice(len(others), count, p=others / others.sum())
        chosen, usual = self._returns(np.array([np.full(count, action), instead])).mean(axis=1)
        return float(others.sum() * (chosen - usual))

    def _returns(self, actions: Array, horizon: int = UNLIMITED) -> Array:
        """Each column of actions is tried in one world, with the same dice."""
        (tries, count), worlds = actions.shape, self.posterior.worlds
        rows, seeds = self.posterior.draw(count), np.asarray(self.rng.integers(2**64, size=count, dtype=np.uint64))
        dice = balanced_dice(self.rng, count, len(self.agent.game.die))
        rows, seeds, dice = (each.repeat(tries, axis=0) for each in (rows, seeds, dice))
        returns = roll_out(self.agent, worlds, rows, actions.T.ravel(), seeds, horizon, dice)
        return returns.reshape(count, tries).T


def play_game(games: GameBatch, responder: Responder) -> tuple[float, float]:
    """Let the responder and its agent play a game to the end.

    Args:
        games: A batch of one game, with logs, that has just been dealt.
        responder: New to this game.

    Returns:
        The responder's reward, and the sum of its actions' advantages.
    """
    seat, posterior, secrets = responder.seat, responder.posterior, games.game.secrets
    assert secrets is not None
    position, told, advantages = Position(posterior.view), 0, 0.0
    while (actor := games.status["actor"][0]) >= 0:
        if actor != seat:
            responder.agent.play(games, games.rows, 1 - seat)
            continue
        for step in games.steps(0)[told:]:
            is_hidden = secrets.hides_step(position.state, seat)
            position.advance(step)
            posterior.update(None if is_hidden else step, position.observe(seat))
            told += 1
        action = responder.choose()
        advantages += responder.advantage(action)
        games.play_action(0, action)
    return Position.at(games, 0).reward(seat), advantages


def _play_pairs(agent: Agent, seeds: Array, draws: int) -> Array:
    """Rewards and sums of advantages, of shape (pairs, seats, 2). A pair depends on its seed alone."""
    games = GameBatch(agent.game, 1, logs=True)
    results = np.empty((len(seeds), 2, 2))
    for pair, seat in np.ndindex(len(seeds), 2):
        games.seed(games.rows, seeds[pair : pair + 1])
        games.deal(games.rows)
        rng = np.random.default_rng([int(seeds[pair]), seat])
        results[pair, seat] = play_game(games, Responder(agent, seat, draws, rng))
    return results


def local_best_response(
    agent: Agent, pairs: int, draws: int, seed: int, jobs: int, progress: Callable[[int, int], None] | None
) -> LocalBestResponse:
    """Score a local best response against an agent.

    Over a game, the advantages of the response's actions add up to what it gains over the agent's play against itself,
    which is worth nothing once seats are exchanged. That sum leaves out the luck of the dice, so it varies far less.

    Args:
        agent: Gives probabilities, and is bound to a game that has `secrets`.
        pairs: Of games with the same deal and dice, and the seats exchanged.
        draws: The most roll-outs for an action at one decision.
        seed: Of the games and the roll-outs.
        jobs: Worker processes. The result is the same for any number.
        progress: Told how many games have been played, and how many there are.

    Returns:
        Both estimates of the response's score.
    """
    seeds = pair_seeds(seed, pairs)
    work = ((agent, seeds[start : start + _PAIRS_A_JOB], draws) for start in range(0, pairs, _PAIRS_A_JOB))
    parts = []
    for part in run_jobs(_play_pairs, work, jobs):
        parts.append(part)
        if progress is not None:
            progress(2 * min(pairs, len(parts) * _PAIRS_A_JOB), 2 * pairs)
    counted, summed = pair_scores(np.concatenate(parts).transpose(2, 0, 1))
    score = float(summed.mean().clip(0, 1))
    (low, high), (counted_low, counted_high) = score_interval(summed), score_interval(counted)
    gap_low, gap_high = score_interval((1 + summed - counted) / 2, _AGREEMENT_LEVEL)  # Equal scores give a half
    if not (agree := gap_low <= 1 / 2 <= gap_high):
        warnings.warn(
            f"the sum of advantages gives {score:.3f} but counting wins gives {counted.mean():.3f}. Try another seed;"
            f" if they differ again, {agent.name!r} depends on more than its observations and memory",
            stacklevel=3,
        )
    return LocalBestResponse(
        id=agent.game.id,
        options=agent.game.options,
        agent=agent.name,
        agent_hash=agent.digest,
        sampled=agent.samples,
        games=2 * pairs,
        rollouts=draws,
        seed=seed,
        score=score,
        low=min(low, score),
        high=max(high, score),
        exploitability=2 * score - 1,
        counted_score=float(counted.mean()),
        counted_low=counted_low,
        counted_high=counted_high,
        estimates_agree=agree,
    )
