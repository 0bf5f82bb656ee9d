"""The base class of all agents: the interface that envs, matches and analysis tools use."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from .. import compat
from ..core.batch_record import NO_BOT, UNLIMITED
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.position import Position, View
from ..utils import checks
from ..utils.escaping import shell_path
from .blueprint import Blueprint, Origin

_MAX_MESSAGE_LENGTH = 400


class AgentError(ValueError):
    """An agent raised, or chose an illegal action. The message names the agent."""


class Agent(ABC):
    """A player for either seat, as `load_agent` returns it. It is itself a spec.

    It is made for one set of rules, and its constructor raises ValueError if it doesn't fit them.
    """

    bot = NO_BOT
    """The number by which the compiled game loop knows a built-in bot, which it plays without returning to Python."""
    gives_probabilities = False
    """Whether `action_probabilities` works."""
    takes_mask = True
    """Whether the agent is told which actions are legal. One that isn't will sometimes choose an illegal action."""
    reads_log = False
    """Whether the agent reads a game's earlier steps, so that the batch must log them from the deal on."""

    def __init__(self, blueprint: Blueprint, game: Game) -> None:
        self.name = blueprint.name
        self.game = blueprint.own_view(game)
        """The rules that it plays, in the agent's own observation mode."""
        self.deterministic = blueprint.deterministic
        self.rng = np.random.default_rng()
        """The generator for `predict` and `choose`. In an env or a match, choices follow the game's seed instead."""
        self._blueprint = blueprint

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_blueprint" in state:
            vars(self).update(state)
        else:
            compat.revive(self, state)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    @property
    def blueprint(self) -> Blueprint:
        """What makes this same agent again, for any rules that it fits."""
        return replace(self._blueprint, name=self.name, observation=self.observation, deterministic=self.deterministic)

    def for_game(self, game: Game) -> Self:
        """Make the same agent for other rules."""
        return type(self)(self.blueprint, game)

    @property
    def observation(self) -> str:
        """Its observation mode."""
        return self.game.observation

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The shape of one observation, if the agent accepts only that shape."""
        return self._blueprint.shape

    @property
    def origin(self) -> Origin | None:
        """What the agent was trained on, if its file says so."""
        return self._blueprint.origin

    @property
    def trained_with(self) -> dict[str, Any]:
        """The `id` and the rule options of its training, but only those that differ from the rules that it plays."""
        if self.origin is None:
            return {}
        played = {"id": self.game.id, **self.game.options}
        trained = {"id": self.origin.id, **self.origin.options}
        return {key: value for key, value in trained.items() if key in played and value != played[key]}

    @property
    def other_rules(self) -> str | None:
        """If it was trained on other rules, a clause to follow its name. That says how they differ, and what to do."""
        if not (trained := self.trained_with):
            return None
        game = self.game
        played = {"id": game.id, **game.options}
        then, now = (", ".join(f"{key}={checks.shown(rules[key])}" for key in trained) for rules in (trained, played))
        defaults = type(game)(game.id).options
        changes = (
            f"options.{key}={json.dumps(value)}" for key, value in game.options.items() if value != defaults[key]
        )
        command = " --set ".join([f"coin-train run {game.id}", *map(shell_path, changes)])
        return f"was trained on rules with {then}, not {now}; `{command}` trains an agent for these rules"

    def mixture(self) -> "list[tuple[Agent, float]]":
        """Return each agent that may play a game in this one's place, with its probability. Only a pool has several."""
        return [(self, 1.0)]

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
        """Raise ValueError unless `action_probabilities` is the agent's true strategy. Analysis tools call this."""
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
        agent = self if self.game.key == position.game.key else self.for_game(position.game)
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


def digest_of(*parts: object) -> str:
    """Return the SHA-256 of the parts' text, in hexadecimal. Published results quote these, so the form is fixed."""
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()


def one_line(error: BaseException) -> str:
    """Return another library's error message as one short line that is safe to print."""
    return "".join(letter for letter in " ".join(str(error).split())[:_MAX_MESSAGE_LENGTH] if letter.isprintable())
