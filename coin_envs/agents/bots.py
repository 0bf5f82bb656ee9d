"""`random`, `greedy` and `cautious`."""

import numpy as np

from ..core.batch_record import CAUTIOUS, GREEDY, RANDOM, UNLIMITED
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..version import __version__
from .agent import Agent, digest_of
from .policy import PolicyAgent

_SPECS = {RANDOM: "random", GREEDY: "greedy", CAUTIOUS: "cautious"}


class _Bot(Agent):
    @property
    def digest(self) -> str:
        return digest_of(_SPECS[self.bot], __version__)

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        games.game.loop.play_bot(*games.arrays(), rows, seat, self.bot, limit)


class RandomAgent(_Bot, PolicyAgent):
    bot = RANDOM

    @property
    def samples(self) -> bool:
        return True

    def decide(self, observations: Array, action_masks: Array, memory: Array) -> tuple[Array, Array]:
        return action_masks / np.sum(action_masks, axis=1, keepdims=True), memory

    def _legal_decision(self, observations: Array, masks: Array, memory: Array, likeliest: bool) -> tuple[Array, Array]:
        # It has no likeliest action, so it stays random for SB3's helpers, which ask for determinism by default.
        return self.decide(observations, masks, memory)


class GreedyAgent(_Bot):
    bot = GREEDY
    gives_probabilities = True

    def action_probabilities(self, games: GameBatch, rows: Array, seat: int, remember: bool = False) -> Array:
        probabilities = np.zeros((len(rows), games.game.action_count))
        games.game.loop.bot_probabilities(games.records, games.game.rules, games.weights, rows, self.bot, probabilities)
        return probabilities


class CautiousAgent(GreedyAgent):
    bot = CAUTIOUS
