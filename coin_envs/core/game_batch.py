"""`GameBatch`, which holds the arrays that the compiled loop works on."""

import warnings
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

from ..utils import checks
from . import batch_record
from .game import Game
from .jit.compiling import Array
from .memory import Memory
from .status import CHANCE_KINDS, FIRST, MAX_ACTIONS, OVER

MAX_SCRIPTED_DICE = 1_000_000
# A copy's seed is XORed with this. Otherwise a copy that gets the same seed as its original would roll the original's
# dice, and a search could see the future.
_COPY_SALT = np.uint64(0xC01D_D1CE_5EED_5A17)
# This value of a game's `logged` is beyond the end of any log, so the loop logs nothing more until the next deal.
_STEPS_MISSED = np.iinfo(np.int32).max
_UNUSED = np.zeros((0, 0))  # This stands in for the probabilities in a task that has none.

Script = tuple[dict[int, int], list[int]]
"""The chance outcomes that a `reset` fixes: one outcome for each kind of chance event, and the first rolls of the die.
"""


def read_script(game: Game, options: Any) -> Script:
    """Check the `options` of a `reset`, and turn them into a script."""
    if options is None:
        return {}, []
    if not isinstance(options, Mapping):
        raise ValueError(f"reset's options must be a dict, not {checks.shown(options)}")
    known = ("first", "dice", *game.script_keys)
    for key in options:
        if key not in known:
            warnings.warn(f"reset option {key!r} is ignored: {game.id} takes {', '.join(known)}", stacklevel=4)
    outcomes = game.script({key: options[key] for key in game.script_keys if options.get(key) is not None})
    if (first := checks.first_seat(options.get("first"))) is not None:
        outcomes[FIRST] = first
    faces = [] if options.get("dice") is None else checks.listing("dice", options["dice"])
    checks.whole_number("the number of dice", len(faces), 0, MAX_SCRIPTED_DICE)
    faces = checks.whole_numbers("dice", faces, game.die[0], game.die[-1])
    return outcomes, [face - game.die[0] for face in faces[: game.max_steps]]


