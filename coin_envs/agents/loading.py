"""Turns any agent spec into an agent."""

import copy
import os
from pathlib import Path
from typing import Any

import numpy as np

from ..core.game import Game
from ..registry import make_game
from ..utils import checks
from ..utils.files import user_path
from .adapters import ActorCriticAgent, FunctionAgent, PredictAgent, ViewAgent
from .agent import Agent
from .bots import CautiousAgent, GreedyAgent, RandomAgent
from .network_agent import NetworkAgent
from .search import DEFAULT_BUDGET, MAX_BUDGET, SearchAgent

BUILT_IN = ("random", "greedy", "cautious", "search", "search:N", "champion")
BEST_AGENT = "best.safetensors"
SNAPSHOTS = "snapshots"
CHAMPIONS = Path(__file__).with_name("champions")


def load_agent(
    spec: Any,
    id: str,
    seed: int | None = None,
    observation: str | None = None,
    deterministic: bool = False,
    **rule_options: Any,
) -> Agent:
    """An agent for an id, from any spec that `docs/agents.md` lists.

    `seed` fixes its `predict`. `observation` is its mode, unless its file names one.
    """
    game = make_game(id, observation, **rule_options)
    agent = copy.copy(read_agent(spec, game))
    if observation is not None and getattr(agent, "origin", None) is None:
        agent.observation = observation
    if observation is not None and isinstance(agent, SearchAgent) and agent.guide is not None:
        agent.guide = copy.copy(agent.guide)
        agent.guide.observation = agent.guide.origin.observation if agent.guide.origin else observation
    agent.deterministic |= checks.flag("deterministic", deterministic)
    agent.rng = np.random.default_rng(checks.seed_or_entropy(seed))
    return agent.bind(game)


def agent_for(spec: Any, game: Game) -> Agent:
    return read_agent(spec, game).bind(game)


def agent_in_mode(spec: Any, game: Game, deterministic: bool = False) -> Agent:
    """An agent in the game's observation mode, unless its file names another or it was loaded with one."""
    observation = None if isinstance(spec, Agent) else game.observation
    return load_agent(spec, game.id, None, observation, deterministic, **game.options)


def freeze(spec: Any) -> Agent | str:
    """A spec that won't change, and needs no file of the user's. Champions stay names until there is a game."""
    if isinstance(spec, str) and spec.lower().rsplit(":", 1)[-1] == "champion":
        return spec
    return read_agent(spec, None).frozen()


def read_agent(spec: Any, game: Game | None) -> Agent:
    """The agent that a spec names, not yet bound to a game. Only a champion needs `game`."""
    if isinstance(spec, Agent):
        return spec
    if isinstance(spec, str):
        return _built_in(spec, game) or _from_path(spec)
    if isinstance(spec, os.PathLike):
        return _from_path(os.fsdecode(spec))
    if not isinstance(spec, type):
        if callable(getattr(spec, "predict", None)):
            from . import sb3

            if not sb3.is_actor_critic(spec):
                return PredictAgent(spec)
            return sb3.copy_model(spec) if sb3.is_plain_mlp(spec) else ActorCriticAgent(spec).frozen()
        if callable(getattr(spec, "act", None)):
            return ViewAgent(spec)
        if callable(spec):
            return FunctionAgent(spec)
    raise ValueError(
        f"an agent must be one of {', '.join(BUILT_IN)}; a path; a function (obs, mask); or an object with predict or"
        f" act; not {checks.shown(spec)}"
    )


def _built_in(spec: str, game: Game | None) -> Agent | None:
    name = spec.lower()
    if name == "random":
        return RandomAgent(name)
    if name == "greedy":
        return GreedyAgent(name)
    if name == "cautious":
        return CautiousAgent(name)
    if name == "search":
        return SearchAgent(name, DEFAULT_BUDGET)
    if name == "champion":
        assert game is not None
        return _from_path(str(CHAMPIONS / f"{game.id}.safetensors"), name)
    if name.startswith("search:"):
        _, budget, *guide_spec = spec.split(":", 2)
        if not (budget.isascii() and budget.isdigit() and len(budget) < 20):
            raise ValueError(f"in search:N, N must be a whole number from 1 to {MAX_BUDGET:,}, not {budget!r}")
        if not guide_spec:
            return SearchAgent(name, int(budget))
        if guide_spec[0].lower().startswith("search:"):
            raise ValueError("in search:N:AGENT, the agent must be a network, and not another search")
        guide = read_agent(guide_spec[0], game)
        if not isinstance(guide, NetworkAgent):
            raise ValueError(f"in search:N:AGENT, the agent must be a network, and {guide.name!r} is not")
        return SearchAgent(f"search:{budget}:{guide.name}", int(budget), guide)
    return None


def _from_path(text: str, name: str | None = None) -> Agent:
    # The readers import pydantic, which an env that faces a bot has no need to wait for.
    from . import agent_file, sb3

    name, path = name or text, user_path(text)
    if not os.path.exists(path) and os.path.isfile(f"{path}.zip"):  # noqa: PTH110, PTH113 (Path's raise on long names)
        path = Path(f"{path}.zip")  # As SB3's `save` names it
    if not text or not os.path.exists(path):  # noqa: PTH110
        raise ValueError(
            f"there is no agent {checks.shown(text)}{checks.suggestion(text, BUILT_IN)}: give one of"
            f" {', '.join(BUILT_IN)}; or the path of a run folder, a .safetensors file or an SB3 .zip"
        )
    if path.is_dir():
        if not (path / BEST_AGENT).is_file():
            raise ValueError(f"{path}: not a run folder, or one with no agent yet: it has no {BEST_AGENT}")
        path /= BEST_AGENT
    return sb3.read_zip(path, name) if path.suffix.lower() == ".zip" else agent_file.read_agent_file(path, name)
