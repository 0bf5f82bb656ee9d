"""Policies: agents that give action probabilities for a batch of observations, from which the engine samples."""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.batch_record import UNLIMITED
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..utils import checks
from . import trial
from .agent import Agent, AgentError
from .blueprint import Blueprint

MAX_MEMORY_SIZE = 2**20


class Policy(ABC):
    """The base class for a policy of your own. An instance can be used wherever an agent is asked for.

    A subclass may also define `value(observations, action_masks, memory)`, with the same arguments as `decide`. It
    returns the reward that the policy expects in each game, from -1 to 1, as an array of shape (n,). Hints and reviews
    then show it, and search and the local best response use it to cut their roll-outs short.

    Attributes:
        observation: The observation mode that it takes; None for the id's default.
        memory_size: How many numbers it remembers between its decisions in a game.
    """

    observation: str | None = None
    memory_size: int = 0
    # `value` has no default here. In a subclass that is also a torch module, it would hide a layer of that name.

    @abstractmethod
    def decide(self, observations: Array, action_masks: Array, memory: Array) -> tuple[Array, Array]:
        """Give action probabilities for all the games in which this policy is to act.

        Each row of the answer must follow from the same row of the arguments alone, with no random numbers.

        Args:
            observations: float32, of shape (n, ...).
            action_masks: The legal actions, as booleans of shape (n, actions).
            memory: float32, of shape (n, memory_size): what it returned at its last decision in each game, or zeros.

        Returns:
            The probabilities, of shape (n, actions), and the new memory. The engine applies the mask, renormalises,
            and draws the action with the game's seed.
        """


