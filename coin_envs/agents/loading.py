"""Turns any spec into an agent: `read_spec` gives its blueprint, from which `build` makes an agent for a game."""

import copy
import functools
import os
import re
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..compat import old_names_in
from ..core.game import Game
from ..registry import make_game
from ..utils import checks, files, formats
from ..utils.agent_paths import ONNX_SUFFIX, SUFFIX, ZIP_SUFFIX, suffix_by_content, with_implied_suffix
from ..utils.specs import PYTHON_PREFIX, import_object, imports_code
from .agent import Agent
from .blueprint import Blueprint
from .bots import GAME_BOTS, BotAgent
from .interop.forks import make_forks_safe_for_torch
from .interop.library_internals import is_network_module, is_sb3
from .policy import Policy, UserPolicyAgent, blueprint_of_code, name_of
from .pool_agent import PoolAgent
from .search.policy_search import PolicySearchAgent
from .search.tree_search import DEFAULT_BUDGET, MAX_BUDGET, TreeSearchAgent
from .text_agent import TextAgent, TextPlayer
from .user_code import FunctionAgent, PredictAgent, ViewAgent, predict_blueprint

__getattr__ = old_names_in(__name__)

SHIPPED = {"champion": "champions", "grandmaster": "grandmasters", "bayes": "bayes"}
"""The trained agents in the package, the weakest first.

Each has a folder beside this file, with a file for each id that it plays.
"""
BUILT_IN = ("random", "greedy", "cautious", "search", "search:N", *SHIPPED)


def shipped_file(name: str, id: str) -> Path:
    """Return the path of a shipped agent's file for an id. The file need not exist."""
    return Path(__file__).with_name(SHIPPED[name]) / f"{id}{SUFFIX}"


def load_agent(
    spec: Any,
    id: str,
    seed: int | None = None,
    observation: str | None = None,
    deterministic: bool = False,
    **rule_options: Any,
) -> Agent:
    """Load an agent for an id.

    Networks and the bots have `predict`, `probabilities` and `decide`, and a network with a value head has `value`.

    Args:
        spec: Any spec that `docs/agents.md` lists.
        seed: Fixes the draws of its `predict`. In an env, the agent follows the env's seed instead.
        observation: Its observation mode, unless its file or class names one.
        deterministic: Whether a network always takes its likeliest action.
    """
    game = make_game(id, observation, **rule_options)
    if observation and not (isinstance(spec, Agent) and spec.observation == observation):
        spec = read_spec(spec).in_mode(game.observation)
    agent = agent_for(spec, game, deterministic=deterministic)
    agent.rng = np.random.default_rng(checks.seed_or_entropy(seed))
    return agent


def agent_for(spec: Any, game: Game, *, in_game_mode: bool = False, deterministic: bool = False) -> Agent:
    """Make a new agent for a game. With `in_game_mode`, one with no observation mode takes the game's if it fits."""
    if isinstance(spec, Agent) and spec.game.key == game.key:
        agent = copy.copy(spec)
    else:
        blueprint = read_spec(spec)
        agent = build(blueprint.in_mode_of(game) if in_game_mode else blueprint, game)
        if agent.other_rules:
            warnings.warn(f"{agent.name} {agent.other_rules}", checks.ResultWarning, stacklevel=3)
    agent.deterministic |= checks.flag("deterministic", deterministic)
    return agent


def build(blueprint: Blueprint, game: Game) -> Agent:
    """Make the agent that a blueprint describes, or raise ValueError if it doesn't fit the game."""
    if blueprint.rollouts:
        # A deterministic guide would propose only one action.
        return PolicySearchAgent(blueprint, build(replace(blueprint, rollouts=0, deterministic=False), game))
    return _BUILDERS[blueprint.kind](blueprint, game)


def _build_default(blueprint: Blueprint, game: Game) -> Agent:
    return BotAgent(replace(blueprint, kind="bot", content=game.default_opponent, name=game.default_opponent), game)


def _build_shipped(blueprint: Blueprint, game: Game) -> Agent:
    path = shipped_file(blueprint.content, game.id)
    if not path.is_file():
        raise ValueError(f"{game.id} has no {blueprint.content}")
    return build(replace(_read_file(path, blueprint.name), deterministic=blueprint.deterministic), game)


def _build_pool(blueprint: Blueprint, game: Game) -> Agent:
    members, weights = zip(*(pair for pair in blueprint.content if pair[1]), strict=True)
    if blueprint.observation is not None:
        members = tuple(member.in_mode_of(blueprint.own_view(game)) for member in members)
    with formats.errors_naming(blueprint.name):
        return PoolAgent(blueprint, game, [build(member, game) for member in members], weights)


def _build_network(blueprint: Blueprint, game: Game) -> Agent:
    from .networks.agent import NetworkAgent  # An env whose opponent is a bot starts without the networks' code.

    return NetworkAgent(blueprint, game)


_BUILDERS: dict[str, Callable[[Blueprint, Game], Agent]] = {
    "bot": BotAgent,
    "default": _build_default,
    "search": TreeSearchAgent,
    "shipped": _build_shipped,
    "pool": _build_pool,
    **dict.fromkeys(("network", "onnx", "module", "sb3", "sb3 lstm"), _build_network),
    "policy": UserPolicyAgent,
    "function": FunctionAgent,
    "predict": PredictAgent,
    "act": ViewAgent,
    "text": TextPlayer,
}


def read_spec(spec: Any) -> Blueprint:
    """Read any spec that `docs/agents.md` lists."""
    blueprint = read_by_type(spec)
    if sys.modules.get("torch"):
        make_forks_safe_for_torch()
    return blueprint


