"""`make_batch`: many games at once, with both seats open to the caller."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ..core.batch_record import ILLEGAL, NEVER, SAME_STEP, TERMINATED, TRUNCATED
from ..core.jit.compiling import Array
from ..core.status import OVER
from ..utils import checks
from .common import observation_space_of, state_space_of
from .stepper import REWARDS, Frame, Stepper

_REWARDS_BY_SEAT = np.array([(reward, 0.0 - reward) for reward in REWARDS], np.float32)


class Step(NamedTuple):
    """What `Batch.reset`, `step` and `current` return. Each array has a row for each game, and is yours to keep.

    Attributes:
        seat: Who is to act, 0 or 1. It is 0 in a finished game.
        observation: That seat's observation.
        action_mask: That seat's legal actions, as booleans. It is never empty: a finished game allows every action.
        rewards: Of shape (games, 2), by seat: +1 and -1 where this step ended a game with a winner, and otherwise 0.
        terminated: Whether this step ended the game with a winner.
        truncated: Whether this step ended the game at `max_turns`.
    """

    seat: Array
    observation: Array
    action_mask: Array
    rewards: Array
    terminated: Array
    truncated: Array


class Batch:
    """Many games of one id, stepped together. `make_batch` makes one.

    Attributes:
        num_games: How many games it holds.
        autoreset: Whether a finished game is dealt again in the step that ends it.
        observation_space: The space of one game's observation.
        action_space: The space of one game's action.
        state_space: The space of one game's `state`.
    """

    def __init__(self, stepper: Stepper, autoreset: bool) -> None:
        self._stepper = stepper
        self.num_games = stepper.count
        self.autoreset = autoreset
        self.observation_space = observation_space_of(stepper.game)
        self.action_space = spaces.Discrete(stepper.game.action_count)
        self.state_space = state_space_of(stepper.game)

    def __repr__(self) -> str:
        return f"<Batch of {self.num_games} games of {self._stepper.game.id}>"

    def reset(self, seed: Any = None, options: Any = None) -> Step:
        """Deal every game.

        Args:
            seed: Game `i` gets the deals of `seed + i`. A list gives each game its own. With None, each game goes on
                with its own stream of deals.
            options: A script, such as `{"first": 0, "dice": [3, 1]}`, for all games; or a list with one for each.

        Returns:
            The first decision of each game.
        """
        return _step_of(self._stepper.reset(self._stepper.games.rows, self._stepper.seeds(seed), options))

    def step(self, actions: Any) -> Step:
        """Play one action in each game for its seat to act. Any opponents then reply.

        Args:
            actions: A whole number for each game. Those for finished games are ignored.

        Returns:
            The results, and each game's next decision. With `autoreset`, that belongs to a new game where one ended.
        """
        stepper = self._stepper
        frame = stepper.advance(stepper.checked(actions), SAME_STEP if self.autoreset else NEVER)
        if np.count_nonzero(frame.flags & ILLEGAL):
            stepper.warn_of_illegal_action()
        return _step_of(frame)

    def current(self) -> Step:
        """Look at the games without changing them.

        Returns:
            Each game's decision as it stands, with no rewards and no endings.
        """
        return _step_of(self._stepper.current())

    def observe(self, seat: Any, mode: str | None = None) -> Array:
        """What a seat sees, whether or not it is to act.

        Args:
            seat: 0 or 1, or an array with a seat for each game.
            mode: An observation mode of the id. The default is the batch's own.

        Returns:
            An observation for each game.
        """
        stepper, games = self._stepper, self._stepper.games
        stepper.check_ready()
        game = stepper.game if mode is None else stepper.game.with_observation(mode)
        seats = checks.array("seat", seat)
        if seats.ndim == 0:
            return games.observe(games.rows, checks.whole_number("seat", seats.item(), 0, 1), game)[0]
        if seats.dtype.kind not in "iu" or seats.shape != (self.num_games,) or ((seats < 0) | (seats > 1)).any():
            raise ValueError(f"seat must be 0 or 1, or {self.num_games} of those; not {checks.shown(seat)}")
        observations = np.empty((self.num_games, *game.layout.shape), np.float32)
        for each in range(2):
            rows = games.rows[seats == each]
            observations[rows] = games.observe(rows, each, game)[0]
        return observations

    def state(self) -> Array:
        """The true positions, secrets included, for a critic.

        Returns:
            A row of `state_space` for each game, from seat 0's side.
        """
        return self._stepper.states()

    def turns(self) -> Array:
        """How far the games have come.

        Returns:
            The turns that both seats together have completed in each game.
        """
        self._stepper.check_ready()
        return self._stepper.games.status["turn"].astype(np.int64)

    def finished(self) -> Array:
        """Which games are over.

        An opponent can end a game before your first decision. The next step then gives its result, whatever its action.

        Returns:
            A boolean for each game.
        """
        self._stepper.check_ready()
        return np.asarray(self._stepper.games.status["actor"] == OVER)

    def copy(self, rows: Any, seed: Any = None) -> "Batch":
        """Copy some games, secrets included, with fresh dice.

        Args:
            rows: The games' indices, repeats allowed; or a boolean for each game.
            seed: Copy `i` rolls the dice of `seed + i`. With a list, copies that share a seed share their dice.

        Returns:
            A new batch without autoreset. Each game keeps its opponent, if it has one, with that opponent's memory.
        """
        return self._branch(rows, seed, resample=False)

    def sample(self, rows: Any, seed: Any = None) -> "Batch":
        """Copy some games, with their secrets drawn again from what the seat to act knows. This is for search.

        Args:
            rows: The games' indices, repeats allowed; or a boolean for each game.
            seed: As for `copy`. It also fixes the secrets that are drawn.

        Returns:
            A new batch without autoreset. Each game keeps its opponent, if it has one, but not that opponent's memory.
        """
        return self._branch(rows, seed, resample=True)

    def _branch(self, rows: Any, seed: Any, resample: bool) -> "Batch":
        twin = copy.copy(self)  # The spaces are slow to build
        twin._stepper = self._stepper.copy(self._rows(rows), seed, resample)
        twin.num_games, twin.autoreset = twin._stepper.count, False
        return twin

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
        """Choose who plays seat 1, from each game's next deal.

        Args:
            opponent: Any agent spec, an `OpponentPool`, or None for you to play both seats.
        """
        self._stepper.opponents.change(opponent)

    def set_opponents(self, opponents: Mapping[str, Any], weights: Mapping[str, float] | None = None) -> None:
        """Draw seat 1's player from several, with the game's seed, from each game's next deal.

        It is cheap to call often. Loaded agents are used as they are, and a spec that the last call had is not loaded
        again. Each agent is called once for all the games that wait on it.

        Args:
            opponents: An agent spec for each name. Where it is None, you play both seats.
            weights: For each name, its share of the games, which may be 0. The default is equal shares.
        """
        self._stepper.opponents.change_lineup(opponents, weights)

    def opponent_names(self) -> Array:
        """Who plays seat 1. With `autoreset`, ask before the step whose results you want to attribute.

        Returns:
            A name for each game in play, as an array of objects. It is None where no opponent was set.
        """
        self._stepper.check_ready()
        return self._stepper.opponents.names(self._stepper.games.rows)


def _step_of(frame: Frame) -> Step:
    flags = frame.flags
    return Step(
        frame.seats,
        frame.observations,
        frame.masks.view(bool),
        _REWARDS_BY_SEAT.take(flags, axis=0),
        (flags & TERMINATED).astype(bool),
        (flags & TRUNCATED).astype(bool),
    )


def make_batch(id: str, num_games: int, autoreset: bool = True, *, opponent: Any = None, **options: Any) -> Batch:
    """Make a batch of games in which you play both seats, or seat 0 against opponents.

    Args:
        id: One of `IDS`, or an id from `register_game`.
        num_games: How many games to hold.
        autoreset: Whether a finished game is dealt again in the same step. If not, it stays finished.
        opponent: Who plays seat 1: any agent spec, an `OpponentPool`, or None for you.
        **options: The id's rule options, and `observation`, `first`, `illegal` and `threads`.

    Returns:
        The batch. Call its `reset` first.
    """
    for name in sorted(options.keys() & {"render_mode", "events", "state_in_info", "numeric_info"}):
        raise ValueError(f"make_batch has no info and doesn't render, so it takes no {name}; gym.make_vec does")
    return Batch(Stepper(id, num_games, True, opponent=opponent, **options), checks.flag("autoreset", autoreset))
