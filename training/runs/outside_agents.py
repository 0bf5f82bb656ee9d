"""The agents that a run needs from outside. Its folder keeps copies, so that it resumes after they have gone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from coin_envs.utils.agent_paths import SUFFIX

from ..settings.agents import check_start, load_opponent, load_start
from ..settings.config import Config
from .folder import RunFolder


@dataclass(frozen=True)
class OutsideAgents:
    bots: dict[str, Any]
    agents: list[Any]
    """Those of `league.agents`."""
    eval_opponent: Any
    start: Any
    """That of `init`, or None."""

    @classmethod
    def load(cls, config: Config, folder: RunFolder | None = None) -> Self:
        """Load them all, from the folder's copies where it has them."""
        kept = {role: str(path.absolute()) for role, path in _paths(config, folder).items() if path.exists()}
        start = None
        if config.init is not None and not (folder and folder.checkpoint.exists()):
            start = load_opponent(config, kept["init"]) if "init" in kept else load_start(config)
            check_start(config, start)
        return cls(
            {spec: load_opponent(config, spec) for spec in config.league.bots},
            [load_opponent(config, kept.get(number, spec)) for number, spec in enumerate(config.league.agents)],
            load_opponent(config, kept.get("eval", config.eval_opponent)),
            start,
        )

    def keep(self, config: Config, folder: RunFolder) -> None:
        agents: dict[str | int, Any] = {"init": self.start, "eval": self.eval_opponent}
        agents.update(enumerate(self.agents))
        for role, path in _paths(config, folder).items():
            if agents[role] is not None and agents[role].kind is not None and not path.exists():
                agents[role].save(path)

    def for_league(self) -> dict[str, Any]:
        named = {f"bot {spec}": bot for spec, bot in self.bots.items()}
        return named | {f"agent {number}": agent for number, agent in enumerate(self.agents)}


def _paths(config: Config, folder: RunFolder | None) -> dict[str | int, Path]:
    if folder is None:
        return {}
    roles: list[str | int] = ["eval", *range(len(config.league.agents))]
    return {"init": folder.start} | {role: folder.opponents / f"{role}{SUFFIX}" for role in roles}
