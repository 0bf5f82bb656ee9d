"""Single games, for code that works one step at a time: users' searches, replays, solvers and the OpenSpiel bridge."""

import copy
import operator
from typing import Any, Self

import numpy as np

from ..utils import checks
from .game import Game
from .game_batch import GameBatch
from .jit.compiling import Array, Record, copy_records
from .status import CHANCE, FORFEIT, NOBODY, OVER

_BEYOND_ANY_STEP = 2**15


def action_number(action: Any, action_count: int) -> int:
    """An action as a plain int inside the action space."""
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
    """A whole game, secrets included. Chance is explicit: `advance` is handed each outcome, and nothing is rolled.

    Args:
        game: The rules. The position starts before their first chance event.
    """

    def __init__(self, game: Game) -> None:
        self.game = game
        self.games = GameBatch(game, 1)
        game.loop.start(self.games.records, game.rules)

    @classmethod
    def at(cls, games: GameBatch, row: int) -> Self:
        """Copy one game out of a batch.

        Args:
            games: The batch.
            row: The game's index in it.

        Returns:
            Its position.
        """
        position = cls(games.game)
        position.games.records["state"][0] = games.records["state"][row]
        return position

    @property
    def state(self) -> Record:
        """The game's state record, with fields read as `state["name"]`."""
        return self.games.records[0]["state"]

    @property
    def seat(self) -> int:
        """The seat to act; negative at a chance event and after the end."""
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
        """The turns that both seats together have completed."""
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
        """A seat's result.

        Args:
            seat: 0 or 1.

        Returns:
            +1 for the winner, -1 for the loser, and otherwise 0.
        """
        seat = checks.whole_number("seat", seat, 0, 1)
        return 0.0 if self.winner is None else 1.0 if self.winner == seat else -1.0

    def legal_actions(self) -> list[int]:
        """What may come next.

        Returns:
            The legal actions in ascending order or, at a chance event, its equally likely outcomes.
        """
        status = self.state["status"]
        if status["actor"] == CHANCE:
            return list(range(status["outcomes"]))
        return list(status["legal"][: status["legal_count"]].tolist())

    def action_mask(self) -> Array:
        """The legal actions, as a mask.

        Returns:
            A boolean for each action.
        """
        mask = np.zeros(self.game.action_count, bool)
        if not self.is_chance:
            mask[self.legal_actions()] = True
        return mask

    def observe(self, seat: int, observation: str | None = None) -> Array:
        """What a seat sees.

        Args:
            seat: 0 or 1.
            observation: An observation mode. The default is the game's own.

        Returns:
            The observation.
        """
        game = self.game if observation is None else self.game.with_observation(observation)
        return np.asarray(self.games.observe(self.games.rows, checks.whole_number("seat", seat, 0, 1), game)[0][0])

    def advance(self, step: int) -> None:
        """Apply an action or a chance outcome.

        Args:
            step: One of `legal_actions()`.
        """
        step = checks.whole_number("a step", step, 0, _BEYOND_ANY_STEP)
        if not self.game.loop.advance(self.games.records, self.game.rules, step):
            kind = "an outcome of this chance event" if self.is_chance else "a legal action here"
            raise ValueError("the game is over" if self.done else f"{step} is not {kind}")

    def forfeit(self) -> None:
        """End the game as a loss for the seat to act, as an illegal action does."""
        if self.seat < 0:
            raise ValueError("no seat is to act, so none can forfeit")
        status = self.state["status"]
        status["winner"], status["actor"], status["reason"], status["legal_count"] = 1 - self.seat, OVER, FORFEIT, 0

    def clone(self) -> Self:
        """Copy the position.

        Returns:
            A copy that goes on independently.
        """
        twin = copy.copy(self)
        twin.games = copy.copy(self.games)
        twin.games.records = copy_records(self.games.records)
        twin.games.memory = self.games.memory.copy()
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.clone()


class Simulation(Position):
    """A game drawn from one seat's knowledge, which rolls its own dice. A clone rolls the same ones."""

    @classmethod
    def draw(cls, games: GameBatch, row: int, seat: int, seed: int, game: Game | None = None) -> Self:
        """Draw a game that fits what a seat knows.

        Args:
            games: The batch that holds the true game.
            row: Its index there.
            seat: Whose knowledge to keep.
            seed: Fixes the secrets and the dice.
            game: The same rules in another observation mode, if wanted.

        Returns:
            The drawn game.
        """
        drawn = cls(game or games.game)
        drawn.games.seed(drawn.games.rows, [seed])
        drawn.game.loop.resample(games.records, drawn.game.rules, row, seat, drawn.games.records)
        return drawn

    def step(self, action: int) -> None:
        """Play for the seat to act, and roll up to the next decision.

        Args:
            action: A legal action.
        """
        number = action_number(action, self.game.action_count)
        if self.done:
            raise ValueError("the game is over")
        if not self.games.play_action(0, number):
            raise ValueError(f"action {number} is illegal here; the legal ones are {self.legal_actions()}")


class View:
    """What the seat to act knows, as handed to a bot's `act`. Even inside, it holds a resampled game, not the true one.

    Args:
        games: The batch that holds the game.
        row: Its index there.
        seed: The seed of `rng`.
        game: The same rules in the bot's observation mode, if that differs.
    """

    def __init__(self, games: GameBatch, row: int, seed: int, game: Game | None = None) -> None:
        self.seat = int(games.status["actor"][row])
        if self.seat < 0:
            raise ValueError("no seat is to act")
        self._stand_in = Simulation.draw(games, row, self.seat, seed=0, game=game)
        self.game = self._stand_in.game
        self.rng = np.random.default_rng(seed)
        """A generator that follows the env's seed. Use it, and your bot's games can be repeated."""

    @property
    def observation(self) -> Array:
        """The seat's observation, in the bot's own mode."""
        return self._stand_in.observe(self.seat)

    def observe(self, observation: str | None = None) -> Array:
        """What the seat sees.

        Args:
            observation: An observation mode. The default is the bot's own.

        Returns:
            The observation.
        """
        return self._stand_in.observe(self.seat, observation)

    def action_mask(self) -> Array:
        """The legal actions, as a mask.

        Returns:
            A boolean for each action.
        """
        return self._stand_in.action_mask()

    def legal_actions(self) -> list[int]:
        """The seat's choices.

        Returns:
            The legal actions, in ascending order.
        """
        return self._stand_in.legal_actions()

    def sample(self, seed: int | None = None) -> Simulation:
        """Draw a whole game that fits what the seat knows, with fresh dice.

        Args:
            seed: Fixes the draw. The default is one from `rng`.

        Returns:
            A game to play on with `step`.
        """
        seed = int(self.rng.integers(2**63)) if seed is None else checks.seed_or_entropy(seed)
        return Simulation.draw(self._stand_in.games, 0, self.seat, seed)
