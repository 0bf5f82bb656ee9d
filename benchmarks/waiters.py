"""Scores agents against two passive Tactical opponents. An agent that has only learned to wait can't beat them."""

import argparse
import itertools

import numpy as np

import coin_envs


def only_ends_its_turn(observation, mask):
    """Take the last legal action, which is ending the turn or, in the set-up, placing on the last free file."""
    return int(np.flatnonzero(mask)[-1])


class DefensiveLine:
    """Lines its coins up on its second row, and waits. It shoots, blocks, contests and wins like `greedy`."""

    name = "defensive line"

    def __init__(self, id):
        self._names = coin_envs.describe(id)
        self._greedy = coin_envs.load_agent("greedy", id)
        self._end_turn = self._names.action(type="end_turn")
        self._step_up = [self._names.action(type="move", coin=coin, offset=(1, 0)) for coin in range(6)]
        self._last_rank = coin_envs.describe(id, observation="planes").observation.shape[-1] - 1

    def act(self, view):
        seen = self._names.observation.split(view.observation)
        mask = view.action_mask()
        ranks = seen["rank"].argmax(axis=-1)
        action = self._greedy.act(view)
        parts = self._names.action_parts(action)
        if parts["type"] != "move":
            return action
        is_win = ranks[0, parts["coin"]] + parts["offset"][0] == self._last_rank
        own_centre, enemy_centre = seen["in_centre"].any(axis=1)
        if is_win or (enemy_centre and not own_centre) or (seen["visible"][1] * (ranks[1] <= 2)).any():
            return action
        behind = [step for coin, step in enumerate(self._step_up) if ranks[0, coin] == 0 and mask[step]]
        return behind[0] if behind else self._end_turn


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=["champion", "grandmaster"])
    parser.add_argument("--games", type=int, default=1000)
    arguments = parser.parse_args()
    print("| Id | Agent | Opponent | Score | Unfinished | Turns |\n|---|---|---|--:|--:|--:|")
    for id, agent in itertools.product((id for id in coin_envs.IDS if id.startswith("Tactical")), arguments.agents):
        for opponent in (only_ends_its_turn, DefensiveLine(id)):
            result = coin_envs.evaluate(id, agent, opponent, arguments.games)
            score = f"{result.score:.3f} ({result.low:.3f} to {result.high:.3f})"
            name = result.agents[1]["name"].replace("_", " ")
            unfinished = result.unfinished / result.games
            print(f"| `{id}` | `{agent}` | {name} | {score} | {unfinished:.1%} | {result.mean_turns:.1f} |", flush=True)


if __name__ == "__main__":
    main()
