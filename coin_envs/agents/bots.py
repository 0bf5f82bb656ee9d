"""The built-in bots `random`, `greedy` and `cautious`. Each game's compiled code defines the last two."""

import numpy as np

from ..compat import old_names_in
from ..core.batch_record import CAUTIOUS, GREEDY, RANDOM, UNLIMITED
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..utils import checks
from ..version import __version__
from .agent import digest_of
from .blueprint import Blueprint
from .policy import PolicyAgent

__getattr__ = old_names_in(__name__)

GAME_BOTS = {"greedy": GREEDY, "cautious": CAUTIOUS}
"""The number by which the compiled loop knows each of the bots that a game defines."""


class BotAgent(PolicyAgent):
    """A bot that the compiled loop plays from the game's state. `decide` rebuilds that state from observations."""

    def __init__(self, blueprint: Blueprint, game: Game) -> None:
        super().__init__(blueprint, game)
        self.spec: str = blueprint.content
        self.bot = RANDOM if self.spec == "random" else GAME_BOTS[self.spec]
        if self.bot != RANDOM and not game.functions.defines(self.spec):
            raise ValueError(
                f"{game.id} defines no {self.spec} bot: name another agent, such as random, or pass {self.spec}= to the"
                " game's GameFunctions"
            )

    @property
    def samples(self) -> bool:
        return True

    @property
    def digest(self) -> str:
        return digest_of(self.spec, __version__)

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        games.play_bot(rows, seat, self.bot, limit)

    def action_probabilities(self, games: GameBatch, rows: Array, seat: int, remember: bool = False) -> Array:
        if self.bot == RANDOM:
            return super().action_probabilities(games, rows, seat)
        probabilities = np.zeros((len(rows), games.game.action_count))
        games.game.loop.bot_probabilities(games.records, games.game.rules, games.weights, rows, self.bot, probabilities)
        return probabilities

    def decide(self, observations: Array, action_masks: Array, memory: Array) -> tuple[Array, Array]:
        game = self.game
        masks = np.asarray(action_masks, bool)
        if self.bot == RANDOM:
            return masks / masks.sum(axis=1, keepdims=True), memory
        if game.observation != game.modes[0]:
            raise ValueError(
                f"{self.spec} reads only observation={game.modes[0]!r}: load it without observation=, and pass it"
                f" batch.observe(seat, {game.modes[0]!r})"
            )
        observations = checks.array("observations", observations).astype(np.float32)
        shapes = (len(masks), *game.layout.shape), (len(masks), game.action_count)
        if (observations.shape, masks.shape) != shapes or not masks.any(axis=1).all():
            raise ValueError(f"{self.spec} takes observations and masks of the shapes {shapes}, with no empty mask")
        games = games_for_bots(game, observations, masks)
        return self.action_probabilities(games, games.rows, 0), memory

    def _masked_decision(self, observations: Array, masks: Array, memory: Array, argmax: bool) -> tuple[Array, Array]:
        # SB3's evaluation helpers ask for deterministic play by default. That would break every tie in the same way.
        return self.decide(observations, masks, memory)


def games_for_bots(game: Game, observations: Array, masks: Array) -> GameBatch:
    """Return games in which seat 0 is to act, with as much of each state as the bots need to choose an action."""
    games = GameBatch(game, len(masks))
    status = games.status
    status["actor"] = 0
    status["legal_count"] = masks.sum(axis=1)
    status["legal"][:, : game.action_count] = np.argsort(~masks, axis=1, kind="stable")
    game.fill_states_for_bots(games.records["state"], observations)
    return games