@functools.singledispatch
def read_by_type(spec: Any) -> Blueprint:
    """The table of types. This fallback has those of other libraries, which may not be imported, and duck typing."""
    if is_sb3(spec):
        from .interop.sb3_model import read_model

        return read_model(spec)
    if is_network_module(spec):
        from .interop.torch_network import read_module

        return read_module(spec)
    if not isinstance(spec, type):
        if callable(getattr(spec, "predict", None)):
            return predict_blueprint(spec)
        if callable(getattr(spec, "act", None)):
            return Blueprint("act", spec, name_of(spec))
        if callable(spec):
            return Blueprint("function", spec, name_of(spec))
        if callable(getattr(spec, "decide", None)):
            return blueprint_of_code("policy", spec)
    raise ValueError(
        f"an agent must be one of {', '.join(BUILT_IN)}; a path; a pool; a Policy; a torch module; a function"
        f" (obs, mask); or an object with predict or act; not {checks.shown(spec)}"
    )


read_by_type.register(Blueprint, lambda blueprint: blueprint)
read_by_type.register(Agent, lambda agent: agent.blueprint)
read_by_type.register(Policy, lambda policy: blueprint_of_code("policy", policy))
read_by_type.register(TextAgent, lambda agent: Blueprint("text", agent.reply, agent.name))
read_by_type.register(os.PathLike, lambda path: _read_path(os.fsdecode(path)))


@read_by_type.register(str)
def _read_text(spec: str) -> Blueprint:
    name = spec.lower()
    if name in ("random", *GAME_BOTS):
        return Blueprint("bot", name, name)
    if name == "search":
        return Blueprint("search", DEFAULT_BUDGET, name)
    if name in SHIPPED:
        return Blueprint("shipped", name, name)
    if name.startswith(PYTHON_PREFIX):
        return _read_python(spec)
    if name.startswith("search:"):
        return _read_search(spec)
    return _read_path(spec)


def is_fixed(spec: Any) -> bool:
    """Whether a spec means the same agent whenever this process reads it, unlike a file or a live model."""
    if not isinstance(spec, str):
        return isinstance(spec, Agent)
    player = re.sub(r"^search:\d+:?", "", spec.lower())
    return player in ("", *BUILT_IN) or imports_code(spec)


def _read_search(spec: str) -> Blueprint:
    _, budget, *guide_spec = spec.split(":", 2)
    if not (budget.isascii() and budget.isdigit() and len(budget) < 20):
        raise ValueError(f"in search:N, N must be a whole number from 1 to {MAX_BUDGET:,}, not {budget!r}")
    checks.whole_number("the search budget", int(budget), 1, MAX_BUDGET)
    if not guide_spec:
        return Blueprint("search", int(budget), spec.lower())
    guide = None if guide_spec[0].lower().startswith("search:") else _read_text(guide_spec[0])
    if guide is None or guide.rollouts or guide.kind == "search":
        raise ValueError(
            "in search:N:AGENT, the agent must give action probabilities, as a bot, a network or a Policy does;"
            f" {checks.shown(guide_spec[0])} does not"
        )
    return replace(guide, name=f"search:{budget}:{guide.name}", rollouts=int(budget))


def _read_python(spec: str) -> Blueprint:
    """Read the object that `python:MODULE:NAME` names. A class is called with no arguments."""
    found = import_object(spec)
    try:
        found = found() if isinstance(found, type) else found
    except Exception as error:
        raise ValueError(f"{spec}: {found.__name__}() raised {type(error).__name__}: {error}") from error
    with formats.errors_naming(spec):
        if imports_code(found):
            raise ValueError("its value is itself a python: spec; give that spec directly")
        return replace(read_by_type(found), name=spec[: checks.MAX_NAME_LENGTH])


def _read_path(text: str) -> Blueprint:
    path = with_implied_suffix(text)
    # os.path is used here because Path's methods raise an error for a name that is too long.
    if not text or not os.path.exists(path):  # noqa: PTH110
        raise ValueError(
            f"there is no agent {checks.shown(text)}{checks.suggestion(text, BUILT_IN)}: give one of"
            f" {', '.join(BUILT_IN)}; python:MODULE:NAME; or the path of a run folder, a .safetensors or .onnx file,"
            " or an SB3 .zip"
        )
    if path.is_dir():
        from ..utils.run_folder import RunFolder  # It imports pydantic, which is slow and which bots don't need.

        best = RunFolder(path).best
        if not best.is_file():
            raise ValueError(f"{path}: not a run folder, or one with no agent yet: it has no {best.name}")
        path = best
    return _read_file(path, text)


def _read_file(path: Path, name: str) -> Blueprint:
    # The readers are imported here, so that an env whose opponent is a bot starts without them.
    from .interop import onnx_file, sb3_zip

    data = files.read_bytes(path, files.MAX_AGENT_BYTES, "an agent")
    readers = {ZIP_SUFFIX: sb3_zip.read_zip, SUFFIX: _read_safetensors, ONNX_SUFFIX: onnx_file.read_onnx}
    with formats.errors_naming(path):
        # The content decides. The suffix counts only for a damaged file, so that the right reader reports the damage.
        suffix = suffix_by_content(data) or path.suffix.lower()
        if suffix not in readers:
            raise ValueError("not a whole safetensors file, ONNX file or Stable-Baselines3 zip")
        return readers[suffix](data, name)


def _read_safetensors(data: bytes, name: str) -> Blueprint:
    from . import pool_format
    from .networks import file_format

    tensors, metadata = file_format.decode(data)
    if metadata.architecture.get("kind") == "pool":
        return pool_format.decode(tensors, metadata, name)
    return file_format.stored_network(tensors, metadata, name)
