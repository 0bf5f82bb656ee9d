"""The base class of every game. `docs/add-a-game.md` shows how to write one."""

import functools
import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from ..utils import checks
from ..utils.game_caches import game_cache
from .batch_record import MAX_REASONS
from .contract import GameFunctions, GamePicture, GameText
from .entities import EntityFeatures
from .jit.compiling import Array, Record, specialise
from .layout import Layout
from .status import MAX_ACTIONS, MAX_OUTCOMES, SHARED_REASONS

FULL_STATE = "state"
"""The observation mode that shows the true state, hidden information included. Only `env.state()` can use it."""
PERFECT_RECALL = "history"
"""In a game that has this mode, an observation holds everything that the seat has seen and done."""
_MAX_OWN_REASONS = MAX_REASONS - len(SHARED_REASONS)


class Secrets(NamedTuple):
    """Describes a game's hidden information to the local best response.

    The seat to act and its legal actions must be public in such a game.

    Attributes:
        mode: An observation mode that, after each step, shows everything that the step revealed to the seat.
        hides_step: `(state, seat)` returns whether the next action or chance outcome is hidden from that seat.
        retrace: Optional. `(states, rules)` returns, for each unfinished state, a row of the actions and chance
            outcomes that led to it. Negative numbers in a row are padding. Search uses this to infer hidden information
            from the opponent's past actions.
    """

    mode: str
    hides_step: Callable[[Record, int], bool]
    retrace: Callable[[Array, Array], Array] | None = None


