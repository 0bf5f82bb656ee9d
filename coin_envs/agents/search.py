"""`search` and `search:N`."""

from typing import Any, Self

import numpy as np

from ..core import forward, tree
from ..core.batch_record import UNLIMITED
from ..core.compiling import Array, specialise
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..utils import checks
from ..version import __version__
from .agent import Agent, digest_of

DEFAULT_BUDGET = 400
MAX_BUDGET = 1_000_000
_SIMULATIONS_AT_ONCE = 4000  # Ctrl-C waits for a compiled call to return

_NO_NETWORK = np.zeros(1, forward.PLAN), np.empty(0, np.float32), np.empty(0, np.float32), np.empty(0, np.int64)


class SearchAgent(Agent):
    """`budget` simulations for each decision, guided by `greedy` or by a network's policy and value."""

    def __init__(self, name: str, budget: int = DEFAULT_BUDGET, guide: Any = None) -> None:
        super().__init__(name)
        self.budget = checks.whole_number("the search budget", budget, 1, MAX_BUDGET)
        self.guide = guide

    def bind(self, game: Game) -> Self:
        agent = super().bind(game)
        agent.guide = self.guide and self.guide.bind(game)
        agent.game = agent.guide.game if agent.guide else game.with_observation(None)
        return agent

    def with_observation(self, mode: str) -> Self:
        agent = super().with_observation(mode)
        agent.guide = self.guide and self.guide.with_observation(mode)
        return agent

    @property
    def digest(self) -> str:
        spec = "search" if self.budget == DEFAULT_BUDGET else f"search:{self.budget}"
        return digest_of(digest_of(spec, __version__), self.budget, self.guide and self.guide.digest)

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        search = specialise("search", self.game.functions)
        network = self.guide.network.arrays() if self.guide else _NO_NETWORK
        scratch = GameBatch(self.game, 1).records, *tree.allocate(self.budget)
        observation = np.empty(self.game.observation_size, np.float32)
        at_once = max(1, _SIMULATIONS_AT_ONCE // self.budget)
        for start in range(0, len(rows), at_once):
            some = rows[start : start + at_once]
            search.play(*games.arrays(self.game), some, seat, limit, *network, self.budget, *scratch, observation)
