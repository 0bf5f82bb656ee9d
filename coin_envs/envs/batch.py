"""A learner's side of a batch of games. Every env that has an opponent is an adapter over this."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from ..core import batch_record
from ..core.compiling import Array
from ..core.game_batch import GameBatch, Script, read_script
from ..core.status import NOBODY
from ..registry import ENV_OPTIONS, game_class, make_game
from ..utils import checks
from .opponents import Opponents
from .renderer import Renderer

OUTCOMES = {0: "win", 1: "loss", NOBODY: "unfinished"}
"""For seat 0, by winner."""

REWARDS = [
    1.0 if flags & batch_record.WON else -1.0 if flags & batch_record.TERMINATED else 0.0 for flags in range(256)
]
"""For seat 0, by a step's flags."""
_REWARD_ARRAY = np.array(REWARDS, np.float32)


def outcome_of(flags: int) -> str:
    return OUTCOMES[0 if flags & batch_record.WON else 1 if flags & batch_record.TERMINATED else NOBODY]


def _by_flags(ending: Callable[[int], str | None]) -> Array:
    """A table to look a step's flags up in, with None where the game goes on."""
    return np.array([ending(flags) if flags & batch_record.ENDED else None for flags in range(len(REWARDS))], object)


_OUTCOME_ARRAY = _by_flags(outcome_of)


def rewards_of(flags: Array) -> Array:
    return _REWARD_ARRAY.take(flags)


