"""Trains a learner to beat one frozen agent. It serves the league's exploiters, `exploit` and other learners."""

from collections.abc import Callable, Mapping
from typing import Any

import coin_envs

from ..settings.agents import load_opponent
from ..settings.config import with_overrides
from ..settings.schema import Config, LeagueConfig
from .base import Context, Learner
from .league import League
from .loops import learn, new_learner
from .ppo.learner import PPOLearner

BEST_RESPONSE_OVERRIDES = {
    "unfinished_penalty": 0.0,
    "turn_cost": 0.0,
    "final_turn_cost": None,
    "leak_cost": 0.0,
    "plain_start": 0.0,
    "plain_end": 0.0,
    "averaging": 0.0,
    "loss": None,
}
"""A best response only maximises its score, so it has no reward shaping, no averaging and no loss of the user's."""

TARGET = "target"
"""The frozen agent's name in the best response's league."""

# New weights lose every game to a strong agent, and so get no learning signal. For the first part of its training, a
# learner without `init` therefore plays some of its games against itself.
_WARM_UP_SHARE_OF_STEPS = 0.2
_WARM_UP_SHARE_OF_GAMES = 0.5


def train_response(
    learner: Learner, target: Any, steps: int, init: Any = None, overrides: Mapping[str, Any] | None = None
) -> coin_envs.Agent:
    """Train a best response by PPO, as one part of a learner's own algorithm.

    It has the learner's network and PPO settings, with no reward shaping and no averaging. If the run is asked to stop,
    it returns early, and `learner.context.should_stop()` is then True.

    Args:
        learner: The learner that needs it. Its `rng` gives the seed.
        target: The opponent, as any agent spec.
        steps: The steps to train for. They are rounded up to a multiple of `n_envs`.
        init: The agent whose weights to start from, or None for new weights.
        overrides: Config keys to change, such as `{"ent_coef": 0.01}`.
    """
    changes = {"algorithm": "ppo", "total_steps": steps, "seed": int(learner.rng.integers(2**63))}
    config = learner.config.model_copy(update={"learner": {}})
    config = with_overrides(config, BEST_RESPONSE_OVERRIDES | changes | dict(overrides or {}))
    init = None if init is None else load_opponent(config, init)
    PPOLearner.check(config, init)
    response = learn_response(PPOLearner, config, load_opponent(config, target), init, learner.context.should_stop)
    return load_opponent(config, response.snapshot("best response"))


def learn_response(
    learner_class: type[Learner],
    config: Config,
    target: coin_envs.Agent,
    init: coin_envs.Agent | None,
    should_stop: Callable[[], bool],
    show_progress: Callable[[int, float | None], None] = lambda steps, score: None,
) -> Learner:
    """Train a best response with any algorithm.

    Args:
        config: The learner's config. Of its league settings, only `both_seats` is used.
        init: The agent whose weights to start from, or None for new weights.
        show_progress: Is given the steps so far, and the recent score against the target once there is one.
    """
    league = League(LeagueConfig(latest=0.0, both_seats=config.league.both_seats), {TARGET: target})
    context = Context(config=config, league=league, should_stop=should_stop, init=init, target=target)
    learner = new_learner(learner_class, context)

    def after_update(losses: Mapping[str, float]) -> None:
        is_warming_up = init is None and learner.steps < _WARM_UP_SHARE_OF_STEPS * config.total_steps
        league.latest_share = _WARM_UP_SHARE_OF_GAMES if is_warming_up else 0.0
        standing = league.standings[TARGET]
        show_progress(learner.steps, standing.score if standing.games else None)

    after_update({})
    learn(learner, after_update)
    return learner
