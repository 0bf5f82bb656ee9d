"""Solves a small game by the sequence-form linear program."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import optimize, sparse

from ..agents.solving import recalling
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..registry import make_game
from .exact_tree import Decisions, Tree, tree_of

_SCALE = 1000  # The stakes are small beside the solver's absolute tolerances
_NEGLIGIBLE = 1e-9
_TREMBLE = 1e-3  # An opponent that sometimes plays at random gives a value to the states that it would else avoid
_GAMES_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """A strategy for both seats, with a row for each observation at which a seat can be to act.

    Attributes:
        id: The env id.
        options: Its rule options.
        observation: The mode of `observations`: `history` if the game has it, and else its default.
        exploitability: That of this table. It is 0 but for rounding, unless the observation forgets what matters.
        observations: float32, of shape (rows, ...).
        action_masks: Booleans, of shape (rows, actions).
        probabilities: Of the same shape. They are even where the strategy's own choices never lead.
        values: The reward that the seat expects from there, against the same strategy.
        reach: How often a game leads there, against an opponent that plays at random.
    """

    id: str
    options: dict[str, Any]
    observation: str
    exploitability: float
    observations: Array = field(repr=False)
    action_masks: Array = field(repr=False)
    probabilities: Array = field(repr=False)
    values: Array = field(repr=False)
    reach: Array = field(repr=False)


def equilibrium(id: str, **rule_options: Any) -> Equilibrium:
    """Solve a game that is small enough for exact exploitability.

    Args:
        id: The env id.
        **rule_options: The game's rule options.

    Returns:
        A Nash equilibrium, as a table of action probabilities by observation. Of all equilibria it is the best against
        random play, so it also punishes mistakes.
    """
    game = recalling(make_game(id, **rule_options))
    tree = tree_of(game)
    observations = np.concatenate([_observations(game, decisions) for decisions in tree.decisions])
    masks = np.concatenate([decisions.masks for decisions in tree.decisions])
    seen = np.hstack([observations.reshape(len(masks), -1), masks])
    _, first, places = np.unique(seen.view(f"V{seen[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    seat_places = np.split(places, [len(tree.decisions[0].masks)])

    def merged(by_seat: list[Array]) -> Array:
        """Sum over the states that look alike, such as a state and its mirror image for the other seat."""
        totals = np.zeros((len(first), *by_seat[0].shape[1:]))
        np.add.at(totals, places, np.concatenate(by_seat))
        return totals

    even = masks[first] / masks[first].sum(axis=1, keepdims=True)
    at_random = [decisions.plan(even[seat_places[decisions.seat]]) for decisions in tree.decisions]
    solved = [best_guarantee(tree, seat, rival=at_random[1 - seat])[1] for seat in (0, 1)]
    solved = [np.where(plan > _NEGLIGIBLE, plan, 0) for plan in solved]
    visits = merged([_totals(tree, seat, solved[seat], at_random[1 - seat], 1) for seat in (0, 1)])
    reach = visits.sum(axis=1)
    probabilities = np.divide(visits, reach[:, None], out=even.copy(), where=reach[:, None] > 0)

    plans = [decisions.plan(probabilities[seat_places[decisions.seat]]) for decisions in tree.decisions]
    shaky = [(1 - _TREMBLE) * plan + _TREMBLE * other for plan, other in zip(plans, at_random, strict=True)]
    rewards, games = (
        merged([_totals(tree, seat, shaky[seat], shaky[1 - seat], stakes[seat]) for seat in (0, 1)]).sum(axis=1)
        for stakes in (tree.rewards, (1, 1))
    )
    return Equilibrium(
        id=game.id,
        options=game.options,
        observation=game.observation,
        exploitability=(tree.best_response(0, plans[1]) + tree.best_response(1, plans[0])) / 2,
        observations=observations[first],
        action_masks=masks[first],
        probabilities=probabilities,
        values=rewards / games,
        reach=reach / 2,
    )


def best_guarantee(
    tree: Tree, seat: int, first: int | None = None, pure: bool = False, rival: Array | None = None
) -> tuple[float, Array]:
    """Find the most that a seat can be sure of, whatever its opponent does.

    Args:
        tree: The game's.
        seat: Whose guarantee.
        first: Count only the games that this seat starts; None for all.
        pure: Allow only strategies that never mix. This makes it an integer program.
        rival: A plan of the opponent's. Of the plans that secure the guarantee, take the best against this one.

    Returns:
        The expected reward, and a plan that secures it.
    """
    own, other = _flows(tree.decisions[seat]), _flows(tree.decisions[1 - seat])
    ends = np.ones(len(tree.luck), bool) if first is None else tree.first == first
    stakes = _SCALE * tree.luck[ends] / tree.luck[ends].sum() * tree.rewards[seat, ends]
    places = tree.sequences[1 - seat, ends], tree.sequences[seat, ends]
    payoffs = sparse.csr_array((stakes, places), shape=(other.shape[1], own.shape[1]))
    # The variables are the plan, then the value of each of the opponent's information states.
    is_plan = np.arange(own.shape[1] + other.shape[0]) < own.shape[1]
    start = np.eye(1, own.shape[0])[0]
    constraints = [
        optimize.LinearConstraint(sparse.hstack([-payoffs, other.T]), ub=0),
        optimize.LinearConstraint(sparse.hstack([own, sparse.csr_array((len(start), other.shape[0]))]), start, start),
    ]

    def maximise(gains: Array) -> Array:
        bounds = optimize.Bounds(np.where(is_plan, 0, -np.inf), np.where(is_plan, 1, np.inf))
        result = optimize.milp(
            -gains, constraints=constraints, integrality=is_plan & pure, bounds=bounds, options={"mip_rel_gap": 0}
        )
        if not result.success:
            raise ValueError(f"the game could not be solved: {result.message}")
        return np.asarray(result.x)

    guarantee = np.eye(1, len(is_plan), own.shape[1])[0]
    solution = maximise(guarantee)
    if rival is not None:
        constraints.append(optimize.LinearConstraint(guarantee, lb=guarantee @ solution))
        solution = maximise(np.r_[rival @ payoffs, np.zeros(other.shape[0])])
    return float(guarantee @ solution) / _SCALE, solution[is_plan]


def _flows(decisions: Decisions) -> Any:
    """A plan's constraints, as a matrix: the empty sequence has 1, and each state's actions share its parent's part."""
    states = np.arange(len(decisions.parents))
    legal = np.flatnonzero(decisions.masks)
    rows = np.r_[0, 1 + states, 1 + legal // decisions.masks.shape[1]]
    columns = np.r_[0, decisions.parents, 1 + legal]
    signs = np.r_[1, -np.ones(len(states)), np.ones(len(legal))]
    return sparse.csr_array((signs, (rows, columns)), shape=(1 + len(states), 1 + decisions.masks.size))


def _totals(tree: Tree, seat: int, plan: Array, opponent_plan: Array, stakes: Array | int) -> Array:
    """For each of the seat's states and actions, the expected stake from the games that pass through them."""
    own = tree.decisions[seat]
    weights = stakes * tree.luck * plan[tree.sequences[seat]] * opponent_plan[tree.sequences[1 - seat]]
    totals = np.bincount(tree.sequences[seat], weights, minlength=len(plan))
    by_state = totals[1:].reshape(own.masks.shape)
    for states in reversed(own.levels):
        np.add.at(totals, own.parents[states], by_state[states].sum(axis=1))
    return by_state


def _observations(game: Game, decisions: Decisions) -> Array:
    games, parts = GameBatch(game, _GAMES_AT_ONCE), []
    for start in range(0, len(decisions.masks), _GAMES_AT_ONCE):
        states = slice(start, start + _GAMES_AT_ONCE)
        decisions.examples.unpack(states, games.records)
        parts.append(games.observe(games.rows[: len(decisions.masks[states])], decisions.seat)[0])
    return np.concatenate(parts)
