"""What a game supplies so that a `bayes` agent can play it and learn it. `docs/bayes.md` explains the method.

A *public belief* is a distribution over hidden states, called *worlds*, given the actions that both seats saw. A *type*
summarises one seat's private information, and the *mover* is the seat whose turn it is. A *public game* is a training
game whose only state is such a belief.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .jit.compiling import Array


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


class BeliefNetworks(ABC):
    """A policy network and a value network over public beliefs, ready to run."""

    @abstractmethod
    def decide(self, observations: Array, memory: Array, responds: bool) -> tuple[Array, Array, Array]:
        """Return the logits, the values and the next memory of one decision in each of n games.

        With `responds`, the seat plays a best response to the policy, and not the policy itself.
        """

    @abstractmethod
    def play_turn(self, games: Array, exploration: float, rng: np.random.Generator) -> Examples:
        """Compute the examples of each public game, and play one turn of it in place. A game that ends starts again.

        Args:
            games: From `PublicBeliefs.new_games`.
            exploration: The share of choices that are made at random.
            rng: Draws the rolls and the public actions.
        """


class PublicBeliefs(ABC):
    """Tracks what both seats of a game may know, from the public actions alone.

    Attributes:
        observation: The observation mode that a `bayes` agent reads.
        memory_size: The size of that agent's memory, which holds the belief.
        sizes: The sizes of its networks' inputs and outputs.
    """

    observation: str
    memory_size: int
    sizes: BeliefSizes

    @abstractmethod
    def check_options(self, trained_options: Mapping[str, Any]) -> None:
        """Raise ValueError if an agent that was trained with these rule options can't play this game."""

    @abstractmethod
    def networks(self, tensors: Mapping[str, Array]) -> BeliefNetworks:
        """Prepare networks from float32 tensors, or raise ValueError if their names or shapes don't fit."""

    @abstractmethod
    def read_odds(self, memory: Array) -> Array:
        """Return a seat's probabilities for where the two target coins lie, given how both seats have played so far.

        Args:
            memory: A `bayes` agent's memory after a decision in each of n games, as contiguous float32.

        Returns:
            The probability that each slot holds the seat's own target and the other, of shape (n, 2, slots). While
            the seat holds a pair, they are the odds from before it looked.
        """

    @abstractmethod
    def new_games(self, count: int, responds: bool, rng: np.random.Generator) -> Array:
        """Start public games. With `responds`, one seat of each, drawn at random, plays a best response."""
