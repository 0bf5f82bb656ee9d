"""Single games, for code that works one step at a time: users' searches, replays, solvers and the OpenSpiel bridge."""

import copy
import operator
from typing import Any, Self

import numpy as np

from ..utils import checks
from .compiling import Array, Record, copy_records
from .game import Game
from .game_batch import GameBatch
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
    """A whole game, secrets included, in which chance is explicit: nothing is rolled unless `advance` is told to."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.games = GameBatch(game, 1)
        game.loop.start(self.games.records, game.rules)

    @classmethod
    def at(cls, games: GameBatch, row: int) -> Self:
        """A copy of the game in one game."""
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
        return self.seat == CHANCE

    @property
    def done(self) -> bool:
        return self.seat == OVER

    @property
    def turn(self) -> int:
        return int(self.state["status"]["turn"])

    @property
    def winner(self) -> int | None:
        winner = int(self.state["status"]["winner"])
        return None if winner == NOBODY else winner

    @property
    def reason(self) -> str | None:
        return self.game.reasons[int(self.state["status"]["reason"])] if self.done else None

    def reward(self, seat: int) -> float:
        """+1 for the winner, -1 for the loser, and otherwise 0."""
        seat = checks.whole_number("seat", seat, 0, 1)
        return 0.0 if self.winner is None else 1.0 if self.winner == seat else -1.0

    def legal_actions(self) -> list[int]:
        """The legal actions in ascending order or, at a chance event, its equally likely outcomes."""
        status = self.state["status"]
        if status["actor"] == CHANCE:
            return list(range(status["outcomes"]))
        return list(status["legal"][: status["legal_count"]].tolist())

    def action_mask(self) -> Array:
        mask = np.zeros(self.game.action_count, bool)
        if not self.is_chance:
            mask[self.legal_actions()] = True
        return mask

    def observe(self, seat: int, observation: str | None = None) -> Array:
        """What a seat sees, in this game's observation mode or another."""
        game = self.game if observation is None else self.game.with_observation(observation)
        return np.asarray(self.games.observe(self.games.rows, checks.whole_number("seat", seat, 0, 1), game)[0][0])

    def advance(self, step: int) -> None:
        """Apply one of `legal_actions()`."""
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
        drawn = cls(game or games.game)
        drawn.games.seed(drawn.games.rows, [seed])
        drawn.game.loop.resample(games.records, drawn.game.rules, row, seat, drawn.games.records)
        return drawn

    def step(self, action: int) -> None:
        """Play a legal action for the seat to act, and roll up to the next decision."""
        number = action_number(action, self.game.action_count)
        if self.done:
            raise ValueError("the game is over")
        if not self.games.play_action(0, number):
            raise ValueError(f"action {number} is illegal here; the legal ones are {self.legal_actions()}")


class View:
    """What the seat to act knows, and nothing more: even inside, it holds a redrawn game and not the true one."""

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
        return self._stand_in.observe(self.seat)

    def observe(self, observation: str | None = None) -> Array:
        return self._stand_in.observe(self.seat, observation)

    def action_mask(self) -> Array:
        return self._stand_in.action_mask()

    def legal_actions(self) -> list[int]:
        return self._stand_in.legal_actions()

    def sample(self, seed: int | None = None) -> Simulation:
        """A whole game that fits the seat's knowledge, with fresh dice."""
        seed = int(self.rng.integers(2**63)) if seed is None else checks.seed_or_entropy(seed)
        return Simulation.draw(self._stand_in.games, 0, self.seat, seed)
