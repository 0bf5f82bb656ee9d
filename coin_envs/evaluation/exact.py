"""Exact exploitability: what a best response wins against an agent, in a game small enough to walk."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from ..agents.agent import Agent
from ..version import __version__
from .exact_tree import tree_of


@dataclass(frozen=True)
class Exploitability:
    """What an exact best response takes from an agent.

    Attributes:
        id: The env id.
        options: Its rule options.
        agent: The agent's name.
        agent_hash: A hash of what decides its play; None for a user's code.
        sampled: False if it always took its likeliest action.
        exploitability: A best response's expected reward per game, averaged over both seats. It is 0 only for an
            equilibrium.
        seat_values: Its expected reward in seat 0, and in seat 1.
        score: The same as a match score for the best response, with half a point for an unfinished game.
        nodes: In the game's tree.
        information_states: Of both seats.
        version: Of this package.
        lower_bound: Always False.
    """

    id: str
    options: dict[str, Any]
    agent: str
    agent_hash: str | None
    sampled: bool | None
    exploitability: float
    seat_values: tuple[float, float]
    score: float
    nodes: int
    information_states: int
    version: str = __version__
    lower_bound: bool = False

    def to_dict(self) -> dict[str, Any]:
        """The fields, for JSON.

        Returns:
            A dict of them by name.
        """
        return dataclasses.asdict(self)


def solve(agent: Agent) -> Exploitability:
    """Work out the exact value of a best response.

    Args:
        agent: Gives probabilities, and is bound to its game.

    Returns:
        That value, by seat and on average.

    Raises:
        TooLargeError: If the game's tree is too large to walk.
    """
    game = agent.game
    tree = tree_of(game)
    plans = [decisions.plan(decisions.action_probabilities(agent)) for decisions in tree.decisions]
    values = tree.best_response(0, plans[1]), tree.best_response(1, plans[0])
    mean = sum(values) / 2
    return Exploitability(
        id=game.id,
        options=game.options,
        agent=agent.name,
        agent_hash=agent.digest,
        sampled=agent.samples,
        exploitability=mean,
        seat_values=values,
        score=(1 + mean) / 2,
        nodes=tree.nodes,
        information_states=sum(len(decisions.parents) for decisions in tree.decisions),
    )
