"""Plays whole games between any players, in either seat, and returns their decisions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from coin_envs import Batch
from coin_training import Network

Array = NDArray[Any]
Player = Callable[[Array, Array], Array]
"""Maps observations and action masks to actions."""


def decision_type(games: Batch) -> np.dtype[np.void]:
    """Give the record that holds one decision in these games."""
    fields = [
        ("observation", np.float32, games.observation_space.shape),
        ("action_mask", bool, (games.action_space.n,)),
        ("action", np.int64),
        ("player", np.int32),  # An index into the `players` of `play_games`.
        ("turns", np.int32),  # The turns that passed until the seat's next decision, or until the game ended.
        ("is_last", bool),  # Whether this was the seat's last decision in its game.
        ("final_reward", np.float32),  # The seat's reward when the game ended.
    ]
    return np.dtype(fields, align=True)


def play_games(games: Batch, players: Sequence[Player], seating: Array) -> Array:
    """Deal new games in a batch without autoreset, and play each to its end.

    Args:
        seating: For each game and seat, an index into `players`.

    Returns:
        The decisions. One seat's decisions in one game are adjacent and in order.
    """
    record = decision_type(games)
    step = games.reset()
    rewards = np.zeros((games.num_games, 2), np.float32)
    actions = np.zeros(games.num_games, np.int64)
    decisions_by_step = []
    turns_by_step = []
    episodes_by_step = []  # An episode is one seat's part in one game, numbered 2 * game + seat.
    while len(rows := np.flatnonzero(~games.finished())):
        acting = seating[rows, step.seat[rows]]
        for index in np.unique(acting):
            own_rows = rows[acting == index]
            actions[own_rows] = players[index](step.observation[own_rows], step.action_mask[own_rows])
        decisions = np.zeros(len(rows), record)
        decisions["observation"] = step.observation[rows]
        decisions["action_mask"] = step.action_mask[rows]
        decisions["action"] = actions[rows]
        decisions["player"] = acting
        decisions_by_step.append(decisions)
        turns_by_step.append(games.turns()[rows])
        episodes_by_step.append(2 * rows + step.seat[rows])
        step = games.step(actions)
        rewards += step.rewards

    episodes = np.concatenate(episodes_by_step)
    order = np.argsort(episodes, kind="stable")
    decisions = np.concatenate(decisions_by_step).take(order)
    episodes = episodes[order]
    turns = np.concatenate(turns_by_step)[order]
    decisions["is_last"] = np.diff(episodes, append=-1) != 0
    decisions["turns"] = np.where(decisions["is_last"], games.turns()[episodes // 2], np.roll(turns, -1)) - turns
    decisions["final_reward"] = rewards.ravel()[episodes]
    return decisions


def td_targets(decisions: Array, next_values: Array, config: Any) -> Array:
    """Give each decision's one-step return, from the value of the seat's next decision."""
    outcomes = np.where(decisions["is_last"], decisions["final_reward"], config.gamma * next_values)
    return np.asarray(outcomes - config.turn_cost * decisions["turns"], np.float32)


def sampling_player(network: Network) -> Player:
    """Make a player that samples from a network's latest policy."""

    @torch.no_grad()
    def act(observations: Array, action_masks: Array) -> Array:
        return network.sample(network(observations, action_masks).log_probabilities)

    return act
