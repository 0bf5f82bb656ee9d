"""Turns any agent spec into an agent."""

import copy
import os
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np

from ..core.batch_record import UNLIMITED
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..registry import make_game
from ..utils import checks, files, formats
from ..utils.agent_paths import SUFFIX, ZIP_SUFFIX, suffix_by_content, with_implied_suffix
from ..utils.specs import PYTHON_PREFIX, imports_code
from .agent import Agent, AgentSource
from .bots import GAME_BOTS, BotAgent, RandomAgent
from .policy import Policy, UserPolicyAgent
from .pool_agent import KIND as POOL_KIND
from .python_spec import import_spec
from .search.policy_search import PolicySearchAgent
from .search.tree_search import DEFAULT_BUDGET, MAX_BUDGET, TreeSearchAgent
from .user_code import FunctionAgent, PredictAgent, ViewAgent

SHIPPED = {"champion": "champions", "grandmaster": "grandmasters", "bayes": "bayes"}
"""The trained agents in the package, the weakest first.

Each has a folder beside this file, with a file for each id that it plays.
"""
BUILT_IN = ("random", "greedy", "cautious", "search", "search:N", *SHIPPED)


class ShippedAgent(Agent):
    """One of the `SHIPPED` agents before its game is known. `bind` reads that id's file, and returns its agent."""

    gives_probabilities = True
    names_observation = True

    def __init__(self, spec: str) -> None:
        super().__init__(spec)
        self.spec = spec

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles from earlier releases have no `spec`, so the name serves as one.
        vars(self).update({"spec": state["name"]} | state)

    def bind(self, game: Game) -> Agent:
        path = shipped_file(self.spec, game.id)
        if not path.is_file():
            raise ValueError(f"{game.id} has no {self.spec}")
        agent = _from_path(str(path), self.name)
        agent.deterministic |= self.deterministic
        return agent.bind(game)

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        self.bind(games.game).play(games, rows, seat, limit)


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

    Args:
        spec: Any spec that `docs/agents.md` lists.
        id: The env id.
        seed: Fixes the draws of its `predict`. In an env, the agent follows the env's seed instead.
        observation: Its observation mode, unless its file or class names one.
        deterministic: Whether a network always takes its likeliest action.
        **rule_options: The game's rule options.

    Returns:
        The agent, which is itself a spec. Networks and the bots have `predict`, `probabilities` and `decide`, and a
        network with a value head has `value`.
    """
    game = make_game(id, observation, **rule_options)
    agent = read_agent(spec)
    if observation:
        agent = agent.with_observation(observation)
    agent = agent_for(agent, game, deterministic=deterministic)
    agent.observation = agent.game.observation
    agent.rng = np.random.default_rng(checks.seed_or_entropy(seed))
    return agent


def agent_for(spec: Any, game: Game, *, in_game_mode: bool = False, deterministic: bool = False) -> Agent:
    """Read a spec, and bind its agent to a game.

    Args:
        spec: Any spec that `docs/agents.md` lists.
        game: The rules to play.
        in_game_mode: Whether an agent with no observation mode takes the game's, if that fits.
        deterministic: Whether a network always takes its likeliest action.

    Returns:
        A copy of the agent that is ready to play.
    """
    agent = read_agent(spec)
    if in_game_mode:
        agent = agent.in_mode_of(game)
    agent = agent.bind(game)
    agent.deterministic |= checks.flag("deterministic", deterministic)
    return agent


def read_agent(spec: Any) -> Agent:
    """The agent that a spec names, not yet bound to a game.

    Args:
        spec: Any spec that `docs/agents.md` lists.

    Returns:
        The agent. If the spec is one already, that very object.
    """
    if isinstance(spec, Agent):
        return spec
    if isinstance(spec, AgentSource):
        return spec.to_agent()
    if isinstance(spec, str):
        return _built_in(spec) or _from_path(spec)
    if isinstance(spec, os.PathLike):
        return _from_path(os.fsdecode(spec))
    if not isinstance(spec, type):
        if callable(getattr(spec, "decide", None)) and (isinstance(spec, Policy) or not _has_other_interface(spec)):
            return UserPolicyAgent(spec)
        if is_sb3(spec):
            from .interop.sb3_model import read_model

            return read_model(spec.predict.__self__)
        if callable(getattr(spec, "predict", None)):
            return PredictAgent(spec)
        if callable(getattr(spec, "act", None)):
            return ViewAgent(spec)
        if is_plain_module(spec):
            from .interop.torch_spec import read_module

            return read_module(spec)
        if callable(spec):
            return FunctionAgent(spec)
    raise ValueError(
        f"an agent must be one of {', '.join(BUILT_IN)}; a path; a pool; a Policy; a torch module; a function"
        f" (obs, mask); or an object with predict or act; not {checks.shown(spec)}"
    )


def is_fixed(spec: Any) -> bool:
    """Whether a spec means the same agent whenever this process reads it, as a built-in or `python:` spec does.

    Args:
        spec: Any agent spec.

    Returns:
        False for anything that names a file, and for a live object other than one of our agents.
    """
    if not isinstance(spec, str):
        return isinstance(spec, Agent)
    player = re.sub(r"^search:\d+:?", "", spec.lower())
    return player in ("", *BUILT_IN) or imports_code(spec)


def is_sb3(spec: Any) -> bool:
    """Whether this is a Stable-Baselines3 model or policy, or stands in for one as `torch.compile`'s wrapper does.

    Args:
        spec: Any object.

    Returns:
        True if its `predict` is a method of one.
    """
    algorithms = sys.modules.get("stable_baselines3.common.base_class")
    owner = getattr(getattr(spec, "predict", None), "__self__", None)
    return algorithms is not None and isinstance(owner, algorithms.BaseAlgorithm | algorithms.BasePolicy)


def is_plain_module(spec: Any) -> bool:
    """Whether this is a torch module, and not an SB3 policy."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(spec, torch.nn.Module) and not is_sb3(spec)


