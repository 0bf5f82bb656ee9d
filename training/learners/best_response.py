"""Trains a learner to beat one frozen agent. It serves both the league's exploiters and `coin-train exploit`."""

from collections.abc import Callable
from typing import Any

from ..settings.schema import Config, LeagueConfig
from .base import Context, Learner
from .league import League
from .loops import learn
from .table import learner_class

BEST_RESPONSE_OVERRIDES = {
    "unfinished_penalty": 0.0,
    "turn_cost": 0.0,
    "leak_cost": 0.0,
    "plain_start": 0.0,
    "averaging": 0.0,
}
"""A best response maximises its score against a fixed opponent, so reward shaping and weight averaging are off."""

TARGET = "target"
"""The frozen agent's name in the best response's league."""

# New weights lose every game to a strong agent, and so get no learning signal. For the first part of its training, a
# learner without `init` therefore plays some of its games against itself.
_WARM_UP_SHARE_OF_STEPS = 0.2
_WARM_UP_SHARE_OF_GAMES = 0.5


def train_response(
    config: Config,
    target: Any,
    init: Any,
    should_stop: Callable[[], bool],
    show_progress: Callable[[int, float | None], None] = lambda steps, score: None,
) -> Learner:
    """Train a best response with the config's algorithm.

    Args:
        config: The learner's config. Of its league settings, only `both_seats` is used.
        target: The frozen agent.
        init: The agent whose weights to start from, or None for new weights.
        should_stop: Returns True to end training early.
        show_progress: Is given the steps so far, and the recent score against the target once there is one.

    Returns:
        The trained learner.
    """
    league = League(LeagueConfig(latest=0.0, both_seats=config.league.both_seats), {TARGET: target})
    context = Context(config=config, league=league, should_stop=should_stop, init=init, target=target)
    learner = learner_class(config)(context)

    def after_update() -> None:
        is_warming_up = init is None and learner.steps < _WARM_UP_SHARE_OF_STEPS * config.total_steps
        league.latest_share = _WARM_UP_SHARE_OF_GAMES if is_warming_up else 0.0
        standing = league.standings[TARGET]
        show_progress(learner.steps, standing.score if standing.games else None)

    after_update()
    learn(learner, after_update)
    return learner
