"""Solves WhichCoinMini-v0, and compares our exploitability figures with OpenSpiel's."""

import argparse
import time
from fractions import Fraction
from typing import Any

import numpy as np
import pyspiel

import coin_envs
from coin_envs.agents.agent import Agent
from coin_envs.agents.networks.agent import NetworkAgent
from coin_envs.agents.networks.mlp import Dense, Mlp
from coin_envs.core.game import PERFECT_RECALL, Game
from coin_envs.core.jit.compiling import Array
from coin_envs.evaluation.exploitability.equilibria import best_guarantee
from coin_envs.evaluation.exploitability.exact_tree import Tree, tree_of
from coin_envs.openspiel import AgentPolicy
from coin_envs.registry import SOLVABLE_ID, make_game


def print_solution(tree: Tree) -> None:
    def shown(value: float) -> str:
        return f"{value:.6f} = {Fraction(value).limit_denominator(10_000)}"

    cases = [(seat, first) for first in (0, 1) for seat in (0, 1)]
    mixed = {case: best_guarantee(tree, *case) for case in cases}
    pure = [best_guarantee(tree, *case, pure=True)[0] for case in cases]
    reach = sum(
        (tree.first == first)
        * tree.chance_probability
        * mixed[0, first][1][tree.sequences[0]]
        * mixed[1, first][1][tree.sequences[1]]
        for first in (0, 1)
    )
    print(f"nodes: {tree.nodes:,}")
    print(f"information states: {sum(len(decisions.parents) for decisions in tree.decisions):,}")
    print(f"first mover's value: {shown((mixed[0, 0][0] + mixed[1, 1][0]) / 2)}")
    print(f"least exploitability, mixed strategies: {abs(np.mean([value for value, _ in mixed.values()])):.6f}")
    print(f"least exploitability, pure strategies: {shown(-float(np.mean(pure)))}")
    print(f"games that finish, in this equilibrium: {np.sum(reach * abs(tree.rewards[0])):.1%}", flush=True)


def untrained_network(game: Game) -> Agent:
    rng = np.random.default_rng(0)

    def layer(inputs: int, outputs: int) -> list[Dense]:
        return [Dense(rng.normal(size=(outputs, inputs)) * 2 / inputs**0.5, np.zeros(outputs))]

    network = Mlp.of(layer(game.observation_size, 32), layer(32, game.action_count), layer(32, 1), "relu")
    return NetworkAgent.trained_on(game, network, "untrained network")


class TablePolicy(coin_envs.Policy):
    """An OpenSpiel policy table, as one of our agents. Both seats play by one seat's rows."""

    observation = PERFECT_RECALL

    def __init__(self, table: dict[str, list[tuple[int, float]]], states: dict[str, Any]) -> None:
        by_seat = sorted(states.items(), key=lambda item: item[1].current_player())
        self._rows = {np.float32(state.information_state_tensor()).tobytes(): table[key] for key, state in by_seat}

    def decide(self, observations: Array, action_masks: Array, memory: Array) -> tuple[Array, Array]:
        chances = np.zeros(action_masks.shape)
        for row, observation in enumerate(observations):
            for action, chance in self._rows[observation.tobytes()]:
                chances[row, action] = chance
        return chances, memory


def decision_states(state: Any, found: dict[str, Any]) -> dict[str, Any]:
    """Collect one state for each of OpenSpiel's information states, by walking the tree below `state`."""
    if state.current_player() >= 0:
        found.setdefault(state.information_state_string(), state)
    for action in state.legal_actions():
        decision_states(state.child(action), found)
    return found


def print_comparison(agents: list[Any], iterations: int) -> None:
    game = pyspiel.load_game(SOLVABLE_ID)
    cached = pyspiel.load_game(f"cached_tree(game={SOLVABLE_ID}())")
    states = decision_states(game.new_initial_state(), {})

    def print_row(agent: Any) -> None:
        policy = AgentPolicy(game, agent)
        table = {key: list(policy.action_probabilities(state).items()) for key, state in states.items()}
        ours = coin_envs.exploitability(SOLVABLE_ID, agent)
        theirs = pyspiel.exploitability(cached, table)
        gap = abs(ours.exploitability - theirs)
        print(f"| {ours.agent} | {ours.exploitability:.9f} | {theirs:.9f} | {gap:.0e} |", flush=True)

    print("\n| Agent | Ours | OpenSpiel's | Difference |\n|---|--:|--:|--:|")
    for agent in agents:
        print_row(agent)
    solver = pyspiel.CFRPlusSolver(cached)
    start = time.process_time()
    for _ in range(iterations):
        solver.evaluate_and_update_policy()
    seconds = time.process_time() - start
    print_row(TablePolicy(solver.tabular_average_policy().policy_table(), states))
    print(f"\nThe last row is CFR+, whose {iterations:,} iterations took {seconds:.0f} s of one core")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", help="more agents for the table, such as champion or a run folder")
    parser.add_argument("--iterations", type=int, default=1000, help="iterations of CFR+ (default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.iterations < 1:
        parser.error("--iterations must be at least 1")
    game = make_game(SOLVABLE_ID)
    try:
        agents = [coin_envs.load_agent(spec, SOLVABLE_ID) for spec in arguments.agents]
        for agent in agents:
            agent.require_probabilities()
    except ValueError as error:
        parser.error(str(error))
    print_solution(tree_of(game))
    print_comparison(["random", "greedy", untrained_network(game), *agents], arguments.iterations)


if __name__ == "__main__":
    main()
