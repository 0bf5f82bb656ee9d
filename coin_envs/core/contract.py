"""The three parts that a `Game` supplies: its compiled functions, its text and its picture."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ..rendering.shapes import Drawing
from .jit.compiling import Array, Record, compiled
from .jit.fingerprints import fingerprint
from .jit.intrinsics import copy_record
from .status import STATUS

if TYPE_CHECKING:
    from .position import Position


@compiled
def uniform_weights(state: Record, rules: Record, weights: Array) -> None:
    """The bot of a game that gives none: every legal action is equally likely."""
    for index in range(state.status.legal_count):
        weights[index] = 1.0 / state.status.legal_count


@compiled
def no_secrets(state: Record, rules: Record, seat: int, stream: Record, drawn: Record) -> None:
    """The `resample` of a game in which both seats see everything: it copies the state.

    Args:
        state: The true state.
        rules: Unused.
        seat: Unused.
        stream: Unused.
        drawn: The state to fill.
    """
    copy_record(state, drawn)


@dataclass(frozen=True, eq=False, kw_only=True)
class GameFunctions:
    """A game's record types, and the `@compiled` functions over them that every loop is built from.

    Attributes:
        state_type: One game in play. It has a field `status` of the type `STATUS`.
        rules_type: What never changes in a game: `max_turns`, `mode`, the offsets `at`, and any options and tables.
        start: `(state, rules)` sets every field of the state, and awaits the first chance event or decision.
        apply_chance: `(state, rules, outcome)` applies an outcome of the awaited chance event.
        apply_action: `(state, rules, action)` applies a legal action of the seat to act.
        observe: `(state, rules, seat, out)` writes what the seat knows, in `rules.mode`, into a flat array of zeros.
        resample: `(state, rules, seat, stream, drawn)` fills `drawn` with a whole game that fits what the seat knows,
            and reads no secret. Give `no_secrets` if there are none.
        greedy: `(state, rules, weights)` writes that bot's probability of each action in `status.legal`, in order.
            By default it plays at random.
        cautious: The same, for a bot that takes no risks.
        observe_default: Optional: `observe` for the default mode alone. Most envs then compile no other mode.
    """

    state_type: np.dtype[Any]
    rules_type: np.dtype[Any]
    start: Callable[[Record, Record], None]
    apply_chance: Callable[[Record, Record, int], None]
    apply_action: Callable[[Record, Record, int], None]
    observe: Callable[[Record, Record, int, Array], None]
    resample: Callable[[Record, Record, int, Record, Record], None]
    greedy: Callable[[Record, Record, Array], None] = uniform_weights
    cautious: Callable[[Record, Record, Array], None] = uniform_weights
    observe_default: Callable[[Record, Record, int, Array], None] | None = None

    def __post_init__(self) -> None:
        if "status" not in (self.state_type.names or ()) or self.state_type["status"] != STATUS:
            raise ValueError("state_type must be a record with the field status=STATUS")
        if not {"max_turns", "mode", "at"} <= set(self.rules_type.names or ()):
            raise ValueError("rules_type must be a record with the fields max_turns, mode and at: use rules_record")
        for name, function in self._by_name().items():
            if not hasattr(function, "py_func"):
                raise ValueError(f"{name} must be a function marked @compiled")

    def _by_name(self) -> dict[str, Any]:
        named = {field.name: vars(self)[field.name] for field in fields(self) if not field.name.endswith("_type")}
        return named | {"observe_default": self.observe_default or self.observe}

    @functools.cached_property
    def in_default_mode(self) -> "GameFunctions":
        return replace(self, observe=self.observe_default or self.observe)

    @functools.cached_property
    def module(self) -> ModuleType:
        """The functions as a module, which compiled code can call into. Its name changes with their code."""
        functions = self._by_name()
        module = ModuleType(f"coin_envs_game_{fingerprint(tuple(functions.values()))[:16]}")
        vars(module).update(functions)
        return module

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: vars(self)[field.name] for field in fields(self)}


class GameText(Protocol):
    """A game in words: a module or an object with these functions. A `seat` of None is an onlooker, who sees all."""

    def action_parts(self, game: Any, action: int, /) -> dict[str, Any]:
        """The action's `type` and named parts, as JSON values."""

    def action_words(self, game: Any, action: int, /) -> str:
        """The action in a few words, different for each action."""

    def action_here(self, position: "Position", action: int, /) -> str:
        """A legal action in words that may use the position."""

    def prompt(self, position: "Position", /) -> str:
        """What the seat to act is asked to do."""

    def events(self, before: "Position", step: int, after: "Position", seat: int | None, /) -> list[dict[str, Any]]:
        """What the seat sees of one action or chance outcome: dicts with `type` and `text`."""

    def ending(self, position: "Position", seat: int | None, /) -> str:
        """Who won a finished game, and why."""

    def hints(self, position: "Position", seat: int, /) -> dict[str, dict[str, float]]:
        """Tables of odds that the seat could work out, by title."""

    def summary(self, game: Any, /) -> str:
        """The game in a sentence or two."""

    def rules(self, game: Any, /) -> list[str]:
        """The rules, in short paragraphs."""


class GamePicture(Protocol):
    """A game as one seat sees it: a module or an object with these functions."""

    def draw(self, position: "Position", seat: int | None, events: Sequence[dict[str, Any]] = (), /) -> Drawing:
        """Shapes, with a control for each legal action if the seat is to act. `events` are those just told."""

    def text(self, position: "Position", seat: int | None, /) -> str:
        """The same for a terminal."""
