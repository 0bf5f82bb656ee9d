"""Gymnasium environments for two coin board games. Importing this registers their ids."""

import importlib
from typing import TYPE_CHECKING, Any

from .agents.interop.forks import make_forks_safe_for_torch
from .compat import serve_old_names
from .registry import IDS, id_in_any_case, register_game, register_installed_games, registered_ids
from .utils.specs import refuse_code
from .version import __version__

if TYPE_CHECKING:
    from .agents.agent import Agent, AgentError
    from .agents.loading import load_agent
    from .agents.networks.entities import entity_features
    from .agents.networks.kinds import network_agent
    from .agents.policy import Policy
    from .agents.pool import OpponentPool
    from .agents.saving import save_agent
    from .agents.text_agent import TextAgent
    from .core.position import View
    from .envs.batch import Batch, Step, make_batch
    from .envs.checker import check_game
    from .envs.common import aec_env
    from .envs.description import describe
    from .envs.self_play import SelfPlay
    from .envs.text import text_env
    from .evaluation.comparisons import compare
    from .evaluation.exploitability.equilibria import equilibrium
    from .evaluation.exploitability.methods import exploitability
    from .evaluation.matches import evaluate
    from .evaluation.tournaments import tournament
    from .records.wrapper import RecordGames

# The module of each public name. They are imported on first use, so that registering the ids doesn't import Numba.
_HOMES = {
    "Agent": "agents.agent",
    "AgentError": "agents.agent",
    "Batch": "envs.batch",
    "Step": "envs.batch",
    "make_batch": "envs.batch",
    "OpponentPool": "agents.pool",
    "Policy": "agents.policy",
    "RecordGames": "records.wrapper",
    "SelfPlay": "envs.self_play",
    "TextAgent": "agents.text_agent",
    "View": "core.position",
    "compare": "evaluation.comparisons",
    "aec_env": "envs.common",
    "check_game": "envs.checker",
    "describe": "envs.description",
    "entity_features": "agents.networks.entities",
    "equilibrium": "evaluation.exploitability.equilibria",
    "evaluate": "evaluation.matches",
    "exploitability": "evaluation.exploitability.methods",
    "load_agent": "agents.loading",
    "network_agent": "agents.networks.kinds",
    "save_agent": "agents.saving",
    "text_env": "envs.text",
    "tournament": "evaluation.tournaments",
}

__all__ = [
    "IDS",
    "Agent",
    "AgentError",
    "Batch",
    "OpponentPool",
    "Policy",
    "RecordGames",
    "SelfPlay",
    "Step",
    "TextAgent",
    "View",
    "__version__",
    "aec_env",
    "check_game",
    "compare",
    "describe",
    "entity_features",
    "equilibrium",
    "evaluate",
    "exploitability",
    "id_in_any_case",
    "load_agent",
    "make_batch",
    "network_agent",
    "refuse_code",
    "register_game",
    "registered_ids",
    "save_agent",
    "text_env",
    "tournament",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__


register_installed_games()
serve_old_names()
make_forks_safe_for_torch()
