"""Measures what a release promises, in a form that can be stored as JSON and compared later.

`make_release.py` stores these measurements for a release, and `test_release.py` takes them again on today's code.
Pickled pools in the fixtures refer to the agents at the end of this file by name, so those names must stay.
"""

import functools
import hashlib
import importlib.metadata
import inspect
import json
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import typer

import coin_envs
from coin_training.settings.config import load_config

MINI = "WhichCoinMini-v0"
FIRST_ZIP_OBJECTS = {} if sys.version_info[:2] == (3, 11) else {"learning_rate": 0.0, "lr_schedule": None}
"""The `custom_objects` for release 1's zip. Its schedule is Python 3.11's bytecode, which can crash another Python."""
FIXED_AGENTS = ("random", "greedy", "cautious", "search", "search:7", "champion")
PACKAGES = (
    "coin_envs",
    "coin_envs.games.tactical",
    "coin_envs.games.toolkit",
    "coin_envs.games.which_coin",
    "coin_envs.openspiel",
    "coin_training",
)
NEVER_MADE_BY_USERS = ("AgentError", "Array", "Batch", "Context", "Minibatch", "Network", "Record", "Run", "View")


def parameters(function):
    """Each parameter's name and kind, and whether it may be left out."""
    listed = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    return [[each.name, each.kind.name, each.default is not each.empty or "VAR" in each.kind.name] for each in listed]


def exported():
    """The value of every name in an `__all__`, and of the one other function that the docs name."""
    values = {
        f"{package.__name__}.{name}": getattr(package, name)
        for package in map(importlib.import_module, PACKAGES)
        for name in package.__all__
    }
    specs = importlib.import_module("coin_envs.utils.specs")
    return values | {"coin_envs.utils.specs.refuse_code": specs.refuse_code}


def public_names():
    return {
        name: parameters(value) if callable(value) and name.rpartition(".")[2] not in NEVER_MADE_BY_USERS else []
        for name, value in exported().items()
    }


@functools.cache
def results():
    """One small result of each kind. They depend on no network, so they are the same on every CPU."""
    return {
        "match": coin_envs.evaluate(MINI, "greedy", "random", games=20, seed=1),
        "tournament": coin_envs.tournament(MINI, ["greedy", "random", "cautious"], games=20, seed=1),
        "comparison": coin_envs.compare(MINI, "greedy", "random", games=20, seed=1),
        "exploitability": coin_envs.exploitability(MINI, "greedy", max_turns=2),
        "local best response": coin_envs.exploitability(MINI, "greedy", method="local", games=4, rollouts=4, seed=1),
    }


@functools.cache
def owners():
    """The objects whose methods and attributes users rely on: exported classes, and samples of what calls return."""
    views = []

    class Viewer:
        def act(self, view):
            views.append(view)
            return view.legal_actions()[0]

    env = gym.make(MINI, opponent=Viewer(), first=1)
    env.reset(seed=0)
    description = coin_envs.describe(MINI)
    features = coin_envs.entity_features(MINI)
    step = coin_envs.make_batch(MINI, 1, observation=features.observation).reset(seed=0)
    samples = {
        "env": env.unwrapped,
        "vector env": gym.make_vec(MINI, 2).unwrapped,
        "batch": coin_envs.make_batch(MINI, 2),
        "view": views[0],
        "sampled game": views[0].sample(),
        "pool": coin_envs.OpponentPool(),
        "network": coin_envs.load_agent("champion", MINI),
        "random": coin_envs.load_agent("random", MINI),
        "description": description,
        "observation's fields": description.observation,
        "entity features": features,
        "features": features(step.observation, step.action_mask),
        "equilibrium": coin_envs.equilibrium(MINI, max_turns=1),
    }
    return {name: value for name, value in exported().items() if inspect.isclass(value)} | samples | results()


def member(owner, name):
    """The parameters of a method of one of `owners()`, or an empty list for any other attribute."""
    holder = owners()[owner]
    if inspect.isclass(holder) and any(name in inspect.get_annotations(each) for each in holder.__mro__):
        return []  # The class declares this attribute, and may leave its value to subclasses or instances.
    value = getattr(holder, name)
    return parameters(value) if inspect.isfunction(value) or inspect.ismethod(value) else []


def flags():
    found = {}
    for script in importlib.metadata.distribution("coin-envs").entry_points.select(group="console_scripts"):
        for name, command in typer.main.get_command(importlib.import_module(script.module).app).commands.items():
            words = [word for parameter in command.params for word in (*parameter.opts, *parameter.secondary_opts)]
            found[f"{script.name} {name}"] = sorted(word for word in words if word.startswith("-"))
    return found


