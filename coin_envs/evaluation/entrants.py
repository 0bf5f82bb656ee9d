"""Who takes part in a tournament or a comparison, and under what names."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..agents.loading import BUILT_IN
from ..utils import checks
from ..utils.agent_paths import SUFFIX
from ..utils.files import user_path
from ..utils.limits import MAX_AGENTS
from ..utils.run_folder import RunFolder
from .arena import Arena


@dataclass(frozen=True)
class Entry:
    """An agent's spec, and a name to replace its own or None. A snapshot also has its run's name and its step."""

    spec: Any
    name: str | None
    run: str | None = None
    step: int | None = None


def list_entries(agents: Any, snapshots: bool, max_snapshots: int) -> list[Entry]:
    """List a tournament's entrants. A folder of seeds stands for all its runs.

    Args:
        agents: A list of specs, or a dict of them by name.
        snapshots: Whether each run stands for its snapshots.
        max_snapshots: The most snapshots of one run.

    Returns:
        The entries, in the order given.
    """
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


def folder_of(spec: Any) -> Path | None:
    """Find the folder that a spec names.

    Args:
        spec: Any agent spec.

    Returns:
        The folder, or None if the spec is anything else.
    """
    if not isinstance(spec, str | os.PathLike) or (isinstance(spec, str) and spec.lower() in ("", *BUILT_IN)):
        return None
    folder = user_path(spec)
    return folder if os.path.isdir(folder) else None  # noqa: PTH112 (Path.is_dir raises for a long name.)


def runs_of(entry: Entry) -> list[Entry]:
    """Expand a folder of seeds.

    Args:
        entry: Any entry.

    Returns:
        An entry for each run if it is a folder of seeds, and otherwise just that entry.
    """
    folder = folder_of(entry.spec)
    if folder is None or not RunFolder(folder).seed_list.exists():
        return [entry]
    paths = [run.path for run in RunFolder(folder).read_seed_runs()]
    return [Entry(path, f"{entry.name or Path(entry.spec)}/{path.name}") for path in paths]


def _snapshots_of(entry: Entry, most: int) -> list[Entry]:
    folder = folder_of(entry.spec)
    if folder is None:
        return [entry]
    run_folder = RunFolder(folder)
    found = list(run_folder.snapshot_files().items())
    if not found:
        raise ValueError(f"{folder}: it has no {run_folder.snapshots.name}/STEP{SUFFIX} files")
    kept = np.linspace(0, len(found) - 1, min(most, len(found))).round().astype(int)
    run = entry.name or str(Path(entry.spec))
    return [Entry(path, f"{run}@{step}", run, step) for step, path in (found[index] for index in kept)]


def load_entries(entries: list[Entry], arena: Arena, deterministic: bool) -> list[Agent]:
    """Load the entrants.

    Args:
        entries: The entrants' specs and names.
        arena: The game that they will play.
        deterministic: Whether networks take their likeliest action.

    Returns:
        Agents with distinct names: a second `greedy` becomes `greedy #2`.
    """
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
