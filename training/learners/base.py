"""The interface between a learning algorithm and the run that drives it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
import torch
from pydantic import ValidationError, ValidatorFunctionWrapHandler, field_validator
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

import coin_envs
from coin_envs.utils.run_folder import RunFolder

from ..networks.building import check_network, new_policy
from ..settings.schema import Config, Table
from .league import League
from .network import Network
from .network_state import NetworkState, OptimizerState

POLICY = "policy"
"""The name of the network that a learner's snapshots are taken from."""

_Module = TypeVar("_Module", bound=torch.nn.Module)


@dataclass(frozen=True, kw_only=True)
class Context:
    """Everything that a run hands to its learner.

    Attributes:
        config: The run's resolved config.
        league: The opponents to train against. A learner that needs none ignores it.
        should_stop: Returns True once Ctrl-C or a callback has asked to stop. A long `collect` may poll it.
        init: The agent whose weights to start from, or None for new weights.
        target: The frozen agent to learn a best response to, or None in self-play. It is also in the league.
        steps: The steps already learned from. It is 0 unless the run is resuming.
        logger: Writes to the run's TensorBoard log at each snapshot.
        callbacks: Stable-Baselines3 callbacks. It is empty unless the learner sets `takes_sb3_callbacks`.
    """

    config: Config
    league: League
    should_stop: Callable[[], bool]
    init: coin_envs.Agent | None = None
    target: coin_envs.Agent | None = None
    steps: int = 0
    logger: Logger = field(default_factory=lambda: Logger(None, []))
    callbacks: Sequence[BaseCallback] = ()


