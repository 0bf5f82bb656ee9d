"""`describe`: names for the numbers in an id's observations and actions."""

import functools
import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..agents.solving import PERFECT_RECALL
from ..core.game import Game
from ..core.jit.compiling import Array
from ..core.layout import Layout
from ..core.position import action_number
from ..registry import ENV_OPTIONS, make_game
from ..utils import checks

_IGNORED = (*ENV_OPTIONS, "autoreset_mode", "num_envs")


@dataclass(frozen=True)
class Fields:
    """An array's named parts, in order along its first axis.

    Attributes:
        shape: The whole array's shape.
        slices: Where each part lies.
        shapes: Each part's own shape.
        meanings: Each part in a few words.
    """

    shape: tuple[int, ...]
    slices: dict[str, slice]
    shapes: dict[str, tuple[int, ...]]
    meanings: dict[str, str]

    @classmethod
    def of(cls, layout: Layout) -> Self:
        """Name a layout's parts.

        Args:
            layout: An observation mode's layout.

        Returns:
            Its fields.
        """
        shapes = {part.name: (*part.shape, *layout.plane) for part in layout.parts}
        return cls(layout.shape, layout.slices, shapes, {part.name: part.meaning for part in layout.parts})

    def split(self, array: Any) -> dict[str, Array]:
        """Cut an array into its parts.

        Args:
            array: One array of this shape, or a batch of them.

        Returns:
            Each part by name, in its own shape.
        """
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
    """Names for the numbers in an id's observations and actions. `describe` makes one.

    Args:
        game: The rules, in one observation mode.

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
        history_row: The `Fields` of one turn in the mode `history`, or None if there is no such mode.
    """

    def __init__(self, game: Game) -> None:
        self.id, self.options, self.mode, self.modes = game.id, dict(game.options), game.observation, game.modes
        self.action_count, self.reasons = game.action_count, game.reasons
        self.observation, self.state = Fields.of(game.layout), Fields.of(game.state_layout)
        self.history_row = Fields.of(game.layout_of("turn")) if PERFECT_RECALL in game.modes else None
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
        """Take an action apart.

        Args:
            action: A number in the action space.

        Returns:
            Its type and named parts, such as `{"type": "move", "space": 7}`.
        """
        parts: dict[str, Any] = json.loads(self._parts[action_number(action, self.action_count)])
        return {"type": parts.pop("type"), **parts}

    def action_words(self, action: int) -> str:
        """Put an action into words.

        Args:
            action: A number in the action space.

        Returns:
            Text such as "move to space 7".
        """
        return self._words[action_number(action, self.action_count)]

    def action(self, words: str | None = None, /, **parts: Any) -> int:
        """Find an action by its words or by its parts.

        Args:
            words: As `action_words` gives them, in any letter case.
            **parts: As `action_parts` gives them.

        Returns:
            The action's number.
        """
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
    """Say what the numbers in an id's observations and actions mean.

    Args:
        id: A registered id.
        **options: Any of `gym.make`'s. Those that change no number are ignored.

    Returns:
        The description.
    """
    return Description(make_game(id, **{name: value for name, value in options.items() if name not in _IGNORED}))
