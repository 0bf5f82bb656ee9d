"""Runs a human player's match against an agent, for the web page and the terminal, and games between two agents."""

from collections.abc import Sequence
from typing import Any

from ..agents.agent import Agent
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.position import Position, action_number
from ..core.status import OVER
from ..records.game_record import GameRecord
from ..records.scenes import Scene, Story
from ..utils import checks
from . import hints

BEST_OF = 3
PERSON = 0
PERSON_NAME = "human"


class Series:
    """A human player in seat 0 against an agent, in one best-of-three match after another.

    Args:
        opponent: An agent that has been loaded for this game.
        first: The seat that starts every game, or None for a fair roll.
        seed: The seed for the deals, the dice and the opponent's choices.

    Attributes:
        story: The current game, as the player sees it.
        finished: The records of this match's finished games.
        outcomes: The player's outcome in each of those games: "win", "loss" or "unfinished".
        version: The number of changes that the player has made, which lets the server refuse an outdated click.
        has_begun: Whether the player has acted in this match.
    """

    def __init__(self, game: Game, opponent: Agent, first: int | None = None, seed: int | None = None) -> None:
        self.game = game
        self.opponent = opponent
        self.finished: list[GameRecord] = []
        self.outcomes: list[str] = []
        self.version = 0
        self.has_begun = False
        self._games = _one_game(game, first, seed)
        self._deal()

    @property
    def position(self) -> Position:
        """The true state of the current game, including its hidden information."""
        return Position.at(self._games, 0)

    @property
    def now(self) -> Scene:
        """The current scene, with the latest events that the player saw."""
        return self.story.by_step[-1]

    @property
    def points(self) -> tuple[float, float]:
        """The player's and the opponent's points. A game without a winner gives each half a point."""
        own = self.outcomes.count("win") + self.outcomes.count("unfinished") / 2
        return own, len(self.outcomes) - own

    @property
    def match_is_over(self) -> bool:
        """Whether the next game starts a new match."""
        return max(self.points) > BEST_OF / 2 or len(self.outcomes) == BEST_OF

    def record(self) -> GameRecord:
        """Return the record of the current game so far, including its hidden information."""
        return GameRecord.from_batch(self._games, 0, names=(PERSON_NAME, self.opponent.name))

    def play(self, action: Any) -> list[Scene]:
        """Play the player's action and the opponent's reply, and return the new scenes.

        An illegal action raises ValueError, and changes nothing.
        """
        action = action_number(action, self.game.action_count)
        if self.position.seat != PERSON or not self._games.play_action(0, action):
            raise ValueError(f"action {action} is not legal now")
        self.version += 1
        self.has_begun = True
        return self._reply()

    def next_game(self) -> list[Scene]:
        """Start the next game once the current one is over, and return its scenes up to the player's first decision."""
        if not self.position.done:
            raise ValueError("this game is not over")
        if self.match_is_over:
            self.finished = []
            self.outcomes = []
            self.has_begun = False
        self.version += 1
        return self._deal()

    def hint(self, adviser: Agent) -> dict[str, Any]:
        """Ask an agent that gives probabilities what it would do in the player's place. See `hints.hint`."""
        if self.position.seat != PERSON:
            raise ValueError("there is no move to give a hint for")
        return hints.hint(adviser, self.record())

    def _deal(self) -> list[Scene]:
        self.story = Story(self.game, PERSON)
        self._games.deal(self._games.rows)
        return self._reply()

    def _reply(self) -> list[Scene]:
        seen = len(self.story.scenes)
        self.opponent.play(self._games, self._games.rows, 1 - PERSON)
        record = self.record()
        position = self.position
        self.story.catch_up(record)
        if position.done:
            self.finished.append(record)
            self.outcomes.append({1.0: "win", -1.0: "loss", 0.0: "unfinished"}[position.reward(PERSON)])
        return self.story.scenes[seen:]


def play_out(game: Game, agents: Sequence[Agent], first: int | None = None, seed: int | None = None) -> GameRecord:
    """Let two agents play one game, and return its record.

    `agents` are the players of seats 0 and 1, loaded for this game, and may be the same object. `first` and `seed` are
    as for `Series`.
    """
    games = _one_game(game, first, seed)
    games.deal(games.rows)
    while (seat := int(games.status["actor"][0])) != OVER:
        agents[seat].play(games, games.rows, seat)
    return GameRecord.from_batch(games, 0, names=[agent.name for agent in agents])


def _one_game(game: Game, first: int | None, seed: int | None) -> GameBatch:
    games = GameBatch(game, 1, first, logs=True)
    games.seed(games.rows, [checks.seed_or_entropy(seed)])
    return games
