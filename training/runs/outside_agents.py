"""The agents that a config names. The run folder keeps copies, so a resumed run meets the very same agents."""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import coin_envs
from coin_envs.utils import checks, files, specs
from coin_envs.utils.agent_paths import ONNX_SUFFIX, ZIP_SUFFIX, suffix_by_content
from coin_envs.utils.run_folder import RunFolder, agent_file

from ..settings.agents import load_init, load_opponent, suffix_for
from ..settings.schema import Config
from ..settings.user_objects import UserObject, names_live_agent

_INIT = "init"
_EVAL = "eval"


@dataclass(frozen=True)
class _Outsider:
    """One loaded agent, and what its copy is made from."""

    agent: Any
    player: Any
    """The agent itself; or, for `search:N:AGENT`, the agent that it searches on."""
    is_code: bool
    """Whether it came from the user's code, which the user can give again."""
    file: bytes | None
    """The player's ONNX file or zip, if our own format can't hold it."""

    @classmethod
    def load(cls, config: Config, role: str, spec: str, folder: RunFolder | None) -> Self:
        search, player_spec = specs.split_search(spec)
        if folder is not None and (copy := _path_of(folder, role)).exists():
            player_spec = str(copy.absolute())
            spec = search + player_spec
        elif names_live_agent(spec) and not isinstance(spec, UserObject):
            other_key = "league.bots" if role.startswith("bot-") else "league.agents"
            key = {_INIT: "init", _EVAL: "eval_opponent"}.get(role, other_key)
            raise ValueError(
                f"the agent {spec} was given as an object, and no file holds it: give {key!r} again in overrides"
            )
        agent: Any = load_init(config, spec) if role == _INIT else load_opponent(config, spec)
        player = agent.guide if search else agent
        is_code = isinstance(spec, UserObject) or specs.imports_code(spec)
        file = None
        if player.kind is None and player.shape is not None and not is_code:
            file = files.read_bytes(agent_file(player_spec), files.MAX_AGENT_BYTES, "an agent")
        return cls(agent, player, is_code, file)

    def save_copy(self, path: Path) -> None:
        player = self.player
        if self.file is not None:
            suffix = ZIP_SUFFIX if suffix_by_content(self.file) == ZIP_SUFFIX else ONNX_SUFFIX
            files.write_atomically(path.with_suffix(suffix), self.file)
        elif player.kind is not None or player.shape is not None:
            # A live network that can't be exported still plays. `resume` then asks for it again.
            with contextlib.suppress(*((ValueError, checks.MissingExtraError) if self.is_code else ())):
                path = path.with_suffix(suffix_for(player))
                coin_envs.save_agent(player, path, player.game.id, **player.game.options)


@dataclass(frozen=True)
class OutsideAgents:
    """The loaded agents of `league.bots`, `league.agents`, `eval_opponent` and `init`."""

    _by_role: dict[str, _Outsider]
    """A role is the name of the agent's copy in the run folder."""
    _league_roles: dict[str, str]
    """The role of each opponent, by its name in the league."""

    @classmethod
    def load(cls, config: Config, needs_init: bool, folder: RunFolder | None = None) -> Self:
        """Load the agents. When resuming, pass the run's folder, whose copies are then preferred."""
        by_role = {_INIT: config.init} if needs_init and config.init is not None else {}
        league_roles = {}
        for index, spec in enumerate(config.league.bots):
            by_role[f"bot-{index}"] = spec
            league_roles[f"bot {spec}"] = f"bot-{index}"
        for index, spec in enumerate(config.league.agents):
            by_role[str(index)] = spec
            league_roles[f"agent {index}"] = str(index)
        by_role[_EVAL] = config.eval_opponent
        return cls({role: _Outsider.load(config, role, spec, folder) for role, spec in by_role.items()}, league_roles)

    @property
    def init(self) -> Any:
        """None if the run starts from new weights, from a checkpoint, or from a stage that isn't trained yet."""
        return self._by_role[_INIT].agent if _INIT in self._by_role else None

    @property
    def eval_opponent(self) -> Any:
        return self._by_role[_EVAL].agent

    def for_league(self) -> dict[str, Any]:
        return {name: self._by_role[role].agent for name, role in self._league_roles.items()}

    def starting_from(self, config: Config, stage: RunFolder) -> Self:
        """Take the agent of an earlier stage as `init`."""
        init = _Outsider.load(config, _INIT, str(stage.path.absolute()), None)
        return replace(self, _by_role=self._by_role | {_INIT: init})

    def save_copies(self, folder: RunFolder) -> None:
        """Copy into the folder each agent that a file can hold, unless its copy is there already."""
        for role, outsider in self._by_role.items():
            if not (path := _path_of(folder, role)).exists():
                outsider.save_copy(path)


def _path_of(folder: RunFolder, role: str) -> Path:
    return folder.init if role == _INIT else folder.opponent(role)
