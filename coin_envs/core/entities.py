"""A game's features for the `entities` network, which shares its weights among the pieces on a board."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from .jit.compiling import Array, compiled

UNIT = 64
"""The byte value that stands for 1.0. Features are stored as bytes, so that a batch fits in the CPU's cache."""
NO_ENTITY = -1


class Features(NamedTuple):
    """The features of n positions, as bytes. Legal actions are ordered by position, and then by action number."""

    entities: Array
    """Of shape (2, n, entities, entity_size): the seat's own pieces, then the enemy's. A captured piece is zeros."""
    board: Array
    """Of shape (n, board_size): the features that belong to no single piece."""
    actions: Array
    """Of shape (legal actions * terms, action_size)."""
    owners: Array
    """For each row of `actions`, the seat's piece whose query scores it, or `NO_ENTITY`."""
    terms: int
    """How many rows each action has. Its logit is the sum of their scores."""


class EntityFeatures(ABC):
    """Computes features from observations alone, so they can hold no secret. Saved agents need them unchanged.

    Attributes:
        observation: The observation mode that it reads.
        entities: How many pieces each seat has.
        entity_size, board_size, action_size: The numbers of features.
        terms: How many rows of features each action has, for a game in which an action concerns several pieces.
        unit: The byte that stands for 1.0.
    """

    observation: str
    entities: int
    entity_size: int
    board_size: int
    action_size: int
    terms = 1
    unit = UNIT

    def __init__(self, observation_size: int, action_count: int) -> None:
        self._widths = observation_size, action_count

    def __call__(self, observations: Array, action_masks: Array) -> Features:
        """Compute the features of each position, piece and legal action, from a batch of flat observations."""
        observations = np.require(observations, np.float32, ("C", "W"))
        masks = np.require(action_masks, bool, ("C", "W"))
        count = len(observations)
        wanted = [(count, width) for width in self._widths]
        if [observations.shape, masks.shape] != wanted:
            raise ValueError(
                f"expected observations and masks of shapes {wanted}, not {observations.shape, masks.shape}"
            )
        rows = np.count_nonzero(masks) * self.terms
        features = Features(
            np.zeros((2, count, self.entities, self.entity_size), np.uint8),
            np.zeros((count, self.board_size), np.uint8),
            np.zeros((rows, self.action_size), np.uint8),
            np.full(rows, NO_ENTITY, np.int8),
            self.terms,
        )
        self.write(observations, masks, features)
        return features

    @abstractmethod
    def write(self, observations: Array, masks: Array, features: Features) -> None:
        """Fill `features`, which starts as zeros. It must stay in bounds for any observation, even one with NaN."""


@compiled
def as_byte(value: float) -> int:
    """Encode a feature that is not negative as a byte. Values above 255 / UNIT, nearly 4, are clipped."""
    return int(min(np.float64(value), 255 / UNIT) * UNIT + 0.5)
