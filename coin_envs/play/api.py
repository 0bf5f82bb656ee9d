"""What the page can ask for. Until a game is over, every answer about it is made from seat 0's view alone."""

import random
import secrets
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from ..agents.agent import AgentError
from ..core.position import Position
from ..records.game_record import GameRecord
from ..records.scenes import Scene
from ..rendering.shapes import to_json
from ..utils import checks, formats
from .menu import Menu, Offer
from .review import Json, Review, about, log, without_controls
from .series import BEST_OF, PERSON, Series, play_out

MAX_KEPT = 64
_PREVIEW_TURNS = 2

Query = Mapping[str, str]
_Kept = TypeVar("_Kept")


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _Start(_Body):
    id: str
    opponent: str
    first: int | None = None


class _Watch(_Body):
    id: str
    agents: Annotated[list[str], Field(min_length=2, max_length=2)]
    first: int | None = None


class _Next(_Body):
    version: int


class _Play(_Next):
    action: int


class _Earlier(_Body):
    game: int


class _Shelf(Generic[_Kept]):
    """Keeps the most recently used things under keys that can't be guessed."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, _Kept] = OrderedDict()

    def add(self, thing: _Kept) -> str:
        self._kept[key := secrets.token_urlsafe(16)] = thing
        while len(self._kept) > MAX_KEPT:
            self._kept.popitem(last=False)
        return key

    def key_of(self, is_wanted: Callable[[_Kept], bool]) -> str | None:
        return next((key for key, thing in self._kept.items() if is_wanted(thing)), None)

    def __getitem__(self, key: str) -> _Kept:
        if key not in self._kept:
            raise HTTPException(404, "the server no longer has this game")
        self._kept.move_to_end(key)
        return self._kept[key]

    def __delitem__(self, key: str) -> None:
        del self._kept[key]


class Api:
    """The answers to the routes in `server.py`. The page names games and agents only from the menu.

    Args:
        menu: The games and agents on offer.
        seed: If given, every match starts alike, and the games watched follow from it.
        first: The seat that the page offers to start; None rolls for it.
    """

    def __init__(self, menu: Menu, seed: int | None = None, first: int | None = None) -> None:
        self._menu, self._first = menu, checks.first_seat(first)
        self._seed = None if seed is None else checks.seed_or_entropy(seed)
        self._watch_seeds = random.Random(self._seed)
        self._matches: _Shelf[Series] = _Shelf()
        self._reviews: _Shelf[Review] = _Shelf()

    def games(self) -> Json:
        """List the menu.

        Returns:
            The `games` with their agents, and the `id` and `first` seat to offer.
        """
        games = [
            {
                "id": id,
                "title": offer.game.title,
                "summary": offer.game.text.summary(offer.game),
                "opponents": list(offer.opponents),
                "opponent": offer.default_opponent,
                "adviser": offer.default_adviser,
            }
            for id, offer in self._menu.offers.items()
        ]
        return {"games": games, "id": self._menu.default_id, "first": self._first}

    def preview(self, id: str) -> Json:
        """Draw a game for the menu.

        Args:
            id: An id on the menu.

        Returns:
            A picture of a made-up opening.
        """
        position, rng = Position(self._offer(id).game), random.Random(0)
        while position.turn < _PREVIEW_TURNS and not position.done:
            position.advance(rng.choice(position.legal_actions()))
        return without_controls(position.game.picture.draw(position, PERSON))

    def start(self, body: Any) -> Json:
        """Start a match.

        Args:
            body: The `id`, the `opponent`'s name, and optionally the `first` seat.

        Returns:
            The match as it stands, with the scenes that are new.
        """
        asked = formats.validate(_Start, body)
        offer = self._offer(asked.id)
        opponent = offer.opponents[checks.one_of("the opponent", asked.opponent, offer.opponents)]
        series = Series(offer.game, opponent, asked.first, self._seed)
        return self._state(self._matches.add(series), series.story.scenes[1:])

    def look(self, key: str) -> Json:
        """Show a match.

        Args:
            key: The match's key.

        Returns:
            The match as it stands.
        """
        return self._state(key, [])

    def play(self, key: str, body: Any) -> Json:
        """Play the person's action.

        Args:
            key: The match's key.
            body: The `action`, and the `version` of the match that it answers.

        Returns:
            The match as it stands, with the scenes that are new.
        """
        asked = formats.validate(_Play, body)
        return self._change(key, asked.version, asked.action)

    def next_game(self, key: str, body: Any) -> Json:
        """Deal a match's next game.

        Args:
            key: The match's key.
            body: The `version` of the match that the page shows.

        Returns:
            The match as it stands, with the scenes that are new.
        """
        return self._change(key, formats.validate(_Next, body).version, None)

    def hint(self, key: str, query: Query) -> Json:
        """Give a hint.

        Args:
            key: The match's key.
            query: `agent` names the adviser, the first on offer if left out.

        Returns:
            The hint, as `hints.hint` gives it.
        """
        series = self._matches[key]
        advisers = self._offer(series.game.id).advisers
        return series.hint(advisers[checks.one_of("the agent", query.get("agent", next(iter(advisers))), advisers)])

    def record(self, key: str) -> GameRecord:
        """Hand over a match's latest game, once it is over.

        Args:
            key: The match's key.

        Returns:
            Its record.
        """
        series = self._matches[key]
        if not series.position.done:
            raise HTTPException(409, "a record holds secrets, so it waits for the game's end")
        return series.finished[-1]

    def review(self, key: str, query: Query) -> Json:
        """Show a scene of a match's latest game, once it is over.

        Args:
            key: The match's key.
            query: As for `Review.scene`.

        Returns:
            The scene.
        """
        return self.review_scene(self.open(self.record(key))["key"], query)

    def open_earlier(self, key: str, body: Any) -> Json:
        """Open a review of any finished game of a match, even while the next is in play.

        Args:
            key: The match's key.
            body: The `game`'s number in the match, from 0.

        Returns:
            The review's `key` and outline.
        """
        finished, number = self._matches[key].finished, formats.validate(_Earlier, body).game
        if not 0 <= number < len(finished):
            raise HTTPException(409, "only a finished game of this match can be reviewed")
        return self.open(finished[number])

    def open_upload(self, body: Any) -> Json:
        """Open a review of a record that the page has sent.

        Args:
            body: The file's JSON.

        Returns:
            The review's `key` and outline.
        """
        return self.open(GameRecord.from_data(body))

    def watch(self, body: Any) -> Json:
        """Let two agents play a game, and open it to be watched.

        Args:
            body: The `id`, the two `agents`' names, and optionally the `first` seat.

        Returns:
            The review's `key` and outline.
        """
        asked = formats.validate(_Watch, body)
        offer = self._offer(asked.id)
        agents = [offer.opponents[checks.one_of("each agent", name, offer.opponents)] for name in asked.agents]
        record = play_out(offer.game, agents, asked.first, self._watch_seeds.getrandbits(63))
        return self.review_outline(self._reviews.add(Review(record, offer, is_watched=True, first=asked.first)))

    def open(self, record: GameRecord) -> Json:
        """Open a review of a game, or find the one that is open.

        Args:
            record: The game.

        Returns:
            The review's `key` and outline.
        """
        key = self._reviews.key_of(lambda review: review.record is record)
        return self.review_outline(key or self._reviews.add(Review(record, self._menu.offer_for(record.game))))

    def review_outline(self, key: str) -> Json:
        """Describe a review.

        Args:
            key: The review's key.

        Returns:
            The review's `key` and outline.
        """
        return {"key": key, **self._reviews[key].outline()}

    def review_scene(self, key: str, query: Query) -> Json:
        """Show a scene of a review.

        Args:
            key: The review's key.
            query: As for `Review.scene`.

        Returns:
            The scene.
        """
        return self._reviews[key].scene(query)

    def review_analysis(self, key: str, query: Query) -> Json:
        """Take a review's analysis a little further.

        Args:
            key: The review's key.
            query: As for `Review.analysis`.

        Returns:
            The analysis so far, as `Analysis.work` gives it.
        """
        return self._reviews[key].analysis(query).work()

    def review_record(self, key: str) -> GameRecord:
        """Hand over a review's game.

        Args:
            key: The review's key.

        Returns:
            Its record.
        """
        return self._reviews[key].record

    def _offer(self, id: str) -> Offer:
        return self._menu.offers[checks.one_of("the id", id, self._menu.offers)]

    def _change(self, key: str, version: int, action: int | None) -> Json:
        series = self._matches[key]
        if version != series.version:
            raise HTTPException(409, "the game has moved on since that click")
        try:
            scenes = series.next_game() if action is None else series.play(action)
        except AgentError as error:
            del self._matches[key]
            raise HTTPException(410, f"the game can't go on: {error}") from None
        return self._state(key, scenes)

    def _state(self, key: str, scenes: list[Scene]) -> Json:
        series = self._matches[key]
        text, now = series.game.text, series.now
        is_over = now.position.done
        return {
            "key": key,
            "version": series.version,
            **about(self._offer(series.game.id)),
            "opponent": series.opponent.name,
            "scenes": [{"drawing": without_controls(scene.drawing()), "log": log([scene])} for scene in scenes],
            "log": log(series.story.scenes),
            "drawing": to_json(now.drawing()),
            "words": now.text(),
            "prompt": text.ending(now.position, PERSON) if is_over else text.prompt(now.position),
            "is_urgent": not is_over and hasattr(text, "is_urgent") and bool(text.is_urgent(now.position)),
            "outcome": series.outcomes[-1] if is_over else None,
            "match": {
                "best_of": BEST_OF,
                "outcomes": series.outcomes,
                "points": series.points,
                "is_over": series.match_is_over,
            },
        }
