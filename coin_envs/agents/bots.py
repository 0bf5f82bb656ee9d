"""`random`, `greedy` and `cautious`."""

import numpy as np

from ..core.batch_record import CAUTIOUS, GREEDY, RANDOM, UNLIMITED
from ..core.compiling import Array
from ..core.game_batch import GameBatch
from .agent import Agent, Predictor


class _Bot(Agent):
    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        games.game.loop.play_bot(*games.arrays(), rows, seat, self.bot, limit)


class RandomAgent(_Bot, Predictor):
    bot = RANDOM

    def _probabilities(self, observations: Array, masks: Array, deterministic: bool) -> Array:
        # It has no likeliest action, so it stays random for SB3's helpers, which ask for determinism by default.
        return np.asarray(masks / masks.sum(axis=1, keepdims=True))


class GreedyAgent(_Bot):
    bot = GREEDY

    def action_probabilities(self, games: GameBatch, rows: Array, seat: int) -> Array:
        probabilities = np.zeros((len(rows), games.game.action_count))
        games.game.loop.bot_probabilities(games.records, games.game.rules, games.weights, rows, self.bot, probabilities)
        return probabilities


class CautiousAgent(GreedyAgent):
    bot = CAUTIOUS
