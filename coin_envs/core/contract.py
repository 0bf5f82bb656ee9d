"""The three interfaces that a `Game` supplies: its compiled functions, its text and its picture."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from types import ModuleType
from typing import Any, Protocol, TypeAlias

import numpy as np

from ..rendering.shapes import Drawing
from .jit.compiling import Array, Record, compiled
from .jit.fingerprints import fingerprint
from .jit.intrinsics import copy_record
from .status import STATUS

_Position: TypeAlias = Any
"""A `Position`. That class is built on `Game`, which is built on this file."""


@compiled
def uniform_weights(state: Record, rules: Record, weights: Array) -> None:
    """Give every legal action the same probability. This stands in for a bot that a game doesn't define."""
    for index in range(state.status.legal_count):
        weights[index] = 1.0 / state.status.legal_count


@compiled
def no_secrets(state: Record, rules: Record, seat: int, stream: Record, drawn: Record) -> None:
    """Copy the state. Use this as the `resample` function of a game with perfect information."""
    copy_record(state, drawn)


@dataclass(frozen=True, eq=False, kw_only=True)
class GameFunctions:
    """A game's record types and its `@compiled` functions. The engine builds all of its loops from these.

    Attributes:
        state_type: The record type of one game's state. It must have a field `status` of the type `STATUS`.
        rules_type: The record type of what stays constant during a game: `max_turns`, the observation `mode`, the
            observation offsets `at`, and any options and lookup tables. `rules_record` makes one.
        start: `(state, rules)` sets every field of the state, and then asks for the first chance event or decision.
        apply_chance: `(state, rules, outcome)` applies one outcome of the pending chance event.
        apply_action: `(state, rules, action)` applies a legal action of the seat to act.
        observe: `(state, rules, seat, out)` writes the seat's observation, in the mode `rules.mode`, into `out`, which
            is a flat array of zeros.
        resample: `(state, rules, seat, stream, drawn)` fills `drawn` with a random state that is consistent with what
            the seat knows (a determinization). It must not read anything that is hidden from the seat. Use `no_secrets`
            if the game hides nothing.
        greedy: `(state, rules, weights)` writes the `greedy` bot's probability of each action in `status.legal`, in
            that order. Without it, the game has no such bot, and `search` is guided by random play.
        cautious: The same for the `cautious` bot, which should take no risks.
        observe_default: An optional version of `observe` that handles only the default mode. It spares most envs the
            time to compile the other modes.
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

    def defines(self, bot: str) -> bool:
        """Return whether the game has the bot "greedy" or "cautious"."""
        return vars(self)[bot] is not uniform_weights

    def _by_name(self) -> dict[str, Any]:
        named = {field.name: vars(self)[field.name] for field in fields(self) if not field.name.endswith("_type")}
        return named | {"observe_default": self.observe_default or self.observe}

    @functools.cached_property
    def in_default_mode(self) -> "GameFunctions":
        """A copy whose `observe` handles only the default observation mode."""
        return replace(self, observe=self.observe_default or self.observe)

    @functools.cached_property
    def module(self) -> ModuleType:
        """The functions as attributes of a module, since Numba can call through a module but not a dataclass.

        The module's name contains a hash of the functions' code, so different games never share compiled loops.
        """
        functions = self._by_name()
        module = ModuleType(f"coin_envs_game_{fingerprint(tuple(functions.values()))[:16]}")
        vars(module).update(functions)
        return module

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: vars(self)[field.name] for field in fields(self)}


class GameText(Protocol):
    """Describes a game in words. Any module or object with these functions will do.

    A `seat` of None stands for an onlooker who sees everything. The object may also have `is_urgent(position)`, which
    returns whether the web page should highlight the prompt as a warning. If the seats' pictures label the squares
    differently, it should have `action_seen(position, action, seat)`, which is `action_here` for the viewer `seat`.

    Text play has two more optional functions. `written_rules(game)` replaces `rules` for a reader who has only the
    picture's `text`. `recap(position)` returns lines to add to a prompt's history at each decision, for whatever the
    seat to act sees there that no event has told it.
    """

    def action_parts(self, game: Any, action: int, /) -> dict[str, Any]:
        """Return the action's `type` and its named parameters, as JSON values."""

    def action_words(self, game: Any, action: int, /) -> str:
        """Return a short name for the action. Every action must have a different name."""

    def action_here(self, position: _Position, action: int, /) -> str:
        """Return a name for a legal action, which may refer to the current position."""

    def prompt(self, position: _Position, /) -> str:
        """Return the text that asks the seat to act for its decision."""

    def events(self, before: _Position, step: int, after: _Position, seat: int | None, /) -> list[dict[str, Any]]:
        """Return what the seat sees of one action or chance outcome, as dicts with at least `type` and `text`."""

    def ending(self, position: _Position, seat: int | None, /) -> str:
        """Return a sentence that says who won a finished game, and why."""

    def hints(self, position: _Position, seat: int, /) -> dict[str, dict[str, float]]:
        """Return tables, by title, of probabilities that the seat could compute from what it knows."""

    def summary(self, game: Any, /) -> str:
        """Return a description of the game in a sentence or two."""

    def rules(self, game: Any, /) -> list[str]:
        """Return the rules in short paragraphs."""


class GamePicture(Protocol):
    """Draws a game as one seat sees it. Any module or object with these functions will do.

    The object may also have `controls(position, None)`, which returns the controls of the seat to act as they lie on
    an onlooker's picture. Reviews use it to mark actions on that picture. It may have `take_notes(position)` too, if
    it draws something that the state doesn't hold: see `rendering.narration.NarratedPosition`.
    """

    def draw(self, position: _Position, seat: int | None, events: Sequence[dict[str, Any]] = (), /) -> Drawing:
        """Return the picture, with a control for each legal action if the seat is to act.

        `events` are the seat's latest events, which the picture may highlight.
        """

    def text(self, position: _Position, seat: int | None, /) -> str:
        """Return the picture as lines of text for a terminal."""
