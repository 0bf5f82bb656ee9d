"""The keys of a training config, in the groups that `docs/config.md` lists them in."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WrapValidator, model_validator

import coin_envs
from coin_envs.utils import checks
from coin_envs.utils.limits import MAX_GAMES

from .user_objects import CODE_KEYS, UserObject

FORMAT_VERSION = 2
NETWORKS = ("mlp", "lstm", "entities")
_MAX_STEPS = 10**12


def int_if_whole(value: Any) -> Any:
    """Turn a whole float such as 1e6, or a NumPy integer, into an int. Any other value is returned as it is."""
    return int(value) if isinstance(value, np.integer) or (isinstance(value, float) and value.is_integer()) else value


Count = Annotated[int, BeforeValidator(int_if_whole)]
Name = Annotated[str, WrapValidator(lambda value, check: value if isinstance(value, UserObject) else check(value))]
"""Text, which may be a `UserObject`. Pydantic would otherwise copy that to a plain string, and lose the object."""


def key(default: Any, description: str, **limits: Any) -> Any:
    """Declare a config key. `limits` are pydantic's, such as `ge` and `le`."""
    return Field(default=default, description=description, **limits)


class Table(BaseModel):
    """A table of config keys. It is immutable, and refuses unknown keys and values of the wrong type."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, frozen=True)


class RunKeys(Table):
    format_version: Count = key(FORMAT_VERSION, "The version of the config format")
    id: str = Field(description="The env id")
    options: dict[str, Any] = key({}, "A table of the game's rule options")
    observation: str | None = key(None, "The observation mode. If left out, it is the id's default")
    algorithm: Name = key(
        "ppo",
        "The learner: `ppo`, `bayes`, `mmd`, `psro`, `nfsp`, [your own](methods.md#your-own-algorithm), or `exact`,"
        " which fits an `mlp` to an equilibrium",
    )
    learner: dict[str, Any] = key({}, "A table of keys that belong to one algorithm. They are listed below")
    seed: Count = key(0, "The same seed and config give the same run on the same machine", ge=0, lt=2**63)
    total_steps: Count = key(1_000_000, "The steps to learn from. In PPO, a step is one decision", ge=1, le=_MAX_STEPS)
    threads: Count = key(1, "The threads for torch. Only a large network gains from more", ge=1, le=256)


class NetworkKeys(Table):
    network: Name = key("mlp", "The architecture: `mlp`, `lstm`, `entities` or [your own](methods.md#your-own-network)")
    layers: list[Annotated[Count, Field(ge=1, le=2048)]] = key(
        [128, 128], "The widths of the network's layers", min_length=1, max_length=8
    )
    activation: Literal["relu", "tanh"] = key("relu", "The activation of an `mlp`: `relu` or `tanh`")
    init: Name | None = key(None, "An agent whose weights to start from")
    precision: Literal["auto", "float32", "bfloat16"] = key(
        "auto",
        "The type of the matrix products in `mlp` and `entities`: `float32`, `bfloat16`, or `auto`, to suit the CPU",
    )
    device: str = key("cpu", "The torch [device](training.md#the-trainer) that the network trains on")
    averaging: float = key(
        0.0, "Snapshots hold a moving average of the weights over this share of the run. 0 turns it off", ge=0, le=1
    )


class PPOKeys(Table):
    loss: Name | None = key(None, "[A loss of your own](methods.md#your-own-loss), in place of the compiled one")
    n_envs: Count = key(
        128, "The games played at once. It [follows `total_steps`](training.md#any-budget)", ge=1, le=checks.MAX_ENVS
    )
    n_steps: Count = key(32, "The steps in each game between updates", ge=1, le=4096)
    batch_size: Count = key(512, "The steps in a minibatch. It follows `total_steps` too", ge=2, le=2**20)
    n_epochs: Count = key(2, "The passes over each rollout. It follows `total_steps` too", ge=1, le=100)
    optimizer: Literal["adam", "soap"] = key("adam", "The optimiser: `adam`, or [`soap`](training.md#the-trainer)")
    learning_rate: float = key(
        2e-3, "The learning rate at the start. It falls linearly to zero, and follows `total_steps` too", gt=0, le=1
    )
    clip_range: float = key(0.2, "How far PPO's probability ratio may move from 1 before it is clipped", gt=0, le=10)
    vf_coef: float = key(0.5, "The weight of the value loss", ge=0, le=100)
    max_grad_norm: float = key(0.5, "The norm that gradients are clipped to", gt=0)
    gamma: float = key(1.0, "The discount from one of a seat's decisions to its next", gt=0, le=1)
    gae_lambda: float = key(0.9, "The lambda of generalised advantage estimation", ge=0, le=1)
    normalize_advantage: bool = key(True, "Whether each rollout's advantages get a mean of 0 and a deviation of 1")
    target_kl: float | None = key(None, "An update stops once a minibatch's KL divergence is 1.5 times this", gt=0)


class RegularisationKeys(Table):
    ent_coef: float = key(0.03, "The weight of the entropy bonus at the start", ge=0, le=10)
    final_ent_coef: float | None = key(
        None, "The weight of the entropy bonus at the end. If left out, it stays at `ent_coef`", ge=0, le=10
    )
    barrier_coef: float = key(
        0.0, "The starting weight of a log barrier, which keeps every legal action's probability off zero", ge=0, le=10
    )
    barrier_span: float = key(1 / 3, "The share of the run over which `barrier_coef` falls to zero", gt=0, le=1)
    kl_coef: float = key(0.0, "The weight of a KL penalty towards the policy that played the rollout", ge=0, le=100)
    aux_observation: str | None = key(
        None, "An observation mode with parts that `observation` lacks. An auxiliary head learns to predict them"
    )
    aux_coef: float = key(0.1, "The weight of the auxiliary head's loss", gt=0, le=100)


class RewardKeys(Table):
    turn_cost: float = key(0.0, "A penalty to both seats for each turn, at the start", ge=0, le=1)
    final_turn_cost: float | None = key(
        None,
        "That penalty at the end. The gap falls as the square of the share of the run that remains. If left out, or if"
        " you set only `turn_cost`, it stays at that",
        ge=0,
        le=1,
    )
    unfinished_penalty: float = key(0.0, "A penalty to both seats for a game that reaches `max_turns`", ge=0, le=1)
    plain_start: float = key(
        0.0,
        "The share of the run, at its start, that has no league, no `turn_cost` and no `unfinished_penalty`",
        ge=0,
        le=1,
    )
    plain_end: float = key(
        0.0,
        "The share at the end of the run that has none of those either, so that the values predict the results of"
        " self-play",
        ge=0,
        le=1,
    )
    leak_cost: float = key(
        0.0, "A penalty for each nat of private information that an action reveals to the other seat", ge=0, le=10
    )
    luck_coef: float = key(
        0.0, "How much of each roll's luck to subtract from returns, to lower their variance", ge=0, le=2
    )


class LeagueConfig(Table):
    latest: float = key(0.5, "The share of games played against the learner's latest weights", ge=0, le=1)
    both_seats: bool = key(True, "Whether to learn from both seats of the games against the latest weights")
    bots: list[Name] = key(["greedy", "random"], "Built-in opponents. In a game with no `greedy`, only `random`")
    agents: list[Name] = key([], "More opponents, as any specs")
    snapshots: Count = key(16, "The most snapshots in the league. The easiest to beat is dropped", ge=0, le=1000)
    reserved: float = key(
        0.0, "Of the games not against the latest weights, the share kept for bots, agents and exploiters", ge=0, le=1
    )
    priority: float = key(
        2.0, "An opponent is drawn in proportion to its recent score against the learner, to this power", ge=0, le=10
    )
    exploiters: Count = key(
        0, "How many best responses to the learner are trained during the run, and join the league", ge=0, le=100
    )
    exploiter_steps: Count = key(
        2_000_000, "The training steps for each exploiter, not counted in `total_steps`", ge=1, le=_MAX_STEPS
    )


class ScoringKeys(Table):
    snapshot_every: Count | None = key(
        None,
        "The steps between snapshots, each with a checkpoint, and at most one to an update. If left out, a 25th of the"
        " run",
        ge=1,
        le=_MAX_STEPS,
    )
    eval_opponent: Name = key(
        "greedy", "The opponent for the learning curve and the final score. In a game with no `greedy`, it is `random`"
    )
    eval_games: Count = key(2000, "The games played for each point of the learning curve", ge=2, le=MAX_GAMES)
    eval_exploitability: bool = key(
        False, "Whether the learning curve also has each snapshot's exact exploitability. The game must be small"
    )
    final_games: Count = key(20_000, "The games for the run's final score", ge=2, le=MAX_GAMES)


class Config(ScoringKeys, RewardKeys, RegularisationKeys, PPOKeys, NetworkKeys, RunKeys):
    """A whole config. Pydantic orders the keys from the last base class to the first."""

    league: LeagueConfig = LeagueConfig()

    @property
    def has_user_code(self) -> bool:
        """Whether the network, the loss or the algorithm is the user's own."""
        return any(isinstance(value, UserObject) for name, value in self if name in CODE_KEYS)

    def is_plain(self, progress_remaining: float) -> bool:
        """Tell whether this point of the run lies in `plain_start` or `plain_end`."""
        return 1 - progress_remaining < self.plain_start or progress_remaining <= self.plain_end

    def at(self, progress_remaining: float) -> Self:
        """Give a copy in which each key that has a schedule holds its value at this point of the run."""

        def between(first: float, last: float | None, share: float) -> float:
            return first if last is None else last + share * (first - last)

        values = {
            "learning_rate": self.learning_rate * progress_remaining,
            "ent_coef": between(self.ent_coef, self.final_ent_coef, progress_remaining),
            "barrier_coef": self.barrier_coef * max(0.0, 1 - (1 - progress_remaining) / self.barrier_span),
            "turn_cost": between(self.turn_cost, self.final_turn_cost, progress_remaining**2),
        }
        if self.is_plain(progress_remaining):
            values |= {"turn_cost": 0.0, "unfinished_penalty": 0.0}
        return self.model_copy(update=values)

    def game_keywords(self) -> dict[str, Any]:
        """Give the arguments that `coin_envs.describe` and `coin_envs.make_batch` take for this game."""
        return {"id": self.id, "observation": self.observation, **self.options}

    def aux_columns(self) -> list[int]:
        """List the columns of `aux_observation` that belong to parts which `observation` lacks."""
        if self.aux_observation is None:
            return []
        own_parts = coin_envs.describe(**self.game_keywords()).slices
        aux = coin_envs.describe(**self.game_keywords() | {"observation": self.aux_observation}).observation
        if len(aux.shape) != 1:
            return []
        extra = [columns for name, columns in aux.slices.items() if name not in own_parts]
        return [column for columns in extra for column in range(columns.start, columns.stop)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "observation" in self.options or "id" in self.options:
            raise ValueError("id and observation are top-level keys, not options")
        known_options = coin_envs.describe(self.id).options
        for name in self.options:
            checks.one_of(f"an option of {self.id}", name, known_options)
        coin_envs.describe(**self.game_keywords())  # This checks the observation mode and the options' values.
        if not isinstance(self.network, UserObject):
            checks.one_of("network", self.network, (*NETWORKS, "python:MODULE:NAME"))
        if self.loss is not None and not isinstance(self.loss, UserObject):
            raise ValueError(f"loss must be a function or python:MODULE:NAME, not {checks.shown(self.loss)}")
        if self.network == "entities" and self.device != "cpu":
            raise ValueError("the entities network runs compiled code, and so only on the CPU: leave device out")
        if self.network in ("lstm", "entities") and len(self.layers) > 2:
            raise ValueError(f"the {self.network} network takes one or two layers, not {len(self.layers)}")
        if self.network not in ("mlp", "entities") and self.precision == "bfloat16":
            raise ValueError(f"the {self.network} network can't run in bfloat16: set precision to auto or float32")
        if self.network != "mlp" and self.activation != "relu":
            raise ValueError(f"only the mlp network has a choice of activation, and {self.network} has none")
        if self.leak_cost and self.network == "lstm":
            raise ValueError("leak_cost needs a network without memory: set it to 0, or set network to mlp or entities")
        if self.aux_observation is not None and self.network == "entities":
            raise ValueError("the entities network has no auxiliary head: leave aux_observation out")
        if self.league.latest == 0 and not (self.league.bots or self.league.agents):
            raise ValueError(
                "the league has no opponent to start with: set league.latest, league.bots or league.agents"
            )
        return self
