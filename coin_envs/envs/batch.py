"""`make_batch`, which steps many games at once and lets the caller play both seats."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ..core.batch_record import ENDED, ILLEGAL, NEVER, SAME_STEP, UNFINISHED
from ..core.jit.compiling import Array, compiled
from ..core.status import OVER
from ..utils import checks
from .common import observation_of, observation_space_of, state_space_of
from .stepper import REWARDS, Frame, Stepper

_REWARDS_BY_SEAT = np.array([(reward, 0.0 - reward) for reward in REWARDS], np.float32)


class Step(NamedTuple):
    """What `Batch.reset`, `step` and `current` return.

    Each array has a row for each game. The batch never reuses the arrays, so you may keep or change them.

    Attributes:
        seat: The seat to act, 0 or 1. It is 0 in a finished game.
        observation: That seat's observation. With `mask_in_observation`, it is a dict that also holds the mask.
        action_mask: That seat's legal actions, as booleans. It is never empty: a finished game allows every action.
        rewards: Each seat's reward, of shape (games, 2): +1 and -1 if this step ended the game with a winner, and
            otherwise 0.
        terminated: Whether this step ended the game.
        truncated: Whether it ended the game without a winner, at `max_turns`. Such a game is `terminated` too.
    """

    seat: Array
    observation: Any
    action_mask: Array
    rewards: Array
    terminated: Array
    truncated: Array


class Batch:
    """Many games of one id, stepped together. `make_batch` makes one.

    Attributes:
        num_games: How many games it holds.
        autoreset: Whether a finished game is replaced by a new one in the step that ends it.
        observation_space: The space of one game's observation.
        action_space: The space of one game's action.
        state_space: The space of one game's `state`.
    """

    def __init__(self, stepper: Stepper, autoreset: bool) -> None:
        self._stepper = stepper
        self.num_games = stepper.count
        self.autoreset = autoreset
        self.observation_space = observation_space_of(stepper.game, stepper.mask_in_observation)
        self.action_space = spaces.Discrete(stepper.game.action_count)
        self.state_space = state_space_of(stepper.game)

    def __repr__(self) -> str:
        return f"<Batch of {self.num_games} games of {self._stepper.game.id}>"

    def reset(self, seed: Any = None, options: Any = None) -> Step:
        """Start a new game in every row, and return its first decision.

        Args:
            seed: A number, which gives game `i` the seed `seed + i`, or a list with a seed for each game. With None,
                each game continues its own random stream.
            options: Chance outcomes to fix in all games, such as `{"first": 0, "dice": [3, 1]}`, or a list with one
                such dict for each game.
        """
        return self._step_of(self._stepper.reset(self._stepper.games.rows, self._stepper.seeds(seed), options))

    def step(self, actions: Any) -> Step:
        """Play one action in each game for its seat to act. Any opponents then reply.

        The actions for finished games are ignored. With `autoreset`, a game that ends gives its rewards together with
        the first decision of its replacement.
        """
        stepper = self._stepper
        frame = stepper.advance(stepper.checked(actions), SAME_STEP if self.autoreset else NEVER)
        return self._step_of(frame)

    def current(self) -> Step:
        """Return each game's current decision, with no rewards and no endings, and leave the games as they are."""
        return self._step_of(self._stepper.current())

    def observe(self, seat: Any, mode: str | None = None) -> Any:
        """Get a seat's observations, whether or not that seat is to act.

        Args:
            seat: 0 or 1, or an array with a seat for each game.
            mode: An observation mode of the id. The default is the batch's own.

        Returns:
            An observation for each game. With `mask_in_observation`, a seat that is not to act has an empty mask.
        """
        stepper = self._stepper
        games = self._stepper.games
        stepper.check_ready()
        game = stepper.game if mode is None else stepper.game.with_observation(mode)
        seats = checks.array("seat", seat)
        if seats.ndim == 0:
            observations, masks = games.observe(games.rows, checks.whole_number("seat", seats.item(), 0, 1), game)
            return observation_of(observations, masks, stepper.mask_in_observation)
        if seats.dtype.kind not in "iu" or seats.shape != (self.num_games,) or ((seats < 0) | (seats > 1)).any():
            raise ValueError(f"seat must be 0 or 1, or {self.num_games} of those; not {checks.shown(seat)}")
        observations = np.empty((self.num_games, *game.layout.shape), np.float32)
        masks = np.empty((self.num_games, game.action_count), np.int8)
        for each in range(2):
            rows = games.rows[seats == each]
            observations[rows], masks[rows] = games.observe(rows, each, game)
        return observation_of(observations, masks, stepper.mask_in_observation)

    def state(self) -> Array:
        """Return the true states from seat 0's side, including hidden information, as for a centralised critic."""
        return self._stepper.states()

    def turns(self) -> Array:
        """Return the number of turns completed in each game, counting both seats' turns."""
        self._stepper.check_ready()
        return self._stepper.games.status["turn"].astype(np.int64)

    def finished(self) -> Array:
        """Return whether each game is over.

        An opponent can end a game before your first decision. The next step then ignores your action for that game, and
        returns its result.
        """
        self._stepper.check_ready()
        return np.asarray(self._stepper.games.status["actor"] == OVER)

    def copy(self, rows: Any, seed: Any = None) -> "Batch":
        """Copy some games, including their hidden information, and give the copies new dice.

        Args:
            rows: The indices of the games, which may repeat, or a boolean for each game.
            seed: A number, which gives copy `i` the seed `seed + i`, or a list with a seed for each copy. Copies with
                the same seed roll the same dice.

        Returns:
            A new batch without autoreset. Each game keeps its opponent, if it has one, with that opponent's memory.
        """
        return self._branch(rows, seed, resample=False)

    def sample(self, rows: Any, seed: Any = None) -> "Batch":
        """Copy some games, and resample their hidden information from what the seat to act knows, as search needs.

        Args:
            rows: The indices of the games, which may repeat, or a boolean for each game.
            seed: As for `copy`. It also determines the hidden information that is sampled.

        Returns:
            A new batch without autoreset. Each game keeps its opponent, if it has one, but not that opponent's memory.
        """
        return self._branch(rows, seed, resample=True)

    def _branch(self, rows: Any, seed: Any, resample: bool) -> "Batch":
        clone = copy.copy(self)  # A shallow copy shares the spaces, which are slow to build.
        clone._stepper = self._stepper.copy(self._rows(rows), seed, resample)
        clone.num_games = clone._stepper.count
        clone.autoreset = False
        return clone

    def _rows(self, rows: Any) -> Array:
        given = checks.array("rows", rows)
        if given.dtype == bool and given.shape == (self.num_games,):
            return given.nonzero()[0]
        is_whole = given.dtype.kind in "iu" or not given.size
        if given.ndim != 1 or not is_whole or ((given < 0) | (given >= self.num_games)).any():
            raise ValueError(
                f"rows must be a list of whole numbers from 0 to {self.num_games - 1}, or {self.num_games} booleans;"
                f" not {checks.shown(rows)}"
            )
        return given.astype(np.int64)

    def set_opponent(self, opponent: Any) -> None:
        """Let an agent or an `OpponentPool` play seat 1, or with None play both seats yourself.

        Games in progress keep their opponent until they end.
        """
        self._stepper.opponents.change(opponent)

    def set_opponents(self, opponents: Mapping[str, Any], weights: Mapping[str, float] | None = None) -> None:
        """Choose several opponents for seat 1. Each new game draws one of them, using the game's seed.

        This is cheap to call often: loaded agents are used as they are, and so is a built-in agent or your own code
        that the previous call also had. A file, a model or a pool is read again, since it may have changed. In each
        step, an agent is called once with all the games in which it is to act.

        Args:
            opponents: An agent spec for each name. A spec of None means that you play both seats in those games.
            weights: For each name, its share of the games, which may be 0. The default is equal shares.
        """
        self._stepper.opponents.change_lineup(opponents, weights)

    def opponent_names(self) -> Array:
        """Return an object array with the name of each game's opponent, or None for a game without one.

        With `autoreset`, a finished game's opponent is replaced at once, so call this before the step whose results you
        want to attribute.
        """
        self._stepper.check_ready()
        return self._stepper.opponents.seated_names.copy()

    def _step_of(self, frame: Frame) -> Step:
        rewards = np.empty((self.num_games, 2), np.float32)
        terminated = np.empty(self.num_games, bool)
        truncated = np.empty(self.num_games, bool)
        if _unpack_flags(frame.flags, rewards, terminated, truncated) & ILLEGAL:
            self._stepper.warn_of_illegal_action(stacklevel=4)
        return Step(
            frame.seats,
            observation_of(frame.observations, frame.masks, self._stepper.mask_in_observation),
            frame.masks.view(bool),
            rewards,
            terminated,
            truncated,
        )


