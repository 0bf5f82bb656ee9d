"""Proximal policy optimisation (Schulman et al., 2017, https://arxiv.org/abs/1707.06347) against a league.

It is much faster than Stable-Baselines3's PPO because it has no Python code that runs once for each env, and because
its loss is compiled. A game that reaches `max_turns` is not bootstrapped, since that limit is a true end of the game.
"""

import math
from typing import ClassVar

import torch

import coin_envs
from coin_envs.utils import checks
from coin_envs.utils.run_folder import RunFolder

from ...networks.building import check_network
from ...sb3.zips import write_zip
from ...settings.schema import Config
from ...settings.user_objects import UserObject
from ..base import Context, Learner
from .actor import Actor, Row
from .callbacks import Callbacks
from .loss import Minibatch, ppo_loss
from .rollout import Rollout
from .update import LossFunction, update

_GIGABYTE = 2**30
_MAX_ROLLOUT_GIGABYTES = 8


class PPOLearner(Learner):
    """The default algorithm, PPO against a league. A subclass may override `prepare` and `loss`.

    A step is one decision by the learner, in either seat.

    Attributes:
        network: The network in training.
    """

    uses_league = True
    takes_sb3_callbacks = True
    keeps_states: ClassVar[bool] = False
    """Whether rollouts and minibatches hold the games' full `states`, secrets included."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        games_rng, self._minibatch_rng = self.rng.spawn(2)
        self.network = self.new_network()
        self._loss_function: LossFunction | None = None
        if isinstance(self.config.loss, UserObject):
            self._loss_function = self.config.loss.value
        elif has_own_loss(type(self)):
            self._loss_function = self.loss
        policy = self.network.module
        keeps_logits = self._loss_function is not None
        self.actor = Actor(self.config, policy, context.league, games_rng, self.keeps_states, keeps_logits)
        self._callbacks = Callbacks(context, policy, self.actor.games)

    @classmethod
    def check(cls, config: Config, init: coin_envs.Agent | None) -> None:
        inputs = math.prod(coin_envs.describe(**config.game_keywords()).observation.shape)
        gigabytes = config.n_envs * config.n_steps * inputs * torch.float32.itemsize / _GIGABYTE
        if gigabytes > _MAX_ROLLOUT_GIGABYTES:
            raise ValueError(
                f"a rollout's observations would take {gigabytes:.0f} GB, and the limit is {_MAX_ROLLOUT_GIGABYTES}:"
                " lower n_envs or n_steps"
            )
        if config.n_envs * inputs > checks.MAX_BATCH_NUMBERS:
            most = checks.MAX_BATCH_NUMBERS // inputs
            raise ValueError(f"with observations of {inputs:,} numbers, n_envs must be at most {most:,}")
        if cls.keeps_states:
            games = coin_envs.make_batch(num_games=1, **config.game_keywords())
            games.reset(seed=0)
            games.state()  # This refuses a game that has no full state.
        check_network(config, init)

    def prepare(self, rollout: Rollout) -> None:
        """Read a rollout, or change its rewards and values. It is called once for each, before advantages exist."""

    def loss(self, batch: Minibatch) -> torch.Tensor:
        """Compute the scalar to minimise. Unless a subclass overrides this, faster compiled code stands in for it."""
        return ppo_loss(batch)

    def on_training_start(self) -> None:
        self.context.league.only_latest = self.config.is_plain(self.progress_remaining)
        self.actor.deal()
        self._callbacks.on_training_start(self, self.actor.step.observation)

    def collect(self, max_steps: int) -> int:
        self.context.league.only_latest = self.config.is_plain(self.progress_remaining)
        self._callbacks.on_rollout_start(self.progress_remaining)
        settings = self._callbacks.settings(self.progress_remaining)
        length = min(settings.n_steps, math.ceil(max_steps / settings.n_envs))
        if (rollout := self.actor.collect(length, settings, self._on_step)) is None:
            return 0
        self._rollout = rollout
        self._callbacks.on_rollout_end()
        for name, value in self.actor.statistics.items():
            self.context.logger.record_mean(f"rollout/{name}", value)
        return length * settings.n_envs

    def update(self) -> dict[str, float]:
        self.prepare(self._rollout)
        settings = self._callbacks.settings(self.progress_remaining)
        losses = update(self.network, self._rollout, settings, self._minibatch_rng, self._loss_function)
        self._callbacks.on_update_end()
        return losses

    def on_training_end(self) -> None:
        self._callbacks.on_training_end()

    def export(self, folder: RunFolder) -> None:
        if self.network.module.user_code is None:
            write_zip(folder.model, self._callbacks.settings(1.0), self.network.averaged, self.steps)

    def _on_step(self, row: Row, after: coin_envs.Step) -> bool:
        return not self.context.should_stop() and self._callbacks.on_step(row, after)


def has_own_loss(learner_class: type[Learner]) -> bool:
    """Tell whether a learner minimises anything but PPO's own loss, which is the one that the config can replace."""
    return not issubclass(learner_class, PPOLearner) or learner_class.loss is not PPOLearner.loss
