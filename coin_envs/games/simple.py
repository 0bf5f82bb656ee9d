"""`SimpleGame`, a `Game` with defaults for most of its members, including its text and its picture."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from ..core.contract import GamePicture, GameText, no_secrets
from ..core.game import Game
from ..core.jit.compiling import Record
from ..core.layout import Layout
from ..core.position import Position
from ..core.status import DIE, FIRST
from ..rendering import phrases
from ..rendering.phrases import Event, Voice
from ..rendering.shapes import HEIGHT, WIDTH, Box, Control, Drawing, Text
from ..rendering.widgets import FELT, GOLD, IVORY

_LINE_HEIGHT = 34
_MARGIN = 36
_COLUMNS = 44


class PlainText:
    """A default `GameText` that works for any game.

    It reports die rolls and the other seat's actions only if the game has no hidden information.
    """

    def action_parts(self, game: "SimpleGame", action: int) -> dict[str, Any]:
        return {"type": "action", "number": action}

    def action_words(self, game: "SimpleGame", action: int) -> str:
        return game.action_names[action] if game.action_names else f"action {action}"

    def action_here(self, position: Position, action: int) -> str:
        return position.game.text.action_words(position.game, action)

    def prompt(self, position: Position) -> str:
        return "Choose an action."

    def events(self, before: Position, step: int, after: Position, seat: int | None) -> list[Event]:
        game = before.game
        kind = before.state["status"]["chance"]
        is_told = game.functions.resample is no_secrets or seat in (None, before.seat)
        events = []
        if before.is_chance and kind == FIRST:
            events.append(phrases.first_event(step, seat))
        elif before.is_chance and kind == DIE and is_told:
            events.append({"type": "roll", "roll": game.die[step], "text": f"The die shows {game.die[step]}."})
        elif not before.is_chance and is_told:
            voice = Voice(before.seat, seat)
            words = f"{voice.does('choose')}: {game.text.action_here(before, step)}"
            events.append(voice.event("action", words, action=step))
        return [*events, phrases.end_event(after, seat)] if after.done else events

    def ending(self, position: Position, seat: int | None) -> str:
        return phrases.ending(position, seat, lambda winner, loser: str(position.reason).replace("_", " "))

    def hints(self, position: Position, seat: int) -> dict[str, dict[str, float]]:
        return {}

    def summary(self, game: Game) -> str:
        return self.rules(game)[0]

    def rules(self, game: Game) -> list[str]:
        """Return the paragraphs of the game class's docstring."""
        return [" ".join(paragraph.split()) for paragraph in (type(game).__doc__ or game.title).split("\n\n")]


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
        game = position.game
        games = position.games
        layout = game.state_layout if seat is None else game.layout
        numbers = games.full_states(games.rows)[0] if seat is None else position.observe(seat)
        lines = [f"{game.title}, turn {position.turn}"]
        for name, where in layout.slices.items():
            lines.append(f"{name}: {' '.join(f'{number:.2g}' for number in np.ravel(numbers[where]))}")
        return "\n".join(lines)


def _cut(line: str) -> str:
    return line if len(line) <= _COLUMNS else f"{line[: _COLUMNS - 3]}..."


class SimpleGame(Game):
    """The base class for a game of your own.

    A subclass must set only `title`, `functions`, `observation_layout` and `action_count`, and may override any other
    default. Players are shown the subclass's docstring as the rules.

    Attributes:
        observation_layout: The layout of the game's only observation mode, which is also that of the full state.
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
        """Copy each rule option into the field of the rules record that has the same name.

        Args:
            rules: The record to fill.
        """
        for name in self.options.keys() & set(rules.dtype.names):
            rules[name] = self.options[name]
