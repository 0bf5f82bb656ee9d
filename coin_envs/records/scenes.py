"""Turns a game into the sequence of pictures ("scenes") that one viewer saw, with one for each step that it noticed."""

from dataclasses import dataclass, replace
from typing import Self

from ..core.game import Game
from ..core.position import Position
from ..rendering.narration import Narrator
from ..rendering.phrases import Event
from ..rendering.shapes import Drawing
from .game_record import GameRecord

VIEWS = {"0": 0, "1": 1, "all": None}


@dataclass(frozen=True)
class Scene:
    """One picture of a replay.

    Args:
        position: The game at that point, including its hidden information.
        seat: The viewer. None is an onlooker who sees everything.
        events: What the viewer has just seen happen.
        step: The number of steps that led here. In fog, this number must be hidden from the viewer.
        number: Its index in the story's `scenes`.
    """

    position: Position
    seat: int | None
    events: list[Event]
    step: int
    number: int

    def drawing(self) -> Drawing:
        """Return the viewer's picture, with controls if the viewer is to act."""
        return self.position.game.picture.draw(self.position, self.seat, self.events)

    def text(self) -> str:
        """Return the viewer's picture as lines of text for a terminal."""
        return self.position.game.picture.text(self.position, self.seat)

    def told(self) -> list[str]:
        """Return a sentence for each of the scene's events."""
        return [event["text"] for event in self.events]


class Story:
    """One game, as the viewer `seat` saw it. A `seat` of None is an onlooker who sees everything.

    Attributes:
        scenes: The empty board, and then a scene for each step that the viewer noticed.
        by_step: The viewer's picture after any number of steps, noticed or not, with the latest events that it had seen
            by then. Different viewers' stories show the same moment at the same index.
    """

    def __init__(self, game: Game, seat: int | None) -> None:
        self._seat = seat
        self._narrator = Narrator(game, [seat])
        self.scenes = [Scene(self._narrator.position, seat, [], step=0, number=0)]
        self.by_step = self.scenes.copy()

    @classmethod
    def of(cls, record: GameRecord, seat: int | None) -> Self:
        story = cls(record.game, seat)
        story.catch_up(record)
        return story

    @property
    def position(self) -> Position:
        """The game after the latest step that the story has followed, whether or not the viewer noticed that step."""
        return self._narrator.position

    def catch_up(self, record: GameRecord) -> None:
        """Add the steps of `record`, the whole game so far, that are new since the last call."""
        for moment in self._narrator.follow(record.steps, record.forfeited):
            if events := moment.events[self._seat]:
                # The end of the opponent's turn is merged into the previous scene. A separate scene would tell the
                # viewer whether the opponent ended its turn or ran out of actions, and so reveal actions hidden in fog.
                if self._seat not in (None, moment.actor) and events[0]["type"] in ("end_turn", "end"):
                    events = self.scenes.pop().events + events
                self.scenes.append(Scene(moment.position, self._seat, events, moment.step, len(self.scenes)))
            self.by_step.append(replace(self.scenes[-1], position=moment.position, step=moment.step))

    def number_after(self, scene: Scene) -> int:
        """Return the number of the scene that comes next. That is its own if more events were later merged into it."""
        return scene.number + (scene.events == self.scenes[scene.number].events)

    def decision_at(self, scene: Scene) -> Scene | None:
        """Return the step at which the viewer, or for an onlooker either seat, decides while a scene is showing."""
        for later in self.by_step[scene.step : -1]:
            if (later.number, later.events) != (scene.number, scene.events):
                break
            if later.position.seat >= 0 and self._seat in (None, later.position.seat):
                return later
        return None
