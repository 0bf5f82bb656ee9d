"""The learner's opponents, drawn by priority."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from coin_envs.core.jit.compiling import Array

from ..settings.config import LeagueConfig

LATEST = "latest"
_NETWORKS_AT_ONCE = 2
_MEMORY = 2000  # Roughly how many recent games a score stands on
_LEAST_SCORE = 0.1  # An opponent that is always beaten still gets some games, lest the learner forget how


@dataclass
class Standing:
    score: float = 0.5
    """The learner's, lately."""
    games: int = 0


class League:
    """`fixed` opponents and exploiters always stay. Snapshots come, and the easiest goes when there are too many."""

    def __init__(self, config: LeagueConfig, fixed: Mapping[str, Any]) -> None:
        self.config = config
        self.fixed = dict(fixed)
        self.exploiters: dict[str, Any] = {}
        self.snapshots: dict[str, Any] = {}
        self.standings = {name: Standing() for name in fixed}
        self.latest_share = config.latest
        self.is_plain = False
        """While set, the learner meets only its latest weights."""

    @property
    def opponents(self) -> dict[str, Any]:
        return self.fixed | self.exploiters | self.snapshots

    def admit(self, name: str, snapshot: Any) -> None:
        self.snapshots[name], self.standings[name] = snapshot, Standing()
        if len(self.snapshots) > self.config.snapshots:
            easiest = max(self.snapshots, key=lambda name: (self.standings[name].games > 0, self.standings[name].score))
            del self.snapshots[easiest], self.standings[easiest]

    def admit_exploiter(self, name: str, exploiter: Any) -> None:
        self.exploiters[name], self.standings[name] = exploiter, Standing()

    def restore(self, standings: Mapping[str, Standing]) -> None:
        self.standings = {name: standings.get(name, Standing()) for name in self.opponents}

    def record(self, names: Array, rewards: Array) -> None:
        """Take the learner's rewards from finished games against the named opponents."""
        for name in self.standings.keys() & set(names.tolist()):
            standing, own = self.standings[name], rewards[names == name]
            standing.games += len(own)
            rate = min(1.0, len(own) / min(standing.games, _MEMORY))
            standing.score += rate * ((float(own.mean()) + 1) / 2 - standing.score)

    def shares(self) -> dict[str, float]:
        """Each opponent's share of the games to come."""
        if self.is_plain:
            return {LATEST: 1.0}
        urgency = {
            name: max(1 - self.standings[name].score, _LEAST_SCORE) ** self.config.priority for name in self.opponents
        }
        lasting = self.fixed | self.exploiters
        reserved = self.config.reserved if lasting else 0.0
        shares = dict.fromkeys(urgency, 0.0)
        for group, part in ((lasting, reserved), (self.opponents, 1 - reserved)):
            total = sum(urgency[name] for name in group)
            for name in group:
                shares[name] += (1 - self.latest_share) * part * urgency[name] / total
        return {name: share for name, share in {LATEST: self.latest_share, **shares}.items() if share > 0}

    def lineup(self, latest: Any, rng: np.random.Generator) -> tuple[dict[str, Any], dict[str, float]]:
        """The opponents of one rollout, and their weights. With `latest` None, the learner takes both seats there.

        A few of the run's own networks, drawn by their shares, stand in for them all: many would crowd the CPU's cache.
        """
        shares = self.shares()
        waiting = {name: shares.pop(name) for name in self.exploiters | self.snapshots if name in shares}
        total = sum(waiting.values())
        if waiting:
            for name in rng.choice(list(waiting), _NETWORKS_AT_ONCE, p=np.divide(list(waiting.values()), total)):
                shares[str(name)] = shares.get(name, 0.0) + total / _NETWORKS_AT_ONCE
        agents = self.opponents | {LATEST: latest}
        return {name: agents[name] for name in shares}, shares
