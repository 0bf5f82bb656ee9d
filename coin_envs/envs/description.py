"""`describe`, which explains the values in an id's observations and its action numbers."""

import functools
import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..core.game import Game
from ..core.jit.compiling import Array
from ..core.layout import Layout
from ..core.position import action_number
from ..registry import ENV_OPTIONS, make_game
from ..utils import checks

_IGNORED = (*ENV_OPTIONS, "autoreset_mode", "num_envs")


@dataclass(frozen=True)
class Fields:
    """The named parts of an array, in order along its first axis.

    Attributes:
        shape: The whole array's shape.
        slices: The slice of the first axis that each part occupies.
        shapes: Each part's own shape.
        meanings: A short description of each part.
    """

    shape: tuple[int, ...]
    slices: dict[str, slice]
    shapes: dict[str, tuple[int, ...]]
    meanings: dict[str, str]

    @classmethod
    def of(cls, layout: Layout) -> Self:
        shapes = {part.name: (*part.shape, *layout.plane) for part in layout.parts}
        return cls(layout.shape, layout.slices, shapes, {part.name: part.meaning for part in layout.parts})

    def split(self, array: Any) -> dict[str, Array]:
        """Cut an array of this shape, or a batch of them, into its named parts, each in its own shape."""
        given = np.asarray(array)
        if given.shape[-len(self.shape) :] != self.shape:
            raise ValueError(f"expected an array of shape {self.shape}, or a batch of them; not {given.shape}")
        batch = given.shape[: -len(self.shape)]
        along_batch = (slice(None),) * len(batch)
        return {
            name: given[(*along_batch, where)].reshape(*batch, *self.shapes[name])
            for name, where in self.slices.items()
        }


class Description:
    """The meaning of an id's observations and actions. `describe` returns one.

    Attributes:
        id: The id.
        options: Its rule options, with the defaults filled in.
        mode: The observation mode.
        modes: All of the id's modes.
        action_count: How many actions there are.
        reasons: The ways that a game can end.
        observation: The `Fields` of an observation.
        slices: Short for `observation.slices`.
        state: The `Fields` of the full state.
        history_row: The `Fields` of one turn in the mode `history`, or None if that mode has no rows of turns.
    """

    def __init__(self, game: Game) -> None:
        self.id = game.id
        self.options = dict(game.options)
        self.mode = game.observation
        self.modes = game.modes
        self.action_count = game.action_count
        self.reasons = game.reasons
        self.observation = Fields.of(game.layout)
        self.state = Fields.of(game.state_layout)
        row = game.history_row_layout if "history" in game.modes else None
        self.history_row = None if row is None else Fields.of(row)
        self.slices = self.observation.slices
        self._game = game

    @functools.cached_property
    def _parts(self) -> list[str]:
        return [_canonical(self._game.text.action_parts(self._game, action)) for action in range(self.action_count)]

    @functools.cached_property
    def _words(self) -> list[str]:
        return [self._game.text.action_words(self._game, action) for action in range(self.action_count)]

    def __repr__(self) -> str:
        return f"<Description of {self.id}: {self.action_count} actions; observation {', '.join(self.slices)}>"

    def action_parts(self, action: int) -> dict[str, Any]:
        """Return an action's type and named parts, such as `{"type": "move", "space": 7}`."""
        parts: dict[str, Any] = json.loads(self._parts[action_number(action, self.action_count)])
        return {"type": parts.pop("type"), **parts}

    def action_words(self, action: int) -> str:
        """Return an action's name, such as "move to space 7"."""
        return self._words[action_number(action, self.action_count)]

    def action(self, words: str | None = None, /, **parts: Any) -> int:
        """Find an action's number by its `action_words`, in any letter case, or by its `action_parts`."""
        if (words is None) == (not parts):
            raise ValueError("give either an action's words or its named parts, but not both")
        if words is not None:
            known = [each.lower() for each in self._words]
            wanted = " ".join(str(words).lower().split())
        else:
            known = self._parts
            wanted = _canonical(parts)
        if wanted not in known:
            raise ValueError(
                f"{self.id} has no action {checks.shown(words or parts)}{checks.suggestion(wanted, known)}"
            )
        return known.index(wanted)


def _canonical(parts: dict[str, Any]) -> str:
    """Serialise an action's parts so that equal values match, whether they are tuples, lists or NumPy values."""
    return json.dumps(parts, sort_keys=True, default=lambda value: getattr(value, "tolist", value.__repr__)())


def describe(id: str, **options: Any) -> Description:
    """Explain the values in an id's observations, and its action numbers.

    It takes any options of `gym.make`, and ignores those that affect neither observations nor actions.
    """
    return Description(make_game(id, **{name: value for name, value in options.items() if name not in _IGNORED}))
