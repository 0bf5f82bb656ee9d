"""Who takes part in a tournament, and under what names."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..agents.agent_file import SUFFIX
from ..agents.loading import BUILT_IN, SNAPSHOTS
from ..utils import checks
from ..utils.files import user_path
from .arena import Arena
from .limits import MAX_AGENTS


@dataclass(frozen=True)
class Entry:
    spec: Any
    name: str | None
    run: str | None = None
    step: int | None = None


def list_entries(agents: Any, snapshots: bool, max_snapshots: int) -> list[Entry]:
    """From a list of specs or a dict of them by name. With `snapshots`, a run folder stands for its snapshots."""
    if isinstance(agents, Mapping):
        entries = [Entry(spec, checks.agent_name(name)) for name, spec in agents.items()]
    else:
        entries = [Entry(spec, None) for spec in checks.listing("agents", agents)]
    max_snapshots = checks.whole_number("max_snapshots", max_snapshots, 2, MAX_AGENTS)
    if checks.flag("snapshots", snapshots):
        entries = [part for entry in entries for part in _expanded(entry, max_snapshots)]
        if all(entry.run is None for entry in entries):
            raise ValueError("snapshots were asked for, but none of the agents is a run folder")
    if not 2 <= len(entries) <= MAX_AGENTS:
        raise ValueError(f"a tournament takes 2 to {MAX_AGENTS} agents, not {len(entries)}")
    return entries


def _expanded(entry: Entry, most: int) -> list[Entry]:
    if not isinstance(entry.spec, str | os.PathLike) or (
        isinstance(entry.spec, str) and entry.spec.lower() in BUILT_IN
    ):
        return [entry]
    folder = user_path(entry.spec)
    if not os.path.isdir(folder):  # noqa: PTH112 (Path's raises on long names)
        return [entry]
    found = sorted(
        (int(path.stem), path) for path in Path(folder, SNAPSHOTS).glob(f"*{SUFFIX}") if path.stem.isdecimal()
    )
    if not found:
        raise ValueError(f"{folder}: it has no {SNAPSHOTS}/STEP{SUFFIX} files")
    kept = np.linspace(0, len(found) - 1, min(most, len(found))).round().astype(int)
    run = entry.name or str(Path(entry.spec))
    return [Entry(path, f"{run}@{step}", run, step) for step, path in (found[index] for index in kept)]


def load_entries(entries: list[Entry], arena: Arena, deterministic: bool) -> list[Agent]:
    """Agents with distinct names: a second `greedy` becomes `greedy #2`."""
    agents = [arena.agent(entry.spec, deterministic) for entry in entries]
    wanted = [entry.name or agent.name for entry, agent in zip(entries, agents, strict=True)]
    taken = set(wanted)
    for index, (agent, name) in enumerate(zip(agents, wanted, strict=True)):
        agent.name, number = name, 1
        while name in wanted[:index] and agent.name in taken:
            number += 1
            agent.name = f"{name} #{number}"
        taken.add(agent.name)
    return agents
