"""Reads the answer in a reply, as people and language models write it. `docs/frameworks.md` gives the rule."""

import re
import unicodedata

from ..core.game import Game
from ..core.game_batch import GameBatch

NO_ACTION = -1
"""Stands for a reply whose answer is no legal action. The game loop treats it as it does any illegal action."""

# A reply may be cut off before a closing tag, and a chat template may have written the opening `<think>` itself.
_REASONING = re.compile(r"<think>.*?(?:</think>|\Z)|\A(?:(?!<think>).)*?</think>", re.DOTALL)
_MARKED = re.compile(
    r"\\boxed\s*\{((?:[^{}]|\{[^{}]*\})*)"
    r"|<answer>((?:(?!</?answer>).)*)"
    r"""|["']action["']\s*:\s*("[^"]*|[^,}]*)""",
    re.DOTALL,
)
_LATEX_COMMAND = re.compile(r"\\[a-z]+(?=\{)")
_TOKEN = re.compile(r"[^\W_]+|\S|\n")
_SENTENCE_ENDS = frozenset(".!?\n")
_LEAD_IN = re.compile(
    r"((so|ok|okay|then|now|therefore) )*"
    r"((i|i will|i ll|i shall|i want to|i am going to|i m going to|let s|let me) (now )?"
    r"((choose|choose to|decide to|pick|play|select|go with) )?"
    r"|((my|the) )?((final|best) )?(answer|action|move|choice) is (to )?)?"
)


class ReplyReader:
    """Reads replies in one game, by comparing whole words. Of other marks, only those in its actions' names count."""

    def __init__(self, game: Game) -> None:
        names = [game.text.action_words(game, action) for action in range(game.action_count)]
        self._marks = {":", *_SENTENCE_ENDS, *_plain("".join(names))} - {","}
        self._actions: dict[str, int] = {}
        for action, name in enumerate(names):
            words = self._words(_plain(name))
            if not words:
                raise ValueError(f"action {action} of {game.id} has a blank name, so no reply can name it")
            other = self._actions.setdefault(words, action)
            if other != action:
                raise ValueError(
                    f"a reply can't tell the actions {names[other]!r} and {name!r} of {game.id} apart; their names"
                    " must differ in more than letter case, spacing and punctuation"
                )

    def action(self, reply: str | None, games: GameBatch, row: int) -> int:
        """Return the action that a reply answers with, if that is legal in a batch's game, or else NO_ACTION."""
        answer = _REASONING.sub("\n", _plain(reply or ""))
        is_marked = False
        while marked := _MARKED.findall(answer):
            answer = "".join(marked[-1]).replace("\n", " ")
            is_marked = True
        words = self._words(_LATEX_COMMAND.sub("", answer))
        # Matching names from the end lets them hold a colon or a full stop themselves. The longest match is meant.
        name = max(filter(words.endswith, self._actions), key=len, default=None)
        if name is None:
            return NO_ACTION
        before = f"{words.removesuffix(name)} "
        lead_in = before if is_marked else re.split("[.:]", before)[-1]
        status = games.status[row]
        is_legal = self._actions[name] in status["legal"][: status["legal_count"]]
        return self._actions[name] if is_legal and _LEAD_IN.fullmatch(lead_in.lstrip()) else NO_ACTION

    def _words(self, text: str) -> str:
        """Put a space before each word and mark, and a full stop for the end of each sentence but the last."""
        tokens = (token for token in _TOKEN.findall(text) if token.isalnum() or token in self._marks)
        return "".join(" ." if token in _SENTENCE_ENDS else f" {token}" for token in tokens).rstrip(" .")


def _plain(text: str) -> str:
    """Remove differences of letter case, and of form such as full-width or mathematical bold letters."""
    return unicodedata.normalize("NFKC", text).casefold()
