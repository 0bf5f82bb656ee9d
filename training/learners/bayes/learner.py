"""Learns a `bayes` agent by self-play on public beliefs, or a best response to one.

The method is close to ReBeL (Brown et al., arXiv 2007.13544), but a policy network takes the place of the search.
Entropy regularisation is what makes it sound to learn a policy from public beliefs (Sokota et al., arXiv 2301.09159).
"""

from typing import Any

import torch

import coin_envs
from coin_envs.agents.networks.bayes import public_beliefs

from ...networks.building import seeded_torch
from ...settings.schema import Config, Count, key
from ..base import POLICY, Context, Learner
from .losses import policy_losses, value_loss
from .networks import Architecture, Batch, BayesNetworks

_KIND = "bayes"
_RESPONSE_KIND = "bayes_response"
_WIDTH_STEP = 64  # The compiled networks need widths that are multiples of this.

_WARM_UP_UPDATES = 30
_STEADY_SHARE = 0.3  # The learning rate stays at its peak for this share of the run, and then falls linearly to zero.
_COOLING_SHARE = 0.6  # The temperature falls geometrically for this share of the run, and then stays.


class BayesSettings(Learner.Settings):
    temperature: float = key(0.02, "The weight of the entropy bonus at the start, in units of reward", gt=0, le=10)
    final_temperature: float = key(0.006, "The weight of the entropy bonus at the end", gt=0, le=10)
    step_size: float = key(
        30.0, "How much a unit of action value adds to a logit in one step of mirror descent", gt=0, le=10_000
    )
    exploration: float = key(0.15, "The share of moves, picks and swaps that are made at random", ge=0, le=1)
    value_token_width: Count = key(
        128, "The width of a slot's token in the value network", ge=64, le=128, multiple_of=_WIDTH_STEP
    )
    value_depth: Count = key(2, "How many times the value network mixes the slots' tokens", ge=0, le=5)
    policy_width: Count = key(
        256, "The width of the policy network after it merges the tokens", ge=64, le=512, multiple_of=_WIDTH_STEP
    )
    policy_depth: Count = key(2, "The policy network's residual blocks at that width", ge=0, le=12)

    @property
    def architecture(self) -> Architecture:
        return Architecture(self.value_token_width, self.value_depth, self.policy_width, self.policy_depth)


class BayesLearner(Learner):
    """Trains on `n_envs` public games, whose only state is a belief over the hidden states.

    A step is one turn of one game, and gives training targets for every roll, action and hidden state of that turn.

    With `context.target`, the agent to exploit, it learns a best response. That agent's policy network stays frozen,
    and only the value network is trained, on games in which one seat always takes the action with the highest value.
    """

    Settings = BayesSettings
    settings: BayesSettings
    config_keys = ("init", "averaging", "n_envs", "learning_rate", "max_grad_norm")

    def __init__(self, context: Context) -> None:
        # This library takes a second to import, and no other learner needs it.
        from pytorch_optimizer import SOAP

        super().__init__(context)
        config = self.config
        self._responds = context.target is not None
        if self._responds and context.init is not None:
            raise ValueError("a bayes best response starts from the agent that it exploits: leave out init")
        start: Any = context.target if self._responds else context.init
        self._beliefs = public_beliefs(config.id, **config.options)
        architecture = Architecture.of(start.tensors) if self._responds else self.settings.architecture
        with seeded_torch(config.seed):
            self._networks = BayesNetworks(self._beliefs.sizes, architecture)
        if start is not None:
            self._networks.load_tensors(start.tensors)

        self._trained = [self._networks.value] if self._responds else [self._networks.value, self._networks.policy]
        # SOAP (Vyas et al., arXiv 2409.11321) runs Adam in the eigenbasis of each layer's gradient covariance. It pays
        # off here because the targets have so little noise.
        self._optimizer = SOAP(
            [parameter for network in self._trained for parameter in network.parameters()],
            betas=(0.9, 0.99),
            shampoo_beta=0.99,
            weight_decay=0.01,
            precondition_frequency=20,
            eps=1e-12,
        )
        self._averaged = self.keep(POLICY, self._networks)
        self._games = self._beliefs.new_games(config.n_envs, self._responds, self.rng)

    @classmethod
    def check(cls, config: Config, init: Any) -> None:
        needed = public_beliefs(config.id, **config.options).observation
        if config.observation != needed:
            raise ValueError(f"the bayes algorithm needs observation={needed!r}, not {config.observation!r}")
        if init is None:
            return
        if init.kind != _KIND:
            raise ValueError(f"the bayes algorithm can only start from a bayes agent, and {init.name!r} is not one")
        architecture = Architecture.of(init.tensors)
        if architecture != BayesSettings.model_validate(config.learner).architecture:
            keys = ", ".join(f"learner.{name}={size}" for name, size in architecture._asdict().items())
            raise ValueError(f"to start from {init.name!r}, the networks must have its sizes: set {keys}")

    def collect(self, max_steps: int) -> int:
        games = self._games[:max_steps]
        actor = self._beliefs.networks(self._networks.tensors())
        self._examples = actor.play_turn(games, self.settings.exploration, self.rng)
        return len(games)

    def update(self) -> dict[str, float]:
        batch = Batch.of(self._examples)
        loss = value_loss(self._networks.value(batch), batch)
        metrics = {"value_loss": loss.item()}
        if not self._responds:
            policy = policy_losses(self._networks.policy(batch), batch, self._temperature(), self.settings.step_size)
            metrics |= {"policy_loss": policy.loss.item(), "regret": policy.regret, "entropy": policy.entropy}
            loss = loss + policy.loss

        (group,) = self._optimizer.param_groups
        warmed_up = (group.get("step", 0) + 1) / _WARM_UP_UPDATES
        group["lr"] = self.config.learning_rate * min(1.0, warmed_up, self.progress_remaining / (1 - _STEADY_SHARE))
        self._optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        for network in self._trained:
            torch.nn.utils.clip_grad_norm_(network.parameters(), self.config.max_grad_norm)
        self._optimizer.step()
        return metrics

    def _temperature(self) -> float:
        cooled = min(1.0, (1 - self.progress_remaining) / _COOLING_SHARE)
        return float(self.settings.temperature ** (1 - cooled) * self.settings.final_temperature**cooled)

    def snapshot(self, name: str) -> Any:
        kind = _RESPONSE_KIND if self._responds else _KIND
        return coin_envs.network_agent(
            kind=kind, tensors=self._averaged.tensors(), name=name, **self.config.game_keywords()
        )
