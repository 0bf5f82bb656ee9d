"""The one agent class for every kind of network."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...core import forward
from ...core.batch_record import UNLIMITED
from ...core.game import Game
from ...core.game_batch import GameBatch
from ...core.jit.compiling import Array
from ...core.status import MAX_ACTIONS
from ...registry import make_game
from ...utils import checks, files, formats
from .. import trial
from ..agent import AgentError, digest_of, one_line
from ..blueprint import Blueprint, Origin, network_blueprint
from ..policy import PolicyAgent
from .kinds import KINDS, build_network
from .mlp import Mlp
from .network import Network, Outputs

_SUM_TOLERANCE = 1e-2  # Probabilities in half precision sum to 1 only roughly.


class NetworkAgent(PolicyAgent):
    """Plays a `Network`: it masks the logits, takes their softmax, and samples or takes the likeliest action.

    A network that is not of one of our own kinds is tried out first, and refused if it can't be played rightly.
    """

    def __init__(self, blueprint: Blueprint, game: Game) -> None:
        super().__init__(blueprint, game)
        if not blueprint.fits(self.game):
            raise ValueError(self._misfit())
        with formats.errors_naming(self.name):
            self.network = network = build_network(blueprint, self.game)
            if self.origin is not None:
                network.check_trained_options(self.origin.options)
            if network.action_count not in (None, game.action_count):
                raise ValueError(f"it has {network.action_count} actions, but {game.id} has {game.action_count}")
        self._is_repeatable = True
        if network.kind is None:
            self._try_out()
        else:
            # The network has made its own copy of the weights, and one is enough.
            self._blueprint = replace(blueprint, content=blueprint.content | {"tensors": network.tensors})

    @classmethod
    def trained_on(cls, game: Game, network: Network, name: str) -> Self:
        """Return an agent for a network of one of our own kinds, which was trained on this game."""
        shape = game.layout.shape
        return cls(network_blueprint(name, network.architecture, network.tensors, shape, Origin.of(game)), game)

    def _misfit(self) -> str:
        game = self.game
        shape = self._blueprint.shape
        if self.origin is not None:
            advice = f"; it was trained on {self.origin.id} with {self.origin.options}"
        elif modes := [repr(mode) for mode in game.modes if self._blueprint.fits(game.with_observation(mode))]:
            advice = f"; pass observation={' or '.join(modes)} to load_agent"
        else:
            advice = (
                ". If a wrapper stacked or reshaped its observations, pass the model with its wrapped env, or save that"
                " model with coin_training.save_agent"
            )
        return (
            f"{self.name} takes observations of shape {shape}, but {game.id} with observation={game.observation!r} has"
            f" shape {game.layout.shape}{advice}"
        )

    def _try_out(self) -> None:
        openings, sample = trial.sample_decisions(self.game, self.answer, self.memory_size)
        # A network that squeezes its arrays gives the wrong shapes only for a single game.
        self.answer(*(array[:1].copy() for array in sample))
        observations, masks, memory = openings
        outputs = self._forward(observations.copy(), masks, memory, with_values=False).logits
        if (outputs >= 0).all() and np.allclose(outputs.sum(axis=1), 1, atol=_SUM_TOLERANCE):
            raise AgentError(f"{self.name} gives probabilities, and must give logits: leave out its final softmax")
        fault = trial.inconsistency(self.answer, openings, sample)
        if fault == trial.MIXES_GAMES:
            raise AgentError(f"{self.name} {fault}")
        self._is_repeatable = fault is None

    def require_probabilities(self) -> None:
        if not self._is_repeatable:
            raise AgentError(
                f"the action probabilities of {self.name!r} are unknown, because it {trial.NOT_REPEATABLE}"
            )

    def answer(self, observations: Array, masks: Array, memory: Array) -> tuple[Array, ...]:
        values = [self._value(observations.copy(), masks, memory)] if self.has_values else []
        return *super().answer(observations, masks, memory), *values

    @property
    def shape(self) -> tuple[int, ...]:
        return self.game.layout.shape

    @property
    def kind(self) -> str | None:
        return self.network.kind

    @property
    def tensors(self) -> Mapping[str, Array]:
        """The weights, by the names that `docs/formats.md` gives them. It is empty if `kind` is None."""
        return self.network.tensors

    @property
    def module_weights(self) -> Mapping[str, Array]:
        return self.network.module_weights

    @property
    def memory_size(self) -> int:
        return self.network.memory_size

    @property
    def has_values(self) -> bool:
        return self.network.has_values

    @property
    def digest(self) -> str | None:
        """The network's hash, combined with any setting that makes the same weights play differently."""
        settings = ["deterministic"] if self.deterministic else []
        # The size of the input normally implies the observation mode. Where modes share a size, it implies the first
        # of them, so any later one goes into the hash.
        game = self.game
        earlier_modes = game.modes[: game.modes.index(game.observation)]
        if any(game.layout_of(mode).size == game.observation_size for mode in earlier_modes):
            settings.append(game.observation)
        weights = self.network.digest
        return digest_of(weights, *settings) if weights and settings else weights

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        if isinstance(self.network, Mlp):
            # An MLP runs inside the compiled game loop, with the same softmax as in `decide`.
            arrays = self.network.arrays(self.deterministic)
            self.game.loop.play_network(*games.arrays(self.game), rows, seat, limit, *arrays)
        else:
            super().play(games, rows, seat, limit)

    def decide(self, observations: Array, action_masks: Array, memory: Array) -> tuple[Array, Array]:
        return self._masked_decision(*self._checked_inputs(observations, action_masks, memory), self.deterministic)

    def _masked_decision(self, observations: Array, masks: Array, memory: Array, argmax: bool) -> tuple[Array, Array]:
        probabilities = np.zeros(masks.shape)
        next_memory = np.empty_like(memory)
        scratch = np.empty(MAX_ACTIONS + 1, np.uint8), np.empty(MAX_ACTIONS)
        for rows, outputs in self._forward_in_batches(observations, masks, memory, with_values=False):
            logits = np.require(outputs.logits, requirements=("C", "W"))
            is_finite = forward.masked_softmax(logits, masks[rows], argmax, *scratch, probabilities[rows])
            # The compiled loop can't raise, so it plays on when an MLP overflows. `decide` must agree with that loop.
            if not is_finite and not isinstance(self.network, Mlp):
                raise AgentError(f"agent {self.name!r} gave NaN or infinite logits")
            next_memory[rows] = outputs.memory
        return probabilities, next_memory

    def _value(self, observations: Array, action_masks: Array, memory: Array) -> Array:
        observations, masks, memory = self._checked_inputs(observations, action_masks, memory)
        values = np.empty(len(masks), np.float32)
        for rows, outputs in self._forward_in_batches(observations, masks, memory, with_values=True):
            values[rows] = outputs.values
        if not np.isfinite(values).all() and not isinstance(self.network, Mlp):
            raise AgentError(f"agent {self.name!r} gave NaN or infinite values")
        return values

    def _checked_inputs(self, observations: Any, masks: Any, memory: Any) -> tuple[Array, Array, Array]:
        """Convert a caller's arrays to what `Network.forward` takes. Compiled code checks no bounds, so this must."""
        observations = np.require(observations, np.float32, ("C", "W"))
        masks = np.require(masks, bool, ("C", "W"))
        count = len(masks)
        if memory is None:
            if self.memory_size:
                raise ValueError(
                    f"{self.name!r} has a memory, so pass zeros of shape (n, {self.memory_size}) at a game's first"
                    " decision, and later the memory that decide returned"
                )
            memory = np.zeros((count, 0), np.float32)
        memory = np.require(memory, np.float32, ("C", "W"))
        expected = (count, *self.game.layout.shape), (count, self.game.action_count), (count, self.memory_size)
        if (shapes := (observations.shape, masks.shape, memory.shape)) != expected:
            raise ValueError(f"{self.name!r} takes observations, masks and memory of shapes {expected}, not {shapes}")
        if not masks.any(axis=1).all():
            raise ValueError("action_masks must allow at least one action in each row")
        return observations, masks, memory

    def _forward_in_batches(
        self, observations: Array, masks: Array, memory: Array, with_values: bool
    ) -> Iterator[tuple[slice, Outputs]]:
        size = self.network.max_batch_size or max(1, len(masks))
        for start in range(0, len(masks), size):
            rows = slice(start, start + size)
            yield rows, self._forward(observations[rows], masks[rows], memory[rows], with_values)

    def _forward(self, observations: Array, masks: Array, memory: Array, with_values: bool) -> Outputs:
        """Call the network, and check the shapes of its outputs."""
        try:
            outputs = self.network.forward(observations, masks, memory, with_values)
        except Exception as error:
            raise AgentError(f"agent {self.name!r} raised {type(error).__name__}: {one_line(error)}") from error
        expected = [("logits", outputs.logits, masks.shape), ("next memory", outputs.memory, memory.shape)]
        if with_values:
            expected.append(("values", np.asarray(outputs.values), (len(masks),)))
        for name, array, shape in expected:
            if array.shape != shape:
                raise AgentError(f"agent {self.name!r} must give {name} of shape {shape}, not {array.shape}")
        return outputs

    def to_bytes(self) -> bytes:
        """Encode the agent in our safetensors format, with the id, rule options and observation mode that it plays."""
        from .file_format import encode  # This imports pydantic, which is slow and which playing doesn't need.

        if self.kind is None:
            raise ValueError(
                f"our safetensors format can't hold {self.name!r}; give it to coin_envs.save_agent, with a path that"
                " ends in .onnx"
            )
        return encode(self.network, self.game, self.deterministic)

    def save(self, path: files.StrPath) -> Path:
        """Write the agent in our safetensors format, atomically, and return the path."""
        return files.write_agent(path, self.to_bytes())


def network_agent(
    id: str,
    kind: str,
    tensors: Mapping[str, Any],
    name: str = "network",
    observation: str | None = None,
    *,
    activation: str = "relu",
    **rule_options: Any,
) -> NetworkAgent:
    """Make an agent from weights that you have trained. It plays without torch, and can be saved.

    `docs/formats.md` lists the kinds, and the names of their tensors, which are copied. Only an `mlp` has a
    choice of `activation`.
    """
    game = make_game(id, observation, **rule_options)
    name = checks.agent_name(name)
    if not isinstance(tensors, Mapping):
        raise ValueError(f"tensors must be a dict of arrays, not {checks.shown(tensors)}")
    arrays = {str(key): checks.array(f"the tensor {key}", tensor) for key, tensor in tensors.items()}
    if checks.one_of("kind", kind, KINDS) != Mlp.kind and activation != "relu":
        raise ValueError(f"only an mlp has a choice of activation, and this is of the kind {kind}")
    architecture = {"kind": kind, "activation": activation}
    return NetworkAgent(network_blueprint(name, architecture, arrays, game.layout.shape, Origin.of(game)), game)
