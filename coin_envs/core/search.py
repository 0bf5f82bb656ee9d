"""The compiled tree search of the `search` agent. `specialise` loads a copy of this file for each game.

This is a single-observer information set MCTS (Cowling, Powley and Whitehouse, "Information Set Monte Carlo Tree
Search", 2012). Each simulation plays one determinization: a game sampled from the searcher's knowledge, with its own
dice. The tree holds only the searcher's decisions, with one node for each observation. The opponent plays `greedy` on
what it would see in the determinization. If it had nodes of its own, their statistics would pool all determinizations,
and so reveal the searcher's hidden information to it.

The root samples its candidate actions with Gumbel noise and divides the budget among them by sequential halving, as in
Danihelka et al., "Policy improvement by planning with Gumbel" (2022). All candidates get the same determinizations and
dice (common random numbers), so that luck cancels out between them. Below the root, actions are selected by PUCT. A
leaf is evaluated by one roll-out in which both seats play `greedy`.
"""

import math
from typing import TYPE_CHECKING

from . import batch_record
from .contract import GameFunctions
from .jit.compiling import Array, Record, compiled, specialise
from .status import OVER, reward
from .streams import next_bits, uniform, weighted
from .tree import MAX_DEPTH, back_up, clear, descend, expand, find, rank_candidates

functions: GameFunctions = globals()["functions"]  # `specialise` sets this global before it runs the module.
if TYPE_CHECKING:
    from . import loop
else:
    loop = specialise("loop", functions)

# The weight of the uniform distribution in the prior. Without it, search could never try an action that `greedy` rules
# out.
_UNIFORM_SHARE = 0.1
_SIMULATIONS_PER_CANDIDATE = 8


@compiled
def _prior(state: Record, rules: Record, weights: Array) -> None:
    functions.greedy(state, rules, weights)
    count = state.status.legal_count
    for index in range(count):
        weights[index] += _UNIFORM_SHARE * (1 / count - weights[index])


@compiled
def _simulate(
    trial: Record, rules: Record, no_dice: Array, no_log: Array, weights: Array, seat: int, action: int,
    tree: Record, nodes: Array, edges: Array, observation: Array,
) -> float:  # fmt: skip
    """Play `action` in the determinization `trial`, run one simulation from there, and return the seat's reward."""
    state = trial.state
    status = trial.state.status
    tree.depth = 0
    loop.act(trial, rules, no_dice, no_log, action)
    while status.actor != OVER:
        if status.actor != seat:
            functions.greedy(state, rules, weights)
            index = weighted(trial.choices[1 - seat], weights, status.legal_count)
        else:
            loop.observe(state, rules, seat, observation)
            place = find(nodes, observation, status.legal_count)
            if nodes[place].edge_count == 0 or tree.depth == MAX_DEPTH:
                _prior(state, rules, weights)
                is_new = nodes[place].edge_count == 0
                if is_new:
                    expand(tree, nodes, edges, place, weights, status.legal_count)
                while status.actor != OVER:
                    loop.let_bot_play(trial, rules, no_dice, no_log, weights, status.actor, batch_record.GREEDY, 1)
                if is_new:
                    nodes[place].total = reward(status, seat)
                break
            index = descend(tree, nodes, edges, place)
        loop.act(trial, rules, no_dice, no_log, status.legal[index])
    value = reward(status, seat)
    back_up(tree, nodes, edges, value)
    return value


@compiled
def play(
    games: Array, rules: Array, dice: Array, log: Array, weights: Array, rows: Array, seat: int, limit: int,
    budget: int, trials: Array, header: Array, nodes: Array, edges: Array, observation: Array,
) -> None:  # fmt: skip
    """In each of these games, search and act for as long as the seat is to act, but at most `limit` times."""
    tree = header[0]
    trial = trials[0]
    for row in rows:
        game = games[row]
        no_dice = dice[row][:0]
        no_log = log[row][:0]
        status = game.state.status
        for _ in range(limit):
            if status.actor != seat:
                break
            tree.stream.key = next_bits(game.choices[seat])
            clear(tree, nodes)
            _prior(game.state, rules[0], weights)
            for index in range(status.legal_count):
                # Taking the top actions by log prior plus Gumbel noise samples from the prior without replacement.
                tree.scores[index] = math.log(weights[index]) - math.log(-math.log(1 - uniform(tree.stream)))
                tree.candidates[index] = index
            rank_candidates(tree, status.legal_count)

            count = min(status.legal_count, max(2, budget // _SIMULATIONS_PER_CANDIDATE))
            budget_left = budget
            while count > 1:
                visits = budget_left // (count * math.ceil(math.log2(count)))
                visits = max(visits, 1) if budget_left >= count else 0
                for _ in range(visits):
                    key = next_bits(tree.stream)
                    for candidate in tree.candidates[:count]:
                        trial.deals.key = key
                        loop.resample(games, rules, row, seat, trials)
                        tree.scores[candidate] += _simulate(
                            trial, rules[0], no_dice, no_log, weights, seat, status.legal[candidate],
                            tree, nodes, edges, observation,
                        )  # fmt: skip
                rank_candidates(tree, count)
                budget_left -= visits * count
                count = (count + 1) // 2
            loop.act(game, rules[0], dice[row], log[row], status.legal[tree.candidates[0]])
