"""What a release promises, in a form that can be stored and compared: its names, its flags and its agents' play."""

import hashlib
import importlib.metadata
import inspect
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import typer

import coin_envs

FIXED_AGENTS = ("random", "greedy", "cautious", "search", "search:7", "champion")
PACKAGES = ("coin_envs", "coin_envs.openspiel", "coin_training")


def parameters(function):
    """Each parameter's name, kind and default."""
    listed = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in listed]


def public_names():
    names = {}
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            value = getattr(package, name)
            # Users are handed these three, and never make one.
            has_signature = callable(value) and name not in ("AgentError", "Run", "View")
            names[f"{package.__name__}.{name}"] = parameters(value) if has_signature else []
    return names


def flags():
    found = {}
    for script in importlib.metadata.distribution("coin-envs").entry_points.select(group="console_scripts"):
        for name, command in typer.main.get_command(importlib.import_module(script.module).app).commands.items():
            words = [word for parameter in command.params for word in (*parameter.opts, *parameter.secondary_opts)]
            found[f"{script.name} {name}"] = sorted(word for word in words if word.startswith("--"))
    return found


def play_digest(id, agent, folder):
    """Every step of some seeded games: in a match from both seats, and as a single and a batched env's opponent."""
    digest, is_slow = hashlib.sha256(), agent == "search"
    for path in coin_envs.evaluate(id, agent, "greedy", games=2 if is_slow else 12, seed=5, record=folder).records:
        digest.update(json.dumps(json.loads(Path(path).read_text())["steps"]).encode())
    for mode in ("sync", "vector_entry_point"):
        envs = gym.make_vec(id, 2, vectorization_mode=mode, opponent=agent)
        _, info = envs.reset(seed=11)
        for number in range(12 if is_slow else 60):
            legal = map(np.flatnonzero, info["action_mask"])
            _, rewards, _, _, info = envs.step(np.array([each[number % len(each)] for each in legal]))
            digest.update(info["action_mask"].tobytes() + rewards.astype(np.int8).tobytes())
    return digest.hexdigest()[:16]


def first_legal(observation, mask):
    return int(mask.argmax())


class LastLegal:
    def act(self, view):
        return view.legal_actions()[-1]


class FirstPrediction:
    def predict(self, observation, action_masks):
        return int(action_masks.argmax()), None


def games_against(env, steps=200):
    """The opponent and outcome of each game that ends within so many steps."""
    _, info = env.reset(seed=3)
    endings = []
    for _ in range(steps):
        *_, info = env.step(int(np.flatnonzero(info["action_mask"])[-1]))
        if "outcome" in info:
            endings.append([info["opponent"], info["outcome"]])
            _, info = env.reset()
    return endings
