"""Replays a game step by step, and collects the events that each viewer sees. Envs and replays both use it."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.position import Position
from ..core.status import FORFEIT
from .phrases import Event, Voice, end_event


class NarratedPosition(Position):
    """A position that a `Narrator` has followed from the start of its game.

    Attributes:
        notes: What the game's picture remembers of earlier positions, beyond what the state holds. After each step,
            the picture's optional `take_notes(position)` reads the old notes here and returns the new ones.
    """

    notes: Any = None


@dataclass(frozen=True)
class Moment:
    """The result of one step of a game, or of a forfeit.

    Args:
        actor: The seat that acted; negative for a chance event.
        position: The game after the step.
        step: The number of steps that the game has taken, including this one. A forfeit counts as a step.
        events: The events that each viewer saw. A viewer's list may be empty.
    """

    actor: int
    position: Position
    step: int
    events: dict[int | None, list[Event]]


class Narrator:
    """Follows one game from its start, and collects the events of `viewers`. None is an onlooker who sees all."""

    def __init__(self, game: Game, viewers: Sequence[int | None] = (0, 1)) -> None:
        self.position = NarratedPosition(game)
        self._steps_taken = 0
        self._news: dict[int | None, list[Event]] = {viewer: [] for viewer in viewers}

    def follow(self, steps: Sequence[int], forfeited: bool) -> list[Moment]:
        """Apply the steps that are new since the last call, and return a moment for each, and for a forfeit.

        Args:
            steps: All the game's chance outcomes and actions so far.
            forfeited: Whether the seat that is to act after those steps lost by an illegal action.
        """
        moments = [self._tell(step) for step in steps[self._steps_taken :]]
        return [*moments, self._tell(None)] if forfeited and not self.position.done else moments

    def catch_up(self, games: GameBatch, row: int) -> list[Moment]:
        """Follow the game in `row` of a batch, which must keep logs."""
        return self.follow(games.steps(row), bool(games.status["reason"][row] == FORFEIT))

    def news(self, seat: int) -> list[Event]:
        """Return a copy of the events that a viewer has seen since its last decision, including that decision's own."""
        return copy.deepcopy(self._news[seat])

    def _tell(self, step: int | None) -> Moment:
        """Apply one step, or a forfeit if `step` is None."""
        before = self.position
        after = self.position.clone()
        if step is None:
            after.forfeit()
            events = {viewer: _forfeit_events(before.seat, after, viewer) for viewer in self._news}
        else:
            after.advance(step)
            self._steps_taken += 1
            events = {viewer: after.game.text.events(before, step, after, viewer) for viewer in self._news}
        if hasattr(after.game.picture, "take_notes"):
            after.notes = after.game.picture.take_notes(after)
        self.position = after
        for viewer, seen in events.items():
            if viewer == before.seat:
                self._news[viewer] = []
            self._news[viewer] += seen
        return Moment(before.seat, after, self._steps_taken + (step is None), events)


def _forfeit_events(seat: int, after: Position, viewer: int | None) -> list[Event]:
    culprit = Voice(seat, viewer)
    return [culprit.event("forfeit", f"{culprit.does('forfeit')} with an illegal action"), end_event(after, viewer)]
