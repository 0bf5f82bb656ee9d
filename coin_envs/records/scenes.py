"""A game as one viewer saw it: a scene for each step that it noticed."""

from dataclasses import dataclass
from typing import Self

from ..core.game import Game
from ..core.position import Position
from ..rendering.narration import forfeit_events
from ..rendering.phrases import Event
from ..rendering.shapes import Drawing
from .game_record import GameRecord

VIEWS = {"0": 0, "1": 1, "all": None}


@dataclass(frozen=True)
class Scene:
    position: Position
    seat: int | None
    events: list[Event]
    step: int
    """How many steps led here. In fog that is a secret."""

    def drawing(self) -> Drawing:
        drawing: Drawing = self.position.game.picture.draw(self.position, self.seat, self.events)
        return drawing

    def text(self) -> str:
        return str(self.position.game.picture.text(self.position, self.seat))

    def told(self) -> list[str]:
        return [event["text"] for event in self.events]


class Story:
    """`seat` None is an onlooker who sees everything."""

    def __init__(self, game: Game, seat: int | None) -> None:
        self._seat, self._position, self._steps_taken = seat, Position(game), 0
        self.scenes = [Scene(self._position, seat, [], 0)]

    @classmethod
    def of(cls, record: GameRecord, seat: int | None) -> Self:
        story = cls(record.game, seat)
        story.catch_up(record)
        return story

    def catch_up(self, record: GameRecord) -> None:
        """Take the steps that a game's record has gained since the last call."""
        for step in record.steps[self._steps_taken :]:
            before, after = self._position, self._position.clone()
            after.advance(step)
            self._steps_taken += 1
            self._add(after, record.game.text.events(before, step, after, self._seat))
        if record.forfeited and not self._position.done:
            after = self._position.clone()
            after.forfeit()
            self._add(after, forfeit_events(after, self._seat))

    def scene_at(self, step: int) -> int:
        """The number of the scene that stood after so many steps."""
        return sum(scene.step <= step for scene in self.scenes) - 1

    def _add(self, after: Position, events: list[Event]) -> None:
        is_own_step, self._position = self._position.seat == self._seat, after
        if not events:
            return
        # A scene of its own would tell a turn that was ended from one that ran out of actions, some of them unseen.
        if not is_own_step and events[0]["type"] in ("end_turn", "end"):
            events = self.scenes.pop().events + events
        self.scenes.append(Scene(after, self._seat, events, self._steps_taken))
