"""A person in seat 0 against an agent, game after game. The page and the terminal both play through this."""

from typing import Any

from ..agents.agent import Agent
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.position import Position, View, action_number
from ..records.game_record import GameRecord
from ..records.scenes import Scene, Story
from ..utils import checks

BEST_OF = 3
PERSON = 0


class Series:
    def __init__(self, game: Game, opponent: Agent, first: int | None = None, seed: int | None = None) -> None:
        self.game, self.opponent = game, opponent
        self.outcomes: list[str] = []
        """The person's, in the finished games of this best-of-three match."""
        self.version = 0
        """Counts the person's own choices, so that a stale one can be told."""
        self._tables = GameBatch(game, 1, first, logs=True)
        self._tables.seed(self._tables.rows, [checks.seed_or_entropy(seed)])
        self._deal()

    @property
    def position(self) -> Position:
        """The true game, secrets included."""
        return Position.at(self._tables, 0)

    @property
    def now(self) -> Scene:
        latest = self.story.scenes[-1]
        return Scene(self.position, PERSON, latest.events, latest.step)

    @property
    def points(self) -> tuple[float, float]:
        """The person's and the opponent's; a game that nobody wins is half a point each."""
        own = self.outcomes.count("win") + self.outcomes.count("unfinished") / 2
        return own, len(self.outcomes) - own

    @property
    def match_is_over(self) -> bool:
        return max(self.points) > BEST_OF / 2 or len(self.outcomes) == BEST_OF

    def record(self) -> GameRecord:
        return GameRecord.from_batch(self._tables, 0, names=("human", self.opponent.name))

    def play(self, action: Any) -> list[Scene]:
        """Play an action and the opponent's reply, and return the new scenes. An illegal one changes nothing."""
        action = action_number(action, self.game.action_count)
        if self.position.seat != PERSON or not self._tables.play_action(0, action):
            raise ValueError(f"action {action} is not legal now")
        self.version += 1
        return self._reply()

    def next_game(self) -> list[Scene]:
        if not self.position.done:
            raise ValueError("this game is not over")
        if self.match_is_over:
            self.outcomes = []
        self.version += 1
        return self._deal()

    def hint(self, adviser: Agent) -> dict[str, Any]:
        """The adviser's chance of each action, likeliest first; its value, if it has one; and the game's own odds."""
        if self.position.seat != PERSON:
            raise ValueError("there is no move to give a hint for")
        known = View(self._tables, 0, seed=0).sample()  # Holds no true secret for a hint to depend on
        chances = adviser.action_probabilities(known.games, known.games.rows, PERSON)[0]
        values = adviser.values(known.games, known.games.rows, PERSON)
        actions = [
            {"action": action, "label": self.game.text.action_here(known, action), "chance": float(chances[action])}
            for action in sorted(known.legal_actions(), key=lambda action: -chances[action])
            if chances[action] > 0
        ]
        value = None if values is None else min(max(float(values[0]), -1.0), 1.0)
        return {"agent": adviser.name, "actions": actions, "value": value, "odds": self.game.text.hints(known, PERSON)}

    def _deal(self) -> list[Scene]:
        self.story = Story(self.game, PERSON)
        self._tables.deal(self._tables.rows)
        return self._reply()

    def _reply(self) -> list[Scene]:
        seen = len(self.story.scenes)
        self.opponent.play(self._tables, self._tables.rows, 1 - PERSON)
        self.story.catch_up(self.record())
        if self.position.done:
            self.outcomes.append(self.story.scenes[-1].events[-1]["outcome"])
        return self.story.scenes[seen:]
