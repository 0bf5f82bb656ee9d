"""An agent that reads prompts and writes replies, such as a language model."""

import warnings
from collections.abc import Callable, Sequence

from ..core.batch_record import UNLIMITED
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.position import Position
from ..rendering.prompts import Transcript, prompt_without_history
from ..rendering.replies import ReplyReader
from ..utils import checks
from .agent import AgentError
from .blueprint import Blueprint
from .policy import name_of
from .user_code import UserAgent


class TextAgent:
    """An agent that plays by text, such as a language model. It can be used wherever an agent is asked for.

    A prompt holds the rules, what the seat has seen, and the legal actions. A reply's answer must be exactly one of
    those: `docs/frameworks.md` gives the rule. Any other reply, or None in its place, is an illegal action.

    Args:
        reply: A function from a list of prompts, one for each game that waits on the agent, to a list of replies.
    """

    def __init__(self, reply: Callable[[list[str]], Sequence[str | None]]) -> None:
        if not callable(reply):
            raise ValueError(
                f"reply must be a function from a list of prompts to a list of replies, not {checks.shown(reply)}"
            )
        self.reply = reply
        self.name = name_of(reply)


class TextPlayer(UserAgent):
    """Plays by the function of a `TextAgent`."""

    takes_mask = False
    reads_log = True

    def __init__(self, blueprint: Blueprint, game: Game) -> None:
        super().__init__(blueprint, game)
        self._reader = ReplyReader(self.game)

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        for _ in range(limit):
            if not len(rows := games.waiting(rows, seat)):
                return
            replies = self._replies([self._prompt(games, row, seat) for row in rows.tolist()])
            for row, reply in zip(rows.tolist(), replies, strict=True):
                if not self._play_action(games, row, seat, self._reader.action(reply, games, row)):
                    raise AgentError(
                        f"agent {self.name!r} named no legal action in its reply {checks.shown(reply)}; in an env, set"
                        " illegal='random' to play a random legal action in place of such a reply"
                    )

    def _prompt(self, games: GameBatch, row: int, seat: int) -> str:
        if not games.has_whole_log(row):
            warnings.warn(
                f"the prompts of {self.name!r} show only the present position, because the game is a copy or a sample"
                " whose earlier steps are not known",
                stacklevel=1,
            )
            position = Position.at(games, row)
            position.game = self.game
            return prompt_without_history(position)
        game_number = int(games.records["game_number"][row])
        if games.memory.states.get((row, seat), (None, None))[0] != game_number:
            games.memory.states[row, seat] = game_number, Transcript(self.game, seat)
        transcript: Transcript = games.memory.states[row, seat][1]
        return transcript.prompt(games, row)

    def _replies(self, prompts: list[str]) -> list[str | None]:
        count = len(prompts)
        replies = self._call(self.code, prompts)
        is_list = isinstance(replies, list | tuple) and len(replies) == count
        if not (is_list and all(isinstance(reply, str | None) for reply in replies)):
            raise AgentError(
                f"agent {self.name!r} must return a list with one string for each prompt, {count} in all; not"
                f" {checks.shown(replies)}"
            )
        return list(replies)
