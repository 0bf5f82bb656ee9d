"""Exact exploitability: what a best response wins against an agent, in a game small enough to walk."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from ..agents.loading import load_agent
from ..agents.solving import require_probabilities
from ..registry import make_game
from ..version import __version__
from .exact_tree import tree_of


@dataclass(frozen=True)
class Exploitability:
    id: str
    options: dict[str, Any]
    agent: str
    agent_hash: str | None
    sampled: bool | None
    exploitability: float
    """A best response's expected reward per game, averaged over both seats. It is 0 only for an equilibrium."""
    seat_values: tuple[float, float]
    """Its expected reward in seat 0, and in seat 1."""
    score: float
    """The same as a match score for the best response, with half a point for an unfinished game."""
    nodes: int
    information_states: int
    version: str = __version__

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def exploitability(
    id: str, agent: Any, *, observation: str | None = None, deterministic: bool = False, **rule_options: Any
) -> Exploitability:
    """The exact value of a best response to an agent whose action probabilities are known.

    `observation` and `deterministic` are as in `load_agent`.
    """
    game = make_game(id, **rule_options)
    player = load_agent(agent, id, 0, observation, deterministic, **game.options)
    require_probabilities(player)
    tree = tree_of(game)
    plans = [decisions.plan(decisions.action_probabilities(player)) for decisions in tree.decisions]
    values = tree.best_response(0, plans[1]), tree.best_response(1, plans[0])
    mean = sum(values) / 2
    return Exploitability(
        id=game.id,
        options=game.options,
        agent=player.name,
        agent_hash=player.digest,
        sampled=player.samples,
        exploitability=mean,
        seat_values=values,
        score=(1 + mean) / 2,
        nodes=tree.nodes,
        information_states=sum(len(decisions.parents) for decisions in tree.decisions),
    )