class PolicyAgent(Agent):
    """An agent that defines `decide`. This class builds batched play, memory and MaskablePPO's `predict` on that."""

    gives_probabilities = True
    kept_state: Any = None
    """What `predict` last returned, if its caller passed no state and so won't pass this one back either."""

    @abstractmethod
    def decide(self, observations: Array, action_masks: Array, memory: Array) -> tuple[Array, Array]:
        """Return action probabilities and the next memory, as `Policy.decide` does."""

    @property
    def value(self) -> Callable[[Array, Array, Array], Array]:
        """The function `value(observations, action_masks, memory)` that `Policy` describes, if the agent has values."""
        if not self.has_values:
            raise AttributeError(f"{self.name!r} gives no values, so it has no attribute 'value'")
        return self._value

    def _value(self, observations: Array, action_masks: Array, memory: Array) -> Array:
        raise NotImplementedError

    def values(self, games: GameBatch, rows: Array, seat: int) -> Array:
        return self.value(*self.inputs(games, rows, seat))

    @property
    def samples(self) -> bool:
        return not self.deterministic

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        for _ in range(limit):
            if not len(rows := games.waiting(rows, seat)):
                return
            probabilities = self.action_probabilities(games, rows, seat, remember=True)
            games.play_probabilities(rows, probabilities)

    def action_probabilities(self, games: GameBatch, rows: Array, seat: int, remember: bool = False) -> Array:
        probabilities, memory = self._masked_decision(*self.inputs(games, rows, seat), self.deterministic)
        if remember:
            games.memory.write(games.records, rows, seat, memory)
        return probabilities

    def inputs(self, games: GameBatch, rows: Array, seat: int) -> tuple[Array, Array, Array]:
        """Return the arguments of `decide`, for games where the seat is to act."""
        observations, masks = games.observe(rows, seat, self.game)
        return observations, masks.view(bool), games.memory.read(games.records, rows, seat, self.memory_size)

    def answer(self, observations: Array, masks: Array, memory: Array) -> tuple[Array, ...]:
        """Return what a trial compares: the probabilities as if the agent sampled, and the next memory."""
        return self._masked_decision(observations, masks, memory, False)

    def plays_as(self, other: "PolicyAgent") -> bool:
        """Whether another form of the same network answers as this one does in some random games, but for rounding."""
        is_same_kind = (other.observation, other.memory_size) == (self.observation, self.memory_size)
        return is_same_kind and trial.agree(self.game, self.memory_size, self.answer, other.answer)

    def _masked_decision(self, observations: Array, masks: Array, memory: Array, argmax: bool) -> tuple[Array, Array]:
        """Return float64 probabilities that sum to 1 over the legal actions, and the next memory.

        The inputs are already checked. With `argmax`, the likeliest action gets all of the probability.
        """
        given, new_memory = self.decide(observations, masks, memory)
        if given.shape != masks.shape or new_memory.shape != memory.shape:
            raise AgentError(
                f"agent {self.name!r} must return probabilities of shape {masks.shape} and a memory of shape"
                f" {memory.shape}, not {given.shape} and {new_memory.shape}"
            )
        probabilities = np.zeros(masks.shape)
        np.copyto(probabilities, given, where=masks)
        totals = probabilities.sum(axis=1, keepdims=True)
        if not (np.isfinite(totals).all() and probabilities.min(initial=0) >= 0):
            raise AgentError(f"agent {self.name!r} gave a legal action a probability that is negative, NaN or infinite")
        if not totals.all():
            raise AgentError(f"agent {self.name!r} gave no probability to any legal action; apply its mask")
        if argmax:
            return np.eye(masks.shape[1])[probabilities.argmax(axis=1)], new_memory
        probabilities /= totals
        return probabilities, new_memory

    def probabilities(
        self, observation: Any, action_masks: Any = None, deterministic: bool = False, memory: Any = None
    ) -> Array:
        """Give the probability of each action, in an array of shape (actions,), or (n, actions) for a batch.

        Args:
            observation: One observation, or a batch. A dict from `mask_in_observation` brings its own masks.
            action_masks: The legal actions for each; all of them if None.
            deterministic: Put all of the probability on the likeliest action.
            memory: For an agent that has one, what `decide` or `predict` last returned; zeros at the deal.
        """
        if self.memory_size and memory is None:
            raise ValueError(
                f"{self.name!r} has a memory, so pass memory=: zeros of shape (n, {self.memory_size}) at a game's first"
                " decision, and later the memory that decide returned, or the state that predict returned"
            )
        return self._predict(observation, memory, None, deterministic, action_masks)[0]

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Array, Any]:
        """Draw an action, as a Stable-Baselines3 model does. Return it, and the state to pass next time.

        Args:
            observation: One observation, or a batch. A dict from `mask_in_observation` brings its own masks.
            state: For an agent with a memory, the state that the last call returned. If it is None, the agent keeps
                the state itself, as sb3-contrib's maskable `evaluate_policy` needs.
            episode_start: Which of the games have just begun, and so forget their state. An agent with a memory needs
                this or `state`.
            deterministic: Take the likeliest action.
            action_masks: The legal actions for each observation; all of them if None.
        """
        given = state
        if self.memory_size and state is None:
            if episode_start is None or (self.kept_state is None and not np.all(episode_start)):
                raise ValueError(
                    f"{self.name!r} has a memory, so predict needs episode_start=, which is True for each game that has"
                    " just begun, and then state=, which is what its last call returned"
                )
            given = None if np.all(episode_start) else self.kept_state
        probabilities, memory = self._predict(observation, given, episode_start, deterministic, action_masks)
        self.kept_state = (memory,) if state is None else None
        totals = probabilities.cumsum(axis=-1)
        draws = self.rng.random((*totals.shape[:-1], 1)) * totals[..., -1:]
        return np.asarray((totals > draws).argmax(axis=-1)), (memory,) if self.memory_size else state

    def _predict(
        self, observation: Any, state: Any, episode_start: Any, deterministic: bool, action_masks: Any
    ) -> tuple[Array, Array]:
        if isinstance(observation, dict) and observation.keys() == {"observation", "action_mask"}:
            action_masks = observation["action_mask"] if action_masks is None else action_masks
            observation = observation["observation"]
        observations, batch = self._batch(observation)
        shape = (len(observations), self.game.action_count)
        masks = np.ones(shape, bool) if action_masks is None else checks.array("action_masks", action_masks)
        if masks.dtype.kind not in "biuf" or masks.size != shape[0] * shape[1] or masks.shape[-1] != shape[1]:
            raise ValueError(f"action_masks must be booleans of shape {(*batch, shape[1])}, not {masks.shape}")
        if not (((masks == 0) | (masks == 1)).all() and masks.any(axis=-1).all()):
            raise ValueError("action_masks must hold only 0 and 1, and allow at least one action in each row")
        argmax = checks.flag("deterministic", deterministic) or self.deterministic
        masks = np.array(masks.reshape(shape), bool, order="C")
        memory = self._memory_from(state, episode_start, len(masks))
        probabilities, memory = self._masked_decision(observations, masks, memory, argmax)
        return probabilities.reshape(*batch, shape[1]), memory

    def _memory_from(self, state: Any, episode_start: Any, count: int) -> Array:
        """Turn SB3's `state` and `episode_start` into a memory for `count` games."""
        shape = (count, self.memory_size)
        if state is None or not self.memory_size:
            return np.zeros(shape, np.float32)
        given = checks.array("state", state)
        if given.dtype.kind != "f" or given.size != count * self.memory_size:
            raise ValueError(f"the state or memory must be what was last returned for these {count} observations")
        memory = np.array(given.reshape(shape), np.float32, order="C")
        if episode_start is not None:
            starts = checks.array("episode_start", episode_start)
            if starts.size != count:
                raise ValueError(f"episode_start must hold {count} booleans, not {starts.size}")
            memory[starts.astype(bool).ravel()] = 0
        return memory

    def _batch(self, observation: Any) -> tuple[Array, tuple[int, ...]]:
        """Return a batch of checked observations, and the caller's batch dimensions: () for a single observation."""
        shape = self.game.layout.shape
        given = checks.array("the observation", observation)
        if given.dtype.kind not in "biuf" or shape not in (given.shape, given.shape[1:]):
            raise ValueError(
                f"{self.name!r} takes numbers of shape {shape} (observation={self.game.observation!r}), or a batch of"
                f" them; not {given.dtype} of shape {given.shape}"
            )
        with np.errstate(over="ignore"):
            observations = np.array(given.reshape(-1, *shape), np.float32, order="C")
        if not np.isfinite(observations).all():
            raise ValueError("the observation holds NaN or infinity")
        return observations, given.shape[: -len(shape)]


