"""`Stepper`, which does the resetting and stepping for every kind of env and for `make_batch`."""

import copy
import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from ..core import batch_record
from ..core.batch_record import DEALT, ENDED, NEXT_STEP, NO_BOT, SAME_STEP, UNFINISHED, WON
from ..core.full_state import require_full_state
from ..core.game_batch import GameBatch, Script, read_script
from ..core.jit.compiling import Array, without_type_checks
from ..core.status import MAX_ACTIONS
from ..core.threads import MAX_THREADS, share
from ..registry import ENV_OPTIONS, game_class, make_game
from ..utils import checks
from .opponents import Opponents
from .renderer import Renderer
from .results import Results

REWARDS = [0.0 if flags & UNFINISHED or not flags & ENDED else 1.0 if flags & WON else -1.0 for flags in range(256)]
"""Seat 0's reward for each possible value of a step's flags."""
_REWARD_ARRAY = np.array(REWARDS, np.float32)
# `np.empty` is faster with a dtype object than with a scalar type.
_FLOAT32 = np.dtype(np.float32)
_INT8 = np.dtype(np.int8)
_GAMES_DEFAULT = object()  # This stands for the game's `default_opponent`, since None means no opponent.


def rewards_of(flags: Array) -> Array:
    return _REWARD_ARRAY.take(flags)


class Frame(NamedTuple):
    """The arrays that the compiled loop writes in one step, each with a row for each game."""

    observations: Array
    masks: Array
    flags: Array
    seats: Array