class Game(ABC):
    """The rules of one id, with checked options and one observation mode. An instance is immutable.

    To write a game with less code, subclass `SimpleGame`, which has defaults for most members.
    """

    title: ClassVar[str]
    functions: ClassVar[GameFunctions]
    modes: ClassVar[tuple[str, ...]]
    """The names of the observation modes. The first is the default."""
    defaults: ClassVar[Mapping[str, Any]]
    """The default value of every rule option, including `max_turns`."""
    own_reasons: ClassVar[tuple[str, ...]]
    """The names of the ways to win. Compiled code numbers them from `OWN_REASONS`."""
    script_keys: ClassVar[tuple[str, ...]] = ()
    """The keys that `reset(options=...)` accepts for this game, besides `first` and `dice`."""
    turn_limit: ClassVar[int]
    """The largest `max_turns` allowed."""
    die: ClassVar[range]
    """The faces of the die, in the order of its chance outcomes."""
    secrets: ClassVar[Secrets | None] = None
    """Set this if the game's hidden steps have few enough outcomes to enumerate. It enables local best responses."""
    action_count: int = 0
    """The size of the action space. Set it on the class, or in `configure` if it depends on the options."""
    max_chance_outcomes: int = MAX_OUTCOMES
    """An upper bound on the outcomes of any chance event. OpenSpiel sizes its arrays by it."""
    opening_steps: ClassVar[int]
    """The maximum number of actions and chance outcomes before the first turn."""
    steps_per_turn: ClassVar[int]
    """The maximum number of actions and chance outcomes in one turn."""

    def __init__(self, id: str, /, observation: str | None = None, **options: Any) -> None:
        checks.option_names(id, options, (*self.defaults, "observation"))
        self.id = id
        self.observation = (
            self.modes[0] if observation is None else checks.one_of("observation", observation, self.modes)
        )
        given = {**self.defaults, **{name: value for name, value in options.items() if value is not None}}
        self.max_turns = checks.whole_number("max_turns", given.pop("max_turns"), 1, self.turn_limit)
        self.options: dict[str, Any] = {"max_turns": self.max_turns, **self.configure(**given)}
        self.max_steps = self.opening_steps + self.steps_per_turn * self.max_turns
        checks.whole_number(f"the action_count of {id}", self.action_count, 1, MAX_ACTIONS)
        checks.whole_number(f"the number of own_reasons of {id}", len(self.own_reasons), 0, _MAX_OWN_REASONS)
        self.key: Hashable = type(self), id, repr(self.options)
        """Is equal for two objects that have the same rules, in whichever observation modes."""
        self.layout = self.layout_of(self.observation)
        self.observation_size = self.layout.size
        self.rules = self._rules_for(self.observation)
        self.reasons = SHARED_REASONS + self.own_reasons

    @classmethod
    def class_variables(cls) -> list[str]:
        """List the class attributes that a game must have, which are those declared as `ClassVar`."""
        declared = {name: kind for base in cls.__mro__ for name, kind in inspect.get_annotations(base).items()}
        return [name for name, kind in declared.items() if "ClassVar" in str(kind)]

    @abstractmethod
    def configure(self, **options: Any) -> dict[str, Any]:
        """Check the game's own options, return them as JSON values, and set `action_count` if it depends on them.

        `options` has every rule option but `max_turns`, with the defaults filled in.
        """

    @abstractmethod
    def layout_of(self, mode: str) -> Layout:
        """Describe the parts of an observation in one of `modes`, or in `FULL_STATE`."""

    @abstractmethod
    def fill_rules(self, rules: Record) -> None:
        """Hand the options, and any lookup tables, to the compiled functions, as in `rules["name"] = value`.

        The fields `max_turns`, `mode` and `at` are already set.
        """

    @property
    @abstractmethod
    def text(self) -> GameText:
        """The game's description in words: its actions, events and rules."""

    @property
    @abstractmethod
    def picture(self) -> GamePicture:
        """The game's picture, as shapes and as text for a terminal."""

    def script(self, options: Mapping[str, Any]) -> dict[int, int]:
        """Turn the `script_keys` of `reset(options=...)` into a fixed outcome for each kind of chance event."""
        return {}

    def fill_states_for_bots(self, states: Array, observations: Array) -> None:
        """Rebuild the fields that the game's bots read, so that they can give probabilities for observations alone.

        Args:
            states: Zeroed state records, in which seat 0 is to act and the legal actions are already set.
            observations: The observation of that seat in each state. They and this object are in the default mode.
        """
        raise ValueError(
            f"the bots of {self.id} can't decide from observations, as its class has no fill_states_for_bots"
        )

    @property
    def default_opponent(self) -> str:
        """The agent that envs seat, and that scores are taken against, unless another is named."""
        return "greedy" if self.functions.defines("greedy") else "random"

    @functools.cached_property
    def entity_features(self) -> EntityFeatures | None:
        """The features for the `entities` network, if the game has them."""
        return None

    @functools.cached_property
    def public_beliefs(self) -> Any:
        """The `PublicBeliefs` for the `bayes` network, which only Which Coin has."""
        return None

    @functools.cached_property
    def state_type(self) -> np.dtype[Any]:
        """The record type of one game's state. Override this if some options need less room than `functions` gives."""
        return self.functions.state_type

    @property
    def history_row_layout(self) -> Layout | None:
        """The layout of one turn in the observation mode `history`, if that mode has a row for each turn."""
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
            """The module `core/loop.py`, specialised for this game's functions."""
            return specialise("loop", self.functions)

        @functools.cached_property
        def stepping_loop(self):
            """Like `loop`, but it need only handle this game's observation mode, so it may compile faster."""
            is_default = self.observation == self.modes[0]
            return specialise("loop", self.functions.in_default_mode if is_default else self.functions)

    def with_observation(self, mode: str | None) -> Self:
        """Return the same rules in one of `modes`, or with None in the id's default mode."""
        mode = self.modes[0] if mode is None else checks.one_of("observation", mode, self.modes)
        return self if mode == self.observation else type(self)(self.id, mode, **self.options)

    def with_perfect_recall(self) -> Self:
        """Return the same rules in the mode `PERFECT_RECALL`, or in the default mode if the game has no such mode."""
        return self.with_observation(PERFECT_RECALL if PERFECT_RECALL in self.modes else None)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self.id, self.observation, json.dumps(self.options))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


@game_cache(16)
def _restore(kind: type[Game], id: str, observation: str, options_json: str) -> Game:
    """Unpickle a game. The cache saves a worker from rebuilding the lookup tables for each of many small jobs."""
    return kind(id, observation, **json.loads(options_json))
