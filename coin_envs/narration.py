"""Follows a game step by step, and tells each seat what it saw."""

import copy
from typing import Any

from .core.game import Game
from .core.position import Position
from .core.status import FORFEIT
from .core.tables import Tables

Event = dict[str, Any]
"""JSON values: `type`, `text`, and the event's own parts."""


class Narrator:
    def __init__(self, game: Game) -> None:
        self.position = Position(game)
        self._steps_taken = 0
        self._news: list[list[Event]] = [[], []]

    def advance(self, step: int) -> None:
        before = self.position.clone()
        self.position.advance(step)
        self._steps_taken += 1
        for seat in (0, 1):
            if before.seat == seat:
                self._news[seat] = []
            self._news[seat] += self.position.game.words.events(before, step, self.position, seat)

    def catch_up(self, tables: Tables, row: int) -> None:
        """Take the steps that a table has logged since the last call."""
        for step in tables.steps(row)[self._steps_taken :]:
            self.advance(step)
        if tables.status["reason"][row] == FORFEIT and not self.position.done:
            culprit = self.position.seat
            self.position.forfeit()
            self._news[culprit] = []
            for seat in (0, 1):
                self._news[seat].append(forfeit_event(culprit, seat))

    def news(self, seat: int) -> list[Event]:
        """What the seat has seen since its last decision."""
        return copy.deepcopy(self._news[seat])


def forfeit_event(culprit: int, seat: int) -> Event:
    who = "You forfeit" if culprit == seat else "The opponent forfeits"
    return {"type": "forfeit", "own": culprit == seat, "text": f"{who} with an illegal action."}
