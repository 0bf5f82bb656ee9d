"""Turns a game into the sequence of pictures ("scenes") that one viewer saw, with one for each step that it noticed."""

import bisect
from dataclasses import dataclass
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
    """

    position: Position
    seat: int | None
    events: list[Event]
    step: int

    def drawing(self) -> Drawing:
        """Return the viewer's picture, with controls if the viewer is to act."""
        drawing: Drawing = self.position.game.picture.draw(self.position, self.seat, self.events)
        return drawing

    def text(self) -> str:
        """Return the viewer's picture as lines of text for a terminal."""
        return str(self.position.game.picture.text(self.position, self.seat))

    def told(self) -> list[str]:
        """Return a sentence for each of the scene's events."""
        return [event["text"] for event in self.events]


class Story:
    """The scenes of one game, for one viewer. The first is the empty board.

    Args:
        game: The rules.
        seat: The viewer. None is an onlooker who sees everything.
    """

    def __init__(self, game: Game, seat: int | None) -> None:
        self._seat = seat
        self._narrator = Narrator(game, [seat])
        self.scenes = [Scene(self._narrator.position, seat, [], 0)]

    @classmethod
    def of(cls, record: GameRecord, seat: int | None) -> Self:
        """Make the story of a recorded game for the viewer `seat`."""
        story = cls(record.game, seat)
        story.catch_up(record)
        return story

    @property
    def position(self) -> Position:
        """The game after the latest step that the story has followed, whether or not the viewer noticed that step."""
        return self._narrator.position

    def catch_up(self, record: GameRecord) -> None:
        """Add scenes for the steps of `record`, the whole game so far, that are new since the last call."""
        for moment in self._narrator.follow(record.steps, record.forfeited):
            if not (events := moment.events[self._seat]):
                continue
            # The end of the opponent's turn is merged into the previous scene. A separate scene would tell the viewer
            # whether the opponent ended its turn or ran out of actions, and so reveal actions hidden in fog.
            if self._seat not in (None, moment.actor) and events[0]["type"] in ("end_turn", "end"):
                events = self.scenes.pop().events + events
            self.scenes.append(Scene(moment.position, self._seat, events, moment.step))

    def scene_at(self, step: int) -> int:
        """Return the index of the scene that was showing after `step` steps of the game."""
        return max(bisect.bisect_right(self.scenes, step, key=lambda scene: scene.step) - 1, 0)
