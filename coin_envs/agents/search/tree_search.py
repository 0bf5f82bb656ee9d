"""`search` and `search:N`: the agent around the compiled tree search of `core/search.py`."""

from dataclasses import replace

import numpy as np

from ...core import tree
from ...core.batch_record import UNLIMITED
from ...core.game import Game
from ...core.game_batch import GameBatch
from ...core.jit.compiling import Array, specialise
from ...version import __version__
from ..agent import Agent, digest_of
from ..blueprint import Blueprint

DEFAULT_BUDGET = 400
MAX_BUDGET = 1_000_000
# Ctrl-C can't interrupt a compiled call, so each call runs only about this many simulations.
_SIMULATIONS_AT_ONCE = 4000


class TreeSearchAgent(Agent):
    """A tree search that is guided by `greedy`, with `budget` simulations for each decision."""

    def __init__(self, blueprint: Blueprint, game: Game) -> None:
        super().__init__(replace(blueprint, observation=game.modes[0]), game)
        self.budget: int = blueprint.content

    @property
    def digest(self) -> str:
        spec = "search" if self.budget == DEFAULT_BUDGET else f"search:{self.budget}"
        return digest_of(digest_of(spec, __version__), self.budget, None)  # Published hashes have this form.

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        search = specialise("search", self.game.functions)
        scratch = GameBatch(self.game, 1).records, *tree.allocate(self.budget)
        observation = np.empty(self.game.observation_size, np.float32)
        at_once = max(1, _SIMULATIONS_AT_ONCE // self.budget)
        for start in range(0, len(rows), at_once):
            some = rows[start : start + at_once]
            search.play(*games.arrays(self.game), some, seat, limit, self.budget, *scratch, observation)
