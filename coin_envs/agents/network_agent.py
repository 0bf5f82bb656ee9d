"""An agent that plays by a network."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

from ..core.batch_record import UNLIMITED
from ..core.compiling import Array, specialise
from ..core.game import Game
from ..core.game_batch import GameBatch
from .agent import Predictor
from .network import Network


@dataclass(frozen=True)
class Origin:
    """What a network was trained on."""

    id: str
    options: dict[str, Any]
    observation: str

    @classmethod
    def of(cls, game: Game) -> Self:
        return cls(game.id, game.options, game.observation)


class NetworkAgent(Predictor):
    def __init__(self, name: str, network: Network, shape: tuple[int, ...], origin: Origin | None = None) -> None:
        super().__init__(name)
        self.network = network
        self.shape = shape
        self.origin = origin
        self.observation = origin.observation if origin else None

    @classmethod
    def trained_on(cls, game: Game, network: Network, name: str) -> Self:
        return cls(name, network, game.layout.shape, Origin.of(game)).bind(game)

    def bind(self, game: Game) -> Self:
        agent = super().bind(game)
        game, origin = agent.game, self.origin
        if (self.shape, self.network.inputs, self.network.outputs) != (
            game.layout.shape, game.observation_size, game.action_count
        ):  # fmt: skip
            source = f", trained on {origin.id} with observation={origin.observation!r}," if origin else ""
            advice = "" if origin else "; if it uses another mode, pass observation= to load_agent"
            raise ValueError(
                f"{self.name}{source} takes observations of shape {self.shape} and has {self.network.outputs} actions,"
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

    @property
    def samples(self) -> bool:
        return not self.deterministic

    @property
    def digest(self) -> str:
        return self.network.digest

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        specialise("network_loop", self.game.functions).play(
            *games.arrays(self.game), rows, seat, limit, *self.network.arrays(self.deterministic)
        )

    def values(self, games: GameBatch, rows: Array, seat: int) -> Array:
        observations, masks = games.observe(rows, seat, self.game)
        return self.network.run(observations.reshape(len(rows), -1), masks.view(bool))[1]

    def _probabilities(self, observations: Array, masks: Array, deterministic: bool) -> Array:
        return self.network.run(observations, masks, deterministic)[0]
