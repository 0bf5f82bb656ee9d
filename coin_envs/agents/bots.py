"""`random`, `greedy` and `cautious`."""

import numpy as np

from ..core.compiling import Array
from ..core.seats import CAUTIOUS, GREEDY, RANDOM, UNLIMITED
from ..core.tables import Tables
from .agent import Agent, Predictor


class _Bot(Agent):
    def play(self, tables: Tables, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        tables.game.loop.play_bot(*tables.arrays(), rows, seat, self.bot, limit)


class RandomAgent(_Bot, Predictor):
    bot = RANDOM

    def _probabilities(self, observations: Array, masks: Array, deterministic: bool) -> Array:
        # It has no likeliest action, so it stays random for SB3's helpers, which ask for determinism by default.
        return np.asarray(masks / masks.sum(axis=1, keepdims=True))


class GreedyAgent(_Bot):
    bot = GREEDY

    def chances(self, tables: Tables, rows: Array, seat: int) -> Array:
        chances = np.zeros((len(rows), tables.game.action_count))
        tables.game.loop.bot_chances(tables.records, tables.game.rules, tables.weights, rows, self.bot, chances)
        return chances


class CautiousAgent(GreedyAgent):
    bot = CAUTIOUS
