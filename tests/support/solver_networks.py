"""An untrained network with strong opinions, for the tests of exact values."""

import numpy as np

from coin_envs.agents.networks.agent import NetworkAgent
from coin_envs.agents.networks.mlp import Dense, Mlp
from coin_envs.registry import make_game


def opinionated(id, observation=None, **options):
    game, rng = make_game(id, observation, **options), np.random.default_rng(1)
    policy, value = (
        [Dense(rng.normal(size=(outputs, game.observation_size)), np.zeros(outputs))]
        for outputs in (game.action_count, 1)
    )
    return NetworkAgent.trained_on(game, Mlp.of([], policy, value, "relu"), "opinionated")
