"""Measures the luck of each roll of the die, which `luck_coef` subtracts from the returns.

A roll's luck is the value of its outcome, less the mean of that value over the die's faces. It has a mean of 0 however
wrong the values are, so it is a control variate: it lowers the variance of the returns without biasing them. This is
the correction for chance in AIVAT (Burch et al., 2018, https://arxiv.org/abs/1612.06915).

Both functions give seat 0's luck in each game. Seat 1's is its negative.
"""

import numpy as np

import coin_envs
from coin_envs.core.jit.compiling import Array
from coin_envs.envs.rolls import roll_outcomes

from ...networks.base import VALUE, Player


def observed_luck(step: coin_envs.Step, column: int) -> Array:
    """Read the luck of the roll that came before `step` from a column of the observation."""
    # The observation holds the acting seat's luck between 0 and 1, with 0.5 for an average roll.
    luck = (2 * step.observation[:, column] - 1) * np.where(step.seat == 0, 1, -1)
    return np.where(step.terminated, 0, luck)


def valued_luck(games: coin_envs.Batch, actions: Array, player: Player, memory: Array) -> Array:
    """Measure the luck of the rolls that these actions are about to lead to, by the network's values.

    `memory` is the network's recurrent state for each game and seat, after these decisions.
    """
    outcomes = roll_outcomes(games, actions)
    values = outcomes.reward.astype(np.float32)
    in_play = outcomes.seat >= 0
    if in_play.any():
        seats = outcomes.seat[in_play]
        seat_memory = memory[outcomes.game[in_play], seats]
        outputs, _ = player(outcomes.observation[in_play], outcomes.action_mask[in_play], seat_memory)
        values[in_play] = outputs[:, VALUE] * (1 - 2 * seats)
    return np.bincount(outcomes.game, values * (outcomes.happens - outcomes.probability), minlength=games.num_games)
