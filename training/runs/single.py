"""Starting and resuming runs."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback

from coin_envs.agents.agent import Agent
from coin_envs.agents.agent_file import write_agent
from coin_envs.agents.loading import agent_for
from coin_envs.agents.network_agent import NetworkAgent
from coin_envs.registry import make_game
from coin_envs.utils import checks
from coin_envs.utils.files import StrPath, user_path

from ..settings.config import Config, load_config
from .checkpoint import Point
from .folder import RunFolder
from .progress import ProgressBar, torch_threads
from .trainer import Trainer, says_stop


@dataclass(frozen=True)
class Run:
    """A run folder, and its best agent's score against `greedy` on fresh games. It is itself a path, and so a spec."""

    folder: Path
    id: str
    options: dict[str, Any]
    """The rule options that differ from the id's own."""
    seed: int
    steps: int
    finished: bool
    """False if a callback stopped it; it can then be resumed."""
    seconds: float
    best_steps: int
    games: int
    score: float
    low: float
    high: float

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    preset_or_file: StrPath,
    out: StrPath | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    callback: Any = None,
    *,
    progress_bar: bool = True,
) -> Run:
    """Train an agent in a new folder: `out`, or else one under `runs/`.

    `callback` is an SB3 callback, a list of them, or a function that takes each snapshot's `steps`, `score`, `low` and
    `high` as one object. Any of them stops the run by returning False.
    """
    config = load_config(preset_or_file, overrides, seed)
    agents, callbacks = league_agents(config), _sort_callbacks(callback)
    folder = lay_out(folder_for(preset_or_file, out), config, agents)
    return continue_run(folder, config, agents, progress_bar, *callbacks)


def resume(folder: StrPath, callback: Any = None, *, progress_bar: bool = True) -> Run:
    """Take a run on from its last checkpoint. A finished run is only scored again."""
    run_folder, callbacks = RunFolder(folder), _sort_callbacks(callback)
    config = run_folder.read_config()
    return continue_run(run_folder, config, kept_agents(run_folder, config), progress_bar, *callbacks)


def kept_agents(folder: RunFolder, config: Config) -> list[Agent]:
    """`league.agents`, from the run's own copies where it has them."""
    folder.read_summary()  # Refuses a newer format before anything is written
    copies = [folder.opponent(number) for number in range(len(config.league.agents))]
    specs = [copy if copy.exists() else spec for copy, spec in zip(copies, config.league.agents, strict=True)]
    return [agent_for(spec, config.game()) for spec in specs]


def league_agents(config: Config) -> list[Agent]:
    """Load `league.agents`, and check `league.bots`, before any folder is made."""
    for spec in config.league.bots:
        agent_for(spec, config.game())
    return [agent_for(spec, config.game()) for spec in config.league.agents]


def folder_for(preset_or_file: StrPath, out: StrPath | None) -> Path:
    if out is not None and not isinstance(out, str | os.PathLike):
        raise ValueError(f"out must be a folder's path, not {checks.shown(out)}")
    return RunFolder.unused(Path(preset_or_file).stem.lower()) if out is None else user_path(out)


def lay_out(path: Path, config: Config, agents: Sequence[Agent]) -> RunFolder:
    """Make the folder of a run that has taken no step yet."""
    folder = RunFolder(path)
    folder.check_free()
    with folder.locked():
        folder.check_free()  # Another run may have come and gone before the lock was ours
        folder.write_config(config)
        _keep_agents(folder, agents)
    return folder


def _keep_agents(folder: RunFolder, agents: Sequence[Agent]) -> None:
    for number, agent in enumerate(agents):
        if isinstance(agent, NetworkAgent) and not folder.opponent(number).exists():
            write_agent(folder.opponent(number), agent)


def continue_run(
    folder: RunFolder,
    config: Config,
    agents: Sequence[Agent],
    progress_bar: bool,
    callbacks: Sequence[BaseCallback] = (),
    on_snapshot: Callable[[Point], object] | None = None,
) -> Run:
    with folder.locked():
        _keep_agents(folder, agents)  # A kill may have cut `lay_out` short
        if not folder.summary.exists():
            folder.write_summary(config, finished=False)
        return _train(folder, config, agents, progress_bar, callbacks, on_snapshot)


def _train(
    folder: RunFolder,
    config: Config,
    agents: Sequence[Agent],
    progress_bar: bool,
    callbacks: Sequence[BaseCallback],
    on_snapshot: Callable[[Point], object] | None,
) -> Run:
    fixed = {f"bot {spec}": agent_for(spec, config.game()) for spec in config.league.bots}
    fixed |= {f"agent {number}": agent for number, agent in enumerate(agents)}
    bar = ProgressBar(f"{config.id} seed {config.seed}", config.total_steps, progress_bar)
    with torch_threads(config.threads):
        trainer = Trainer(folder, config, fixed)
        try:
            with bar.running():
                trainer.train(bar, callbacks, on_snapshot)
            best_steps, result = trainer.choose_best()
        except KeyboardInterrupt:
            raise KeyboardInterrupt(f"go on with: coin-train resume {folder.path}") from None
    steps = trainer.progress.steps
    fields: dict[str, Any] = {
        "steps": steps,
        "finished": steps >= config.total_steps,
        "seconds": round(trainer.progress.seconds, 1),
        "best_steps": best_steps,
        **{name: getattr(result, name) for name in ("games", "score", "low", "high")},
    }
    folder.write_summary(config, **fields, curve=[point.model_dump() for point in trainer.progress.curve])
    standard = make_game(config.id).options
    options = {name: value for name, value in config.options.items() if value != standard[name]}
    return Run(folder.path, config.id, options, config.seed, **fields)


def _sort_callbacks(callback: Any) -> tuple[list[BaseCallback], Callable[[Point], object] | None]:
    """SB3's callbacks, and the function for snapshots."""
    if callback is None:
        return [], None
    listed = list(callback) if isinstance(callback, list | tuple) else [callback]
    if all(isinstance(each, BaseCallback) for each in listed):
        return listed, None
    if not callable(callback):
        raise ValueError(f"callback must be a function or SB3 callbacks, not {checks.shown(callback)}")
    try:
        inspect.signature(callback).bind(None)
    except TypeError:  # SB3's own form of function, which takes locals and globals
        return [ConvertCallback(lambda *scopes: not says_stop(callback(*scopes)))], None
    return [], callback