class UserPolicyAgent(PolicyAgent):
    """Plays a user's `Policy`, or any other object with `decide`."""

    memory_size: int = 0
    has_values: bool = False

    def __init__(self, blueprint: Blueprint, game: Game) -> None:
        super().__init__(blueprint, game)
        self.code = code = blueprint.content
        # The object need not derive from `Policy`, so it may lack these attributes.
        self.memory_size = checks.whole_number("memory_size", getattr(code, "memory_size", 0), 0, MAX_MEMORY_SIZE)
        self.has_values = _is_value_function(getattr(code, "value", None))

    def require_probabilities(self) -> None:
        if fault := trial.inconsistency(self.answer, *trial.sample_decisions(self.game, self.answer, self.memory_size)):
            raise AgentError(f"the action probabilities of {self.name!r} are unknown, because it {fault}")

    def decide(self, observations: Array, action_masks: Array, memory: Array) -> tuple[Array, Array]:
        answer = self._call(self.code.decide, observations, action_masks, memory)
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise AgentError(f"agent {self.name!r} must return (probabilities, memory), not {checks.shown(answer)}")
        probabilities, next_memory = answer
        if next_memory is None and not self.memory_size:
            next_memory = memory
        return self._as_array(probabilities, np.float64), self._as_array(next_memory, np.float32)

    def _value(self, observations: Array, action_masks: Array, memory: Array) -> Array:
        values = self._as_array(self._call(self.code.value, observations, action_masks, memory), np.float64)
        expected = (len(observations),)
        if values.shape != expected:
            raise AgentError(f"agent {self.name!r} must give values of shape {expected}, not {values.shape}")
        if not np.isfinite(values).all():
            raise AgentError(f"agent {self.name!r} gave NaN or infinite values")
        return values

    def _call(self, method: Callable[..., Any], observations: Array, masks: Array, memory: Array) -> Any:
        try:
            # The user's code gets a copy of the masks, because they are applied to its answer afterwards.
            return method(observations, masks.copy(), memory)
        except Exception as error:
            raise AgentError(f"agent {self.name!r} raised {type(error).__name__}: {error}") from error

    def _as_array(self, answer: Any, dtype: type[np.floating[Any]]) -> Array:
        try:
            is_tensor = hasattr(answer, "detach")
            return np.asarray(answer.detach().cpu().numpy() if is_tensor else answer, dtype)
        except (TypeError, ValueError, RuntimeError) as error:
            raise AgentError(f"agent {self.name!r} must return arrays of numbers ({error})") from None


def _is_value_function(attribute: Any) -> bool:
    """Whether a policy's attribute `value` is the method that `Policy` describes, and not, say, a value head."""
    if not (inspect.isroutine(attribute) or isinstance(attribute, functools.partial)):
        return False
    try:
        inspect.signature(attribute).bind("observations", "action_masks", "memory")
    except (TypeError, ValueError):
        return False
    return True


def blueprint_of_code(kind: str, code: Any) -> Blueprint:
    """Describe a user's policy or module, which may name its observation mode in the attribute `observation`."""
    mode = getattr(code, "observation", None)
    return Blueprint(kind, code, name_of(code), observation=mode, names_observation=mode is not None)


def name_of(code: Any) -> str:
    """Return the name under which results list a user's object or function."""
    name = getattr(code, "name", None)
    if not isinstance(name, str) or not name:
        name = getattr(code, "__name__", type(code).__name__)
    return str(name)[: checks.MAX_NAME_LENGTH]
