"""What every agent offers the envs, matches and tools."""

import copy
import hashlib
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from ..core.batch_record import NO_BOT, UNLIMITED
from ..core.compiling import Array
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.position import Position, View
from ..utils import checks
from ..version import __version__


class AgentError(ValueError):
    """An agent raised, or chose an illegal action. The message names the agent."""


class Agent(ABC):
    """A player. One fresh from `read_agent` belongs to no game yet; `bind` gives one that can play."""

    bot = NO_BOT
    """The agent's number, if the compiled loop can play it unaided."""
    game: Game
    """The rules, in the agent's own observation mode."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.observation: str | None = None
        self.deterministic = False
        self.rng = np.random.default_rng()
        """For `predict` and `act`. In a game, choices follow the game's seed instead."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def bind(self, game: Game) -> Self:
        """This agent, ready to play these rules in its own observation mode."""
        agent = copy.copy(self)
        agent.game = game.with_observation(self.observation if self.observation in game.modes else None)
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
        """A hash of what decides its play; None for a user's code."""
        return hashlib.sha256(f"{self.name} {__version__}".encode()).hexdigest()

    @abstractmethod
    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        """In each of these games, act for as long as the seat is to act, but at most `limit` times."""

    def action_probabilities(self, games: GameBatch, rows: Array, seat: int) -> Array:
        """The chance of each action, at games where the seat is to act."""
        raise ValueError(
            f"the action probabilities of {self.name!r} are unknown; only the bots and networks give theirs"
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
        trial.memory = position.games.memory
        agent.play(trial, trial.rows, position.seat, limit=1)
        return int(trial.records["last_action"][0])

    def act(self, view: View) -> int:
        if not isinstance(view, View):
            raise ValueError(f"act takes the View that an env hands to a bot, not {checks.shown(view)}")
        return self.choose(view.sample(), int(view.rng.integers(2**63)))


class Predictor(Agent):
    """An agent that needs only an observation and a mask, and so has MaskablePPO's `predict`."""

    @abstractmethod
    def _probabilities(self, observations: Array, masks: Array, deterministic: bool) -> Array:
        """For a checked batch of flattened observations."""

    def action_probabilities(self, games: GameBatch, rows: Array, seat: int) -> Array:
        observations, masks = games.observe(rows, seat, self.game)
        return self._probabilities(observations.reshape(len(rows), -1), masks.view(bool), self.deterministic)

    def probabilities(self, observation: Any, action_masks: Any = None, deterministic: bool = False) -> Array:
        """The chance of each action, for one observation or a batch."""
        observations, batch = self._batch(observation)
        shape = (len(observations), self.game.action_count)
        masks = np.ones(shape, bool) if action_masks is None else checks.array("action_masks", action_masks)
        if masks.dtype.kind not in "biuf" or masks.size != shape[0] * shape[1] or masks.shape[-1] != shape[1]:
            raise ValueError(f"action_masks must be booleans of shape {(*batch, shape[1])}, not {masks.shape}")
        if not (((masks == 0) | (masks == 1)).all() and masks.any(axis=-1).all()):
            raise ValueError("action_masks must hold only 0 and 1, and allow at least one action in each row")
        greedily = checks.flag("deterministic", deterministic) or self.deterministic
        probabilities = self._probabilities(observations, np.array(masks.reshape(shape), bool, order="C"), greedily)
        return probabilities.reshape(*batch, shape[1])

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Array, Any]:
        totals = self.probabilities(observation, action_masks, deterministic).cumsum(axis=-1)
        draws = self.rng.random((*totals.shape[:-1], 1)) * totals[..., -1:]
        return np.asarray((totals > draws).argmax(axis=-1)), state

    def _batch(self, observation: Any) -> tuple[Array, tuple[int, ...]]:
        shape = self.game.layout.shape
        given = checks.array("the observation", observation)
        if given.dtype.kind not in "biuf" or shape not in (given.shape, given.shape[1:]):
            raise ValueError(
                f"{self.name!r} takes numbers of shape {shape} (observation={self.game.observation!r}), or a batch of"
                f" them; not {given.dtype} of shape {given.shape}"
            )
        with np.errstate(over="ignore"):
            observations = np.array(given.reshape(-1, self.game.observation_size), np.float32, order="C")
        if not np.isfinite(observations).all():
            raise ValueError("the observation holds NaN or infinity")
        return observations, given.shape[: -len(shape)]
