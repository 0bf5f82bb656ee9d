"""`search:N:AGENT`: an agent's policy, shifted towards the actions that do best in roll-outs of that agent."""

import copy
import math
from typing import Self

import numpy as np

from ..core.batch_record import UNLIMITED
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..version import __version__
from .agent import Agent, digest_of
from .reading import Reading, can_read, read_opponents
from .rollouts import balanced_dice, roll_out

_HORIZON = 1  # A longer one costs more, and its dice drown the differences between actions
_SHARPNESS = 4.0  # Roll-outs that keep to the likelier actions vary less, and share more of their positions
_ROLLOUTS_AT_ONCE = 2**14
_ROLLOUTS_PER_CANDIDATE = 24
_MOST_CANDIDATES = 32
_MOST_BEHIND = 1.5  # However sure the guide is, no action's logit starts further behind the first
_TEMPERATURE = 0.01  # A lead of this much reward adds 1 to an action's logit, if it is known exactly
_CAUTION = 5.0  # What the temperature gains for each unit of variance in the mean returns
_PRIOR_VARIANCE = 0.1  # Of one made-up draw, so that a short run of equal luck doesn't look like certainty
_CLEAR_LEAD = 2.0  # In standard errors
_TIE_BREAK = 1e-6
_TINY = 1e-30


class PolicySearchAgent(Agent):
    """Races its agent's likeliest actions by roll-outs from games that fit what its seat knows.

    Args:
        name: Its name.
        budget: About the most roll-outs for one decision.
        guide: An agent that gives probabilities.
    """

    def __init__(self, name: str, budget: int, guide: Agent) -> None:
        super().__init__(name)
        self.budget, self.guide = budget, guide

    def bind(self, game: Game) -> Self:
        agent = copy.copy(self)
        agent.guide = self.guide.bind(game)
        agent.guide.deterministic = False  # Or it would offer no second action to try
        agent.game = agent.guide.game
        return agent

    def with_observation(self, mode: str) -> Self:
        agent = super().with_observation(mode)
        agent.guide = self.guide.with_observation(mode)
        return agent

    def frozen(self) -> Self:
        agent = super().frozen()
        agent.guide = self.guide.frozen()
        return agent

    @property
    def digest(self) -> str | None:
        method = "reading and roll-outs" if hasattr(self, "game") and can_read(self.game) else "roll-outs"
        return self.guide.digest and digest_of(method, __version__, self.budget, self.guide.digest)

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        at_once = max(1, _ROLLOUTS_AT_ONCE // self.budget)
        for _ in range(limit):
            if not len(rows := games.waiting(rows, seat)):
                return
            for some in np.split(rows, range(at_once, len(rows), at_once)):
                chosen = np.eye(self.game.action_count)[self._race(games, some, seat)]
                if getattr(self.guide, "memory_size", 0):
                    self.guide.action_probabilities(games, some, seat, remember=True)
                games.game.loop.play_probabilities(*games.arrays(), some, chosen)

    def _race(self, games: GameBatch, rows: Array, seat: int) -> Array:
        """An action for each game, by sequential halving. All that is random in a game follows from its own seed."""
        rngs = [np.random.default_rng(games.draw_seed(row, seat)) for row in rows.tolist()]
        logits = self._noisy_logits(games, rows, seat, rngs)
        readings = read_opponents(self.guide, games, rows, rngs, self.budget) if can_read(self.game) else None
        most = min(_MOST_CANDIDATES, self.budget // _ROLLOUTS_PER_CANDIDATE)
        rounds = int(math.log2(max(2, most)))
        actions = np.argsort(-logits, axis=1, kind="stable")[:, : 2**rounds]
        logits, returns = np.take_along_axis(logits, actions, axis=1), np.zeros((*actions.shape, 0))
        for candidates in (2**left for left in range(rounds, 0, -1)):
            racing = np.isfinite(logits)
            racing &= racing.sum(axis=1, keepdims=True) > 1
            if not racing.any():
                break
            draws = max(1, self.budget // (rounds * candidates))
            found = self._returns(games, rows, rngs, readings, actions, racing, draws)
            returns = np.concatenate([returns, found], axis=2)
            scores, margins = _scores(logits, returns, racing)
            logits = np.where(scores >= scores.max(axis=1, keepdims=True) - margins, logits, -np.inf)
            kept = np.arange(len(rows))[:, None], np.argsort(-scores, axis=1, kind="stable")[:, : candidates // 2]
            actions, logits, returns = actions[kept], logits[kept], returns[kept]
        return actions[:, 0]

    def _noisy_logits(self, games: GameBatch, rows: Array, seat: int, rngs: list[np.random.Generator]) -> Array:
        """The guide's logits with Gumbel noise, so that the highest is a sample of its policy. Illegal is -infinity."""
        logits = np.log(self.guide.action_probabilities(games, rows, seat) + _TINY)
        logits += [rng.gumbel(size=logits.shape[1]) for rng in rngs]
        logits = np.maximum(logits, logits.max(axis=1, keepdims=True) - _MOST_BEHIND) + _TIE_BREAK * logits
        return np.where(games.observe(rows, seat, self.game)[1], logits, -np.inf)

    def _returns(
        self, games: GameBatch, rows: Array, rngs: list[np.random.Generator], readings: list[Reading] | None,
        actions: Array, racing: Array, draws: int,
    ) -> Array:  # fmt: skip
        """Of shape (games, candidates, draws). A game's candidates share each draw's secrets and dice."""
        faces, undecided = len(self.game.die), np.flatnonzero(racing.any(axis=1))
        draws -= draws % faces if draws > faces else 0
        seeds = np.concatenate([rngs[game].integers(2**64, size=(draws, 2), dtype=np.uint64) for game in undecided])
        if readings is not None:
            seeds[:, 0] = np.concatenate([readings[game].draw(rngs[game], draws) for game in undecided])
        dice = np.concatenate([balanced_dice(rngs[game], draws, faces) for game in undecided])
        worlds = games.copy(rows[undecided].repeat(draws), seeds[:, 0], resample=True)
        tried = (racing[undecided].nonzero()[0][:, None] * draws + np.arange(draws)).ravel()
        found = roll_out(
            self.guide, worlds, tried, actions[racing].repeat(draws), seeds[tried, 1], _HORIZON, dice[tried], _SHARPNESS
        )
        returns = np.zeros((*actions.shape, draws))
        returns[racing] = found.reshape(-1, draws)
        return returns


def _scores(logits: Array, returns: Array, racing: Array) -> tuple[Array, Array]:
    """The shifted logits, and for each game the lead in them that luck can't explain. Noisy returns shift them less."""
    draws, counts = returns.shape[2], np.maximum(racing.sum(axis=1, keepdims=True), 2)
    returns = returns * racing[..., None]
    leads = (returns - returns.sum(axis=1, keepdims=True) / counts[..., None]) * racing[..., None]
    variance = (leads.var(axis=2).sum(axis=1, keepdims=True) / (counts - 1) + _PRIOR_VARIANCE / draws) / draws
    temperature = _TEMPERATURE + _CAUTION * variance
    return logits + leads.mean(axis=2) / temperature, _CLEAR_LEAD * np.sqrt(2 * variance) / temperature
