"""Which Coin in plain Python, from the rules alone. A seat's odds come from brute force over every deal."""

from itertools import combinations, permutations

import numpy as np

PINWHEEL = ["..A....", "..##B..", ".F####.", ".##o##.", ".####C.", "..E##..", "....D.."]
MINI = [".A.", ".#.", "B#.", ".#C", ".o."]


def cells(drawing, marks):
    return [(row, col) for row, line in enumerate(drawing) for col, mark in enumerate(line) if mark in marks]


def beside(cell):
    row, col = cell
    return [(row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)]


class PlainWhichCoin:
    def __init__(self, drawing, coins, targets, first, layout=None, max_turns=200):
        self.spaces, (self.pawn,) = cells(drawing, "#"), cells(drawing, "o")
        self.slots = [tuple(cell) for cell in layout or [cell for mark in "ABCDEF" for cell in cells(drawing, mark)]]
        self.pairs = list(combinations(range(len(self.slots)), 2))
        self.first_pair = len(self.spaces) + len(self.slots)
        self.put_back = self.first_pair + len(self.pairs)
        self.coins, self.targets, self.seat, self.max_turns = list(coins), targets, first, max_turns
        self.turn = 0
        self.face = self.holding = self.winner = self.reason = None
        self.deals = np.array(list(permutations(range(len(coins)))))
        self.weights = [np.ones(len(self.deals)), np.ones(len(self.deals))]  # Each seat's, for how the coins lie now
        self.fresh = [set(), set()]
        self.before_null = [{}, {}]
        self.turns = []

    def roll(self, face):
        self.face = face
        self.turns.append({"seat": self.seat, "roll": face, "space": None, "slots": (), "values": (), "swapped": False})

    def legal_actions(self):
        if self.holding:
            return [self.put_back, self.put_back + 1]
        if self.face == 0:
            return list(range(self.first_pair, self.put_back))
        reached = {self.pawn}
        for steps_left in reversed(range(self.face)):
            allowed = self.spaces + ([] if steps_left else self.slots)
            reached = {step for cell in reached for step in beside(cell) if step in allowed}
        return sorted((self.spaces + self.slots).index(cell) for cell in reached)

    def slots_beside(self, space):
        return [slot for slot, cell in enumerate(self.slots) if cell in beside(self.spaces[space])]

    def play(self, action):
        assert action in self.legal_actions()
        if action < len(self.spaces):
            self.pawn, self.turns[-1]["space"] = self.spaces[action], action
            self._look(self.slots_beside(action))
            self._end_turn()
        elif action < self.first_pair:
            won = self.coins[action - len(self.spaces)] == self.targets[self.seat]
            self.winner, self.reason = (self.seat, "own_coin") if won else (1 - self.seat, "wrong_coin")
        elif action < self.put_back:
            self.holding = self.pairs[action - self.first_pair]
            self._look(self.holding)
        else:
            self._put_down(swap=action > self.put_back)
            self._end_turn()

    def odds(self, seat, target):
        weights = self.weights[seat]
        return weights @ (self.deals == target) / weights.sum()

    def greedy_chances(self):
        """The chance of each action that the greedy bot might take."""
        odds, legal = self.odds(self.seat, self.targets[self.seat]).round(9), self.legal_actions()
        spaces = [action for action in legal if action < len(self.spaces)]
        if self.holding:
            best = legal
        elif self.face == 0:
            best = _best({action: sum(odds[list(self.pairs[action - self.first_pair])]) for action in legal})
        else:
            landings = [action for action in legal if action not in spaces and odds[action - len(self.spaces)] > 0.6]
            doubts = {space: odds[slot] for space in spaces for slot in self.slots_beside(space) if 0 < odds[slot] < 1}
            best = landings or _best({space: -abs(chance - 0.5) for space, chance in doubts.items()}) or spaces
        return dict.fromkeys(best, 1 / len(best))

    def _look(self, slots):
        self.turns[-1].update(slots=slots, values=[self.coins[slot] for slot in slots])
        self.fresh[self.seat] |= set(slots)
        for slot in slots:
            self.before_null[self.seat].pop(slot, None)
            self.weights[self.seat] = self.weights[self.seat] * (self.deals[:, slot] == self.coins[slot])

    def _put_down(self, swap):
        (one, other), self.holding = self.holding, None
        self.fresh[1 - self.seat] -= {one, other}
        odds = self.odds(1 - self.seat, self.targets[1 - self.seat])
        self.before_null[1 - self.seat] = {one: odds[one], other: odds[other]}
        swapped = self.deals.copy()
        swapped[:, [one, other]] = swapped[:, [other, one]]
        after_swap = np.lexsort(swapped.T[::-1])  # The deals are in sorted order, and a swap is its own inverse
        self.weights[1 - self.seat] = (self.weights[1 - self.seat] + self.weights[1 - self.seat][after_swap]) / 2
        if swap:
            self.coins[one], self.coins[other] = self.coins[other], self.coins[one]
            self.weights[self.seat] = self.weights[self.seat][after_swap]
            self.turns[-1]["swapped"] = True

    def _end_turn(self):
        self.turn, self.seat, self.face = self.turn + 1, 1 - self.seat, None
        if self.turn == self.max_turns:
            self.reason = "max_turns"


def _best(scores):
    return [action for action, score in scores.items() if score >= max(scores.values()) - 1e-8]
