"""Agents for the tests of matches and tournaments."""

import json

import numpy as np

from coin_envs.agents.networks.agent import NetworkAgent
from coin_envs.agents.networks.mlp import Dense, Mlp
from coin_envs.registry import make_game


def untrained(id, seed, observation=None):
    game, rng = make_game(id, observation), np.random.default_rng(seed)
    policy = Dense(rng.normal(size=(game.action_count, game.observation_size)), np.zeros(game.action_count))
    value = Dense(np.zeros((1, game.observation_size)), np.zeros(1))
    return NetworkAgent.trained_on(game, Mlp.of([], [policy], [value], "relu"), f"network{seed}")


def run_folder(path, id, steps):
    for step in steps:
        untrained(id, step).save(path / "snapshots" / f"{step:012}.safetensors")
    untrained(id, steps[-1]).save(path / "best.safetensors")
    return path


def seeds_folder(path, id, seeds, **summary):
    """Write a folder like that of `coin-train run --seeds`. Each run's curve goes from 0.2 to its seed / 100."""
    for seed in seeds:
        curve = [{"steps": 100, "score": 0.2}, {"steps": 300, "score": seed / 100}]
        fields = {"format_version": 1, "id": id, "finished": True, "curve": curve} | summary
        (run_folder(path / f"seed-{seed}", id, [seed]) / "run.json").write_text(json.dumps(fields))
    (path / "seeds.json").write_text(json.dumps({"format_version": 1, "seeds": list(seeds)}))
    return path


def lowest(observation, mask):
    return int(mask.argmax())


def never_legal(observation, mask):
    return int(mask.argmin())