class Setting:
    """The options that every form of env takes, and the games that they lead to."""

    def __init__(
        self,
        id: str,
        count: int,
        /,
        *,
        first: int | None = None,
        illegal: str = "forfeit",
        render_mode: str | None = None,
        events: bool = False,
        state_in_info: bool = False,
        **game_options: Any,
    ) -> None:
        self.count = checks.whole_number("the number of envs", count, 1, checks.MAX_ENVS)
        for name in game_options:
            checks.one_of(f"an option of {id}", name, (*ENV_OPTIONS, "observation", *game_class(id).defaults))
        self.game = make_game(id, **game_options)
        self.illegal = batch_record.ILLEGAL_MODES.index(checks.one_of("illegal", illegal, batch_record.ILLEGAL_MODES))
        self.events = checks.flag("events", events)
        self.state_in_info = checks.flag("state_in_info", state_in_info)
        self._check_room(f"observation={self.game.observation!r}", self.game.observation_size)
        self._check_room("events=True", self.game.max_steps * self.events)
        self.games = GameBatch(self.game, self.count, first, logs=self.events)
        self.games.helps_maskless_agents = self.illegal == batch_record.PLAYS_RANDOM
        self.renderer = Renderer(self.games, render_mode)
        self._seeded = np.zeros(self.count, bool)
        self._has_warned = False

    def _check_room(self, purpose: str, numbers: int) -> None:
        if self.count * numbers > checks.MAX_BATCH_NUMBERS:
            raise ValueError(
                f"{purpose} takes {numbers:,} numbers an env, and a batch may hold {checks.MAX_BATCH_NUMBERS:,}: use at"
                f" most {checks.MAX_BATCH_NUMBERS // numbers:,} envs, not {self.count:,}, or a lower max_turns"
            )

    def script(self, options: Any) -> Script:
        """Check the options of a `reset`."""
        script = read_script(self.game, options)
        self._check_room("the list of dice", len(script[1]))
        return script

    def deal(self, rows: Array, seeds: list[int | None], script: Script) -> None:
        """Start new games. A table with no seed goes on with its own stream, or at first takes a fresh one."""
        wanted = [index for index, seed in enumerate(seeds) if seed is not None or not self._seeded[rows[index]]]
        if wanted:
            self.games.seed(rows[wanted], [checks.seed_or_entropy(seeds[index]) for index in wanted])
            self._seeded[rows] = True
        self.games.set_script(rows, script)
        self.games.deal(rows)

    def extras(self, row: int, seat: int = 0) -> dict[str, Any]:
        """The keys of `info` that options turn on."""
        extras: dict[str, Any] = {}
        if self.events:
            extras["events"] = self.renderer.events(row, seat)
        if self.state_in_info:
            extras["state"] = self.games.full_states(self.games.rows[row : row + 1])[0]
        return extras

    def refusal(self, row: int, action: int) -> ValueError:
        status = self.games.status[row]
        where = f" in env {row}" if self.count > 1 else ""
        return ValueError(
            f"action {action} is illegal{where}; the legal ones are {status['legal'][: status['legal_count']].tolist()}"
        )

    def warn_of_illegal_action(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            effect = "lost the game" if self.illegal == batch_record.FORFEITS else "was replaced by a random legal one"
            warnings.warn(
                f"An illegal action {effect}. Choose from env.action_masks() or info['action_mask'], as in"
                " env.action_space.sample(info['action_mask']) or with MaskablePPO. For algorithms without masks,"
                " illegal='random' plays a random legal action instead. This warning is given once.",
                stacklevel=4,
            )


class Batch(Setting):
    """The learner is seat 0 in every game, and opponents play seat 1."""

    def __init__(self, id: str, count: int, /, *, opponent: Any = "greedy", **options: Any) -> None:
        super().__init__(id, count, **options)
        self.opponents = Opponents(self.games, opponent)
        self.is_ready = False
        """False before the first reset, and after an opponent has failed in the middle of a step."""
        self._no_actions = np.zeros(self.count, np.int64)
        reasons = dict(enumerate(self.game.reasons))
        self._reasons = _by_flags(lambda flags: reasons.get(flags >> batch_record.REASON_SHIFT))

    def reset(self, rows: Array, seeds: list[int | None], script: Script) -> None:
        self.is_ready = False
        self.deal(rows, seeds, script)
        self.opponents.seat(rows)
        self.opponents.reply(rows)
        self.is_ready = True

    def look(self) -> tuple[Array, Array]:
        return self.games.observe(self.games.rows, 0)

    def check_ready(self) -> None:
        if not self.is_ready:
            raise ResetNeeded("call reset() first")

    def checked(self, actions: Any) -> Array:
        """The actions as the compiled loop takes them; if any must raise, it does so before a game has changed."""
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

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        """Observations, masks and flags. A table whose end has been reported is dealt anew, whatever its action."""
        observations = np.empty((self.count, *self.game.layout.shape), np.float32)
        masks = np.empty((self.count, self.game.action_count), np.int8)
        flags = np.empty(self.count, np.uint8)
        self._step(self.games.rows, actions, observations, masks, flags)
        return observations, masks, flags

    def deal_again(self, ended: Array, observations: Array, masks: Array) -> None:
        """Deal at the games that `step` has just ended, and write the new games over its results."""
        self._step(ended, self._no_actions, observations, masks, np.empty(self.count, np.uint8))

    def _step(self, rows: Array, actions: Array, observations: Array, masks: Array, flags: Array) -> None:
        games, loop, bot = self.games, self.game.loop, self.opponents.bot
        flat = observations.reshape(self.count, -1)
        loop.step(*games.arrays(), rows, actions, self.illegal, bot, flat, masks, flags)
        if bot == batch_record.NO_BOT:
            self.is_ready = False
            self.opponents.seat(rows[flags[rows] == batch_record.DEALT])
            self.opponents.reply(rows)
            self.is_ready = True
            loop.report(games.records, self.game.rules, rows, flat, masks, flags)

    def endings(self, flags: Array, ended: Array) -> dict[str, Array]:
        """The keys of a game's last `info`, for each game. They hold None but at the rows in `ended`."""
        last_flags = flags.take(ended)
        endings = {}
        for key, values in (
            ("outcome", _OUTCOME_ARRAY.take(last_flags)),
            ("reason", self._reasons.take(last_flags)),
            ("opponent", self.opponents.names(ended)),
        ):
            endings[key] = np.empty(self.count, object)
            endings[key][ended] = values
        return endings
