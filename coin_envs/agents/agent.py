"""What every agent offers the envs, matches and tools."""

import copy
import hashlib
from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from ..core.batch_record import NO_BOT, UNLIMITED
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.position import Position, View
from ..utils import checks


class AgentError(ValueError):
    """An agent raised, or chose an illegal action. The message names the agent."""


def digest_of(*parts: object) -> str:
    """Hash the things that decide an agent's play.

    Args:
        *parts: Each is taken as text.

    Returns:
        A SHA-256 in hexadecimal.
    """
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()


class Agent(ABC):
    """A player. One fresh from `read_agent` belongs to no game yet; `bind` gives one that can play."""

    bot = NO_BOT
    """The agent's number, if the compiled loop can play it unaided."""
    gives_probabilities = False
    """Whether `action_probabilities` works."""
    names_observation = False
    """Whether its file or class names its observation mode, which no caller may then change."""
    shape: tuple[int, ...] | None = None
    """The shape of the observations that it takes, if it takes only one."""
    game: Game
    """The rules, in the agent's own observation mode."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.observation: str | None = None
        self.deterministic = False
        self.rng = np.random.default_rng()
        """For `predict` and `act`. In an env or a match, choices follow the game's seed instead."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def bind(self, game: Game) -> Self:
        """A copy that is ready to play these rules, in its own observation mode or else the one that fits its shape."""
        mode = self.observation
        if mode not in game.modes:
            fitting = [each for each in game.modes if self.shape and game.layout_of(each).shape == self.shape]
            mode = fitting[0] if len(fitting) == 1 else None
        agent = copy.copy(self)
        agent.game = game.with_observation(mode)
        return agent

    def with_observation(self, mode: str) -> Self:
        """A copy that takes this observation mode, unless it names its own."""
        agent = copy.copy(self)
        if not self.names_observation:
            agent.observation = mode
        return agent

    def frozen(self) -> Self:
        """A copy that later changes to the original don't reach."""
        return copy.copy(self)

    @property
    def samples(self) -> bool | None:
        """Whether it draws its actions at random; None if that is up to a user's code."""
        return True

    @property
    def digest(self) -> str | None:
        """A hash of what decides its play, whatever it is named; None for a user's code."""
        return None

    @abstractmethod
    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        """In each of these games, act for as long as the seat is to act, but at most `limit` times."""

    def action_probabilities(self, games: GameBatch, rows: Array, seat: int, remember: bool = False) -> Array:
        """The probability of each action, in games where the seat is to act.

        An agent with a memory reads the one that `games` keeps. With `remember` it also updates that, as if it had
        made this decision.
        """
        raise self.unknown_probabilities()

    def unknown_probabilities(self) -> ValueError:
        return ValueError(
            f"the action probabilities of {self.name!r} are unknown; only the bots, networks and a Policy give theirs"
        )

    def values(self, games: GameBatch, rows: Array, seat: int) -> Array | None:
        """The reward that it expects in each game, if it has a value network."""
        return None

    def choose(self, position: Position, seed: int | None = None) -> int:
        """An action for the seat to act, leaving the position as it is."""
        if position.seat < 0:
            raise ValueError("no seat is to act")
        seed = int(self.rng.integers(2**63)) if seed is None else checks.seed_or_entropy(seed)
        agent = self if self.game.key == position.game.key else self.bind(position.game)
        trial = View(position.games, 0, seed, agent.game).sample().games
        # The trial takes over the position's memory, so that an agent that chooses again goes on from it.
        trial.memory, trial.records["game_number"] = position.games.memory, position.games.records["game_number"]
        agent.play(trial, trial.rows, position.seat, limit=1)
        return int(trial.records["last_action"][0])

    def act(self, view: View) -> int:
        if not isinstance(view, View):
            raise ValueError(f"act takes the View that an env hands to a bot, not {checks.shown(view)}")
        return self.choose(view.sample(), int(view.rng.integers(2**63)))
