"""The Python side of Which Coin's public beliefs, which allocates the arrays and calls the compiled code.

`docs/opponents.md` explains the method, and `beliefs.py` defines worlds, types and the mover. A *public game* is a
training game whose only state is a belief.
"""

import json
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ....core.dense import aligned_zeros
from ....core.game import Game
from ....core.jit.compiling import Array
from . import public_games, tracking
from .beliefs import FINDINGS, MAX_OPTIONS, MOVER
from .features import SITUATION, SLOT_FEATURES, WORLD_FEATURES, fill_geometry
from .forward import BELIEFS_AT_ONCE, POLICY_OUTPUTS, WORK
from .lookahead import LOOKAHEAD
from .policy_cache import CACHE
from .weights import Weights


class Examples(NamedTuple):
    """What the networks learn from one turn of each of many public games. A *position* is one such game's belief."""

    places: Array
    """For each position, the index of its public state, such as where the pawn stands."""
    worlds: Array
    """A record for each world of each position, with the value network's inputs and target."""
    types: Array
    """A record for each of the mover's types in each position, with the policy network's inputs and action values."""


class BeliefSizes(NamedTuple):
    """The sizes that a game fixes for the layers of a `bayes` network."""

    slots: int
    """The number of slots in which a coin can lie."""
    places: int
    """The number of public states, such as the places where the pawn can stand."""
    rolls: int
    options: int
    """The most choices after one roll."""
    pairs: int
    """The number of pairs of coins that a seat can pick up, and then swap or put back."""
    findings: int
    """The number of ways in which the seats' target coins can lie in a pair. Finding 0 is that it holds neither."""
    world_features: int
    usual_world_features: int
    """How many of the world features come first and are in use throughout self-play. The rest are usually zero."""
    slot_features: int
    policy_outputs: int


class _Scratch(threading.local):
    """The compiled code's work space. It is too large to allocate for each call, so each thread keeps its own."""

    def __init__(self) -> None:
        self.work = aligned_zeros(1, WORK)
        self.lookahead = np.zeros(1, LOOKAHEAD)
        self.cache = np.zeros(1, CACHE)
        self.trackers = np.zeros(BELIEFS_AT_ONCE, tracking.TRACKER)


_scratch = _Scratch()


class PublicBeliefs:
    """Tracks what both seats may know on one board, from the public actions alone.

    Args:
        preset: The preset that trains an agent for this game, for error messages.

    Attributes:
        observation: The observation mode that a `bayes` agent reads.
        memory_size: The size of that agent's memory, which holds the belief.
        sizes: The sizes of its networks' inputs and outputs.
    """

    observation = "present"
    memory_size = tracking.MEMORY_SIZE

    def __init__(self, game: Game, preset: str) -> None:
        self._game = game.with_observation(self.observation)
        self._preset = preset
        rules = self._game.rules[0]
        self.sizes = BeliefSizes(
            slots=int(rules["coins"]),
            places=int(rules["spaces"]) + 1,
            rolls=int(rules["faces"]),
            options=MAX_OPTIONS,
            pairs=int(rules["put_back"] - rules["first_pair"]),
            findings=FINDINGS,
            world_features=WORLD_FEATURES,
            usual_world_features=SITUATION,
            slot_features=SLOT_FEATURES,
            policy_outputs=POLICY_OUTPUTS,
        )

    def check_options(self, trained_options: Mapping[str, Any]) -> None:
        """Raise ValueError if an agent that was trained with these rule options can't play this game."""
        layout = self._game.options["layout"]
        if trained_options.get("layout") != layout:
            setting = "" if layout is None else f' --set "options.layout={json.dumps(layout)}"'
            raise ValueError(
                "it was trained on another layout, and its networks know only that one; to train an agent for this"
                f" layout, run: coin-train run {self._preset}{setting}"
            )

    def networks(self, tensors: Mapping[str, Array]) -> "BeliefNetworks":
        """Prepare networks from float32 tensors, or raise ValueError if their names or shapes don't fit."""
        weights = Weights(tensors, self.sizes.slots, self.sizes.places)
        fill_geometry(self._game.rules[0], weights.plan[0]["geometry"])
        return BeliefNetworks(self._game, weights)

    def read_odds(self, memory: Array) -> Array:
        """Return a seat's probabilities for where the two target coins lie, given how both seats have played so far.

        Args:
            memory: A `bayes` agent's memory after a decision in each of n games, as contiguous float32.

        Returns:
            The probability that each slot holds the seat's own target and the other, of shape (n, 2, slots). While
            the seat holds a pair, they are the odds from before it looked.
        """
        odds = np.empty((len(memory), 2, self.sizes.slots), np.float32)
        tracking.write_own_odds(self._game.rules, _scratch.trackers, _memory_records(memory), odds)
        return odds

    def new_games(self, count: int, responds: bool, rng: np.random.Generator) -> Array:
        """Start public games. With `responds`, one seat of each, drawn at random, plays a best response."""
        games = np.zeros(count, public_games.GAME)
        public_games.start_games(self._game.rules, games, _draws(rng, count), responds)
        return games


class BeliefNetworks:
    """A policy network and a value network over public beliefs, ready to run."""

    def __init__(self, game: Game, weights: Weights) -> None:
        self._game = game
        self._weights = weights

    def _arrays(self) -> tuple[Array, Array, Array, Array, Array]:
        return self._weights.plan, self._weights.parameters, self._game.rules, _scratch.work, _scratch.lookahead

    def decide(self, observations: Array, memory: Array, responds: bool) -> tuple[Array, Array, Array]:
        """Return the logits, the values and the next memory of one decision in each of n games.

        With `responds`, the seat plays a best response to the policy, and not the policy itself.
        """
        logits = np.empty((len(memory), self._game.action_count), np.float32)
        values = np.empty(len(memory), np.float32)
        new_memory = np.zeros_like(memory)
        records = _memory_records(memory)
        new_records = _memory_records(new_memory)
        tracking.run_batch(
            *self._arrays(),
            _scratch.cache,
            _scratch.trackers,
            responds,
            observations,
            records,
            logits,
            values,
            new_records,
        )
        return logits, values, new_memory

    def play_turn(self, games: Array, exploration: float, rng: np.random.Generator) -> Examples:
        """Compute the examples of each public game, and play one turn of it in place. A game that ends starts again.

        `games` come from `new_games`, and `exploration` is the share of choices that are made at random.
        """
        beliefs = games["belief"]
        examples = Examples(
            places=beliefs["pawn"].astype(np.int64),
            worlds=np.zeros(beliefs["world_count"].sum(), public_games.WORLD_EXAMPLE),
            types=np.zeros(beliefs["type_counts"][:, MOVER].sum(), public_games.TYPE_EXAMPLE),
        )
        draws = _draws(rng, len(games))
        public_games.play_turn(*self._arrays(), games, draws, float(exploration), examples.worlds, examples.types)
        return examples


def _memory_records(memory: Array) -> Array:
    return memory.reshape(-1).view(tracking.MEMORY)


def _draws(rng: np.random.Generator, count: int) -> Array:
    return rng.random(count * public_games.DRAWS.itemsize // np.float64().itemsize).view(public_games.DRAWS)
