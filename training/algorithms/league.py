"""The learner's opponents, drawn by priority."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from coin_envs.agents.agent import Agent
from coin_envs.agents.pool import MAX_POOL_SIZE, Member, OpponentPool
from coin_envs.core.batch_record import UNLIMITED
from coin_envs.core.compiling import Array
from coin_envs.core.game_batch import GameBatch

from ..settings.config import LeagueConfig

LATEST = "latest"
_SNAPSHOTS_AT_ONCE = 2
_MEMORY = 2000  # Roughly how many recent games a score stands on
_LEAST_SCORE = 0.1  # An opponent that is always beaten still gets some games, lest the learner forget how


class _BothSeats(Agent):
    """Leaves seat 1's decisions to the learner."""

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        return


@dataclass
class Standing:
    score: float = 0.5
    """The learner's, lately."""
    games: int = 0


class League:
    """`fixed` opponents always stay. Snapshots come, and the easiest goes when there are too many."""

    def __init__(self, config: LeagueConfig, fixed: Mapping[str, Agent]) -> None:
        self.config = config
        self.fixed = dict(fixed)
        self.snapshots: dict[str, Agent] = {}
        self.standings = {name: Standing() for name in fixed}
        self.pool = OpponentPool([], MAX_POOL_SIZE)
        self.latest_share = config.latest
        self.is_plain = False
        """While set, the learner meets only its latest weights."""
        self._members = {LATEST: Member(LATEST, _BothSeats(LATEST), 1.0, founding=True)}

    @property
    def opponents(self) -> dict[str, Agent]:
        return self.fixed | self.snapshots

    def admit(self, name: str, snapshot: Agent) -> None:
        self.snapshots[name], self.standings[name] = snapshot, Standing()
        if len(self.snapshots) > self.config.snapshots:
            easiest = max(self.snapshots, key=lambda name: (self.standings[name].games > 0, self.standings[name].score))
            del self.snapshots[easiest], self.standings[easiest]
            self._members.pop(easiest, None)

    def restore(self, standings: Mapping[str, Standing]) -> None:
        self.standings = {name: standings.get(name, Standing()) for name in self.opponents}

    def record(self, names: Array, rewards: Array) -> None:
        """Take the learner's rewards from finished games against the named opponents."""
        for name, standing in self.standings.items():
            if games := len(own := rewards[names == name]):
                standing.games += games
                rate = min(1.0, games / min(standing.games, _MEMORY))
                standing.score += rate * ((float(own.mean()) + 1) / 2 - standing.score)

    def action_probabilities(self) -> dict[str, float]:
        """Each opponent's share of the games to come."""
        if self.is_plain:
            return {LATEST: 1.0}
        urgency = {
            name: max(1 - self.standings[name].score, _LEAST_SCORE) ** self.config.priority for name in self.opponents
        }
        reserved = self.config.reserved if self.fixed else 0.0
        shares = dict.fromkeys(urgency, 0.0)
        for group, part in ((self.fixed, reserved), (self.opponents, 1 - reserved)):
            total = sum(urgency[name] for name in group)
            for name in group:
                shares[name] += (1 - self.latest_share) * part * urgency[name] / total
        return {name: share for name, share in {LATEST: self.latest_share, **shares}.items() if share > 0}

    def refresh(self, latest: Agent | None, rng: np.random.Generator) -> None:
        """Fill the pool for one rollout. `latest` plays its share of the games unless the learner takes both seats.

        A few snapshots, drawn by their chances, stand in for them all: many at once would crowd the CPU's cache.
        """
        if latest is not None:
            self._members[LATEST] = Member(LATEST, latest, 1.0, founding=True)
        shares = self.action_probabilities()
        waiting = {name: shares.pop(name) for name in self.snapshots if name in shares}
        total = sum(waiting.values())
        if waiting:
            for name in rng.choice(list(waiting), _SNAPSHOTS_AT_ONCE, p=np.divide(list(waiting.values()), total)):
                shares[str(name)] = shares.get(name, 0.0) + total / _SNAPSHOTS_AT_ONCE
        self.pool.members = []
        for name, share in shares.items():
            if name not in self._members:
                self._members[name] = Member(name, self.opponents[name], share, founding=False)
            self._members[name].weight = share
            self.pool.members.append(self._members[name])
