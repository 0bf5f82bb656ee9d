"""The Tactical Game in plain Python, from the rules alone. Squares are (rank, file) in seat 0's frame."""

from itertools import product

PENNY, NICKEL, DIME = range(3)
OFFSETS = [offset for offset in product(range(-2, 3), repeat=2) if offset != (0, 0)]
KING_STEPS = [offset for offset in product(range(-1, 2), repeat=2) if offset != (0, 0)]
END_TURN = 200


def move(coin, ranks, files):
    return 8 + 24 * coin + OFFSETS.index((ranks, files))


def attack(coin, enemy):
    return 152 + 6 * coin + enemy


def push(penny, enemy):
    return 188 + 6 * penny + enemy


def distance(one, other):
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]))


def plus(square, offset):
    return square[0] + offset[0], square[1] + offset[1]


class PlainTactical:
    def __init__(self, size=8, fog=False, ranges=(1, 2, 3), centre="contested", max_turns=100):
        self.size, self.fog, self.ranges, self.centre, self.max_turns = size, fog, ranges, centre, max_turns
        self.squares = {}  # By (seat, coin)
        self.gone = set()
        self.last_seen = {}  # By (seat, coin): where and when the other seat last saw it
        self.seat, self.turn, self.setting_up = 0, 0, True
        self.moved, self.attacks, self.held_centre = set(), [0] * 6, False
        self.shot = self.winner = self.reason = None

    def framed(self, seat, square):
        """From seat 0's frame to a seat's own, or back."""
        return square if seat == 0 else (self.size - 1 - square[0], self.size - 1 - square[1])

    def is_empty(self, square):
        return all(0 <= part < self.size for part in square) and square not in self.squares.values()

    def coins_of(self, seat):
        return {coin: square for (owner, coin), square in self.squares.items() if owner == seat}

    def in_centre(self, square):
        return all(part in (self.size // 2 - 1, self.size // 2) for part in square)

    def controls_centre(self, seat):
        own, enemy = (any(map(self.in_centre, self.coins_of(side).values())) for side in (seat, 1 - seat))
        return own and (self.centre == "any" or not enemy)

    def sees(self, seat, square):
        near = any(distance(square, own) <= 3 for own in self.coins_of(seat).values())
        return not self.setting_up and (near or not self.fog)

    def may_move(self, coin):
        return coin not in self.moved and (coin // 2 == NICKEL or not self.attacks[coin])

    def attacks_left(self, coin):
        return 0 if coin in self.moved else (2 if coin // 2 == DIME else 1) - self.attacks[coin]

    def hit_chance(self, coin, source, target):
        apart = distance(source, target)
        return 0 if apart > self.ranges[coin // 2] else 4 / 6 if apart == 1 else 2 / 6

    def options(self):
        """Each legal action, with what it does."""
        seat, own = self.seat, self.coins_of(self.seat)
        if self.setting_up:
            back_row = {file: self.framed(seat, (0, file)) for file in range(self.size)}
            return {file: ("place", len(own), square) for file, square in back_row.items() if self.is_empty(square)}
        options = {END_TURN: ("end",)}
        for coin, square in own.items():
            if self.may_move(coin):
                near = {plus(square, step) for step in KING_STEPS if self.is_empty(plus(square, step))}
                for end in filter(self.is_empty, near | {plus(stop, step) for stop in near for step in KING_STEPS}):
                    (rank, file), (end_rank, end_file) = self.framed(seat, square), self.framed(seat, end)
                    options[move(coin, end_rank - rank, end_file - file)] = ("move", coin, end)
            for enemy, target in self.coins_of(1 - seat).items():
                if self.attacks_left(coin) and self.hit_chance(coin, square, target):
                    options[attack(coin, enemy)] = ("shoot", coin, enemy, None)
                    behind = (2 * target[0] - square[0], 2 * target[1] - square[1])
                    if coin // 2 == PENNY and distance(square, target) == 1 and self.is_empty(behind):
                        options[push(coin, enemy)] = ("shoot", coin, enemy, behind)
        return options

    def play(self, action):
        kind, *details = self.options()[action]
        if kind == "place":
            self.squares[self.seat, details[0]] = details[1]
            self.seat = int(len(self.squares) >= 6)
        elif kind == "move":
            self.squares[self.seat, details[0]] = details[1]
            self.moved.add(details[0])
            self._after_action()
        elif kind == "shoot":
            self.shot = details
        else:
            self._end_turn()

    def roll_for_first(self, seat):
        self.setting_up = False
        self._begin_turn(seat)

    def roll(self, face):
        (coin, enemy, behind), self.shot = self.shot, None
        self.attacks[coin] += 1
        target = (1 - self.seat, enemy)
        if face >= (3 if distance(self.squares[self.seat, coin], self.squares[target]) == 1 else 5):
            if behind:
                self.squares[target] = behind
            else:
                del self.squares[target]
                self.last_seen.pop(target)
                self.gone.add(target)
        self._after_action()

    def _look(self):
        for (seat, coin), square in self.squares.items():
            if self.sees(1 - seat, square):
                self.last_seen[seat, coin] = (square, self.turn)

    def _after_action(self):
        self._look()
        for seat in (0, 1):
            if any(self.framed(seat, square)[0] == self.size - 1 for square in self.coins_of(seat).values()):
                self.winner, self.reason = seat, "far_row"
            if any({(1 - seat, coin), (1 - seat, coin + 1)} <= self.gone for coin in (0, 2, 4)):
                self.winner, self.reason = seat, "pair"
        if not self.reason and len(self.options()) == 1:
            self._end_turn()

    def _end_turn(self):
        if self.held_centre and self.controls_centre(self.seat):
            self.winner, self.reason = self.seat, "centre"
            return
        self.turn += 1
        if self.turn == self.max_turns:
            self.reason = "max_turns"
            return
        self._begin_turn(1 - self.seat)

    def _begin_turn(self, seat):
        self.seat, self.moved, self.attacks = seat, set(), [0] * 6
        self.held_centre = self.controls_centre(seat)
        self._after_action()
