"""Agents, run folders and stored results for the tests of matches and tournaments."""

import json
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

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
        points = ((100, 0.2), (300, seed / 100))
        curve = [{"steps": steps, "score": score, "low": score, "high": score + 0.01} for steps, score in points]
        fields = {"format_version": 1, "id": id, "seed": seed, "steps": 300, "finished": True, "curve": curve} | summary
        (run_folder(path / f"seed-{seed}", id, [seed]) / "run.json").write_text(json.dumps(fields))
    (path / "seeds.json").write_text(json.dumps({"format_version": 1, "seeds": list(seeds)}))
    return path


def stored_result(name):
    """Read a result's fixture, so that it equals the same figures with other rounding and from any release."""

    def loosely(value):
        if isinstance(value, dict):
            return {key: mock.ANY if key in ("version", "hash") else loosely(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(loosely, value))
        return pytest.approx(value, abs=1e-5) if isinstance(value, float) else value

    return loosely(json.loads((Path(__file__).parents[1] / "fixtures" / f"{name}.json").read_text()))


def lowest(observation, mask):
    return int(mask.argmax())


def never_legal(observation, mask):
    return int(mask.argmin())


def rock_paper_scissors():
    """Three agents for the Tactical Game, by name. Each forfeits to the one that beats it."""
    end_turn, movers = 200, []

    def hand(name, beaten_by):
        def play(observation, mask):
            if not mask[end_turn]:  # Both place their coins first, and so show their hands.
                movers.append(name)
                return lowest(observation, mask)
            is_beaten = next(other for other in reversed(movers) if other != name) == beaten_by
            return never_legal(observation, mask) if is_beaten else end_turn

        return play

    return {"rock": hand("rock", "paper"), "paper": hand("paper", "scissors"), "scissors": hand("scissors", "rock")}
