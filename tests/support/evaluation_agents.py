"""Agents for the tests of matches and tournaments."""

import numpy as np

from coin_envs.agents.agent_file import write_agent
from coin_envs.agents.network import Dense, Network
from coin_envs.agents.network_agent import NetworkAgent
from coin_envs.registry import make_game


def untrained(id, seed, observation=None):
    game, rng = make_game(id, observation), np.random.default_rng(seed)
    policy = Dense(rng.normal(size=(game.action_count, game.observation_size)), np.zeros(game.action_count))
    value = Dense(np.zeros((1, game.observation_size)), np.zeros(1))
    return NetworkAgent.trained_on(game, Network.of([], [policy], [value], "relu"), f"network{seed}")


def run_folder(path, id, steps):
    for step in steps:
        write_agent(path / "snapshots" / f"{step:012}.safetensors", untrained(id, step))
    write_agent(path / "best.safetensors", untrained(id, steps[-1]))
    return path


def lowest(observation, mask):
    return int(mask.argmax())


def never_legal(observation, mask):
    return int(mask.argmin())
