"""What a game gives the core. `docs/add-a-game.md` walks through it."""

import functools
import importlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import ModuleType
from typing import Any, ClassVar, Self

import numpy as np

from ..utils import checks
from .compiling import Array, Record, specialise
from .entities import EntityFeatures
from .layout import Layout
from .status import SHARED_REASONS

FULL_STATE = "state"
"""The mode that writes the true position. It is for `env.state()`, and no seat can ask for it."""


class Game(ABC):
    """One id's rules, with its options checked and an observation mode chosen. It never changes once made.

    `functions` is a module of compiled functions over the `STATE` and `RULES` record types that it also holds:

    - `start(state, rules)`
    - `apply_chance(state, rules, outcome)` and `apply_action(state, rules, action)`, which keep `state.status` true
    - `observe(state, rules, seat, out)`, into a flat array of zeros
    - `greedy(state, rules, weights)`: the bot's chance of each action in `status.legal`
    - `cautious(state, rules, weights)`: the same for a bot that takes no risks, so that a learner has to
    - `resample(state, rules, seat, stream, drawn)`: a whole game that fits what the seat knows
    """

    title: ClassVar[str]
    functions: ClassVar[ModuleType]
    modes: ClassVar[tuple[str, ...]]
    """Observation modes, the default first."""
    defaults: ClassVar[Mapping[str, Any]]
    """Every rule option, `max_turns` included."""
    own_reasons: ClassVar[tuple[str, ...]]
    script_keys: ClassVar[tuple[str, ...]] = ()
    """Keys of `reset(options=...)` besides `first` and `dice`."""
    turn_limit: ClassVar[int]
    die: ClassVar[range]
    """The faces of the die, in the order of its chance outcomes."""
    action_count: int
    max_steps: int
    """The most actions and chance outcomes that one game can hold."""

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
        self.key = repr((id, self.options))
        self.layout = self.layout_of(self.observation)
        self.observation_size = self.layout.size
        self.rules = self._rules_for(self.observation)
        self.reasons = SHARED_REASONS + self.own_reasons

    @abstractmethod
    def configure(self, **options: Any) -> dict[str, Any]:
        """Check the game's own options, set `action_count` and `max_steps`, and return the options as JSON values."""

    @abstractmethod
    def layout_of(self, mode: str) -> Layout:
        """The layout of one of `modes`, or of FULL_STATE."""

    @abstractmethod
    def fill_rules(self, rules: Record) -> None:
        """Set the game's own fields of a `RULES` record; `max_turns`, `mode` and `at` are set for it."""

    def script(self, options: Mapping[str, Any]) -> dict[int, int]:
        """The outcome, by kind of chance event, that the `script_keys` among these options ask for."""
        return {}

    @functools.cached_property
    def entity_features(self) -> EntityFeatures | None:
        """The features for the `entities` network, if the game has them."""
        return None

    def _rules_for(self, mode: str) -> Array:
        rules = np.zeros(1, self.functions.RULES)
        rules["max_turns"] = self.max_turns
        rules["mode"] = (*self.modes, FULL_STATE).index(mode)
        self.layout_of(mode).fill_offsets(rules["at"])
        self.fill_rules(rules[0])
        return rules

    @functools.cached_property
    def state_layout(self) -> Layout:
        return self.layout_of(FULL_STATE)

    @functools.cached_property
    def state_rules(self) -> Array:
        return self._rules_for(FULL_STATE)

    @functools.cached_property
    def loop(self) -> ModuleType:
        return specialise("loop", self.functions)

    @functools.cached_property
    def text(self) -> ModuleType:
        """The game's `text.py`: actions, events and the rules in words."""
        return importlib.import_module(".text", self.functions.__package__)

    @functools.cached_property
    def picture(self) -> ModuleType:
        """The game's `picture.py`: the game as shapes, and as text."""
        return importlib.import_module(".picture", self.functions.__package__)

    def with_observation(self, mode: str | None) -> Self:
        """The same rules through another observation mode; None is the id's default."""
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