@compiled
def _unpack_flags(flags: Array, rewards: Array, terminated: Array, truncated: Array) -> int:
    """Write what each game's flags mean, and return their union. NumPy would take a tenth of a whole step for this."""
    union = 0
    for row in range(len(flags)):
        for seat in range(2):
            rewards[row, seat] = _REWARDS_BY_SEAT[flags[row], seat]
        terminated[row] = flags[row] & ENDED
        truncated[row] = flags[row] & UNFINISHED
        union |= flags[row]
    return union


def make_batch(id: str, num_games: int, autoreset: bool = True, *, opponent: Any = None, **options: Any) -> Batch:
    """Make a batch of games in which you play both seats, or seat 0 against opponents. Call its `reset` first.

    Args:
        autoreset: Whether a finished game is replaced by a new one in the same step. If not, it stays finished.
        opponent: Who plays seat 1: any agent spec, an `OpponentPool`, or None for you to play both seats.
        **options: The id's rule options, and `observation`, `first`, `illegal`, `mask_in_observation` and `threads`.
    """
    for name in sorted(options.keys() & {"render_mode", "events", "state_in_info", "numeric_info"}):
        raise checks.UnknownOptionError(
            f"make_batch has no info and doesn't render, so it takes no {name}; gym.make_vec does"
        )
    return Batch(Stepper(id, num_games, True, opponent=opponent, **options), checks.flag("autoreset", autoreset))
