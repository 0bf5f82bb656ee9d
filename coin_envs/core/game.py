"""What a game gives the core. `docs/add-a-game.md` walks through it."""

import functools
import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from ..utils import checks
from .batch_record import MAX_REASONS
from .contract import GameFunctions, GamePicture, GameText
from .entities import EntityFeatures
from .jit.compiling import Array, Record, specialise
from .layout import Layout
from .status import MAX_ACTIONS, SHARED_REASONS

FULL_STATE = "state"
"""The mode that writes the true position. It is for `env.state()`, and no seat can ask for it."""
_MAX_OWN_REASONS = MAX_REASONS - len(SHARED_REASONS)


class Secrets(NamedTuple):
    """How a game hides things, for a local best response. Who acts, and what is legal, must be public.

    Attributes:
        mode: An observation mode that shows, after each step, all that the step told the seat.
        hides_step: Given a state and a seat, whether the coming action or chance outcome is hidden from that seat.
        retrace: Optional, for a search to read its opponent. Given an array of states in play and the rules, it gives a
            row for each with the actions and chance outcomes that led there. Negative numbers are skipped.
    """

    mode: str
    hides_step: Callable[[Record, int], bool]
    retrace: Callable[[Array, Array], Array] | None = None


class Game(ABC):
    """One id's rules, with its options checked and an observation mode chosen. It never changes once made.

    Subclass `SimpleGame` instead to get a default for all that can have one.

    Args:
        id: The id that it is registered under.
        observation: One of `modes`. The default is the first.
        **options: Rule options, among `defaults`.
    """

    title: ClassVar[str]
    functions: ClassVar[GameFunctions]
    modes: ClassVar[tuple[str, ...]]
    """Observation modes, the default first."""
    defaults: ClassVar[Mapping[str, Any]]
    """Every rule option, `max_turns` included."""
    own_reasons: ClassVar[tuple[str, ...]]
    """The ways to win, numbered from `OWN_REASONS`."""
    script_keys: ClassVar[tuple[str, ...]] = ()
    """Keys of `reset(options=...)` besides `first` and `dice`."""
    turn_limit: ClassVar[int]
    """The largest `max_turns` allowed."""
    die: ClassVar[range]
    """The faces of the die, in the order of its chance outcomes."""
    secrets: ClassVar[Secrets | None] = None
    """Set by a game whose hidden steps have few enough outcomes to list them all."""
    action_count: int
    opening_steps: ClassVar[int]
    """The most actions and chance outcomes before the first turn."""
    steps_per_turn: ClassVar[int]
    """The most in one turn."""

    def __init__(self, id: str, /, observation: str | None = None, **options: Any) -> None:
        for name in options:
            if name not in self.defaults:
                raise ValueError(
                    f"{id} has no option {name!r}{checks.suggestion(name, [*self.defaults, 'observation'])};"
                    f" its rule options are {', '.join(self.defaults)}"
                )
        self.id = id
        self.observation = (
            self.modes[0] if observation is None else checks.one_of("observation", observation, self.modes)
        )
        given = {**self.defaults, **{name: value for name, value in options.items() if value is not None}}
        self.max_turns = checks.whole_number("max_turns", given.pop("max_turns"), 1, self.turn_limit)
        self.options: dict[str, Any] = {"max_turns": self.max_turns, **self.configure(**given)}
        self.max_steps = self.opening_steps + self.steps_per_turn * self.max_turns
        checks.whole_number(f"the action_count of {id}", getattr(self, "action_count", None), 1, MAX_ACTIONS)
        checks.whole_number(f"the number of own_reasons of {id}", len(self.own_reasons), 0, _MAX_OWN_REASONS)
        self.key = repr((id, self.options))
        self.layout = self.layout_of(self.observation)
        self.observation_size = self.layout.size
        self.rules = self._rules_for(self.observation)
        self.reasons = SHARED_REASONS + self.own_reasons

    @classmethod
    def class_variables(cls) -> list[str]:
        """List what a subclass must set.

        Returns:
            The names that this class and its bases declare as `ClassVar`.
        """
        declared = {name: kind for base in cls.__mro__ for name, kind in inspect.get_annotations(base).items()}
        return [name for name, kind in declared.items() if "ClassVar" in str(kind)]

    @abstractmethod
    def configure(self, **options: Any) -> dict[str, Any]:
        """Check the game's own options, and set `action_count` if it depends on them.

        Args:
            **options: Every rule option but `max_turns`, with the defaults filled in.

        Returns:
            The options as JSON values.
        """

    @abstractmethod
    def layout_of(self, mode: str) -> Layout:
        """Name the parts of an observation.

        Args:
            mode: One of `modes`, or `FULL_STATE`.

        Returns:
            That mode's layout.
        """

    @abstractmethod
    def fill_rules(self, rules: Record) -> None:
        """Hand the options, and any lookup tables, to the compiled functions.

        Args:
            rules: A record of `rules_type` to fill, as `rules["name"] = value`. `max_turns`, `mode` and `at` are set.
        """

    @property
    @abstractmethod
    def text(self) -> GameText:
        """Actions, events and the rules in words."""

    @property
    @abstractmethod
    def picture(self) -> GamePicture:
        """The game as shapes, and for a terminal."""

    def script(self, options: Mapping[str, Any]) -> dict[int, int]:
        """Read the game's own part of `reset(options=...)`.

        Args:
            options: Those of `script_keys` that were given.

        Returns:
            The outcome that they ask for, by kind of chance event.
        """
        return {}

    @functools.cached_property
    def entity_features(self) -> EntityFeatures | None:
        """The features for the `entities` network, if the game has them."""
        return None

    def _rules_for(self, mode: str) -> Array:
        rules = np.zeros(1, self.functions.rules_type)
        rules["max_turns"] = self.max_turns
        rules["mode"] = (*self.modes, FULL_STATE).index(mode)
        self.layout_of(mode).fill_offsets(rules["at"])
        self.fill_rules(rules[0])
        return rules

    @functools.cached_property
    def state_layout(self) -> Layout:
        """The layout of the full state."""
        return self.layout_of(FULL_STATE)

    @functools.cached_property
    def state_rules(self) -> Array:
        """The rules record that makes `observe` write the full state."""
        return self._rules_for(FULL_STATE)

    if TYPE_CHECKING:
        from . import loop
        from . import loop as stepping_loop
    else:

        @functools.cached_property
        def loop(self):
            """The module `core/loop.py`, built on this game's functions."""
            return specialise("loop", self.functions)

        @functools.cached_property
        def stepping_loop(self):
            """`loop` for this game's own observation mode alone, which can be quicker to compile."""
            is_default = self.observation == self.modes[0]
            return specialise("loop", self.functions.in_default_mode if is_default else self.functions)

    def with_observation(self, mode: str | None) -> Self:
        """The same rules in another observation mode.

        Args:
            mode: One of `modes`, or None for the id's default.

        Returns:
            A game, which is this one if the mode is its own.
        """
        mode = self.modes[0] if mode is None else checks.one_of("observation", mode, self.modes)
        return self if mode == self.observation else type(self)(self.id, mode, **self.options)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self.id, self.observation, json.dumps(self.options))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


@functools.lru_cache(maxsize=16)
def _restore(kind: type[Game], id: str, observation: str, options_json: str) -> Game:
    """A worker is sent the same game with each of many small jobs, and builds its lookup tables once."""
    return kind(id, observation, **json.loads(options_json))
