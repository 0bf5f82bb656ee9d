"""Scripted Tactical games through the PettingZoo env. All squares are (rank, file) as seat 0 sees them."""

import numpy as np
from plain_tactical import END_TURN, OFFSETS, attack, distance, move, plus, push

import coin_envs

PENNY, OTHER_PENNY, NICKEL, OTHER_NICKEL, DIME, OTHER_DIME = range(6)
HIT, MISS = 6, 1


class Table:
    """Coins start on files 0 to 5 of their own frame, and walk to `ours` and `theirs`. Then seat 0 begins a turn."""

    def __init__(self, ours=None, theirs=None, dice=(), id="TacticalGame-v0", **options):
        self.env, self.names = coin_envs.aec_env(id, illegal="raise", **options), coin_envs.describe(id, **options)
        self.id, self.last = id, 5 if "6x6" in id else 7
        self.env.reset(seed=0, options={"first": 0, "dice": list(dice)})
        for file in [*range(6)] * 2:
            self.env.step(file)
        goals = (ours or {}, theirs or {})
        while any(self.square(seat, coin) != goal for seat in (0, 1) for coin, goal in goals[seat].items()):
            for seat in (0, 1):
                for coin, goal in goals[seat].items():
                    if self.square(seat, coin) != goal:
                        self.move(coin, min(self.moves(coin), key=lambda end: (distance(end, goal), _off(end, goal))))
                if self.seat == seat:
                    self.end_turn()

    @property
    def seat(self):
        return int(self.env.agent_selection[-1])

    @property
    def result(self):
        """Seat 0's outcome and the reason, or None while the game goes on."""
        info = self.env.infos["player_0"]
        return (info["outcome"], info["reason"]) if "outcome" in info else None

    def square(self, seat, coin):
        state = self.names.state.split(self.env.state())
        if not state["alive"][seat, coin]:
            return None
        return int(state["rank"][seat, coin].argmax()), int(state["file"][seat, coin].argmax())

    def sees(self, seat=0):
        return self.names.observation.split(self.env.observe(f"player_{seat}")["observation"])

    def legal(self):
        return set(np.flatnonzero(self.env.last()[0]["action_mask"]).tolist())

    def moves(self, coin):
        """The action that takes a coin of the seat to act to each square that it can reach."""
        square, sign, legal = self.square(self.seat, coin), -1 if self.seat else 1, self.legal()
        ends = {plus(square, (sign * ranks, sign * files)): move(coin, ranks, files) for ranks, files in OFFSETS}
        return {end: action for end, action in ends.items() if action in legal}

    def move(self, coin, square):
        self.env.step(self.moves(coin)[square])

    def attack(self, coin, enemy):
        self.env.step(attack(coin, enemy))

    def push(self, penny, enemy):
        self.env.step(push(penny, enemy))

    def end_turn(self):
        self.env.step(END_TURN)

    def greedy_choices(self):
        """Every action that `greedy` might take now."""
        games = self.env.stepper.games
        chances = coin_envs.load_agent("greedy", self.id, **self.names.options).action_probabilities(
            games, games.rows, self.seat
        )
        return set(np.flatnonzero(chances[0]).tolist())


def _off(square, goal):
    return abs(square[0] - goal[0]) + abs(square[1] - goal[1])
