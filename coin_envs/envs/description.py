"""`describe`: names for the numbers in an id's observations and actions."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..agents.solving import PERFECT_RECALL
from ..core.compiling import Array
from ..core.game import Game
from ..core.layout import Layout
from ..core.position import action_number
from ..registry import ENV_OPTIONS, make_game
from ..utils import checks

_IGNORED = (*ENV_OPTIONS, "autoreset_mode", "num_envs")


@dataclass(frozen=True)
class Fields:
    """An array's named parts, in order along its first axis."""

    shape: tuple[int, ...]
    slices: dict[str, slice]
    shapes: dict[str, tuple[int, ...]]
    meanings: dict[str, str]

    @classmethod
    def of(cls, layout: Layout) -> Self:
        shapes = {part.name: (*part.shape, *layout.plane) for part in layout.parts}
        return cls(layout.shape, layout.slices, shapes, {part.name: part.meaning for part in layout.parts})

    def split(self, array: Any) -> dict[str, Array]:
        """Each part in its own shape, for one array or a batch of them."""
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
    """`observation` and `state` name the parts of those arrays, and `history_row` those of one turn in `history`."""

    def __init__(self, game: Game) -> None:
        self.id, self.options, self.mode, self.modes = game.id, dict(game.options), game.observation, game.modes
        self.action_count, self.reasons = game.action_count, game.reasons
        self.observation, self.state = Fields.of(game.layout), Fields.of(game.state_layout)
        self.history_row = Fields.of(game.layout_of("turn")) if PERFECT_RECALL in game.modes else None
        self.slices = self.observation.slices
        self._parts = [_canonical(game.text.action_parts(game, action)) for action in range(game.action_count)]
        self._words: list[str] = [game.text.action_words(game, action) for action in range(game.action_count)]

    def __repr__(self) -> str:
        return f"<Description of {self.id}: {self.action_count} actions; observation {', '.join(self.slices)}>"

    def action_parts(self, action: int) -> dict[str, Any]:
        """Such as `{"type": "move", "space": 7}`."""
        parts: dict[str, Any] = json.loads(self._parts[action_number(action, self.action_count)])
        return {"type": parts.pop("type"), **parts}

    def action_words(self, action: int) -> str:
        """Such as "move to space 7"."""
        return self._words[action_number(action, self.action_count)]

    def action(self, words: str | None = None, /, **parts: Any) -> int:
        """The action with these words, in any letter case, or with these named parts."""
        if (words is None) == (not parts):
            raise ValueError("give an action's words or its named parts, and not both")
        if words is not None:
            known, wanted = [each.lower() for each in self._words], " ".join(str(words).lower().split())
        else:
            known, wanted = self._parts, _canonical(parts)
        if wanted not in known:
            raise ValueError(
                f"{self.id} has no action {checks.shown(words or parts)}{checks.suggestion(wanted, known)}"
            )
        return known.index(wanted)


def _canonical(parts: dict[str, Any]) -> str:
    """One text for equal parts, be they tuples, lists or NumPy's."""
    return json.dumps(parts, sort_keys=True, default=lambda value: getattr(value, "tolist", value.__repr__)())


def describe(id: str, **options: Any) -> Description:
    """What the numbers of an id mean. It takes all of `gym.make`'s options, and ignores those that change none."""
    return Description(make_game(id, **{name: value for name, value in options.items() if name not in _IGNORED}))
