"""A game as one viewer saw it: a scene for each step that it noticed."""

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
        position: The game at that point, secrets included.
        seat: The viewer. None is an onlooker who sees everything.
        events: What the viewer has just seen happen.
        step: How many steps led here. In fog that is a secret.
    """

    position: Position
    seat: int | None
    events: list[Event]
    step: int

    def drawing(self) -> Drawing:
        """Draw the scene.

        Returns:
            The viewer's picture, with its controls if it is to act.
        """
        drawing: Drawing = self.position.game.picture.draw(self.position, self.seat, self.events)
        return drawing

    def text(self) -> str:
        """Draw the scene for a terminal.

        Returns:
            The viewer's picture as lines of text.
        """
        return str(self.position.game.picture.text(self.position, self.seat))

    def told(self) -> list[str]:
        """Say what has just happened.

        Returns:
            A sentence for each event.
        """
        return [event["text"] for event in self.events]


class Story:
    """The scenes of one game, for one viewer. The first is the empty board.

    Args:
        game: The rules.
        seat: The viewer. None is an onlooker who sees everything.
    """

    def __init__(self, game: Game, seat: int | None) -> None:
        self._seat, self._narrator = seat, Narrator(game, [seat])
        self.scenes = [Scene(self._narrator.position, seat, [], 0)]

    @classmethod
    def of(cls, record: GameRecord, seat: int | None) -> Self:
        """Tell a recorded game.

        Args:
            record: The game.
            seat: The viewer, or None.

        Returns:
            The story, up to the record's last step.
        """
        story = cls(record.game, seat)
        story.catch_up(record)
        return story

    def catch_up(self, record: GameRecord) -> None:
        """Add the scenes of the steps that are new since the last call.

        Args:
            record: The whole game so far.
        """
        for moment in self._narrator.follow(record.steps, record.forfeited):
            if not (events := moment.events[self._seat]):
                continue
            # A turn's end joins the scene before it. Alone, it would show a seat whether the opponent ended its turn
            # or ran out of actions, and so that some of them were unseen.
            if self._seat not in (None, moment.actor) and events[0]["type"] in ("end_turn", "end"):
                events = self.scenes.pop().events + events
            self.scenes.append(Scene(moment.position, self._seat, events, moment.step))

    def scene_at(self, step: int) -> int:
        """Find the scene that was showing at a point of the game.

        Args:
            step: How many steps had been taken.

        Returns:
            The scene's index in `scenes`.
        """
        return max(bisect.bisect_right(self.scenes, step, key=lambda scene: scene.step) - 1, 0)
