"""The Gymnasium env whose observations are prompts and whose actions are replies."""

import string
from typing import Any, NoReturn

from gymnasium import spaces
from gymnasium.error import CustomSpaceError
from gymnasium.vector.utils import create_shared_memory

from ..core.batch_record import RAISES
from ..rendering.prompts import Transcript, introduction
from ..rendering.replies import NO_ACTION, ReplyReader
from ..utils import checks
from .single import CoinEnv

# These lengths size the spaces. They are ample for the built-in games, and nothing longer is cut or refused.
_REPLY_LENGTH = 4096
_PROMPT_LENGTH = 16_384
_PROMPT_LENGTH_PER_STEP = 256


class AnyText(spaces.Text):
    """A `Text` space that contains every string, since a model or an outside game may write any character.

    Its length and its characters serve only to sample and to flatten.
    """

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


@create_shared_memory.register(AnyText)
def _refuse_shared_memory(space: AnyText, n: int = 1, ctx: Any = None) -> NoReturn:
    """Make `AsyncVectorEnv` ask for `shared_memory=False`. It would decode the prompts once, before any is written."""
    raise CustomSpaceError("prompts can't be passed through shared memory")


class TextEnv(CoinEnv):
    """A `CoinEnv` that is played by text. `text_env` makes one."""

    def __init__(self, game_id: str, **options: Any) -> None:
        super().__init__(game_id, **options)
        if self.stepper.mask_in_observation:
            raise ValueError("text_env takes no mask_in_observation, because its prompts list the legal actions")
        game = self.stepper.game
        self.stepper.games.keep_logs()
        self._reader = ReplyReader(game)
        self._transcript = Transcript(game, 0)
        names = [game.text.action_words(game, action) for action in range(game.action_count)]
        characters = "".join(sorted({*string.printable, *introduction(game), *"".join(names)}))
        prompt_length = _PROMPT_LENGTH + _PROMPT_LENGTH_PER_STEP * game.max_steps
        self.observation_space = AnyText(prompt_length, charset=characters)
        self.action_space = AnyText(_REPLY_LENGTH, min_length=0, charset=characters)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        """Start a new game, as `CoinEnv.reset` does, and return the first prompt and `info`."""
        _, info = super().reset(seed=seed, options=options)
        self._transcript = Transcript(self.stepper.game, 0)
        return self._transcript.prompt(self.stepper.games, 0), info

    def step(self, action: Any) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play the action that a reply answers with, and return the next prompt with the usual results."""
        if not isinstance(action, str | None):
            raise ValueError(f"a reply must be a string that names a legal action, not {checks.shown(action)}")
        _, reward, terminated, truncated, info = super().step(action)
        return self._transcript.prompt(self.stepper.games, 0), reward, terminated, truncated, info

    def _action_number(self, action: Any) -> int:
        number = self._reader.action(action, self.stepper.games, 0)
        if number == NO_ACTION and self.stepper.illegal == RAISES and self.stepper.games.status["actor"][0] == 0:
            raise ValueError(
                f"the reply {checks.shown(action)} doesn't end with exactly one of the prompt's legal actions"
            )
        return number

    def _warn_of_illegal_action(self) -> None:
        """Give no warning. The usual one is about masks, and `info["illegal_action"]` reports each such reply."""


def text_env(id: str, **options: Any) -> TextEnv:
    """Make a Gymnasium env with `Text` spaces, which gives a prompt and takes a reply.

    A prompt holds the rules, what the seat has seen, and the legal actions. A reply's answer must be exactly one of
    those: `docs/frameworks.md` gives the rule. The options are those of `gym.make`.
    """
    return TextEnv(id, **options)
