"""A batch of games in play: the arrays that the compiled loop works on."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..utils import checks
from . import batch_record
from .game import Game
from .jit.compiling import Array
from .memory import Memory
from .status import CHANCE_KINDS, FIRST, MAX_ACTIONS, OVER

MAX_SCRIPTED_DICE = 1_000_000
_COPY_SALT = np.uint64(0xC01D_D1CE_5EED_5A17)  # Or a copy given its original's seed would roll the original's dice

Script = tuple[dict[int, int], list[int]]
"""Outcomes by kind of chance event, and the outcomes of the first rolls of the die."""


def read_script(game: Game, options: Any) -> Script:
    """Check the options of a `reset`."""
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
    """`count` games, each with its own random streams. With `logs`, each keeps its steps for events and records."""

    def __init__(self, game: Game, count: int, first: int | None = None, logs: bool = False) -> None:
        self.game = game
        self.records = np.zeros(count, batch_record.batch_record(game.functions.state_type))
        self.records["first"] = batch_record.UNSCRIPTED if checks.first_seat(first) is None else first
        self.records["scripted"] = batch_record.UNSCRIPTED
        self.status["actor"] = OVER
        self.rows = np.arange(count, dtype=np.int64)
        self.dice = np.zeros((count, 0), np.int8)
        self.log = np.zeros((count, game.max_steps if logs else 0), np.int16)
        self.weights = np.zeros(MAX_ACTIONS)
        self.memory = Memory()
        self.illegal_for_agents = batch_record.RAISES
        """What an illegal action by a user's agent does. Those that don't raise are counted for each seat."""
        self.helps_maskless_agents = False
        """If set, a random legal action stands in for an illegal one by an agent that takes no mask."""
        self.illegal_counts = [0, 0]

    @property
    def status(self) -> Array:
        return self.records["state"]["status"]

    def arrays(self, game: Game | None = None) -> tuple[Array, Array, Array, Array, Array]:
        """The arguments that the compiled loops open with; `game` is the same rules in another observation mode."""
        assert game is None or game.key == self.game.key, "an agent must be bound to the game that it plays"
        return self.records, (game or self.game).rules, self.dice, self.log, self.weights

    def copy(self, rows: Array, seeds: Any, resample: bool = False) -> "GameBatch":
        """A new batch of these games, with random streams from the seeds, and with no scripts or logs.

        With `resample`, each game in play is drawn again from what its seat to act knows.
        """
        twin = GameBatch(self.game, len(rows))
        twin.illegal_for_agents, twin.helps_maskless_agents = self.illegal_for_agents, self.helps_maskless_agents
        twin.memory = self.memory.copy(rows)
        actors = self.status["actor"][rows]
        is_drawn = (actors != OVER) & resample
        drawn, kept = is_drawn.nonzero()[0], (~is_drawn).nonzero()[0]
        source = self.records.view(np.uint8).reshape(len(self.rows), -1)  # Bytes copy many times faster than fields
        if len(drawn):
            twin.records.view(np.uint8).reshape(len(rows), -1)[kept] = source[rows[kept]]
        else:
            twin.records = source.take(rows, axis=0).reshape(-1).view(self.records.dtype)
        records = twin.records
        for name in ("game_number", "first"):
            records[name] = self.records[name][rows]
        records["scripted"], records["dice_scripted"], records["logged"] = batch_record.UNSCRIPTED, 0, 0
        records["scripted"][:, FIRST] = records["first"]
        twin.seed(twin.rows, np.array(seeds, np.uint64) ^ _COPY_SALT)
        self.game.loop.redraw_streams(records)
        if len(drawn):
            self.game.loop.resample_rows(self.records, self.game.rules, rows[drawn], drawn, records)
            twin.memory.forget(drawn, 1 - actors[drawn])
        return twin

    def keep_logs(self) -> None:
        """Log every game from the next deal on."""
        if not self.log.size:
            self.log = np.zeros((len(self.rows), self.game.max_steps), np.int16)

    def steps(self, row: int) -> list[int]:
        """The chance outcomes and actions of one game so far, if logs are kept."""
        return list(self.log[row, : self.records["logged"][row]].tolist())

    def seed(self, rows: Array, seeds: Any) -> None:
        self.game.loop.seed(self.records, rows, np.array(seeds, np.uint64))

    def set_script(self, rows: Array, script: Script) -> None:
        """Script the next deal in each of these rows."""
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
        self.game.loop.deal(self.records, self.game.rules, self.dice, self.log, rows)

    def play_action(self, row: int, action: int, illegal: int = batch_record.RAISES) -> bool:
        """Play for the seat to act, and return whether that was legal. With RAISES, an illegal action does nothing."""
        flags = self.game.loop.play_action(self.records, self.game.rules, self.dice, self.log, row, action, illegal)
        return not flags & batch_record.ILLEGAL

    def waiting(self, rows: Array, seat: int) -> Array:
        """Those of the rows at which the seat is to act."""
        return np.asarray(rows[self.status["actor"][rows] == seat])

    def observe(self, rows: Array, seat: int, game: Game | None = None) -> tuple[Array, Array]:
        """The seat's observations and int8 masks; `game` is the same rules in another observation mode."""
        game = game or self.game
        out, masks = self._write(game.rules, game.observation_size, rows, seat)
        return out.reshape(len(rows), *game.layout.shape), masks

    def full_states(self, rows: Array) -> Array:
        return self._write(self.game.state_rules, self.game.state_layout.size, rows, 0)[0]

    def _write(self, rules: Array, size: int, rows: Array, seat: int) -> tuple[Array, Array]:
        out = np.empty((len(rows), size), np.float32)
        masks = np.empty((len(rows), self.game.action_count), np.int8)
        self.game.loop.observe_rows(self.records, rules, rows, seat, out, masks)
        return out, masks

    def draw_seed(self, row: int, seat: int) -> int:
        """A seed from the seat's own stream, for an agent that makes its choices in Python."""
        keys = self.records["choices"]["key"]
        keys[row, seat], seed = np.random.SeedSequence(int(keys[row, seat])).generate_state(2, np.uint64)
        return int(seed)
