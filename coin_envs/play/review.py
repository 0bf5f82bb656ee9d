"""Serves a recorded game to the page, scene by scene. A review shows secrets, so a game in play never gets one."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..records.game_record import GameRecord
from ..records.scenes import VIEWS, Scene, Story
from ..records.wrapper import LEARNER_NAME
from ..rendering.shapes import Control, Drawing, to_json
from ..utils import checks, formats
from .analysis import Analysis
from .menu import Offer
from .series import PERSON_NAME

Json = dict[str, Any]


class Review:
    """Answers the page's questions about one game.

    Args:
        record: The game. Its names are only ever shown, and never loaded as agents.
        offer: The advisers for its rules.
        is_watched: Whether the page should play it from the start, and keep its result back until the end.
        first: For a watched game, the seat that was told to start. The page reuses it to ask for another game.
    """

    def __init__(self, record: GameRecord, offer: Offer, is_watched: bool = False, first: int | None = None) -> None:
        self.record = record
        self._offer = offer
        self._watching = {"is_watched": is_watched, "first": first}
        self._stories: dict[str, Story] = {}
        self._analyses: dict[tuple[str, str], Analysis] = {}

    def outline(self) -> Json:
        """Return what the page needs before it shows any scene. `seat` is the seat whose graph to show at first."""
        return {
            **about(self._offer),
            "names": list(self.record.names),
            "steps": self.record.length,
            "seat": self._seat_of_interest(),
            **self._watching,
        }

    def scene(self, query: Mapping[str, str]) -> Json:
        """Return the picture and the words of one scene, and the log up to it.

        The query's `view` is 0, 1 or all. Its `scene` is a scene's number; or else its `step` is a number of steps,
        which is the same moment in every view, and by default the end.
        """
        story = self._story(checks.one_of("view", query.get("view", "all"), VIEWS))
        key, scenes = ("scene", story.scenes) if "scene" in query else ("step", story.by_step)
        index = formats.load_json(query[key]) if key in query else len(scenes) - 1
        scene = scenes[checks.whole_number(key, index, 0, len(scenes) - 1)]
        decision = story.decision_at(scene)
        return {
            "scene": scene.number,
            "next": story.number_after(scene),
            "scenes": len(story.scenes),
            "step": scene.step,
            "drawing": without_controls(scene.drawing()),
            "words": scene.text(),
            "told": scene.told(),
            "log": log([*story.scenes[: scene.number], scene]),
            "decision": decision and {"step": decision.step, "controls": to_json(_controls(decision))},
        }

    def analysis(self, query: Mapping[str, str]) -> Analysis:
        """Start an analysis of the query's `seat` by its `agent`, or find the one already started."""
        name = checks.one_of("the agent", query.get("agent", self._offer.default_adviser), self._offer.advisers)
        seat = checks.one_of("seat", query.get("seat", "0"), ("0", "1"))
        if (name, seat) not in self._analyses:
            self._analyses[name, seat] = Analysis(self.record, self._offer.advisers[name], int(seat))
        return self._analyses[name, seat]

    def _story(self, view: str) -> Story:
        if view not in self._stories:
            self._stories[view] = Story.of(self.record, VIEWS[view])
        return self._stories[view]

    def _seat_of_interest(self) -> int:
        """Return the user's own seat, or else the loser's. A watched game gets seat 0, so as not to tell its result."""
        if self._watching["is_watched"]:
            return 0
        for seat, name in enumerate(self.record.names):
            if name in (PERSON_NAME, LEARNER_NAME):
                return seat
        return 1 if self._story("all").position.winner == 0 else 0


def _controls(decision: Scene) -> tuple[Control, ...]:
    """Return the controls of the seat to act, which tell the page where each action lies on the viewer's picture."""
    picture = decision.position.game.picture
    # An onlooker's picture has no controls, but a game may supply them with this optional function.
    if decision.seat is None and hasattr(picture, "controls"):
        return tuple(picture.controls(decision.position, None))
    return decision.drawing().controls


def about(offer: Offer) -> Json:
    """Describe a game and its advisers, both for playing and for reviewing."""
    game = offer.game
    return {
        "id": game.id,
        "title": game.title,
        "rules": game.text.rules(game),
        "advisers": list(offer.advisers),
        "adviser": offer.default_adviser,
    }


def without_controls(drawing: Drawing) -> Json:
    """Convert a picture that is only to be looked at to JSON values."""
    return {**to_json(drawing), "controls": []}


def log(scenes: Iterable[Scene]) -> list[Json]:
    """List the events of some scenes, with only the fields that the page shows."""
    return [{part: event.get(part) for part in ("type", "own", "text")} for scene in scenes for event in scene.events]
