"""Trains an agent to beat one frozen opponent."""

from collections.abc import Callable
from typing import Any

from stable_baselines3.common.logger import Logger

from ..settings.config import Config, LeagueConfig
from .league import League
from .league_ppo import LeaguePPO

FOR_SCORE_ALONE = {"unfinished_penalty": 0.0, "turn_cost": 0.0, "leak_cost": 0.0, "plain_start": 0.0, "averaging": 0.0}
"""A best response wants the highest score against a fixed opponent, however long its games take."""

# A beginner loses every game to a strong agent and so learns nothing; games against itself get it started.
_WARM_UP = 0.2
_WARM_UP_LATEST = 0.5
_TARGET = "target"


def train_response(
    config: Config, target: Any, start: Any, show: Callable[[int, float | None], None], goes_on: Callable[[], bool]
) -> LeaguePPO:
    """Train from the agent `start`, or afresh if it is None. `show` is told the steps and the recent score."""
    league = League(LeagueConfig(latest=0.0, both_seats=config.league.both_seats), {_TARGET: target})
    model = LeaguePPO(config, league, start)
    model.set_logger(Logger(None, []))

    def between_updates() -> None:
        is_beginner = start is None and model.trained_steps < _WARM_UP * config.total_steps
        league.latest_share = _WARM_UP_LATEST if is_beginner else 0.0
        standing = league.standings[_TARGET]
        show(model.trained_steps, standing.score if standing.games else None)

    between_updates()
    model.finish_training(between_updates, goes_on)
    return model
