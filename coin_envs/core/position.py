"""Single games, for code that works one step at a time: users' bots, replays, solvers and the OpenSpiel bridge."""

import copy
import operator
from typing import Any, Self

import numpy as np

from ..utils import checks
from .game import Game
from .game_batch import GameBatch
from .jit.compiling import Array, Record, copy_records
from .status import CHANCE, FORFEIT, NOBODY, OVER

_MAX_STEP = 2**15


def action_number(action: Any, action_count: int) -> int:
    """Check that an action is a whole number inside the action space, and return it as a plain int."""
    try:
        if isinstance(action, bool | np.bool_):
            raise TypeError
        number = operator.index(action.item() if isinstance(action, np.ndarray) and action.dtype != bool else action)
    except (TypeError, ValueError):
        number = -1
    if not 0 <= number < action_count:
        raise ValueError(f"an action must be a whole number from 0 to {action_count - 1}, not {checks.shown(action)}")
    return number


class Position:
    """The complete state of one game, including its hidden information. It starts before the first chance event.

    A position never rolls dice itself. The caller passes each chance outcome to `advance`, as it does actions.
    """

    def __init__(self, game: Game) -> None:
        self.game = game
        self.games = GameBatch(game, 1)
        game.loop.start(self.games.records, game.rules)

    @classmethod
    def at(cls, games: GameBatch, row: int) -> Self:
        """Copy one game out of a batch."""
        position = cls(games.game)
        position.games.records["state"][0] = games.records["state"][row]
        return position

    @property
    def state(self) -> Record:
        """The game's state record. Read its fields as `state["name"]`."""
        return self.games.records[0]["state"]

    @property
    def seat(self) -> int:
        """The seat to act. It is negative at a chance event and after the end of the game."""
        return int(self.state["status"]["actor"])

    @property
    def is_chance(self) -> bool:
        """Whether a chance event comes next."""
        return self.seat == CHANCE

    @property
    def done(self) -> bool:
        """Whether the game is over."""
        return self.seat == OVER

    @property
    def turn(self) -> int:
        """The number of turns completed, counting both seats' turns."""
        return int(self.state["status"]["turn"])

    @property
    def winner(self) -> int | None:
        """The seat that has won, or None."""
        winner = int(self.state["status"]["winner"])
        return None if winner == NOBODY else winner

    @property
    def reason(self) -> str | None:
        """Why the game ended, or None while it is in play."""
        return self.game.reasons[int(self.state["status"]["reason"])] if self.done else None

    def reward(self, seat: int) -> float:
        """Return +1 for the winner, -1 for the loser, and otherwise 0."""
        seat = checks.whole_number("seat", seat, 0, 1)
        return 0.0 if self.winner is None else 1.0 if self.winner == seat else -1.0

    def legal_actions(self) -> list[int]:
        """List the legal actions in ascending order or, at a chance event, its equally likely outcomes."""
        status = self.state["status"]
        if status["actor"] == CHANCE:
            return list(range(status["outcomes"]))
        return list(status["legal"][: status["legal_count"]].tolist())

    def action_mask(self) -> Array:
        """Return a boolean for each action. All are false at a chance event and after the end of the game."""
        mask = np.zeros(self.game.action_count, bool)
        if not self.is_chance:
            mask[self.legal_actions()] = True
        return mask

    def observe(self, seat: int, observation: str | None = None) -> Array:
        """Return a seat's observation, in the mode `observation` or else in the game's own."""
        game = self.game if observation is None else self.game.with_observation(observation)
        return np.asarray(self.games.observe(self.games.rows, checks.whole_number("seat", seat, 0, 1), game)[0][0])

    def advance(self, step: int) -> None:
        """Apply an action or a chance outcome, which must be one of `legal_actions()`."""
        step = checks.whole_number("a step", step, 0, _MAX_STEP)
        if not self.game.loop.advance(self.games.records, self.game.rules, step):
            kind = "an outcome of this chance event" if self.is_chance else "a legal action here"
            raise ValueError("the game is over" if self.done else f"{step} is not {kind}")

    def forfeit(self) -> None:
        """End the game as a loss for the seat to act, as an illegal action does."""
        if self.seat < 0:
            raise ValueError("no seat is to act, so none can forfeit")
        status = self.state["status"]
        status["winner"] = 1 - self.seat
        status["actor"] = OVER
        status["reason"] = FORFEIT
        status["legal_count"] = 0

    def clone(self) -> Self:
        """Return an independent copy."""
        clone = copy.copy(self)
        clone.games = copy.copy(self.games)
        clone.games.records = copy_records(self.games.records)
        clone.games.memory = self.games.memory.copy()
        return clone

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.clone()


class Simulation(Position):
    """A game sampled from one seat's knowledge, which rolls its own dice. A clone rolls the same dice."""

    @classmethod
    def draw(cls, games: GameBatch, row: int, seat: int, seed: int, game: Game | None = None) -> Self:
        """Sample a game that is consistent with what a seat knows of the game in `row`.

        Args:
            seed: The seed for the hidden information and for the dice.
            game: The same rules in another observation mode, if wanted.
        """
        drawn = cls(game or games.game)
        drawn.games.seed(drawn.games.rows, [seed])
        drawn.game.loop.resample(games.records, drawn.game.rules, row, seat, drawn.games.records)
        return drawn

    def step(self, action: int) -> None:
        """Play a legal action for the seat to act, and roll the dice up to the next decision."""
        number = action_number(action, self.game.action_count)
        if self.done:
            raise ValueError("the game is over")
        if not self.games.play_action(0, number):
            raise ValueError(f"action {number} is illegal here; the legal ones are {self.legal_actions()}")


class View:
    """What the seat to act knows. A bot's `act` method receives one.

    A view holds a resampled game and not the true one, so a bot can't read hidden information through it.
    """

    def __init__(self, games: GameBatch, row: int, seed: int, game: Game | None = None) -> None:
        self.seat = int(games.status["actor"][row])
        if self.seat < 0:
            raise ValueError("no seat is to act")
        self._resampled = Simulation.draw(games, row, self.seat, seed=0, game=game)
        self.game = self._resampled.game
        self.rng = np.random.default_rng(seed)
        """A random generator seeded from the env's seed. A bot that uses it plays reproducible games."""

    @property
    def observation(self) -> Array:
        """The seat's observation, in the bot's own mode."""
        return self._resampled.observe(self.seat)

    def observe(self, observation: str | None = None) -> Array:
        """Return the seat's observation, in the mode `observation` or else in the bot's own."""
        return self._resampled.observe(self.seat, observation)

    def action_mask(self) -> Array:
        """Return a boolean for each action, which is true if it is legal."""
        return self._resampled.action_mask()

    def legal_actions(self) -> list[int]:
        """List the seat's legal actions, in ascending order."""
        return self._resampled.legal_actions()

    def sample(self, seed: int | None = None) -> Simulation:
        """Sample a complete game that is consistent with what the seat knows, to play on with its `step` method.

        It has new dice. Without a `seed`, one is drawn from `rng`.
        """
        seed = int(self.rng.integers(2**63)) if seed is None else checks.seed_or_entropy(seed)
        return Simulation.draw(self._resampled.games, 0, self.seat, seed)
