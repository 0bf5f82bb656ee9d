"""The base class of all agents: the interface that envs, matches and analysis tools use."""

import copy
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..core.batch_record import NO_BOT, UNLIMITED
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.position import Position, View
from ..utils import checks

_MAX_MESSAGE_LENGTH = 400


class AgentError(ValueError):
    """An agent raised, or chose an illegal action. The message names the agent."""


@dataclass(frozen=True)
class Origin:
    """The id, rule options and observation mode that a network was trained on."""

    id: str
    options: dict[str, Any]
    observation: str

    @classmethod
    def of(cls, game: Game) -> Self:
        return cls(game.id, game.options, game.observation)


class Agent(ABC):
    """A player for either seat, as `load_agent` returns it. It is itself a spec.

    A newly read agent belongs to no game. `bind` returns a copy that is ready to play one set of rules.
    """

    game: Game
    """The rules that it plays, in the agent's own observation mode. It is set only if `is_bound`."""
    is_bound = False
    bot = NO_BOT
    """The number by which the compiled game loop knows a built-in bot, which it plays without returning to Python."""
    gives_probabilities = False
    """Whether `action_probabilities` works."""
    takes_mask = True
    """Whether the agent is told which actions are legal. One that isn't will sometimes choose an illegal action."""
    reads_log = False
    """Whether the agent reads a game's earlier steps, so that the batch must log them from the deal on."""
    names_observation = False
    """Whether the agent's file or class fixes its observation mode, so that `with_observation` can't change it."""
    shape: tuple[int, ...] | None = None
    """The shape of one observation, if the agent accepts only that shape."""
    origin: Origin | None = None
    """What the agent was trained on, if its file says so."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.observation: str | None = None
        self.deterministic = False
        self.rng = np.random.default_rng()
        """The generator for `predict` and `choose`. In an env or a match, choices follow the game's seed instead."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def bind(self, game: Game) -> "Agent":
        """Return a copy that is ready to play these rules, or raise ValueError if the agent doesn't fit them."""
        return self.bound_to(self.game_in_own_mode(game))

    def game_in_own_mode(self, game: Game) -> Game:
        """Return the rules in the agent's observation mode, else the one mode that fits its shape, else the default."""
        mode = self.observation
        if mode not in game.modes:
            fitting = [each for each in game.modes if self.shape and game.layout_of(each).shape == self.shape]
            mode = fitting[0] if len(fitting) == 1 else None
        return game.with_observation(mode)

    def bound_to(self, game: Game) -> Self:
        """Return a copy bound to exactly this game and observation mode, with no check that the agent fits it."""
        agent = copy.copy(self)
        agent.game = game
        agent.is_bound = True
        return agent

    def is_bound_to(self, game: Game) -> bool:
        """Whether the agent is ready to play these rules, in whichever observation mode."""
        return self.is_bound and self.game.key == game.key

    def with_observation(self, mode: str) -> Self:
        """Return a copy that uses this observation mode, unless the agent names its own."""
        agent = copy.copy(self)
        if not self.names_observation:
            agent.observation = mode
        return agent

    def in_mode_of(self, game: Game) -> Self:
        """Return the agent with the game's observation mode, if it has no mode yet and that one fits its shape."""
        is_free = self.observation is None and self.shape in (None, game.layout.shape)
        return self.with_observation(game.observation) if is_free else self

    def mixture(self) -> "list[tuple[Agent, float]]":
        """Return each agent that may play a game in this one's place, with its probability. Only a pool has several."""
        return [(self, 1.0)]

    def frozen(self) -> Self:
        """Return a copy that later changes to the original, such as further training, don't affect."""
        return copy.copy(self)

    @property
    def memory_size(self) -> int:
        """How many numbers the agent carries from one decision to the next, for each game and seat."""
        return 0

    @property
    def has_values(self) -> bool:
        """Whether `values` works."""
        return False

    @property
    def kind(self) -> str | None:
        """Its kind in our safetensors format, such as "mlp" or "pool"; None if that format can't hold the agent."""
        return None

    @property
    def module_weights(self) -> Mapping[str, Array]:
        """If the agent was made from a user's torch module, the weights that it plays with, by their names there."""
        return {}

    @property
    def user_code(self) -> Any:
        """The user's function or object that the agent calls to decide, or None."""
        return None

    @property
    def samples(self) -> bool | None:
        """Whether the agent draws its actions at random; None if that is up to a user's code."""
        return True

    @property
    def digest(self) -> str | None:
        """A hash of everything that determines the agent's play, but not of its name; None for a user's code."""
        return None

    @abstractmethod
    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        """In each of these games, act for as long as the seat is to act, but at most `limit` times."""

    def require_probabilities(self) -> None:
        """Raise ValueError unless the agent gives action probabilities. Call this before a long computation."""
        if not self.gives_probabilities:
            raise ValueError(
                f"the action probabilities of {self.name!r} are unknown; only the bots, networks and a Policy give"
                " theirs"
            )

    def action_probabilities(self, games: GameBatch, rows: Array, seat: int, remember: bool = False) -> Array:
        """Return the probability of each action, in games where the seat is to act.

        An agent with a memory reads it from `games.memory`. With `remember`, it also writes its next memory there, as
        if it had made this decision. The caller must then pass the action that is played to `remember_actions`.
        """
        self.require_probabilities()
        raise NotImplementedError

    def remember(self, games: GameBatch, rows: Array, seat: int) -> None:
        """Advance the agent's memory past the decision that the seat faces in these games, without playing."""
        if self.memory_size:
            self.action_probabilities(games, rows, seat, remember=True)

    def remember_actions(self, games: GameBatch, rows: Array, seat: int, actions: Array) -> None:
        """Tell the agent which action was played in each game, at the decision that it last remembered.

        This may be called before or after the actions are applied. A pool needs it, to infer which member is playing.
        """
        return

    def values(self, games: GameBatch, rows: Array, seat: int) -> Array:
        """Return the reward that the agent expects in games where the seat is to act. Check `has_values` first."""
        raise ValueError(f"{self.name!r} gives no values")

    def choose(self, position: Position, seed: int | None = None) -> int:
        """Return an action for the seat to act, without playing it in the position."""
        if position.seat < 0:
            raise ValueError("no seat is to act")
        seed = int(self.rng.integers(2**63)) if seed is None else checks.seed_or_entropy(seed)
        agent = self if self.is_bound_to(position.game) else self.bind(position.game)
        trial = View(position.games, 0, seed, agent.game).sample().games
        # The trial game shares the position's memory, so that the agent's next choice continues from this one.
        trial.memory = position.games.memory
        trial.records["game_number"] = position.games.records["game_number"]
        agent.play(trial, trial.rows, position.seat, limit=1)
        return int(trial.records["last_action"][0])

    def act(self, view: View) -> int:
        """Return an action for the `View` that a user's bot was given, so that the bot can defer to this agent."""
        if not isinstance(view, View):
            raise ValueError(f"act takes the View that an env hands to a bot, not {checks.shown(view)}")
        return self.choose(view.sample(), int(view.rng.integers(2**63)))


class AgentSource(ABC):
    """A spec that is not an agent itself, but can make one."""

    @abstractmethod
    def to_agent(self) -> Agent:
        """Make an agent from the object as it is now.

        Returns:
            The agent, not yet bound to a game. Later changes to the object don't affect it.
        """


def digest_of(*parts: object) -> str:
    """Return the SHA-256 of the parts' text, in hexadecimal. Published results quote these, so the form is fixed."""
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()


def one_line(error: BaseException) -> str:
    """Return another library's error message as one short line that is safe to print."""
    return "".join(letter for letter in " ".join(str(error).split())[:_MAX_MESSAGE_LENGTH] if letter.isprintable())
