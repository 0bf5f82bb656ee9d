"""The Tactical Game's `Game` classes, which check the options and build the lookup tables for the compiled rules."""

import functools
import itertools
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ...core.bits import packed_bytes
from ...core.contract import GameFunctions, GamePicture, GameText
from ...core.entities import EntityFeatures
from ...core.jit.compiling import Array, Record
from ...core.layout import Layout
from ...utils import checks
from . import bots, observation, resample, rules, state
from .board import TacticalBase
from .layouts import COINS, STRIDE, layouts


def _bits(squares: Array) -> int:
    """Convert an array with a boolean for each square to a bitboard."""
    return sum(1 << int(square) for square in np.flatnonzero(squares))


def _offset_bytes(rank: int, files: int) -> int:
    """Return one entry of the rules' `offset_bytes` table, which `state.py` describes."""
    numbers = [
        number
        for number, (up, across) in enumerate(state.OFFSETS)
        if up + state.PACE == rank and files >> (across + state.PACE) & 1
    ]
    return packed_bytes(numbers)


_OFFSET_BYTES = [[_offset_bytes(rank, files) for files in range(2**state.SPAN)] for rank in range(state.SPAN)]


class Tactical(TacticalBase):
    """The Tactical Game on the 8x8 board. `docs/tactical.md` has the rules."""

    title = "Tactical Game"
    functions = GameFunctions(
        state_type=state.STATE,
        rules_type=state.RULES,
        start=rules.start,
        apply_chance=rules.apply_chance,
        apply_action=rules.apply_action,
        observe=observation.observe,
        observe_default=observation.observe_coins,
        resample=resample.resample,
        greedy=bots.greedy,
        cautious=bots.cautious,
    )
    modes = ("coins", "planes")
    defaults: ClassVar[Mapping[str, Any]] = {
        "max_turns": 100,
        "ranges": (1, 2, 3),
        "centre": "contested",
        "setup": "choose",
    }
    own_reasons = ("far_row", "centre", "pair")
    opening_steps = 2 * COINS + 1
    # The longest turn has eight attacks, their eight rolls, the two nickels' moves and the end of the turn.
    steps_per_turn = 19
    turn_limit = 10_000
    die = range(1, state.FACES + 1)
    action_count = state.END_TURN + 1
    max_chance_outcomes = max(state.FACES, STRIDE)  # A random set-up draws a file for each coin.
    size = 8
    fog = False

    @property
    def text(self) -> GameText:
        from . import text  # This import is deferred because stepping a game doesn't need it.

        return text

    @property
    def picture(self) -> GamePicture:
        from . import picture

        return picture

    def configure(self, **options: Any) -> dict[str, Any]:
        # In fog, a range longer than sight would reveal hidden coins through the action mask.
        longest = state.SIGHT if self.fog else self.size - 1
        return {
            "ranges": checks.whole_numbers("ranges", options["ranges"], 1, longest, len(state.KINDS)),
            "centre": checks.one_of("centre", options["centre"], ("contested", "any")),
            "setup": checks.one_of("setup", options["setup"], ("choose", "random")),
        }

    def layout_of(self, mode: str) -> Layout:
        return layouts(self.size)[mode]

    def fill_states_for_bots(self, states: Array, observations: Array) -> None:
        slices = self.layout.slices
        parts = {part.name: observations[:, slices[part.name]].reshape(-1, *part.shape) for part in self.layout.parts}
        bots.fill_states(states, self.rules[0], parts)

    @functools.cached_property
    def entity_features(self) -> EntityFeatures:
        from .features import TacticalFeatures  # This import is deferred because few agents need it.

        return TacticalFeatures(self)

    def fill_rules(self, rules: Record) -> None:
        rules["size"] = self.size
        rules["fog"] = self.fog
        rules["ranges"] = self.options["ranges"]
        rules["contested"] = self.options["centre"] == "contested"
        rules["random_setup"] = self.options["setup"] == "random"
        self._fill_geometry(rules)
        for kind, longest in enumerate(self.options["ranges"]):
            for distance in range(1, longest + 1):
                least_roll = state.NEAR_HIT if distance == 1 else state.FAR_HIT
                rules["hit_chances"][kind, distance] = (state.FACES + 1 - least_roll) / state.FACES

        shifts = [rank * STRIDE + file for rank, file in state.OFFSETS]
        rules["offset_bytes"] = _OFFSET_BYTES
        moves = [(coin, state.NONE, shift) for coin, shift in itertools.product(range(COINS), shifts)]
        attacks = [(coin, target, 0) for coin, target in itertools.product(range(COINS), repeat=2)]
        pushes = attacks[: state.END_TURN - state.FIRST_PUSH]
        rules["actions"][state.FIRST_MOVE : state.END_TURN] = moves + attacks + pushes

    def _fill_geometry(self, rules: Record) -> None:
        ranks, files = np.divmod(np.arange(state.SQUARES), STRIDE)
        on_board = (ranks < self.size) & (files < self.size)
        middle = (self.size // 2 - 1, self.size // 2)
        centre = np.isin(ranks, middle) & np.isin(files, middle)
        distances = np.maximum(abs(ranks[:, None] - ranks), abs(files[:, None] - files))
        rules["last_square"] = np.flatnonzero(on_board)[-1]
        rules["board"] = _bits(on_board)
        rules["centre"] = _bits(centre)
        rules["far_row"] = _bits(on_board & (ranks == self.size - 1))
        rules["distances"] = distances
        squares = rules["squares"][: state.SQUARES]
        squares["rank"] = ranks
        squares["file"] = files
        squares["on_board"] = on_board
        squares["in_centre"] = centre
        squares["position"] = np.stack([ranks, files], axis=1) / (self.size - 1)
        rules["from_centre"] = distances[centre].min(axis=0)
        rules["sight"] = [_bits(on_board & (row <= state.SIGHT)) for row in distances] if self.fog else rules["board"]


class Tactical6x6(Tactical):
    title = "Tactical Game 6x6"
    size = 6


class TacticalFog(Tactical):
    title = "Tactical Game in fog"
    fog = True
