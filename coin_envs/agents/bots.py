"""The built-in bots `random`, `greedy` and `cautious`. Each game's compiled code defines the last two."""

import numpy as np

from ..compat import old_names_in
from ..core.batch_record import CAUTIOUS, GREEDY, RANDOM, UNLIMITED
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..version import __version__
from .agent import Agent, digest_of
from .policy import PolicyAgent

__getattr__ = old_names_in(__name__)

GAME_BOTS = {"greedy": GREEDY, "cautious": CAUTIOUS}
"""The number by which the compiled loop knows each of the bots that a game defines."""


class BotAgent(Agent):
    """A bot that the game defines. It reads the game's state and not an observation, so it has no `predict`.

    Args:
        spec: A key of `GAME_BOTS`.
    """

    gives_probabilities = True

    def __init__(self, spec: str) -> None:
        super().__init__(spec)
        self.spec = spec
        self.bot = GAME_BOTS[spec]

    @property
    def digest(self) -> str:
        return digest_of(self.spec, __version__)

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        games.game.loop.play_bot(*games.arrays(), rows, seat, self.bot, limit)

    def action_probabilities(self, games: GameBatch, rows: Array, seat: int, remember: bool = False) -> Array:
        probabilities = np.zeros((len(rows), games.game.action_count))
        games.game.loop.bot_probabilities(games.records, games.game.rules, games.weights, rows, self.bot, probabilities)
        return probabilities


class RandomAgent(PolicyAgent):
    """Plays every legal action with equal probability."""

    bot = RANDOM

    @property
    def samples(self) -> bool:
        return True

    @property
    def digest(self) -> str:
        return digest_of("random", __version__)

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        games.game.loop.play_bot(*games.arrays(), rows, seat, RANDOM, limit)

    def decide(self, observations: Array, action_masks: Array, memory: Array) -> tuple[Array, Array]:
        return action_masks / np.sum(action_masks, axis=1, keepdims=True), memory

    def _masked_decision(self, observations: Array, masks: Array, memory: Array, argmax: bool) -> tuple[Array, Array]:
        # SB3's evaluation helpers ask for deterministic play by default. That would always pick the first legal action.
        return self.decide(observations, masks, memory)
