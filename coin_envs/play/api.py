"""The handlers of the web page's `/api` routes.

Until a game is over, every response about it is built only from what seat 0, the human player, can see.
"""

import random
import secrets
import weakref
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from ..agents.agent import AgentError
from ..core.position import Position
from ..records.game_record import GameRecord
from ..records.scenes import VIEWS, Scene
from ..rendering.shapes import to_json
from ..utils import checks, formats
from .menu import Menu, Offer
from .review import Json, Review, about, log, without_controls
from .series import BEST_OF, PERSON, Series, play_out

MAX_KEPT = 64  # The server keeps at most this many matches, and as many reviews.
_PREVIEW_TURNS = 2

Query = Mapping[str, str]
_Item = TypeVar("_Item")


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _StartBody(_Body):
    id: str
    opponent: str
    first: int | None = None


class _WatchBody(_Body):
    id: str
    agents: Annotated[list[str], Field(min_length=2, max_length=2)]
    first: int | None = None


class _NextBody(_Body):
    version: int


class _PlayBody(_NextBody):
    action: int


class _EarlierGameBody(_Body):
    game: int


class _Store(Generic[_Item]):
    """A least-recently-used store whose keys are random tokens, so that they can't be guessed."""

    def __init__(self) -> None:
        self._items: OrderedDict[str, _Item] = OrderedDict()

    def add(self, item: _Item) -> str:
        self._items[key := secrets.token_urlsafe(16)] = item
        while len(self._items) > MAX_KEPT:
            self._items.popitem(last=False)
        return key

    def key_of(self, is_wanted: Callable[[_Item], bool]) -> str | None:
        return next((key for key, item in self._items.items() if is_wanted(item)), None)

    def __getitem__(self, key: str) -> _Item:
        if key not in self._items:
            raise HTTPException(404, "the server no longer has this game")
        self._items.move_to_end(key)
        return self._items[key]

    def __delitem__(self, key: str) -> None:
        del self._items[key]


