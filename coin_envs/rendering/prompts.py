"""Writes the prompts of text play: the rules, what one seat has seen, and its legal actions."""

import functools

from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.position import Position
from .narration import Narrator

_REQUEST = 'End your reply with "Answer:" and then exactly one of the legal actions below.'
_NO_HISTORY = "The earlier steps of this game are not known."


class Transcript:
    """Follows one game from its start, and collects what one seat sees of it, in the observation mode of `game`."""

    def __init__(self, game: Game, seat: int) -> None:
        self._seat = seat
        self._narrator = Narrator(game, [seat])
        self._history: list[str] = []

    def prompt(self, games: GameBatch, row: int) -> str:
        """Catch up with the game in `row` of a batch, which must have its whole log, and return the seat's prompt."""
        recap = getattr(games.game.text, "recap", None)
        for moment in self._narrator.catch_up(games, row):
            self._history += [event["text"] for event in moment.events[self._seat]]
            if recap is not None and moment.position.seat == self._seat:
                self._history += recap(moment.position)
        return _prompt(self._narrator.position, self._seat, self._history or ["Nothing has happened yet."])


def prompt_without_history(position: Position) -> str:
    """Return the prompt for the seat to act, in a position whose earlier steps are unknown."""
    return _prompt(position, position.seat, [_NO_HISTORY])


def _prompt(position: Position, seat: int, history: list[str]) -> str:
    # The parts that never change or only grow come first, so that a language model can reuse its cache of the prefix.
    game = position.game
    text = game.text
    sections = [
        introduction(game),
        "\n".join(["So far:", *history]),
        f"Now:\n{game.picture.text(position, seat).rstrip()}",
    ]
    if position.done:
        sections.append("The game is over.")
    else:
        sections.append(f"{text.prompt(position)} {_REQUEST}")
        names = [text.action_words(game, action) for action in position.legal_actions()]
        sections.append("\n".join(["Legal actions:", *names]))
    return "\n\n".join(sections)


@functools.lru_cache(maxsize=16)
def introduction(game: Game) -> str:
    """Return the start of every prompt in a game: its title and its rules."""
    text = game.text
    written_rules = getattr(text, "written_rules", None)
    paragraphs = [*text.rules(game), options_sentence(game)] if written_rules is None else written_rules(game)
    return "\n".join([f"You are playing {game.title} against one opponent.", "", "Rules:", *paragraphs])


def options_sentence(game: Game) -> str:
    """State a game's rule options, for rules whose text may not follow them."""
    others = [f"{name}={value}" for name, value in game.options.items() if name != "max_turns"]
    limit = f"After {game.max_turns} turns in all, the game stops with no winner."
    return f"{limit} The rule options in force are {', '.join(others)}." if others else limit
