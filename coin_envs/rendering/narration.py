"""Follows a game step by step, and tells each viewer what it saw. Envs' events and replays both come from here."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.position import Position
from ..core.status import FORFEIT
from .phrases import Event, Voice, end_event


@dataclass(frozen=True)
class Moment:
    """One step of a game, or a forfeit, as it was told.

    Args:
        actor: The seat that acted; negative for a chance event.
        position: The game afterwards.
        step: How many steps the game has taken by then.
        events: What each viewer saw, which may be nothing.
    """

    actor: int
    position: Position
    step: int
    events: dict[int | None, list[Event]]


class Narrator:
    """Tells one game, from its start.

    Args:
        game: The rules.
        viewers: The seats to tell. None is an onlooker who sees everything.
    """

    def __init__(self, game: Game, viewers: Sequence[int | None] = (0, 1)) -> None:
        self.position = Position(game)
        self._steps_taken = 0
        self._news: dict[int | None, list[Event]] = {viewer: [] for viewer in viewers}

    def follow(self, steps: Sequence[int], forfeited: bool) -> list[Moment]:
        """Tell what has happened since the last call.

        Args:
            steps: All the game's chance outcomes and actions so far.
            forfeited: Whether the seat to act after them lost by an illegal action.

        Returns:
            A moment for each new step, and one for the forfeit.
        """
        moments = [self._tell(step) for step in steps[self._steps_taken :]]
        return [*moments, self._tell(None)] if forfeited and not self.position.done else moments

    def catch_up(self, games: GameBatch, row: int) -> None:
        """Follow a game that is being played in a batch.

        Args:
            games: A batch that keeps logs.
            row: The game's index in it.
        """
        self.follow(games.steps(row), bool(games.status["reason"][row] == FORFEIT))

    def news(self, seat: int) -> list[Event]:
        """What a seat has seen since its last decision.

        Args:
            seat: One of the viewers.

        Returns:
            A copy of the events, starting with what that decision did.
        """
        return copy.deepcopy(self._news[seat])

    def _tell(self, step: int | None) -> Moment:
        """Take one step, or with None a forfeit."""
        before, after = self.position, self.position.clone()
        if step is None:
            after.forfeit()
            events = {viewer: _forfeit_events(before.seat, after, viewer) for viewer in self._news}
        else:
            after.advance(step)
            self._steps_taken += 1
            events = {viewer: after.game.text.events(before, step, after, viewer) for viewer in self._news}
        self.position = after
        for viewer, seen in events.items():
            if viewer == before.seat:
                self._news[viewer] = []
            self._news[viewer] += seen
        return Moment(before.seat, after, self._steps_taken, events)


def _forfeit_events(seat: int, after: Position, viewer: int | None) -> list[Event]:
    culprit = Voice(seat, viewer)
    return [culprit.event("forfeit", f"{culprit.does('forfeit')} with an illegal action"), end_event(after, viewer)]
