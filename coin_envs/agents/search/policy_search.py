"""`search:N:AGENT`: an agent's policy, shifted towards the actions that do best in roll-outs of that agent.

Candidates are sampled with Gumbel noise and narrowed by sequential halving, as at the root of the search in Danihelka
et al., "Policy improvement by planning with Gumbel" (ICLR 2022). Plain roll-outs take the place of the tree below it.
"""

import functools
import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ...core.batch_record import UNLIMITED
from ...core.game import Game
from ...core.game_batch import GameBatch
from ...core.jit.compiling import Array
from ...core.memory import games_at_once
from ...version import __version__
from ..agent import Agent, digest_of
from ..blueprint import Blueprint
from .beliefs import SampledBelief, can_sample_beliefs, draw_worlds, sample_beliefs
from .halving import CLEAR_LEAD, Round, sequential_halving
from .rollouts import balanced_dice, play_weighted, roll_out

_ROLLOUTS_AT_ONCE = 2**14
_ROLLOUTS_PER_CANDIDATE = 24
_MAX_CANDIDATES = 32
# Roll-outs stop after one turn of the opponent's. Longer ones cost more, and their dice hide the actions' differences.
_HORIZON = 1
# Roll-outs favour the guide's likelier actions, which lowers their variance and lets more of them share positions.
_SHARPNESS = 4.0
# No action's logit starts more than this far behind the highest, so that roll-outs can overrule a confident guide.
_MAX_LOGIT_GAP = 1.5
# An advantage of this much reward adds 1 to an action's logit, if the advantage is known exactly.
_TEMPERATURE = 0.01
# The temperature rises by this much for each unit of variance in the mean returns, so noisy returns count for less.
_TEMPERATURE_PER_VARIANCE = 5.0
# One pseudo-draw with this variance keeps a few equal returns from looking like certainty.
_PRIOR_VARIANCE = 0.1
# Logits that were raised to the largest gap keep this fraction of their original value, and so keep their order.
_TIE_BREAK = 1e-6
_MIN_PROBABILITY = 1e-30


