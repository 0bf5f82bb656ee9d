"""Games to show: a person's match against an agent, for the page and the terminal, and a game between two agents."""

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


class Series:
    """A person in seat 0 against an agent, in one best-of-three match after another.

    Args:
        game: The rules.
        opponent: An agent that is bound to them.
        first: The seat that starts every game; None rolls for it.
        seed: Fixes the deals, the dice and the opponent's choices.

    Attributes:
        story: The game in play, as the person sees it.
        finished: The records of this match's finished games.
        outcomes: The person's in those games: "win", "loss" or "unfinished".
        version: Counts the person's own choices, so that the server can refuse a stale click.
    """

    def __init__(self, game: Game, opponent: Agent, first: int | None = None, seed: int | None = None) -> None:
        self.game, self.opponent = game, opponent
        self.finished: list[GameRecord] = []
        self.outcomes: list[str] = []
        self.version = 0
        self._games = _one_game(game, first, seed)
        self._deal()

    @property
    def position(self) -> Position:
        """The true game, secrets included."""
        return Position.at(self._games, 0)

    @property
    def now(self) -> Scene:
        """The game as it stands, with the person's latest events."""
        latest = self.story.scenes[-1]
        return Scene(self.position, PERSON, latest.events, latest.step)

    @property
    def points(self) -> tuple[float, float]:
        """The person's and the opponent's; a game that nobody wins is half a point each."""
        own = self.outcomes.count("win") + self.outcomes.count("unfinished") / 2
        return own, len(self.outcomes) - own

    @property
    def match_is_over(self) -> bool:
        """Whether the next game starts a new match."""
        return max(self.points) > BEST_OF / 2 or len(self.outcomes) == BEST_OF

    def record(self) -> GameRecord:
        """Record the latest game.

        Returns:
            The game so far, secrets included.
        """
        return GameRecord.from_batch(self._games, 0, names=("human", self.opponent.name))

    def play(self, action: Any) -> list[Scene]:
        """Play the person's action, and the opponent's reply.

        Args:
            action: Its number. An illegal one raises ValueError and changes nothing.

        Returns:
            The new scenes.
        """
        action = action_number(action, self.game.action_count)
        if self.position.seat != PERSON or not self._games.play_action(0, action):
            raise ValueError(f"action {action} is not legal now")
        self.version += 1
        return self._reply()

    def next_game(self) -> list[Scene]:
        """Deal again, once the game is over.

        Returns:
            The new game's scenes, up to the person's first decision.
        """
        if not self.position.done:
            raise ValueError("this game is not over")
        if self.match_is_over:
            self.finished, self.outcomes = [], []
        self.version += 1
        return self._deal()

    def hint(self, adviser: Agent) -> dict[str, Any]:
        """Ask an agent what it would do in the person's place.

        Args:
            adviser: An agent that gives probabilities.

        Returns:
            The hint, as `hints.hint` gives it.
        """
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
        record, position = self.record(), self.position
        self.story.catch_up(record)
        if position.done:
            self.finished.append(record)
            self.outcomes.append({1.0: "win", -1.0: "loss", 0.0: "unfinished"}[position.reward(PERSON)])
        return self.story.scenes[seen:]


def play_out(game: Game, agents: Sequence[Agent], first: int | None = None, seed: int | None = None) -> GameRecord:
    """Let two agents play one game.

    Args:
        game: The rules.
        agents: Seat 0's and seat 1's, bound to the rules. They may be the same agent.
        first: The seat that starts; None rolls for it.
        seed: Fixes the deal, the dice and the agents' choices.

    Returns:
        The finished game.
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