class Stepper:
    """Holds a batch of games and their opponents, checks the env options, and calls the compiled loop.

    `allows_both_seats` permits `opponent=None`, with which the caller plays both seats. `docs/envs.md` describes the
    keyword arguments.
    """

    def __init__(
        self,
        id: str,
        count: int,
        allows_both_seats: bool = False,
        /,
        *,
        opponent: Any = _GAMES_DEFAULT,
        first: int | None = None,
        illegal: str = "forfeit",
        render_mode: str | None = None,
        events: bool = False,
        state_in_info: bool = False,
        numeric_info: bool = False,
        mask_in_observation: bool = False,
        threads: int = 1,
        **game_options: Any,
    ) -> None:
        self.count = checks.whole_number("the number of envs", count, 1, checks.MAX_ENVS)
        checks.option_names(id, game_options, (*ENV_OPTIONS, "observation", *game_class(id).defaults))
        self.game = make_game(id, **game_options)
        self.illegal = batch_record.ILLEGAL_MODES.index(checks.one_of("illegal", illegal, batch_record.ILLEGAL_MODES))
        self.events = checks.flag("events", events)
        self.state_in_info = checks.flag("state_in_info", state_in_info)
        self.mask_in_observation = checks.flag("mask_in_observation", mask_in_observation)
        if checks.flag("numeric_info", numeric_info) and events:
            raise ValueError("numeric_info=True can't be combined with events=True, since events are text")
        self.results = Results(self.game, bool(numeric_info))
        self.threads = checks.whole_number("threads", threads, 1, MAX_THREADS)
        self._check_size(f"observation={self.game.observation!r}", self.game.observation_size)
        self._check_size("events=True", self.game.max_steps * self.events)
        # A picture may show what a seat saw earlier, which needs the log. A batch is spared that memory.
        draws_from_log = render_mode is not None and self.count == 1
        self.games = GameBatch(self.game, self.count, first, logs=self.events or draws_from_log)
        self.games.helps_maskless_agents = self.illegal == batch_record.PLAYS_RANDOM
        self.renderer = Renderer(self.games, render_mode)
        if self.state_in_info:
            require_full_state(self.game)
        if opponent is _GAMES_DEFAULT:
            opponent = self.game.default_opponent
        self.opponents = Opponents(self.games, opponent, allows_both_seats)
        self.is_ready = False
        """False before the first reset, and after an opponent has failed in the middle of a step."""
        self._seeded = np.zeros(self.count, bool)
        self._has_warned = False

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_step_game"}

    def _check_size(self, purpose: str, numbers: int) -> None:
        """Raise ValueError if `numbers` values for each game would make the batch too large."""
        if self.count * numbers > checks.MAX_BATCH_NUMBERS:
            raise ValueError(
                f"{purpose} needs {numbers:,} values for each env, and a batch may hold {checks.MAX_BATCH_NUMBERS:,}:"
                f" use at most {checks.MAX_BATCH_NUMBERS // numbers:,} envs, not {self.count:,}, or a lower max_turns"
            )

    def copy(self, rows: Array, seed: Any, resample: bool) -> "Stepper":
        """Return a stepper for copies of these games, with the same opponents, new dice and no events."""
        self.check_ready()
        clone = copy.copy(self)
        clone.count = checks.whole_number("the number of rows", len(rows), 1, checks.MAX_ENVS)
        clone.events = False
        clone._check_size(f"observation={self.game.observation!r}", self.game.observation_size)
        seeds = clone.seeds(checks.seed_or_entropy(None) if seed is None else seed)
        clone.games = self.games.copy(rows, [checks.seed_or_entropy(s) if s is None else s for s in seeds], resample)
        clone.renderer = Renderer(clone.games, self.renderer.render_mode)
        clone.opponents = self.opponents.copy(clone.games, rows)
        clone._seeded = np.ones(clone.count, bool)
        return clone

    def seeds(self, seed: Any) -> list[int | None]:
        """Expand a `seed` argument (one number, a list or None) into a seed or None for each game."""
        if seed is None:
            return [None] * self.count
        if checks.array("seed", seed).ndim == 0:
            start = checks.seed_or_entropy(seed)
            return list((np.uint64(start) + np.arange(self.count, dtype=np.uint64)).tolist())
        if len(seeds := checks.listing("seed", seed)) != self.count:
            raise ValueError(f"seed must be one number, or a list of {self.count}; not a list of {len(seeds)}")
        return [None if each is None else checks.seed_or_entropy(each) for each in seeds]

    def script(self, options: Any) -> Script:
        """Check the `options` of a `reset`, and turn them into a script."""
        script = read_script(self.game, options)
        self._check_size("the list of dice", len(script[1]))
        return script

    def prepare(self, rows: Array, seeds: list[int | None], script: Script) -> None:
        """Seed and script these games, and mark them so that the next step deals them.

        A game whose seed is None continues its random stream. If it has never been seeded, it gets a random seed.
        """
        wanted = [index for index, seed in enumerate(seeds) if seed is not None or not self._seeded[rows[index]]]
        if wanted:
            self.games.seed(rows[wanted], [checks.seed_or_entropy(seeds[index]) for index in wanted])
            self._seeded[rows] = True
        self.games.set_script(rows, script)
        self.games.records["reported"][rows] = True
        self.opponents.seat_ahead(rows)
        self.is_ready = True

    def reset(self, rows: Array, seeds: list[int | None], options: Any) -> Frame:
        """Deal these games, and return a frame of all games. `options` is one dict, or a list with one for each row."""
        frame = self._blank_frame() if len(rows) == self.count else self.current()
        if isinstance(options, list | tuple):
            if len(options) != len(rows):
                raise ValueError(f"options must be one dict, or a list of {len(rows)}; not a list of {len(options)}")
            for index, script in enumerate([self.script(each) for each in options]):
                self.games.set_script(rows[index : index + 1], script)
            options = None
        self.prepare(rows, seeds, self.script(options))
        frame.flags[:] = 0
        self.redeal(rows, frame)
        return frame

    def check_ready(self) -> None:
        if not self.is_ready:
            raise ResetNeeded("call reset() first")

    def checked(self, actions: Any) -> Array:
        """Check the actions, and convert them for the compiled loop. Any error is raised before a game has changed."""
        self.check_ready()
        given = checks.array("actions", actions)
        if given.dtype.kind not in "iu" or given.shape != (self.count,):
            raise ValueError(f"actions must be {self.count} whole numbers, not {given.dtype} of shape {given.shape}")
        numbers = given.astype(np.int64)
        row = self.game.loop.first_refused(self.games.records, numbers, self.game.action_count, self.illegal)
        if row >= 0 and 0 <= numbers[row] < self.game.action_count:
            raise self.refusal(row, numbers[row])
        if row >= 0:
            raise ValueError(f"action {given[row]} in env {row} is not from 0 to {self.game.action_count - 1}")
        return numbers

    def _blank_frame(self) -> Frame:
        return Frame(
            np.empty((self.count, *self.game.layout.shape), np.float32),
            np.empty((self.count, self.game.action_count), np.int8),
            np.empty(self.count, np.uint8),
            np.empty(self.count, np.int64),
        )

    def current(self) -> Frame:
        """Return a frame of each game as its seat to act sees it, with all flags clear."""
        self.check_ready()
        frame = self._blank_frame()
        frame.flags[:] = DEALT  # The DEALT flag keeps the loop from marking a finished game's result as reported.
        self._report(self.games.rows, frame)
        frame.flags[:] = 0
        return frame

    def advance(self, actions: Array, redeal: int) -> Frame:
        """Play the actions, which `checked` must have returned, and then the opponents' replies.

        `redeal` is NEXT_STEP, SAME_STEP or NEVER, and says when a finished game is replaced by a new one.
        """
        frame = self._blank_frame()
        needs_python = self.opponents.bot == NO_BOT
        self._advance(self.games.rows, actions, redeal, frame)
        if needs_python and redeal == SAME_STEP:
            self.redeal((frame.flags & ENDED).nonzero()[0], frame)
        return frame

    def advance_one(self, action: int, redeal: int) -> tuple[Array, Array, int]:
        """A faster `advance` for a single game. Return the flat observation, the mask and the flags."""
        game = self.game
        games = self.games
        bot = self.opponents.bot
        observation = np.empty(game.observation_size, _FLOAT32)
        mask = np.empty(game.action_count, _INT8)
        flags = self._step_game(
            games.records, game.rules, games.dice, games.log, games.weights,
            0, action, self.illegal, bot, redeal, observation, mask,
        )  # fmt: skip
        if bot == NO_BOT:
            self._let_opponents_reply(games.rows, games.rows[: flags == DEALT])
            flags = game.stepping_loop.report_game(games.records, game.rules, 0, flags, observation, mask)
        return observation, mask, flags

    @functools.cached_property
    def _step_game(self) -> Callable[..., int]:
        outputs = np.empty(1, np.float32), np.empty(1, np.int8)
        step_game: Callable[..., int] = self.game.stepping_loop.step_game
        return without_type_checks(step_game, *self.games.arrays(), 0, 0, 0, 0, 0, *outputs)

    def _let_opponents_reply(self, rows: Array, dealt: Array) -> None:
        self.is_ready = False  # If an opponent raises an error, this stays false and the env must be reset.
        self.opponents.seat(dealt)
        self.opponents.reply(rows)
        self.is_ready = True

    def redeal(self, ended: Array, frame: Frame) -> None:
        """Deal new games in the rows `ended`, and write their first decisions into the frame. Its flags are kept."""
        if len(ended):
            self._advance(ended, self.games.rows, NEXT_STEP, frame._replace(flags=np.empty_like(frame.flags)))

    def _advance(self, rows: Array, actions: Array, redeal: int, frame: Frame) -> None:
        games = self.games
        bot = self.opponents.bot
        arrays = (games.records, self.game.rules, games.dice, games.log)
        outputs = self._flat(frame)

        def step(progress: Array) -> None:
            weights = np.empty(MAX_ACTIONS)
            self.game.stepping_loop.step(*arrays, weights, rows, actions, self.illegal, bot, redeal, *outputs, progress)

        share(step, len(rows), self.threads)
        if bot == NO_BOT:
            self._let_opponents_reply(rows, rows[frame.flags[rows] == DEALT])
            self._report(rows, frame)

    def _report(self, rows: Array, frame: Frame) -> None:
        arguments = self.games.records, self.game.rules, rows, *self._flat(frame)
        share(functools.partial(self.game.stepping_loop.report, *arguments), len(rows), self.threads)

    def _flat(self, frame: Frame) -> tuple[Array, Array, Array, Array]:
        return frame.observations.reshape(self.count, -1), frame.masks, frame.flags, frame.seats

    def action_masks(self) -> Array:
        self.check_ready()
        masks = np.empty((self.count, self.game.action_count), np.int8)
        self.game.loop.write_masks(self.games.records, masks)
        return masks.view(bool)

    def states(self) -> Array:
        self.check_ready()
        require_full_state(self.game)
        return self.games.full_states(self.games.rows)

    def extras(self, row: int, seat: int = 0) -> dict[str, Any]:
        """Return the `info` entries that the options `events` and `state_in_info` add."""
        extras: dict[str, Any] = {}
        if self.events:
            extras["events"] = self.renderer.events(row, seat)
        if self.state_in_info:
            extras["state"] = self.games.full_states(self.games.rows[row : row + 1])[0]
        return extras

    def refusal(self, row: int, action: int) -> ValueError:
        """Return the error for an illegal action under `illegal="raise"`."""
        status = self.games.status[row]
        where = f" in env {row}" if self.count > 1 else ""
        return ValueError(
            f"action {action} is illegal{where}; the legal ones are {status['legal'][: status['legal_count']].tolist()}"
        )

    def warn_of_illegal_action(self, stacklevel: int = 3) -> None:
        if self.illegal == batch_record.FORFEITS and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                "An illegal action lost the game. Choose from env.action_masks() or info['action_mask'], as in"
                " env.action_space.sample(info['action_mask']) or with MaskablePPO. To score a masked model, use"
                " sb3_contrib.common.maskable's evaluation.evaluate_policy and callbacks.MaskableEvalCallback, since"
                " Stable-Baselines3's own pass no mask. For algorithms without masks, illegal='random' plays a random"
                " legal action instead. This warning is given once.",
                stacklevel=stacklevel,
            )