def _has_other_interface(spec: Any) -> bool:
    """Whether an object is callable or has `predict` or `act`. Its `decide`, if any, may then mean something else."""
    return callable(spec) or any(callable(getattr(spec, name, None)) for name in ("predict", "act"))


def _built_in(spec: str) -> Agent | None:
    """Return the agent that a built-in or `python:` spec names, or None for any other text."""
    name = spec.lower()
    if name == "random":
        return RandomAgent(name)
    if name in GAME_BOTS:
        return BotAgent(name)
    if name == "search":
        return TreeSearchAgent(name, DEFAULT_BUDGET)
    if name in SHIPPED:
        return ShippedAgent(name)
    if name.startswith(PYTHON_PREFIX):
        return _from_python(spec)
    if name.startswith("search:"):
        _, budget, *guide_spec = spec.split(":", 2)
        if not (budget.isascii() and budget.isdigit() and len(budget) < 20):
            raise ValueError(f"in search:N, N must be a whole number from 1 to {MAX_BUDGET:,}, not {budget!r}")
        checks.whole_number("the search budget", int(budget), 1, MAX_BUDGET)
        if not guide_spec:
            return TreeSearchAgent(name, int(budget))
        guide = None if guide_spec[0].lower().startswith("search:") else read_agent(guide_spec[0])
        if guide is None or not guide.gives_probabilities:
            raise ValueError(
                "in search:N:AGENT, the agent must give action probabilities, as a bot, a network or a Policy does;"
                f" {checks.shown(guide_spec[0])} does not"
            )
        return PolicySearchAgent(f"search:{budget}:{guide.name}", int(budget), guide)
    return None


def _from_python(spec: str) -> Agent:
    found = import_spec(spec)
    with formats.errors_naming(spec):
        if imports_code(found):
            raise ValueError("its value is itself a python: spec; give that spec directly")
        agent = copy.copy(read_agent(found))
    if not isinstance(agent, ShippedAgent):
        agent.name = spec[: checks.MAX_NAME_LENGTH]
    return agent


def _from_path(text: str, name: str | None = None) -> Agent:
    path = with_implied_suffix(text)
    # os.path is used here because Path's methods raise an error for a name that is too long.
    if not text or not os.path.exists(path):  # noqa: PTH110
        hint = checks.suggestion(text, BUILT_IN)
        raise ValueError(
            f"there is no agent {checks.shown(text)}{hint}: give one of"
            f" {', '.join(BUILT_IN)}; python:MODULE:NAME; or the path of a run folder, a .safetensors or .onnx file,"
            " or an SB3 .zip"
        )
    if path.is_dir():
        from ..utils.run_folder import RunFolder  # It imports pydantic, which is slow and which bots don't need.

        best = RunFolder(path).best
        if not best.is_file():
            raise ValueError(f"{path}: not a run folder, or one with no agent yet: it has no {best.name}")
        path = best
    return _from_file(path, name or text)


def _from_file(path: Path, name: str) -> Agent:
    # The readers are imported here, so that an env whose opponent is a bot starts without them.
    from .interop import onnx_file, sb3_zip

    data = files.read_bytes(path, files.MAX_AGENT_BYTES, "an agent")
    readers = {ZIP_SUFFIX: sb3_zip.parse_zip, SUFFIX: _parse_safetensors, onnx_file.SUFFIX: onnx_file.parse_onnx}
    with formats.errors_naming(path):
        # The content decides. The suffix counts only for a damaged file, so that the right reader reports the damage.
        suffix = suffix_by_content(data) or path.suffix.lower()
        if suffix not in readers:
            raise ValueError("not a whole safetensors file, ONNX file or Stable-Baselines3 zip")
        return readers[suffix](data, name)


def _parse_safetensors(data: bytes, name: str) -> Agent:
    from . import pool_format
    from .networks import file_format, kinds

    tensors, metadata = file_format.decode(data)
    if metadata.architecture.get("kind") == POOL_KIND:
        return pool_format.decode(tensors, metadata, name, _parse_network)
    return kinds.stored_agent(tensors, metadata, name)


def _parse_network(data: bytes, name: str) -> Agent:
    """Return the agent in a network's file that a pool's file holds."""
    from .interop import onnx_file
    from .networks.kinds import parse_agent_file

    is_onnx = suffix_by_content(data) == onnx_file.SUFFIX
    return onnx_file.parse_onnx(data, name) if is_onnx else parse_agent_file(data, name)
