"""Which Coin's `Game` classes, which check the options and build the lookup tables for the compiled rules."""

import functools
import itertools
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ...core.contract import GameFunctions, GamePicture, GameText
from ...core.entities import EntityFeatures
from ...core.game import Secrets
from ...core.jit.compiling import Array, Record
from ...core.layout import Layout
from ...core.status import CHANCE
from ...utils import checks
from . import bots, observation, resample, rules
from .board import MINI, PINWHEEL, WhichCoinBase, moves
from .layouts import layouts, turn_layout
from .retrace import OPENING_STEPS, TURN_STEPS, retrace
from .state import COINS, MAX_COINS, MAX_MOVES, MAX_TURNS, NONE, NULL, RULES, STATE, TARGETS, state_record

# Numba compiles the rules again for each type of state, so Mini has one small type for all but the longest games.
_SHORT_GAME_TURNS = 200
_SHORT_MINI_STATE = state_record(len(MINI.slots), _SHORT_GAME_TURNS)


@functools.cache
def _orders(coins: int) -> Array:
    """Return every possible deal, as one permutation of the coins' values in each row."""
    return np.array(list(itertools.permutations(range(coins))))


def _hides_step(state: Record, seat: int) -> bool:
    """Return whether the next step is hidden from `seat`. Only the deal and the opponent's choice to swap are."""
    status = state["status"]
    if status["actor"] == CHANCE:
        return bool(status["chance"] == COINS)
    return bool(status["actor"] != seat and state["holding"] != NONE)


class WhichCoin(WhichCoinBase):
    """Which Coin with six coins on the pinwheel board. `docs/which-coin.md` has the rules."""

    title = "Which Coin"
    functions = GameFunctions(
        state_type=STATE,
        rules_type=RULES,
        start=rules.start,
        apply_chance=rules.apply_chance,
        apply_action=rules.apply_action,
        observe=observation.observe,
        observe_default=observation.observe_belief,
        resample=resample.resample,
        greedy=bots.greedy,
        cautious=bots.cautious,
    )
    modes = ("belief", "history", "present", "clues")
    defaults: ClassVar[Mapping[str, Any]] = {"max_turns": 200, "layout": None}
    own_reasons = ("own_coin", "wrong_coin")
    script_keys: ClassVar[tuple[str, ...]] = ("coins", "targets")
    opening_steps = len(OPENING_STEPS)
    steps_per_turn = len(TURN_STEPS)
    turn_limit = MAX_TURNS
    die = range(6)
    secrets = Secrets("present", _hides_step, retrace)
    standard_board = PINWHEEL
    bayes_preset = "which-coin-bayes"

    @property
    def text(self) -> GameText:
        from . import text  # This import is deferred because stepping a game doesn't need it.

        return text

    @property
    def picture(self) -> GamePicture:
        from . import picture

        return picture

    def configure(self, **options: Any) -> dict[str, Any]:
        layout = options["layout"]
        self.board = self.standard_board if layout is None else self.standard_board.with_layout(layout)
        self.first_pair = len(self.board.spaces) + len(self.board.slots)
        self.put_back = self.first_pair + len(self.board.pairs)
        self.action_count = self.put_back + 2
        self.max_chance_outcomes = len(_orders(len(self.board.slots)))
        return {"layout": None if self.board == self.standard_board else [list(cell) for cell in self.board.slots]}

    def layout_of(self, mode: str) -> Layout:
        return layouts(self.board, len(self.die), self.max_turns)[mode]

    @property
    def history_row_layout(self) -> Layout:
        return self.layout_of("turn")

    def fill_states_for_bots(self, states: Array, observations: Array) -> None:
        odds = observations[:, self.layout.slices["own_odds"]]
        states["knowledge"]["odds"][:, 0, 0, : odds.shape[1]] = odds

    @functools.cached_property
    def entity_features(self) -> EntityFeatures:
        from .features import WhichCoinFeatures  # This import is deferred because few agents need it.

        return WhichCoinFeatures(self)

    @functools.cached_property
    def public_beliefs(self) -> Any:
        from .bayes.model import PublicBeliefs  # This import is deferred because few agents need it.

        return PublicBeliefs(self, self.bayes_preset)

    def fill_rules(self, rules: Record) -> None:
        board = self.board
        orders = _orders(len(self.board.slots))
        rules["coins"] = len(board.slots)
        rules["spaces"] = len(board.spaces)
        rules["faces"] = len(self.die)
        rules["first_pair"] = self.first_pair
        rules["put_back"] = self.put_back
        rules["swap"] = self.put_back + 1
        rules["draws_targets"] = "targets" in self.script_keys
        rules["deals"] = len(orders)
        rules["orders"][: len(orders), : len(board.slots)] = orders
        rules["members"] = np.arange(2**MAX_COINS)[:, None] >> np.arange(MAX_COINS) & 1
        turn = turn_layout(board, len(self.die))
        turn.fill_offsets(rules["at"])
        rules["turn_width"] = turn.size
        for (place, cell), roll in itertools.product(enumerate(board.places), self.die):
            actions = range(self.first_pair, self.put_back) if roll == NULL else moves(board, cell, roll)
            rules["moves"][place, roll] = sum(1 << action for action in actions)
            words = np.frombuffer(bytes(actions).ljust(MAX_MOVES, b"\0"), np.uint64)
            rules["move_lists"][place, roll] = words, len(actions)
        rules["shows"] = NONE
        shown = [*map(board.slots_beside, board.spaces), *([slot] for slot in range(len(board.slots))), *board.pairs]
        for action, slots in enumerate(shown):
            rules["shows"][action, : len(slots)] = slots
        for (place, cell), roll in itertools.product(enumerate(board.places), self.die[1:]):
            allowed = moves(board, cell, roll)
            for name, lands in (("to_land", True), ("to_look", False)):
                slots = [slot for action in allowed if (action >= len(board.spaces)) == lands for slot in shown[action]]
                rules[name][place, sorted(set(slots))] += 1 / (len(self.die) // 2)

    def script(self, options: Mapping[str, Any]) -> dict[int, int]:
        coins = len(self.board.slots)
        outcomes = {}
        for key, kind, length in (("coins", COINS, coins), ("targets", TARGETS, 2)):
            if key in options:
                values = tuple(checks.whole_numbers(key, options[key], 0, coins - 1, length))
                if len(set(values)) != length:
                    raise ValueError(f"{key} must be {length} different values, not {list(values)}")
                outcomes[kind] = list(itertools.permutations(range(coins), length)).index(values)
        return outcomes


class WhichCoinMini(WhichCoin):
    """Which Coin with three coins and a two-sided die, which is small enough to solve exactly."""

    title = "Which Coin Mini"
    defaults: ClassVar[Mapping[str, Any]] = {"max_turns": 4, "layout": None}
    script_keys = ("coins",)  # The targets can't be scripted: seat 0's is always the null, and seat 1's is the ace.
    die = range(2)
    standard_board = MINI
    bayes_preset = "which-coin-mini-bayes"

    @functools.cached_property
    def state_type(self) -> np.dtype[Any]:
        return _SHORT_MINI_STATE if self.max_turns <= _SHORT_GAME_TURNS else STATE