class Api:
    """Handles the routes that `server.py` defines. A request can name only games and agents that are on the menu.

    In the handlers, `key` identifies a match or a review, `body` is a POST request's JSON, and `query` holds a GET
    request's parameters. A handler that changes a match returns its new state, with the scenes that the change added.

    Args:
        menu: The games and agents that the page may choose from.
        seed: If given, every match starts from this seed, and the seeds of watched games are derived from it.
        first: The starting seat that the page selects by default, or None for a fair roll.
    """

    def __init__(self, menu: Menu, seed: int | None = None, first: int | None = None) -> None:
        self._menu = menu
        self._first = checks.first_seat(first)
        self._seed = None if seed is None else checks.seed_or_entropy(seed)
        self._watch_seeds = random.Random(self._seed)
        self._matches: _Store[Series] = _Store()
        self._reviews: _Store[Review] = _Store()
        self._downloaded: weakref.WeakSet[GameRecord] = weakref.WeakSet()

    def games(self) -> Json:
        """Return the menu: the `games` with their agents, and the default `id` and `first` seat."""
        games = [
            {
                "id": id,
                "title": offer.game.title,
                "summary": offer.game.text.summary(offer.game),
                "rules": offer.game.text.rules(offer.game),
                "opponents": list(offer.opponents),
                "descriptions": offer.descriptions(),
                "strongest": offer.strongest,
                "opponent": offer.default_opponent,
                "adviser": offer.default_adviser,
            }
            for id, offer in self._menu.offers.items()
        ]
        return {"games": games, "id": self._menu.default_id, "first": self._first}

    def preview(self, id: str) -> Json:
        """Return a picture of a game after a few random moves, for its card in the menu."""
        position = Position(self._offer(id).game)
        rng = random.Random(0)
        while position.turn < _PREVIEW_TURNS and not position.done:
            position.advance(rng.choice(position.legal_actions()))
        return without_controls(position.game.picture.draw(position, PERSON))

    def start(self, body: Any) -> Json:
        """Start a match. The body has the `id`, the `opponent`'s name and, optionally, the `first` seat."""
        asked = formats.validate(_StartBody, body)
        offer = self._offer(asked.id)
        opponent = offer.opponents[checks.one_of("the opponent", asked.opponent, offer.opponents)]
        series = Series(offer.game, opponent, asked.first, self._seed)
        return self._state(self._matches.add(series), series.story.scenes[1:])

    def look(self, key: str) -> Json:
        """Return the current state of a match."""
        return self._state(key, [])

    def play(self, key: str, body: Any) -> Json:
        """Play the player's action. The body has the `action`, and the `version` of the match that the page shows."""
        asked = formats.validate(_PlayBody, body)
        return self._change(key, asked.version, asked.action)

    def next_game(self, key: str, body: Any) -> Json:
        """Start a match's next game. The body has the `version` of the match that the page shows."""
        return self._change(key, formats.validate(_NextBody, body).version, None)

    def hint(self, key: str, query: Query) -> Json:
        """Return a hint, as `hints.hint` builds it. The query's `agent` names the adviser."""
        series = self._matches[key]
        offer = self._offer(series.game.id)
        name = checks.one_of("the agent", query.get("agent", offer.default_adviser), offer.advisers)
        return series.hint(offer.advisers[name])

    def record(self, key: str) -> GameRecord:
        """Return the record of a match's latest game, which must be over, for the player to save."""
        series = self._matches[key]
        if not series.position.done:
            raise HTTPException(409, "the record shows hidden information, so it must wait for the game's end")
        return self._download(series.finished[-1])

    def open_earlier(self, key: str, body: Any) -> Json:
        """Open a review of any finished game of a match, and return its outline. The body's `game` counts from 0."""
        finished = self._matches[key].finished
        number = formats.validate(_EarlierGameBody, body).game
        if not 0 <= number < len(finished):
            raise HTTPException(409, "only a finished game of this match can be reviewed")
        return self.open(finished[number])

    def open_upload(self, content: bytes) -> Json:
        """Open a review of the record file with this content, and return its outline."""
        return self.open(GameRecord.from_json(content))

    def watch(self, body: Any) -> Json:
        """Let two agents play a game, open a review of it, and return the review's outline.

        The body has the `id`, the two `agents`' names and, optionally, the `first` seat.
        """
        asked = formats.validate(_WatchBody, body)
        offer = self._offer(asked.id)
        agents = [offer.opponents[checks.one_of("each agent", name, offer.opponents)] for name in asked.agents]
        record = play_out(offer.game, agents, asked.first, self._watch_seeds.getrandbits(63))
        return self.review_outline(self._reviews.add(Review(record, offer, is_watched=True, first=asked.first)))

    def open(self, record: GameRecord) -> Json:
        """Open a review of a game, unless one is open already, and return its outline."""
        key = self._reviews.key_of(lambda review: review.record is record)
        return self.review_outline(key or self._reviews.add(Review(record, self._menu.offer_for(record.game))))

    def review_outline(self, key: str) -> Json:
        """Return a review's `key`, together with the fields of `Review.outline`."""
        return {"key": key, **self._reviews[key].outline()}

    def review_scene(self, key: str, query: Query) -> Json:
        """Return a scene of a review. The query is that of `Review.scene`."""
        return self._reviews[key].scene(query)

    def review_analysis(self, key: str, query: Query) -> Json:
        """Analyse a few more decisions of a review, and return the analysis so far.

        The query is that of `Review.analysis`. It may also have a `view`, in whose frame squares are then named.
        """
        view = checks.one_of("view", query["view"], VIEWS) if "view" in query else None
        return self._reviews[key].analysis(query).work(view)

    def review_record(self, key: str) -> GameRecord:
        """Return the record of the game under review, for the player to save."""
        return self._download(self._reviews[key].record)

    def _download(self, record: GameRecord) -> GameRecord:
        self._downloaded.add(record)
        return record

    def _offer(self, id: str) -> Offer:
        return self._menu.offers[checks.one_of("the id", id, self._menu.offers)]

    def _change(self, key: str, version: int, action: int | None) -> Json:
        """Play `action`, or start the next game if it is None. A request for an outdated `version` is refused."""
        series = self._matches[key]
        if version != series.version:
            raise HTTPException(409, "that click was for an earlier position of the game")
        try:
            scenes = series.next_game() if action is None else series.play(action)
        except AgentError as error:
            del self._matches[key]
            raise HTTPException(410, f"the game can't go on: {error}") from None
        return self._state(key, scenes)

    def _state(self, key: str, scenes: list[Scene]) -> Json:
        series = self._matches[key]
        text = series.game.text
        now = series.now
        is_over = now.position.done
        prompt = text.ending(now.position, PERSON) if is_over else text.prompt(now.position)
        return {
            "key": key,
            "version": series.version,
            **about(self._offer(series.game.id)),
            "opponent": series.opponent.name,
            "scenes": [{"drawing": without_controls(scene.drawing()), "log": log([scene])} for scene in scenes],
            "log": log(series.story.scenes),
            "drawing": to_json(now.drawing()),
            "words": now.text(),
            "turn": now.position.turn,
            "prompt": prompt,
            # An ending reads "who wins: why", and the page's headline already says who.
            "why": (prompt.partition(": ")[2] or prompt) if is_over else None,
            "is_urgent": not is_over and hasattr(text, "is_urgent") and bool(text.is_urgent(now.position)),
            "outcome": series.outcomes[-1] if is_over else None,
            "match": {
                "best_of": BEST_OF,
                "outcomes": series.outcomes,
                "points": series.points,
                "has_begun": series.has_begun,
                "is_over": series.match_is_over,
                "unsaved": sum(record not in self._downloaded for record in series.finished),
            },
        }
