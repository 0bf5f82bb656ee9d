"""Follows a game step by step, and tells each seat what it saw."""

import copy

from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.position import Position
from ..core.status import FORFEIT
from .phrases import Event, Voice, end_event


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
            self._news[seat] += self.position.game.text.events(before, step, self.position, seat)

    def catch_up(self, games: GameBatch, row: int) -> None:
        """Take the steps that a game has logged since the last call."""
        for step in games.steps(row)[self._steps_taken :]:
            self.advance(step)
        if games.status["reason"][row] == FORFEIT and not self.position.done:
            culprit = self.position.seat
            self.position.forfeit()
            self._news[culprit] = []
            for seat in (0, 1):
                self._news[seat] += forfeit_events(self.position, seat)

    def news(self, seat: int) -> list[Event]:
        """What the seat has seen since its last decision."""
        return copy.deepcopy(self._news[seat])


def forfeit_events(position: Position, seat: int | None) -> list[Event]:
    """What a seat is told of a game that has just been forfeited."""
    assert position.winner is not None
    culprit = Voice(1 - position.winner, seat)
    return [culprit.event("forfeit", f"{culprit.does('forfeit')} with an illegal action"), end_event(position, seat)]
