"""Scores a run's agents. Each purpose has its own seed, so an agent is never scored on the games that chose it."""

import enum
from typing import Any

import numpy as np

import coin_envs

from ..settings.schema import Config


class Purpose(enum.IntEnum):
    """What a seed is for. The numbers are part of each seed, so changing them changes seeded runs."""

    LEARNING_CURVE = 1
    FINAL_SCORE = 3
    CHOOSING_THE_BEST_RESPONSE = 4
    TRAINING_AN_EXPLOITER = 5


def seed_for(config: Config, purpose: Purpose, *numbers: int) -> int:
    """Derive a seed from the run's seed. `numbers` tell apart several uses for one purpose."""
    return int(np.random.default_rng([config.seed, 0, purpose.value, *numbers]).integers(2**63))


def curve_exploitability(config: Config, agent: coin_envs.Agent | str) -> float | None:
    """Compute an agent's exact exploitability if the config asks for it, and otherwise return None."""
    if not config.eval_exploitability:
        return None
    return float(coin_envs.exploitability(config.id, agent, method="exact", **config.options).exploitability)


def check_exploitability(config: Config) -> None:
    """Refuse `eval_exploitability` in a game that is too large to solve."""
    try:
        curve_exploitability(config, "random")
    except ValueError as error:
        raise ValueError(f"eval_exploitability must be false, because {error}") from None


def play_match(
    config: Config, agent: coin_envs.Agent | str, opponent: coin_envs.Agent, games: int, purpose: Purpose
) -> Any:
    """Play a match. As in training, an opponent that takes no mask gets a random legal action for an illegal one."""
    illegal = "forfeit" if opponent.takes_mask else "random"
    seed = seed_for(config, purpose)
    return coin_envs.evaluate(config.id, agent, opponent, games, seed, illegal=illegal, **config.options)


def score_text(score: float, low: float, high: float) -> str:
    return f"{score:.3f} (95% interval {low:.3f} to {high:.3f})"
