"""What all trained networks share: they fit some games and not others, and may know which they were trained on."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..core.game import Game
from ..core.jit.compiling import Array
from .agent import digest_of
from .policy import PolicyAgent


@dataclass(frozen=True)
class Origin:
    """What a network was trained on."""

    id: str
    options: dict[str, Any]
    observation: str

    @classmethod
    def of(cls, game: Game) -> Self:
        return cls(game.id, game.options, game.observation)


class TrainedAgent(PolicyAgent):
    """A network that takes observations of one shape."""

    def __init__(self, name: str, shape: tuple[int, ...], origin: Origin | None = None) -> None:
        super().__init__(name)
        self.shape = shape
        self.origin = origin
        self.observation = origin.observation if origin else None

    @property
    @abstractmethod
    def action_count(self) -> int: ...

    @property
    def names_observation(self) -> bool:  # type: ignore[override]
        return self.origin is not None

    @property
    def weights_digest(self) -> str | None:
        """A hash of its architecture and weights. A subclass gives this, and leaves `digest` as it is."""
        return None

    @property
    def digest(self) -> str | None:
        """The hash of its weights, with whatever else makes it play differently from those weights as they load."""
        weights, game = self.weights_digest, getattr(self, "game", None)
        changes = ["deterministic"] if self.deterministic else []
        if game is not None:
            # The weights imply the mode, unless an earlier one has as many numbers.
            earlier = game.modes[: game.modes.index(game.observation)]
            changes += [game.observation] * any(game.layout_of(mode).size == game.observation_size for mode in earlier)
        return digest_of(weights, *changes) if weights and changes else weights

    def bind(self, game: Game) -> Self:
        agent = super().bind(game)
        game, origin = agent.game, self.origin
        if (self.shape, agent.action_count) != (game.layout.shape, game.action_count):
            source = f", trained on {origin.id} with observation={origin.observation!r}," if origin else ""
            advice = "" if origin else self._advice_on_shape(game)
            raise ValueError(
                f"{self.name}{source} takes observations of shape {self.shape} and has {agent.action_count} actions,"
                f" but {game.id} with observation={game.observation!r} has shape {game.layout.shape} and"
                f" {game.action_count} actions{advice}"
            )
        if origin and origin.observation != game.observation:
            raise ValueError(
                f"{self.name} was trained on {origin.id} with observation={origin.observation!r}, but {game.id} has"
                f" only {', '.join(game.modes)}"
            )
        is_new_game = not hasattr(self, "game") or self.game.key != game.key
        if origin and is_new_game and (origin.id, origin.options) != (game.id, game.options):
            warnings.warn(
                f"{self.name} was trained on {origin.id} with {origin.options}, and now plays {game.id} with"
                f" {game.options}",
                stacklevel=2,
            )
        return agent

    def _advice_on_shape(self, game: Game) -> str:
        if self.action_count != game.action_count:
            return ""
        if modes := [repr(mode) for mode in game.modes if game.layout_of(mode).shape == self.shape]:
            return f"; pass observation={' or '.join(modes)} to load_agent"
        return (
            ". If a wrapper stacked or reshaped its observations, pass the model with that env, or write that with"
            " coin_training.save_agent"
        )

    def checked_inputs(self, observations: Any, masks: Any, memory: Any) -> tuple[Array, Array, Array]:
        """The arguments of `decide` as compiled code takes them, with the observations flattened."""
        observations, masks = np.require(observations, np.float32, ("C", "W")), np.require(masks, bool, ("C", "W"))
        count = len(masks)
        memory = np.zeros((count, self.memory_size), np.float32) if memory is None else memory
        memory = np.require(memory, np.float32, ("C", "W"))
        wanted = (count, *self.game.layout.shape), (count, self.action_count), (count, self.memory_size)
        if (shapes := (observations.shape, masks.shape, memory.shape)) != wanted:
            raise ValueError(f"{self.name!r} takes observations, masks and memory of shapes {wanted}, not {shapes}")
        if not masks.any(axis=1).all():
            raise ValueError("action_masks must allow at least one action in each row")
        return observations.reshape(count, self.game.observation_size), masks, memory
