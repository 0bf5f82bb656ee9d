"""The learner's opponents, each drawn more often the more it still wins.

The design follows AlphaStar's league, with its prioritised fictitious self-play and its exploiters (Vinyals et al.,
2019, https://doi.org/10.1038/s41586-019-1724-z).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from coin_envs.core.jit.compiling import Array

from ..settings.schema import LeagueConfig

LATEST = "latest"
"""The name of the opponent that has the learner's own latest weights."""

_NETWORKS_PER_ROLLOUT = 2
_SCORE_WINDOW = 2000  # A standing averages over roughly this many recent games.
_MIN_OPPONENT_SCORE = 0.1  # An opponent that always loses still gets games, so the learner doesn't forget it.


@dataclass
class Standing:
    """The learner's record against one opponent."""

    score: float = 0.5
    """Moving average of the learner's score against this opponent."""
    games: int = 0


class League:
    """The opponents of one run.

    Attributes:
        fixed: The bots and agents that the config names. They stay for the whole run.
        exploiters: Best responses to earlier snapshots. They stay once they have joined.
        snapshots: Earlier versions of the learner. When there are too many, the easiest to beat is dropped.
        standings: The learner's record against each of those, by name.
        latest_share: The share of games that the learner plays against its own latest weights.
        only_latest: While this is True, the learner plays only against its latest weights.
    """

    def __init__(self, config: LeagueConfig, fixed: Mapping[str, Any]) -> None:
        self.config = config
        self.fixed = dict(fixed)
        self.exploiters: dict[str, Any] = {}
        self.snapshots: dict[str, Any] = {}
        self.standings = {name: Standing() for name in fixed}
        self.latest_share = config.latest
        self.only_latest = False

    @property
    def opponents(self) -> dict[str, Any]:
        return self.fixed | self.exploiters | self.snapshots

    def add_snapshot(self, name: str, snapshot: Any) -> None:
        self.snapshots[name] = snapshot
        self.standings[name] = Standing()
        if len(self.snapshots) > self.config.snapshots:
            # A snapshot that has played no game yet is dropped last.
            easiest = max(self.snapshots, key=lambda name: (self.standings[name].games > 0, self.standings[name].score))
            del self.snapshots[easiest], self.standings[easiest]

    def add_exploiter(self, name: str, exploiter: Any) -> None:
        self.exploiters[name] = exploiter
        self.standings[name] = Standing()

    def restore(self, standings: Mapping[str, Standing]) -> None:
        self.standings = {name: standings.get(name, Standing()) for name in self.opponents}

    def record(self, names: Array, rewards: Array) -> None:
        """Update the standings from finished games, given each game's opponent and the learner's reward in it."""
        for name in self.standings.keys() & set(names.tolist()):
            standing = self.standings[name]
            new_rewards = rewards[names == name]
            standing.games += len(new_rewards)
            rate = min(1.0, len(new_rewards) / min(standing.games, _SCORE_WINDOW))
            standing.score += rate * ((float(new_rewards.mean()) + 1) / 2 - standing.score)

    def shares(self) -> dict[str, float]:
        """Give each opponent's share of the coming games, leaving out those that get none."""
        if self.only_latest:
            return {LATEST: 1.0}
        priorities = {
            name: max(1 - self.standings[name].score, _MIN_OPPONENT_SCORE) ** self.config.priority
            for name in self.opponents
        }
        permanent = self.fixed | self.exploiters
        reserved = self.config.reserved if permanent else 0.0
        shares = dict.fromkeys(priorities, 0.0)
        for group, group_share in ((permanent, reserved), (self.opponents, 1 - reserved)):
            total = sum(priorities[name] for name in group)
            for name in group:
                shares[name] += (1 - self.latest_share) * group_share * priorities[name] / total
        return {name: share for name, share in {LATEST: self.latest_share, **shares}.items() if share > 0}

    def lineup(self, latest: Any, rng: np.random.Generator) -> tuple[dict[str, Any], dict[str, float]]:
        """Choose the opponents of one rollout.

        Running many networks at once would overflow the CPU's cache. So only a few snapshots and exploiters are drawn,
        in proportion to their shares, and those few split the share of the whole group.

        Args:
            latest: An agent with the learner's latest weights, or None to let the learner take both seats instead.
            rng: Draws the snapshots and exploiters.

        Returns:
            The agents and their weights, both by name, as `Batch.set_opponents` takes them.
        """
        shares = self.shares()
        networks = {name: shares.pop(name) for name in self.exploiters | self.snapshots if name in shares}
        total = sum(networks.values())
        if networks:
            probabilities = np.divide(list(networks.values()), total)
            for name in rng.choice(list(networks), _NETWORKS_PER_ROLLOUT, p=probabilities):
                shares[str(name)] = shares.get(name, 0.0) + total / _NETWORKS_PER_ROLLOUT
        agents = self.opponents | {LATEST: latest}
        return {name: agents[name] for name in shares}, shares
