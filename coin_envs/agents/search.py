"""`search` and `search:N`."""

from typing import Any, Self

import numpy as np

from ..core import tree
from ..core.batch_record import UNLIMITED
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array, specialise
from ..version import __version__
from .agent import Agent, digest_of
from .policy_search import PolicySearchAgent

DEFAULT_BUDGET = 400
MAX_BUDGET = 1_000_000
_SIMULATIONS_AT_ONCE = 4000  # Ctrl-C waits for a compiled call to return


class SearchAgent(Agent):
    """A tree search that is guided by `greedy`.

    Args:
        name: Its name.
        budget: The simulations for each decision.
    """

    def __init__(self, name: str, budget: int = DEFAULT_BUDGET) -> None:
        super().__init__(name)
        self.budget = budget

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pools pickled by release 1 hold `search:N:AGENT` as this class too."""
        vars(self).update(state)
        if state.get("guide") is not None:
            self.__class__ = PolicySearchAgent  # type: ignore[assignment]

    def bind(self, game: Game) -> Self:
        agent = super().bind(game)
        agent.game = game.with_observation(None)
        return agent

    @property
    def digest(self) -> str:
        spec = "search" if self.budget == DEFAULT_BUDGET else f"search:{self.budget}"
        return digest_of(digest_of(spec, __version__), self.budget, None)  # In the form that has been published

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        search = specialise("search", self.game.functions)
        scratch = GameBatch(self.game, 1).records, *tree.allocate(self.budget)
        observation = np.empty(self.game.observation_size, np.float32)
        at_once = max(1, _SIMULATIONS_AT_ONCE // self.budget)
        for start in range(0, len(rows), at_once):
            some = rows[start : start + at_once]
            search.play(*games.arrays(self.game), some, seat, limit, self.budget, *scratch, observation)