def preset_kind(preset):
    """What a preset's agents are, which lets them serve as each other's `init`. Its other settings may improve."""
    config = load_config(preset)
    return {"id": config.id, "network": config.network, "observation": config.observation}


def options_and_modes(id):
    description = coin_envs.describe(id)
    shapes = {mode: coin_envs.describe(id, observation=mode).observation.shape for mode in description.modes}
    return {"options": description.options, "mode": description.mode, "shapes": shapes}


def field_names(value, prefix=""):
    """The dotted names of all fields in a JSON value."""
    if isinstance(value, list):
        return {name for item in value for name in field_names(item, prefix)}
    if not isinstance(value, dict):
        return set()
    nested = {name for key, item in value.items() for name in field_names(item, f"{prefix}{key}.")}
    return {prefix + key for key in value} | nested


def play_digest(id, agent, folder):
    """Hash every step of some seeded games: a match from both seats, and a single and a batched env's opponent."""
    digest = hashlib.sha256()
    is_slow = agent == "search"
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


def probabilities(spec, **options):
    """A network's probability of the first legal action at each step of a seeded game, with its memory carried on."""
    agent = coin_envs.load_agent(spec, MINI, **options)
    batch = coin_envs.make_batch(MINI, 1, observation=agent.observation, **options)
    step = batch.reset(seed=0)
    memory = np.zeros((1, agent.memory_size), np.float32)
    found = []
    for _ in range(6):
        answer, memory = agent.decide(step.observation, step.action_mask, memory)
        first = step.action_mask.argmax(axis=1)
        found.append(float(answer[0, first[0]]))
        step = batch.step(first)
    return found


def agent_file(path):
    """The published hash of a stored network, and how it plays."""
    return {"hash": coin_envs.evaluate(MINI, path, "random", games=2).agents[0]["hash"], "play": probabilities(path)}


def model_actions(model):
    """The likeliest action of a loaded Stable-Baselines3 model, at the start of some seeded games."""
    shapes = options_and_modes(MINI)["shapes"]
    mode = next(mode for mode, shape in shapes.items() if tuple(shape) == model.observation_space.shape)
    step = coin_envs.make_batch(MINI, 12, observation=mode).reset(seed=0)
    return model.predict(step.observation, action_masks=step.action_mask, deterministic=True)[0].tolist()


def pool_digests(pool, id, **options):
    """Play seeded games against a pool, and hash the positions of each member's games apart from the others'."""
    batch = coin_envs.make_batch(id, 8 * len(pool), autoreset=False, opponent=pool, **options)
    step = batch.reset(seed=3)
    names = np.array(batch.opponent_names())
    states = []
    for _ in range(12):
        step = batch.step(step.action_mask.argmax(axis=1))
        states.append(np.round(batch.state() * 1000).astype("<i4"))
    by_game = np.stack(states, axis=1)
    return {str(name): hashlib.sha256(by_game[names == name].tobytes()).hexdigest()[:16] for name in np.unique(names)}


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


def first_legal(observation, mask):
    return int(mask.argmax())


def first_listed(prompts):
    return [prompt.rpartition("Legal actions:\n")[2].splitlines()[0] for prompt in prompts]


class LastLegal:
    def act(self, view):
        return view.legal_actions()[-1]


class Deferring:
    """A bot of a user's own, which holds a loaded agent."""

    def __init__(self, base):
        self.base = base

    def act(self, view):
        return self.base.act(view)


def holding_loaded_agents():
    """Give a pool and some env specs, each of which holds loaded agents in a place that is not a pool's member."""
    bases = ("random", "greedy", "champion", "search:2", first_legal)
    pool = coin_envs.OpponentPool([Deferring(coin_envs.load_agent(base, MINI)) for base in bases])
    opponents = (first_legal, coin_envs.load_agent("champion", MINI))
    return pool, [gym.make(MINI, opponent=opponent).spec for opponent in opponents]


class FirstPrediction:
    def predict(self, observation, action_masks):
        return int(action_masks.argmax()), None


class Leaning(coin_envs.Policy):
    """Names no observation mode, and plays differently in each."""

    def decide(self, observations, action_masks, memory):
        return action_masks * (0.01 + observations.reshape(len(action_masks), -1)[:, -11:]), memory


class Restless(coin_envs.Policy):
    """Avoids the actions that it has favoured so far in this game."""

    observation = "present"
    memory_size = 11

    def decide(self, observations, action_masks, memory):
        weights = action_masks * np.exp(-3 * memory)
        probabilities = weights / weights.sum(axis=1, keepdims=True)
        return probabilities, memory + probabilities
