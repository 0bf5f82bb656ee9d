"""Who sits in seat 1 in each game of a batch."""

from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..agents.loading import agent_for
from ..agents.pool import OpponentPool
from ..core.batch_record import NO_BOT
from ..core.compiling import Array
from ..core.game_batch import GameBatch


class Opponents:
    """Each game keeps its opponent for a whole game, even if the pool drops it meanwhile."""

    def __init__(self, games: GameBatch, spec: Any) -> None:
        self._tables = games
        self._seated: dict[int, Agent] = {}
        self.numbers = np.zeros(len(games.rows), np.int64)
        """Each game's key into `_seated`."""
        self.bot = NO_BOT
        """The bot that sits in every game and will for every game to come, if there is one."""
        self.change(spec)

    def change(self, spec: Any) -> None:
        """Face another agent or pool from the next game on."""
        if isinstance(spec, OpponentPool):
            spec.serve(self._tables.game)
            self.source: Agent | OpponentPool = spec
        else:
            self.source = agent_for(spec, self._tables.game)
        self.bot = NO_BOT

    def seat(self, rows: Array) -> None:
        """Give an opponent to each of these newly dealt games."""
        if not len(rows):
            return
        if isinstance(self.source, OpponentPool):
            picks = self.source.draw(self._tables.records["opponent_draw"][rows])
            for pick in set(picks.tolist()):
                self.assign(rows[picks == pick], self.source.members[pick].agent(self._tables.game))
        else:
            self.assign(rows, self.source)
        if len(self._seated) > 1:
            self._seated = {number: self._seated[number] for number in set(self.numbers.tolist()) & set(self._seated)}
        if len(self._seated) == 1 and isinstance(self.source, Agent):
            self.bot = self.source.bot

    def assign(self, rows: Array, agent: Agent) -> None:
        number = next((number for number, seated in self._seated.items() if seated is agent), None)
        if number is None:
            number = max(self._seated, default=-1) + 1
            self._seated[number] = agent
        self.numbers[rows] = number

    def reply(self, rows: Array) -> None:
        """Play seat 1 wherever it is to act: one call for each opponent, with all of its games."""
        if len(self._seated) == 1:
            next(iter(self._seated.values())).play(self._tables, rows, 1)
            return
        waiting = self._tables.waiting(rows, 1)
        numbers = self.numbers[waiting]
        for number in sorted(set(numbers.tolist())):
            self._seated[number].play(self._tables, waiting[numbers == number], 1)

    def name(self, row: int) -> str:
        return self._seated[int(self.numbers[row])].name

    def names(self, rows: Array) -> Array:
        numbers = sorted(self._seated)
        names = np.array([self._seated[number].name for number in numbers], object)
        return names.repeat(len(rows)) if len(names) == 1 else names.take(np.searchsorted(numbers, self.numbers[rows]))
