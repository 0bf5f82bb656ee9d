"""What the page can ask for. Until a game is over, every answer is made from seat 0's view alone."""

import random
import secrets
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException

from ..agents.agent import AgentError
from ..core.position import Position
from ..records.scenes import VIEWS, Scene, Story
from ..rendering.shapes import Drawing, to_json
from ..utils import checks, formats
from .menu import Menu, Offer
from .series import BEST_OF, PERSON, Series

MAX_SERIES = 64
_PREVIEW_TURNS = 2

Json = dict[str, Any]


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _Start(_Body):
    id: str
    opponent: str
    first: int | None = None


class _Next(_Body):
    version: int


class _Play(_Next):
    action: int


@dataclass
class _Entry:
    series: Series
    reviews: dict[str, Story] = field(default_factory=dict)


class Api:
    """Each method takes a request's path, query and body values together. With `seed`, every series starts alike."""

    def __init__(self, menu: Menu, seed: int | None = None, first: int | None = None) -> None:
        self._menu, self._first = menu, checks.first_seat(first)
        self._seed = None if seed is None else checks.seed_or_entropy(seed)
        self._entries: OrderedDict[str, _Entry] = OrderedDict()

    def games(self, _path: Json, _given: Any) -> Json:
        games = [
            {
                "id": id,
                "title": offer.game.title,
                "summary": offer.game.text.summary(offer.game),
                "opponents": list(offer.opponents),
                "opponent": offer.default_opponent,
            }
            for id, offer in self._menu.offers.items()
        ]
        return {"games": games, "id": self._menu.default_id, "first": self._first}

    def preview(self, path: Json, _given: Any) -> Json:
        """A picture of a made-up opening."""
        position, rng = Position(self._offer(path["id"]).game), random.Random(0)
        while position.turn < _PREVIEW_TURNS and not position.done:
            position.advance(rng.choice(position.legal_actions()))
        return _without_controls(position.game.picture.draw(position, PERSON))

    def start(self, _path: Json, given: Any) -> Json:
        asked = formats.validate(_Start, given)
        offer = self._offer(asked.id)
        opponent = offer.opponents[checks.one_of("the opponent", asked.opponent, offer.opponents)]
        series, key = Series(offer.game, opponent, asked.first, self._seed), secrets.token_urlsafe(16)
        self._entries[key] = _Entry(series)
        if len(self._entries) > MAX_SERIES:
            self._entries.popitem(last=False)
        return self._state(key, series.story.scenes[1:])

    def look(self, path: Json, _given: Any) -> Json:
        return self._state(path["key"], [])

    def play(self, path: Json, given: Any) -> Json:
        asked = formats.validate(_Play, given)
        return self._change(path["key"], asked.version, asked.action)

    def next_game(self, path: Json, given: Any) -> Json:
        return self._change(path["key"], formats.validate(_Next, given).version, None)

    def hint(self, path: Json, given: Json) -> Json:
        series = self._entry(path["key"]).series
        advisers = self._offer(series.game.id).advisers
        return series.hint(advisers[checks.one_of("the agent", given.get("agent", next(iter(advisers))), advisers)])

    def record(self, path: Json, _given: Any) -> str:
        return self._finished(path["key"]).series.record().to_json()

    def review(self, path: Json, given: Json) -> Json:
        """One scene of a finished game, from any view: the one numbered `scene`, or else the last up to `step`."""
        entry, view = self._finished(path["key"]), checks.one_of("view", given.get("view", "all"), VIEWS)
        if view not in entry.reviews:
            entry.reviews[view] = Story.of(entry.series.record(), VIEWS[view])
        story = entry.reviews[view]
        if "scene" in given:
            number = checks.whole_number("scene", formats.load_json(given["scene"]), 0, len(story.scenes) - 1)
        else:
            longest = entry.series.game.max_steps
            step = formats.load_json(given["step"]) if "step" in given else longest
            number = story.scene_at(checks.whole_number("step", step, 0, longest))
        scene = story.scenes[number]
        return {
            "scene": number,
            "scenes": len(story.scenes),
            "step": scene.step,
            "drawing": _without_controls(scene.drawing()),
            "log": _log(story.scenes[: number + 1]),
        }

    def _offer(self, id: str) -> Offer:
        return self._menu.offers[checks.one_of("the id", id, self._menu.offers)]

    def _entry(self, key: str) -> _Entry:
        if key not in self._entries:
            raise HTTPException(404, "the server no longer has this game")
        self._entries.move_to_end(key)
        return self._entries[key]

    def _finished(self, key: str) -> _Entry:
        entry = self._entry(key)
        if not entry.series.position.done:
            raise HTTPException(409, "a record holds secrets, so it waits for the game's end")
        return entry

    def _change(self, key: str, version: int, action: int | None) -> Json:
        entry = self._entry(key)
        if version != entry.series.version:
            raise HTTPException(409, "the game has moved on since that click")
        try:
            scenes = entry.series.next_game() if action is None else entry.series.play(action)
        except AgentError as error:
            del self._entries[key]
            raise HTTPException(410, f"the game can't go on: {error}") from None
        entry.reviews.clear()
        return self._state(key, scenes)

    def _state(self, key: str, scenes: list[Scene]) -> Json:
        series = self._entry(key).series
        game, now = series.game, series.now
        is_over = now.position.done
        return {
            "key": key,
            "version": series.version,
            "title": game.title,
            "opponent": series.opponent.name,
            "advisers": list(self._offer(game.id).advisers),
            "rules": game.text.rules(game),
            "scenes": [{"drawing": _without_controls(scene.drawing()), "log": _log([scene])} for scene in scenes],
            "log": _log(series.story.scenes),
            "drawing": to_json(now.drawing()),
            "words": now.text(),
            "prompt": game.text.ending(now.position, PERSON) if is_over else game.text.prompt(now.position),
            "outcome": series.outcomes[-1] if is_over else None,
            "match": {
                "best_of": BEST_OF,
                "outcomes": series.outcomes,
                "points": series.points,
                "is_over": series.match_is_over,
            },
        }


def _without_controls(drawing: Drawing) -> Json:
    return {**to_json(drawing), "controls": []}


def _log(scenes: list[Scene]) -> list[Json]:
    return [{part: event.get(part) for part in ("type", "own", "text")} for scene in scenes for event in scene.events]