class GameBatch:
    """The states of `count` games of one id, each with its own random streams. Methods name a game by its row.

    Args:
        first: The seat that starts every game, or None for a fair roll.
        logs: Whether to log each game's actions and chance outcomes, which events and game records need.
    """

    def __init__(self, game: Game, count: int, first: int | None = None, logs: bool = False) -> None:
        self.game = game
        self.records = np.zeros(count, batch_record.batch_record(game.state_type))
        self.records["first"] = batch_record.UNSCRIPTED if checks.first_seat(first) is None else first
        self.records["scripted"] = batch_record.UNSCRIPTED
        self.status["actor"] = OVER
        self.rows = np.arange(count, dtype=np.int64)
        self.dice = np.zeros((count, 0), np.int8)
        self.log = np.zeros((count, game.max_steps if logs else 0), np.int16)
        self.weights = np.zeros(MAX_ACTIONS)  # Scratch space for a bot's action probabilities.
        self.memory = Memory()
        self.illegal_for_agents = batch_record.RAISES
        """What happens when a user's agent plays an illegal action. If it doesn't raise, `illegal_counts` counts it."""
        self.helps_maskless_agents = False
        """If true, an illegal action by an agent that can't take a mask is replaced by a random legal one."""
        self.illegal_counts = [0, 0]

    @property
    def status(self) -> Array:
        return self.records["state"]["status"]

    def arrays(self, game: Game | None = None) -> tuple[Array, Array, Array, Array, Array]:
        """Return the arrays that most functions of the compiled loop take as their first five arguments.

        Pass `game` to use the same rules in another observation mode.
        """
        assert game is None or game.key == self.game.key, "an agent must be bound to the game that it plays"
        return self.records, (game or self.game).rules, self.dice, self.log, self.weights

    def copy(self, rows: Array, seeds: Any, resample: bool = False) -> "GameBatch":
        """Copy these rows into a new batch, with new random streams from `seeds` and without scripts or logs.

        With `resample`, the hidden information of each unfinished game is sampled again from what its seat to act
        knows.
        """
        clone = GameBatch(self.game, len(rows))
        clone.illegal_for_agents = self.illegal_for_agents
        clone.helps_maskless_agents = self.helps_maskless_agents
        clone.memory = self.memory.copy(rows)
        actors = self.status["actor"][rows]
        is_drawn = (actors != OVER) & resample
        drawn = is_drawn.nonzero()[0]
        kept = (~is_drawn).nonzero()[0]
        # NumPy copies raw bytes many times faster than it copies records field by field.
        source = self.records.view(np.uint8).reshape(len(self.rows), -1)
        if len(drawn):
            clone.records.view(np.uint8).reshape(len(rows), -1)[kept] = source[rows[kept]]
        else:
            clone.records = source.take(rows, axis=0).reshape(-1).view(self.records.dtype)
        records = clone.records
        for name in ("game_number", "first"):
            records[name] = self.records[name][rows]
        records["scripted"] = batch_record.UNSCRIPTED
        records["dice_scripted"] = 0
        records["logged"] = 0
        records["scripted"][:, FIRST] = records["first"]
        clone.seed(clone.rows, np.array(seeds, np.uint64) ^ _COPY_SALT)
        self.game.loop.redraw_streams(records)
        if len(drawn):
            self.game.loop.resample_rows(self.records, self.game.rules, rows[drawn], drawn, records)
            clone.memory.forget(drawn, 1 - actors[drawn])
        return clone

    def keep_logs(self, only_openings: bool = False) -> None:
        """Start logging steps. A game whose earlier steps were missed has no whole log until its next deal.

        With `only_openings`, the logs have room for the first turn alone. That takes little memory, and lets a later
        call begin whole logs in the games that have just been dealt.
        """
        game = self.game
        length = game.opening_steps + game.steps_per_turn if only_openings else game.max_steps
        old_length = self.log.shape[1]
        if old_length < length:
            logged = self.records["logged"]
            logged[logged >= old_length] = _STEPS_MISSED
            self.log = np.pad(self.log, ((0, 0), (0, length - old_length)))

    def has_whole_log(self, row: int) -> bool:
        """Whether `steps` has every step of this game, and will have those to come."""
        return bool(self.log.shape[1] == self.game.max_steps and self.records["logged"][row] != _STEPS_MISSED)

    def steps(self, row: int) -> list[int]:
        """Return the logged chance outcomes and actions of one game. The list is empty if the batch keeps no logs."""
        return list(self.log[row, : self.records["logged"][row]].tolist())

    def seed(self, rows: Array, seeds: Any) -> None:
        self.game.loop.seed(self.records, rows, np.array(seeds, np.uint64))

    def set_script(self, rows: Array, script: Script) -> None:
        """Fix the scripted chance outcomes for the next game that is dealt in each of these rows."""
        outcomes, dice = script
        if not outcomes and not dice:
            return
        if len(dice) > self.dice.shape[1]:
            self.dice = np.pad(self.dice, ((0, 0), (0, len(dice) - self.dice.shape[1])))
        self.dice[rows, : len(dice)] = dice
        self.records["dice_scripted"][rows] = len(dice)
        self.records["scripted"][rows] = [outcomes.get(kind, batch_record.UNSCRIPTED) for kind in range(CHANCE_KINDS)]
        self.records["keeps_script"][rows] = True

    def deal(self, rows: Array) -> None:
        self._run_task(rows, batch_record.DEAL)

    def play_bot(self, rows: Array, seat: int, bot: int, limit: int) -> None:
        """Let a compiled bot play in these games for as long as `seat` is to act, but for at most `limit` actions."""
        self._run_task(rows, batch_record.PLAY_BOT, seat, bot, limit)

    def play_probabilities(self, rows: Array, probabilities: Array) -> None:
        """In each of these games, sample a legal action with the acting seat's stream, and play it."""
        probabilities = np.require(probabilities, np.float64, ("C", "W"))
        self._run_task(rows, batch_record.PLAY_PROBABILITIES, probabilities=probabilities)

    def _run_task(
        self, rows: Array, task: int, seat: int = 0, bot: int = 0, limit: int = 0, probabilities: Array = _UNUSED
    ) -> None:
        self.game.loop.run_task(*self.arrays(), rows, task, seat, bot, limit, probabilities)

    def play_action(self, row: int, action: int, illegal: int = batch_record.RAISES) -> bool:
        """Play an action for the seat to act, and return whether it was legal.

        If `illegal` is RAISES, an illegal action changes nothing, and it is up to the caller to raise.
        """
        flags = self.game.loop.play_action(self.records, self.game.rules, self.dice, self.log, row, action, illegal)
        return not flags & batch_record.ILLEGAL

    def waiting(self, rows: Array, seat: int) -> Array:
        """Return the rows, out of those given, in which `seat` is to act."""
        return np.asarray(rows[self.status["actor"][rows] == seat])

    def observe(self, rows: Array, seat: int, game: Game | None = None) -> tuple[Array, Array]:
        """Return the seat's observations and int8 action masks. Pass `game` to observe in another mode."""
        game = game or self.game
        out, masks = self._write(game.stepping_loop, game.rules, game.observation_size, rows, seat)
        return out.reshape(len(rows), *game.layout.shape), masks

    def full_states(self, rows: Array) -> Array:
        return self._write(self.game.loop, self.game.state_rules, self.game.state_layout.size, rows, 0)[0]

    def _write(self, loop: ModuleType, rules: Array, size: int, rows: Array, seat: int) -> tuple[Array, Array]:
        out = np.empty((len(rows), size), np.float32)
        masks = np.empty((len(rows), self.game.action_count), np.int8)
        loop.observe_rows(self.records, rules, rows, seat, out, masks)
        return out, masks

    def draw_seed(self, row: int, seat: int) -> int:
        """Draw a seed from the seat's own random stream, for an agent that samples its actions in Python."""
        keys = self.records["choices"]["key"]
        keys[row, seat], seed = np.random.SeedSequence(int(keys[row, seat])).generate_state(2, np.uint64)
        return int(seed)
