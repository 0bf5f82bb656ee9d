"""Calls a game's compiled functions one by one, with bounds checks, and reports what they do wrong."""

import functools
from typing import Any, NoReturn

import numpy as np

from ...core.game import FULL_STATE, Game
from ...core.game_batch import GameBatch
from ...core.jit.compiling import Array, Record, with_bounds_checks
from ...core.position import Position
from ...core.status import MAX_ACTIONS
from ...core.streams import STREAM

TOLERANCE = 1e-4
# A function that rolls dice of its own may repeat itself by luck, so a suspect one is called this often.
REPEATS = 20
_CHANGE_THE_STATE = ("start", "apply_chance", "apply_action")
# Each copy is compiled once in a process, however many games use its function.
_checked_copy = functools.cache(with_bounds_checks)


class CheckedGame:
    """A game whose functions are called directly, rather than through the engine's loop, so that errors name them.

    The game's text and picture observe through that loop, which checks no bounds. So a position must be observed here
    before it is handed to them.

    Attributes:
        game: The rules, in the default observation mode.
        steps: The actions and chance outcomes of the current game, which every error message lists.
    """

    def __init__(self, game: Game) -> None:
        self.game = game
        self.steps: list[int] = []
        self._modes = {mode: (game.with_observation(mode).rules, game.layout_of(mode).size) for mode in game.modes}
        self._modes[FULL_STATE] = game.state_rules, game.state_layout.size
        # `Position` calls `start` through the loop, which couldn't name the function at fault.
        self._call("start", GameBatch(game, 1).records[0]["state"], game.rules)
        self._opening = Position(self.game)

    def fail(self, rule: str) -> NoReturn:
        where = f", after the steps {self.steps}" if self.steps else ""
        raise ValueError(f"{self.game.id} fails a check: {rule}{where}") from None

    def require(self, holds: Any, rule: str) -> None:
        if not holds:
            self.fail(rule)

    def _call(self, name: str, state: Record, rules: Array, *others: Any, output: str = "") -> None:
        """Call one of the game's functions. `output` names the array that it is given to fill, if any."""
        state_before = state.tobytes()
        rules_before = rules.tobytes()
        try:
            _checked_copy(vars(self.game.functions)[name])(state, rules[0], *others)
        except IndexError:
            or_output = f"{output}, or of " if output else ""
            self.fail(f"{name} uses an index past the end of {or_output}an array in the state or the rules")
        except ZeroDivisionError:
            self.fail(
                f"{name} divides by zero" + (f", but must fill {output} with numbers from 0 to 1" if output else "")
            )
        self.require(rules.tobytes() == rules_before, f"{name} must not change the rules, which all games share")
        self.require(name in _CHANGE_THE_STATE or state.tobytes() == state_before, f"{name} must not change the state")

    def start(self, used: Position | None = None) -> Position:
        """Start a game in a new state, or in a copy of a `used` one, as happens in the rows of a batch."""
        position = (used or self._opening).clone()
        self._call("start", position.state, self.game.rules)
        return position

    def after(self, position: Position, step: int) -> Position:
        """Return a copy of the position, advanced by a legal action or chance outcome."""
        following = position.clone()
        self._call("apply_chance" if position.is_chance else "apply_action", following.state, self.game.rules, step)
        return following

    def observe(self, position: Position, seat: int, mode: str, function: str = "observe") -> Array:
        rules, size = self._modes[mode]
        out = np.zeros(size, np.float32)
        self._call(function, position.state, rules, seat, out, output=f"the layout of {mode!r}")
        self.require(out.min() >= 0 and out.max() <= 1, f"{function} must write numbers from 0 to 1 in {mode!r}")
        return out

    def check_observe_default(self, position: Position) -> None:
        if self.game.functions.observe_default is None:
            return
        mode = self.game.observation
        for seat in (0, 1):
            short, full = (self.observe(position, seat, mode, name) for name in ("observe_default", "observe"))
            self.require(is_close(short, full), f"observe_default must write the same as observe does in {mode!r}")

    def view(self, position: Position, seat: int) -> Array:
        """Return the seat's observations in all modes, joined together."""
        return np.concatenate([self.observe(position, seat, mode) for mode in self.game.modes])

    def everything(self, position: Position) -> Array:
        """Return all that can be seen of a state: both seats' views, and the full state."""
        return np.concatenate([self.view(position, 0), self.view(position, 1), self.observe(position, 0, FULL_STATE)])

    def resample(self, position: Position, seat: int, seed: int, used: Position | None = None) -> Position:
        """Sample a game from what the seat knows, into a zeroed state or into a copy of a `used` one."""
        drawn = (used or self._opening).clone()
        if used is None:
            drawn.games.records.view(np.uint8)[:] = 0
        self._call("resample", position.state, self.game.rules, seat, np.array([seed], STREAM)[0], drawn.state)
        return drawn

    def bot_weights(self, state: Record, bot: str) -> Array:
        # The engine doesn't clear this array between calls, so a weight that the bot leaves unwritten must show.
        weights = np.full(MAX_ACTIONS, np.nan)
        self._call(bot, state, self.game.rules, weights, output="weights")
        weights = weights[: state["status"]["legal_count"]]
        self.require(not np.isnan(weights).any(), f"{bot} must write a weight for every legal action")
        self.require(
            weights.min() >= 0 and abs(weights.sum() - 1) < TOLERANCE, f"the weights of {bot} must add up to 1"
        )
        return weights


def is_close(first: Array, second: Array) -> bool:
    return first.shape == second.shape and bool(np.abs(first - second).max() <= TOLERANCE)