class PolicySearchAgent(Agent):
    """Compares its guide's likeliest actions by roll-outs, in worlds that fit what its seat knows.

    The guide proposes the actions, and plays both seats in the roll-outs. `budget` is about the most roll-outs for one
    decision.
    """

    def __init__(self, blueprint: Blueprint, guide: Agent) -> None:
        guide.require_probabilities()
        super().__init__(replace(guide.blueprint, name=blueprint.name, rollouts=blueprint.rollouts), guide.game)
        self.budget = blueprint.rollouts
        self.guide = guide

    def for_game(self, game: Game) -> Self:
        return type(self)(self.blueprint, self.guide.for_game(game))

    @property
    def trained_with(self) -> dict[str, Any]:
        return self.guide.trained_with

    @property
    def memory_size(self) -> int:
        return self.guide.memory_size

    @property
    def digest(self) -> str | None:
        # These two phrases are part of published hashes, so they must not change.
        method = "reading and roll-outs" if can_sample_beliefs(self.game) else "roll-outs"
        if self.memory_size and can_sample_beliefs(self.game):
            method += " with the opponent's memory"
        return self.guide.digest and digest_of(method, __version__, self.budget, self.guide.digest)

    def remember(self, games: GameBatch, rows: Array, seat: int) -> None:
        self.guide.remember(games, rows, seat)

    def remember_actions(self, games: GameBatch, rows: Array, seat: int, actions: Array) -> None:
        self.guide.remember_actions(games, rows, seat, actions)

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        at_once = max(1, games_at_once(_ROLLOUTS_AT_ONCE, self.memory_size) // self.budget)
        for _ in range(limit):
            if not len(rows := games.waiting(rows, seat)):
                return
            for some in np.split(rows, range(at_once, len(rows), at_once)):
                chosen = np.eye(self.game.action_count)[self._search(games, some, seat)]
                self.remember(games, some, seat)
                play_weighted(self, games, some, seat, chosen)

    def _search(self, games: GameBatch, rows: Array, seat: int) -> Array:
        """Choose an action for each game. Every random choice for a game follows from that game's own seed."""
        rngs = [np.random.default_rng(games.draw_seed(row, seat)) for row in rows.tolist()]
        logits = self._noisy_logits(games, rows, seat, rngs)
        rounds = self._rounds()
        actions = np.argsort(-logits, axis=1, kind="stable")[:, : 2 ** len(rounds)]
        is_legal = np.isfinite(np.take_along_axis(logits, actions, axis=1))
        # A belief is costly, so none is formed in a game with only one legal action.
        beliefs: dict[int, SampledBelief] = {}
        with_choice = np.flatnonzero(is_legal.sum(axis=1) > 1).tolist()
        if with_choice and can_sample_beliefs(self.game):
            sampled = sample_beliefs(self.guide, games, rows[with_choice], [rngs[n] for n in with_choice], self.budget)
            beliefs = dict(zip(with_choice, sampled, strict=True))
        sample = functools.partial(self._sample_returns, games, rows, rngs, beliefs)
        return sequential_halving(actions, is_legal, rounds, sample, functools.partial(_judge, logits))

    def _rounds(self) -> list[Round]:
        """Share the budget equally among rounds that each halve the candidates, from a power of two down to one."""
        faces = len(self.game.die)
        count = int(math.log2(max(2, min(_MAX_CANDIDATES, self.budget // _ROLLOUTS_PER_CANDIDATE))))
        rounds = []
        for candidates in (2**rounds_left for rounds_left in range(count, 0, -1)):
            draws = max(1, self.budget // (count * candidates))
            if draws > faces:
                draws -= draws % faces  # The dice can be balanced exactly only over a multiple of their faces.
            rounds.append(Round(draws, survivors=candidates // 2))
        return rounds

    def _noisy_logits(self, games: GameBatch, rows: Array, seat: int, rngs: list[np.random.Generator]) -> Array:
        """Add Gumbel noise to the guide's logits, so that the highest is a sample of its policy. Illegal is -inf."""
        logits = np.log(self.guide.action_probabilities(games, rows, seat) + _MIN_PROBABILITY)
        logits += [rng.gumbel(size=logits.shape[1]) for rng in rngs]
        logits = np.maximum(logits, logits.max(axis=1, keepdims=True) - _MAX_LOGIT_GAP) + _TIE_BREAK * logits
        return np.where(games.observe(rows, seat, self.game)[1], logits, -np.inf)

    def _sample_returns(
        self,
        games: GameBatch,
        rows: Array,
        rngs: list[np.random.Generator],
        beliefs: dict[int, SampledBelief],
        actions: Array,
        is_racing: Array,
        draws: int,
    ) -> Array:
        """Roll out each racing candidate `draws` times. A game's candidates share each draw's world and dice."""
        undecided = np.flatnonzero(is_racing.any(axis=1)).tolist()
        seeds = np.concatenate([rngs[game].integers(2**64, size=(draws, 2), dtype=np.uint64) for game in undecided])
        world_seeds, rollout_seeds = seeds.T
        if beliefs:
            drawn = [beliefs[game].seeds[beliefs[game].draw(rngs[game], draws)] for game in undecided]
            world_seeds = np.concatenate(drawn)
        dice = np.concatenate([balanced_dice(rngs[game], draws, len(self.game.die)) for game in undecided])
        worlds = draw_worlds(self.guide, games, rows[undecided].repeat(draws), world_seeds)
        # This lists, for each racing candidate in turn, the rows of its game's worlds.
        tried = (is_racing[undecided].nonzero()[0][:, None] * draws + np.arange(draws)).ravel()
        first_actions = actions[is_racing].repeat(draws)
        returns = roll_out(
            self.guide, worlds, tried, first_actions, rollout_seeds[tried], _HORIZON, dice[tried], _SHARPNESS
        )
        return returns.reshape(-1, draws)


def _judge(logits: Array, actions: Array, is_racing: Array, returns: Array) -> tuple[Array, Array]:
    """Score each candidate by its logit plus its mean advantage over a temperature, and say which are near the best."""
    draws = returns.shape[2]
    counts = np.maximum(is_racing.sum(axis=1, keepdims=True), 2)
    returns = returns * is_racing[..., None]
    # Subtracting the mean of a draw's candidates cancels the luck that they share.
    advantages = (returns - returns.sum(axis=1, keepdims=True) / counts[..., None]) * is_racing[..., None]
    variance = (advantages.var(axis=2).sum(axis=1, keepdims=True) / (counts - 1) + _PRIOR_VARIANCE / draws) / draws
    temperature = _TEMPERATURE + _TEMPERATURE_PER_VARIANCE * variance
    priors = np.where(is_racing, np.take_along_axis(logits, actions, axis=1), -np.inf)
    scores = priors + advantages.mean(axis=2) / temperature
    margins = CLEAR_LEAD * np.sqrt(2 * variance) / temperature
    return scores, scores >= scores.max(axis=1, keepdims=True) - margins
