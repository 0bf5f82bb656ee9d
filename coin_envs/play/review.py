"""Serves a recorded game to the page, scene by scene. A review shows secrets, so a game in play never gets one."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..records.game_record import GameRecord
from ..records.scenes import VIEWS, Scene, Story
from ..records.wrapper import LEARNER_NAME
from ..rendering.advice import PLAYED, Mark, draw_marks
from ..rendering.shapes import Drawing, to_json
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
        """Show one scene.

        Args:
            query: `view` is 0, 1 or all. `scene` is a scene's number; or else `step` asks for the last scene up to
                that step. With `agent`, and `seat` as for `analysis`, that adviser's choice is added.

        Returns:
            The scene's number, picture and words, and the log up to it. `advice` is None unless the seat is to decide.
        """
        story = self._story(checks.one_of("view", query.get("view", "all"), VIEWS))
        longest = max(self.record.game.max_steps, self.record.length)
        if "scene" in query:
            number = checks.whole_number("scene", formats.load_json(query["scene"]), 0, len(story.scenes) - 1)
        else:
            step = formats.load_json(query["step"]) if "step" in query else longest
            number = story.scene_at(checks.whole_number("step", step, 0, longest))
        scene = story.scenes[number]
        return {
            "scene": number,
            "scenes": len(story.scenes),
            "step": scene.step,
            "drawing": without_controls(scene.drawing()),
            "words": scene.text(),
            "told": scene.told(),
            "log": log(story.scenes[: number + 1]),
            "advice": _advice(self.analysis(query), story, number) if "agent" in query else None,
        }

    def analysis(self, query: Mapping[str, str]) -> Analysis:
        """Start an analysis, or find the one already started.

        Args:
            query: `agent` names the adviser, the strongest if left out. `seat` is 0, the default, or 1.

        Returns:
            The analysis.
        """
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


def _advice(analysis: Analysis, story: Story, number: int) -> Json | None:
    """Mark the adviser's choice and the played action on a scene, if the analysed seat decides there."""
    viewer = story.scenes[number].seat
    decision = next((each for each in analysis.decisions if story.scene_at(each.step) == number), None)
    if decision is None or viewer not in (None, analysis.seat):
        return None
    marks = [Mark(decision.choice, "agreed" if decision.choice == decision.played else "advised")]
    if decision.played is not None and decision.played != decision.choice:
        marks.append(Mark(decision.played, "played", PLAYED))
    drawing = replace(story.scenes[number].drawing(), controls=())
    shapes = draw_marks(decision.position, viewer, marks, drawing)
    return {"step": decision.step, **decision.labels(viewer), "marks": to_json(shapes)}


def about(offer: Offer) -> Json:
    """Describe a game. The page uses this both for playing and for reviewing.

    Args:
        offer: The game and its agents.

    Returns:
        Its id, title and rules, its advisers' names, and the `adviser` to ask first.
    """
    game = offer.game
    return {
        "id": game.id,
        "title": game.title,
        "rules": game.text.rules(game),
        "advisers": list(offer.advisers),
        "adviser": offer.default_adviser,
    }


def without_controls(drawing: Drawing) -> Json:
    """Prepare a picture that is only to be looked at.

    Args:
        drawing: The picture.

    Returns:
        It as JSON values, with an empty list of controls.
    """
    return {**to_json(drawing), "controls": []}


def log(scenes: Iterable[Scene]) -> list[Json]:
    """List what happened.

    Args:
        scenes: Some of a story's scenes.

    Returns:
        The `type`, `own` and `text` of each of their events.
    """
    return [{part: event.get(part) for part in ("type", "own", "text")} for scene in scenes for event in scene.events]
