"""`SimpleGame`, a `Game` with defaults for most of its members, including its text and its picture."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from ..core.contract import GamePicture, GameText, no_secrets
from ..core.full_state import lacks_full_state
from ..core.game import Game
from ..core.jit.compiling import Record
from ..core.layout import Layout
from ..core.position import Position
from ..core.status import DIE, FIRST
from ..rendering import phrases
from ..rendering.phrases import Event, Voice
from ..rendering.prompts import options_sentence
from ..rendering.shapes import HEIGHT, WIDTH, Box, Control, Drawing, Text
from ..rendering.widgets import FELT, GOLD, IVORY

_LINE_HEIGHT = 34
_MARGIN = 36
_COLUMNS = 44
# A text player has only these digits to go by, so it gets enough to tell thousands of values apart.
_DIGITS = 4


class PlainText:
    """A default `GameText` that works for any game.

    Its events give who starts, the seat's own actions, the public rolls and actions (see `is_told`), and the end.
    """

    def action_parts(self, game: "SimpleGame", action: int) -> dict[str, Any]:
        return {"type": "action", "number": action}

    def action_words(self, game: "SimpleGame", action: int) -> str:
        return game.action_names[action] if game.action_names else f"action {action}"

    def action_here(self, position: Position, action: int) -> str:
        return position.game.text.action_words(position.game, action)

    def prompt(self, position: Position) -> str:
        return "Choose an action."

    def is_told(self, before: Position, step: int, seat: int) -> bool:
        """Decide whether `seat` is told of `step`, which is a roll of the die or an action of the other seat.

        In a game with `no_secrets` it is told of all, and in a game with `secrets` of those that aren't hidden. Any
        other game must override this to tell any, since only its author knows which steps are public.
        """
        game = before.game
        if game.functions.resample is no_secrets:
            return True
        return game.secrets is not None and not game.secrets.hides_step(before.state, seat)

    def events(self, before: Position, step: int, after: Position, seat: int | None) -> list[Event]:
        events = self._step_events(before, step, seat)
        return [*events, phrases.end_event(after, seat)] if after.done else events

    def _step_events(self, before: Position, step: int, seat: int | None) -> list[Event]:
        game = before.game
        kind = before.state["status"]["chance"]
        if before.is_chance and kind != DIE:
            return [phrases.first_event(step, seat)] if kind == FIRST else []
        is_private = seat is None or seat == before.seat
        if seat is not None and not is_private and not self.is_told(before, step, seat):
            return []
        if before.is_chance:
            return [{"type": "roll", "roll": game.die[step], "text": f"The die shows {game.die[step]}."}]
        # `action_here` may refer to anything that the acting seat sees, such as the cards in its hand.
        may_refer_to_position = is_private or game.functions.resample is no_secrets
        words = game.text.action_here(before, step) if may_refer_to_position else game.text.action_words(game, step)
        voice = Voice(before.seat, seat)
        return [voice.event("action", f"{voice.does('choose')}: {words}", action=step)]

    def ending(self, position: Position, seat: int | None) -> str:
        return phrases.ending(position, seat, lambda winner, loser: str(position.reason).replace("_", " "))

    def hints(self, position: Position, seat: int) -> dict[str, dict[str, float]]:
        return {}

    def summary(self, game: Game) -> str:
        return self.rules(game)[0]

    def rules(self, game: Game) -> list[str]:
        """Return the paragraphs of the game class's docstring."""
        return [" ".join(paragraph.split()) for paragraph in (type(game).__doc__ or game.title).split("\n\n")]

    def written_rules(self, game: Game) -> list[str]:
        """Return the rules, the options in force, and the meaning of each part of the observation."""
        meanings = [f"{part.name}: {part.meaning}" for part in game.layout.parts]
        return [*self.rules(game), options_sentence(game), "You see the game as these named numbers.", *meanings]

    def recap(self, position: Position) -> list[str]:
        """Return the observation of the seat to act if the game has secrets, since no event tells a private one."""
        if position.game.functions.resample is no_secrets:
            return []
        return [f"You see {'; '.join(_named_numbers(position, position.seat))}."]


class PlainPicture:
    """A default `GamePicture`: it lists the named parts of the observation, with a button for each legal action."""

    def draw(self, position: Position, seat: int | None, events: Sequence[Event] = ()) -> Drawing:
        lines = self.text(position, seat).splitlines()[: (HEIGHT - _MARGIN) // _LINE_HEIGHT]
        texts = [
            Text(_MARGIN, _MARGIN + _LINE_HEIGHT * number, _cut(line), 22, IVORY if number else GOLD, "start")
            for number, line in enumerate(lines)
        ]
        actions = position.legal_actions() if position.seat == seat else []
        controls = [Control(position.game.text.action_here(position, action), action=action) for action in actions]
        return Drawing((Box(0, 0, WIDTH, HEIGHT, FELT), *texts), tuple(controls))

    def text(self, position: Position, seat: int | None) -> str:
        return "\n".join([f"{position.game.title}, turn {position.turn}", *_named_numbers(position, seat)])


def _named_numbers(position: Position, seat: int | None) -> list[str]:
    """Return each part of the seat's observation, or of the full state for an onlooker, as its name and numbers."""
    games = position.games
    if seat is None and lacks_full_state(position.game):
        return [f"seat {each}, {line}" for each in range(2) for line in _named_numbers(position, each)]
    layout = position.game.state_layout if seat is None else position.game.layout
    numbers = games.full_states(games.rows)[0] if seat is None else position.observe(seat)
    return [
        f"{name}: {' '.join(f'{number:.{_DIGITS}g}' for number in np.ravel(numbers[where]))}"
        for name, where in layout.slices.items()
    ]


def _cut(line: str) -> str:
    return line if len(line) <= _COLUMNS else f"{line[: _COLUMNS - 3]}..."


class SimpleGame(Game):
    """The base class for a game of your own.

    A subclass must set only `title`, `functions`, `observation_layout` and `action_count`, and may override any other
    default. Players are shown the subclass's docstring as the rules.

    Attributes:
        observation_layout: The layout of the game's only observation mode, which is also that of the full state. A game
            with secrets should give the full state a layout of its own, in `layout_of`.
        action_names: A name for each action. The default is "action 0", "action 1" and so on.
    """

    observation_layout: ClassVar[Layout]
    action_names: ClassVar[Sequence[str]] = ()
    modes: ClassVar[tuple[str, ...]] = ("plain",)
    defaults: ClassVar[Mapping[str, Any]] = {"max_turns": 100}
    own_reasons: ClassVar[tuple[str, ...]] = ("goal",)
    turn_limit = 10_000
    die = range(1, 7)
    opening_steps = 8
    steps_per_turn = 4

    @property
    def text(self) -> GameText:
        return PlainText()

    @property
    def picture(self) -> GamePicture:
        return PlainPicture()

    def configure(self, **options: Any) -> dict[str, Any]:
        return options

    def layout_of(self, mode: str) -> Layout:
        return self.observation_layout

    def fill_rules(self, rules: Record) -> None:
        """Copy each rule option into the field of the rules record that has the same name."""
        for name in self.options.keys() & set(rules.dtype.names):
            rules[name] = self.options[name]