class Learner(ABC):
    """The base class of a learning algorithm. A subclass writes `collect` and `update`.

    The run calls `collect` and `update` in turn until `config.total_steps`. At intervals it calls `snapshot` and
    `checkpoint`, and itself does the scoring, the saving and the progress bar. Each learner decides what a step is.

    A checkpoint holds each torch module, parameter, optimiser and learning-rate scheduler that `__init__` leaves in an
    attribute, or in a list or dict there.

    Attributes:
        context: What the run provides.
        config: The run's resolved config.
        settings: The config's `[learner]` table, as an instance of `Settings`.
        steps: The steps learned from so far. The run advances it after each `update`.
        rng: A generator seeded by the config's seed and the starting step, so a resumed run draws new numbers.
    """

    class Settings(Table):
        """The learner's own config keys, as pydantic fields with defaults. A config sets them as `learner.KEY`."""

        @field_validator("*", mode="wrap")
        @classmethod
        def _take_list_for_tuple(cls, value: Any, check: ValidatorFunctionWrapHandler) -> Any:
            """A config has only lists, so that is how a tuple comes back from a run's folder."""
            try:
                return check(value)
            except ValidationError as error:
                if isinstance(value, list) and error.errors()[0]["type"] == "tuple_type":
                    return check(tuple(value))
                raise

    uses_league: ClassVar[bool] = False
    """Whether the run adds snapshots to the league, and trains `league.exploiters`."""
    takes_sb3_callbacks: ClassVar[bool] = False
    """Whether the learner calls `context.callbacks`. If it doesn't, the run refuses them."""
    config_keys: ClassVar[Collection[str] | None] = None
    """The config keys that this learner reads, or None for all.

    The run warns if the user sets any other key of the network, PPO, regularisation, rewards or the league.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self.config = context.config
        self.settings: Any = self.Settings.model_validate(context.config.learner)
        self.steps = context.steps
        self.rng = np.random.default_rng([context.config.seed, context.steps])
        # The double underscores keep these from clashing with the attributes of a user's subclass.
        self.__states: dict[str, NetworkState] = {}
        self.__attributes: dict[str, NetworkState | OptimizerState] = {}
        self.__networks: dict[str, Network] = {}

    @abstractmethod
    def collect(self, max_steps: int) -> int:
        """Gather and keep the data for the next update.

        Args:
            max_steps: The steps that remain in the run. A learner that steps many games at once may round it up.

        Returns:
            The number of steps gathered. 0 stops the run without another update.
        """

    @abstractmethod
    def update(self) -> Mapping[str, float]:
        """Learn from the data that `collect` gathered.

        Returns:
            Losses and other figures by name. The run logs the mean of each as `train/NAME`.
        """

    # These methods and `progress_remaining` are tools for a subclass.

    def new_games(self) -> coin_envs.Batch:
        """Deal `config.n_envs` seeded games, in which the learner plays both seats until it sets opponents."""
        # A learner's own actions are legal, so `illegal` only affects opponents that take no action mask.
        games = coin_envs.make_batch(num_games=self.config.n_envs, illegal="random", **self.config.game_keywords())
        games.reset(seed=int(self.rng.integers(2**63)))
        return games

    def new_network(self, name: str = POLICY) -> Network:
        """Build the config's network with an optimiser, and keep both in checkpoints. Call this in `__init__`.

        The one named "policy" starts from the config's `init`, has its weights averaged as `averaging` says, and gives
        the snapshots.
        """
        if name == POLICY:
            module = new_policy(self.config, self.context.init, self.config.seed)
        else:
            seed = np.random.default_rng([self.config.seed, *name.encode()]).integers(2**63)
            module = new_policy(self.config, None, int(seed))
        self.__networks[name] = Network(self.config, module, self.keep(name, module, module.optimizer), self.rng)
        return self.__networks[name]

    def keep(self, name: str, module: _Module, optimizer: torch.optim.Optimizer | None = None) -> _Module:
        """Keep a torch module and its optimiser in checkpoints, under a one-word name. Call this in `__init__`.

        The module named "policy" has its weights averaged as `averaging` says.

        Returns:
            The module to take snapshots from: the average if there is one, and otherwise `module` itself.
        """
        if not name.isidentifier() or name in self.__states:
            raise ValueError(f"each of a learner's networks needs a one-word name of its own, and {name!r} is not one")
        if name == POLICY:
            state = NetworkState(module, optimizer, self.config.averaging * self.config.total_steps, prefix="")
        else:
            state = NetworkState(module, optimizer, averaging_steps=0, prefix=f"{name}.")
        self.__states[name] = state
        return cast(_Module, state.averaged)

    def _keep_attributes(self) -> None:
        """Keep what `__init__` left in attributes without passing it to `keep`, so that no run resumes without it."""
        states = list(self.__states.values())
        kept = {id(part) for state in states for part in (*state.latest.modules(), *state.averaged.modules())}
        kept |= {id(state.optimizer) for state in states}
        for name, value in _attributes(self):
            if id(value) in kept:
                continue
            if isinstance(value, torch.nn.Parameter):
                value = torch.nn.ParameterList([value])
            if isinstance(value, torch.nn.Module):
                self.__attributes[name] = NetworkState(value, None, averaging_steps=0, prefix=f"{name}.")
            elif isinstance(value, torch.optim.Optimizer | torch.optim.lr_scheduler.LRScheduler):
                self.__attributes[name] = OptimizerState(value, name)

    @property
    def progress_remaining(self) -> float:
        """The share of the run that is left, from 1 down to 0, as Stable-Baselines3's schedules take it."""
        return 1 - self.steps / self.config.total_steps

    # A subclass may override the remaining methods.

    def snapshot(self, name: str) -> Any:
        """Give the current policy as an agent. By default, it is a frozen copy of the network named "policy".

        Returns:
            A network's agent, a torch module or a `coin_envs.OpponentPool`.
        """
        if POLICY not in self.__networks:
            raise ValueError("a learner must call new_network() in its __init__, or have a snapshot method of its own")
        return self.__networks[POLICY].agent(name)

    def checkpoint(self) -> dict[str, torch.Tensor]:
        """Give the state that a resumed run needs. A subclass with other state adds it to `super().checkpoint()`."""
        states = [*self.__states.values(), *self.__attributes.values()]
        return {key: tensor for state in states for key, tensor in state.checkpoint().items()}

    def restore(self, tensors: Mapping[str, torch.Tensor]) -> None:
        """Load what `checkpoint` gave, before training starts. Raise ValueError if it doesn't fit the config."""
        for state in self.__states.values():
            state.restore(tensors)
        for name, attribute in self.__attributes.items():
            if any(key.startswith(f"{name}.") for key in tensors):  # A checkpoint of version 1 has no attributes.
                attribute.restore(tensors)

    def advance(self, steps: int) -> None:
        """Count an update's steps, and move the average of the weights. The run calls this after each `update`."""
        for state in self.__states.values():
            state.update_average(self.steps, steps)
        self.steps += steps

    @classmethod
    def check(cls, config: Config, init: coin_envs.Agent | None) -> None:
        """Raise ValueError for a config that this learner can't train. It is called before any file is written.

        By default, it checks that the config's network can be built, and can start from `init`.
        """
        check_network(config, init)

    def on_training_start(self) -> None:
        """Prepare for the first `collect`. It is called after `restore`."""
        return

    def on_training_end(self) -> None:
        """Clean up after the last `update`, whether the run finished or was stopped."""
        return

    def export(self, folder: RunFolder) -> None:
        """Write any files of the learner's own under `folder.path`, when training ends."""
        return


def _attributes(learner: Learner) -> Iterator[tuple[str, object]]:
    """List a learner's attributes, and the items of those that are lists, tuples or dicts."""
    for name, value in vars(learner).items():
        yield f"self.{name}", value
        if isinstance(value, dict | list | tuple):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield f"self.{name}[{key}]", item
