"""Who takes part in a tournament or a comparison, and under what names."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..agents.agent import Agent
from ..agents.loading import BUILT_IN
from ..utils import checks
from ..utils.agent_paths import SUFFIX
from ..utils.files import user_path
from ..utils.limits import MAX_AGENTS
from .arena import Arena

if TYPE_CHECKING:
    from ..utils.run_folder import RunFolder


@dataclass(frozen=True)
class Entry:
    """An agent's spec, and a name to replace its own or None. A snapshot also has its run's name and its step."""

    spec: Any
    name: str | None
    run: str | None = None
    step: int | None = None


def list_entries(agents: Any, snapshots: bool, max_snapshots: int) -> list[Entry]:
    """List a tournament's entrants, from a list of specs or a dict of them by name."""
    if isinstance(agents, Mapping):
        entries = [Entry(spec, checks.agent_name(name)) for name, spec in agents.items()]
    else:
        entries = [Entry(spec, None) for spec in checks.listing("agents", agents)]
    entries = [run for entry in entries for run in runs_of(entry)]
    max_snapshots = checks.whole_number("max_snapshots", max_snapshots, 2, MAX_AGENTS)
    if checks.flag("snapshots", snapshots):
        entries = [part for entry in entries for part in _snapshots_of(entry, max_snapshots)]
        if all(entry.run is None for entry in entries):
            raise ValueError("snapshots were asked for, but none of the agents is a run folder")
    if not 2 <= len(entries) <= MAX_AGENTS:
        raise ValueError(f"a tournament takes 2 to {MAX_AGENTS} agents, not {len(entries)}")
    return entries


def folder_of(spec: Any) -> "RunFolder | None":
    """Return the folder that an agent spec names, or None if it is anything else."""
    if not isinstance(spec, str | os.PathLike) or (isinstance(spec, str) and spec.lower() in ("", *BUILT_IN)):
        return None
    if not os.path.isdir(user_path(spec)):  # noqa: PTH112 (Path.is_dir raises for a long name.)
        return None
    # This module imports pydantic, which is slow, and which a match of bots doesn't need.
    from ..utils.run_folder import RunFolder

    return RunFolder(spec)


def is_finished(spec: Any) -> bool | None:
    """Tell whether a run has finished training. For any other spec, return None."""
    folder = folder_of(spec)
    summary = None if folder is None else folder.read_summary()
    return None if summary is None else summary.finished


def runs_of(entry: Entry) -> list[Entry]:
    """Expand a folder of runs into an entry for each. Any other entry stands for itself.

    The runs that a `seeds.json` lists come first, and must exist. Any others in the folder follow.
    """
    folder = folder_of(entry.spec)
    if folder is None or _is_run(folder):
        return [entry]
    paths = [run.path for run in folder.read_seed_runs()] if folder.seed_list.exists() else []
    # Ordering by length first puts seed-2 before seed-10.
    for path in sorted(set(folder.path.iterdir()) - set(paths), key=lambda path: (len(path.name), path.name)):
        if (inner := folder_of(path)) and _is_run(inner):
            paths.append(path)
    return [Entry(path, f"{entry.name or Path(entry.spec)}/{path.name}") for path in paths] or [entry]


def _is_run(folder: "RunFolder") -> bool:
    return folder.best.exists() or folder.summary.exists()


def _snapshots_of(entry: Entry, most: int) -> list[Entry]:
    folder = folder_of(entry.spec)
    if folder is None:
        return [entry]
    found = list(folder.snapshot_files().items())
    if not found:
        raise ValueError(f"{folder.path}: it has no {folder.snapshots.name}/STEP{SUFFIX} files")
    kept = np.linspace(0, len(found) - 1, min(most, len(found))).round().astype(int)
    run = entry.name or str(Path(entry.spec))
    return [Entry(path, f"{run}@{step}", run, step) for step, path in (found[index] for index in kept)]


def load_entries(entries: list[Entry], arena: Arena, deterministic: bool) -> list[Agent]:
    """Load the entrants, and give them distinct names: a second `greedy` becomes `greedy #2`."""
    agents = [arena.agent(entry.spec, deterministic) for entry in entries]
    wanted = [entry.name or agent.name for entry, agent in zip(entries, agents, strict=True)]
    taken = set(wanted)
    for index, (agent, name) in enumerate(zip(agents, wanted, strict=True)):
        agent.name = name
        number = 1
        while name in wanted[:index] and agent.name in taken:
            number += 1
            agent.name = f"{name} #{number}"
        taken.add(agent.name)
    return agents
