"""Decodes a `coins` observation into bitboards (a "scene"), from which `features.py` computes its features.

All squares are in the frame of the observing seat. A "side" is OWN or ENEMY, relative to that seat.
"""

import numpy as np

from ...core.bits import EMPTY, bit, holds, size
from ...core.jit.compiling import Array, Record, compiled, record
from .board import file_of, kind_of, partner_of, rank_of, reach
from .layouts import COINS, STRIDE
from .state import DIME, KINDS, MAX_ATTACKS, NICKEL, NONE, PACE, PENNY, SQUARES

OWN, ENEMY = range(2)
MAX_SHOTS = COINS + 2  # The most shots that a side has in one turn: one for each coin, and a second for each dime.

GEOMETRY = record(
    goals=(np.uint64, 2),  # The row that each side must reach to win.
    within=(np.uint64, (STRIDE, SQUARES)),  # `within[d, s]` is the set of squares at most `d` steps from square `s`.
    home=(np.uint64, STRIDE),  # `home[d]` is the set of squares at most `d` steps from the enemy's back row.
    # The probability of at least one hit, indexed by the numbers of adjacent and of distant shots.
    danger=(np.float32, (MAX_SHOTS + 1, MAX_SHOTS + 1)),
)

SCENE = record(
    squares=(np.int8, (2, COINS)),  # The square where each coin was last seen, or NONE.
    alive=(np.int8, (2, COINS)),
    visible=(np.int8, (2, COINS)),
    # The fields from `kinds` to `under_fire` are sets of the squares of visible coins, for each side.
    kinds=(np.uint64, (2, len(KINDS))),
    coins=(np.uint64, 2),
    last_of_kind=(np.uint64, 2),  # Coins whose partner is gone.
    runners=(np.uint64, 2),  # Coins that can reach their goal row in one move.
    engaged=(np.uint64, 2),  # Coins that have an enemy in range.
    under_fire=(np.uint64, 2),  # Coins that are in an enemy's range.
    empty=np.uint64,
    hiding_places=(np.uint64, COINS),  # The squares where each unseen enemy may be.
    hiding_shots=(np.float32, COINS),  # Each unseen enemy's shots per turn, divided by the number of those squares.
    has_unseen=np.bool_,
    attacks_left=(np.int8, COINS),
    survival=(np.float32, COINS),  # The probability that each enemy survives all of the seat's remaining shots.
    is_mirrored=np.bool_,  # Whether the features mirror the board, so that the seat's coins stand mostly on the left.
)


@compiled
def in_range(rules: Record, geometry: Record, kind: int, square: int) -> np.uint64:
    squares: np.uint64 = geometry.within[rules.ranges[kind], square]
    return squares


@compiled
def shooters(scene: Record, rules: Record, geometry: Record, side: int, square: int) -> np.uint64:
    """Return the side's visible coins that have `square` in range."""
    found = EMPTY
    for kind in (PENNY, NICKEL, DIME):
        found |= scene.kinds[side, kind] & in_range(rules, geometry, kind, square)
    return found


@compiled
def danger_from(scene: Record, geometry: Record, side: int, attackers: np.uint64, square: int) -> float:
    """Return the probability that a coin on `square` is hit if all of `attackers`, which belong to `side`, shoot."""
    near = attackers & geometry.within[1, square]
    dimes = scene.kinds[side, DIME]
    far = attackers & ~near
    return float(geometry.danger[size(near) + size(near & dimes), size(far) + size(far & dimes)])


@compiled
def runners(scene: Record, geometry: Record, side: int, empty: np.uint64) -> np.uint64:
    """Return the side's visible coins that can reach their goal row in one move."""
    found = EMPTY
    for number in range(COINS):
        square = scene.squares[side, number]
        if scene.visible[side, number] and can_run(geometry, side, square, empty):
            found |= bit(square)
    return found


@compiled
def can_run(geometry: Record, side: int, square: int, empty: np.uint64) -> bool:
    goal = geometry.goals[side]
    return bool(geometry.within[PACE, square] & goal != EMPTY and reach(square, empty) & goal != EMPTY)


@compiled
def bounded(value: float, most: int) -> int:
    """Round a value to the nearest whole number from 0 to `most`. NaN becomes 0.

    Observations may come from users and the result is used as an index, so it must be in range for any input.
    """
    return int(value + 0.5) if 0 < value < most else most if value >= most else 0


@compiled
def read_scene(scene: Record, rules: Record, geometry: Record, observation: Array) -> None:
    _read_coins(scene, rules, observation)
    for side in range(2):
        scene.runners[side] = runners(scene, geometry, side, scene.empty)
        scene.engaged[1 - side] = scene.under_fire[side] = scene.last_of_kind[side] = EMPTY
        for number in range(COINS):
            square = scene.squares[side, number]
            if scene.visible[side, number]:
                attackers = shooters(scene, rules, geometry, 1 - side, square)
                scene.engaged[1 - side] |= attackers
                if attackers != EMPTY:
                    scene.under_fire[side] |= bit(square)
                if not scene.alive[side, partner_of(number)]:
                    scene.last_of_kind[side] |= bit(square)
    for target in range(COINS):
        scene.survival[target] = 1.0
        for number in range(COINS if scene.visible[ENEMY, target] else 0):
            for _ in range(scene.attacks_left[number]):
                distance = rules.distances[scene.squares[OWN, number], scene.squares[ENEMY, target]]
                scene.survival[target] *= 1 - rules.hit_chances[kind_of(number), distance]
    _place_unseen(scene, rules, geometry, observation)


@compiled
def _read_coins(scene: Record, rules: Record, observation: Array) -> None:
    at = rules.at
    last = rules.size - 1
    lean = 0
    for side in range(2):
        scene.coins[side] = EMPTY
        for kind in (PENNY, NICKEL, DIME):
            scene.kinds[side, kind] = EMPTY
        for number in range(COINS):
            index = side * COINS + number
            rank = bounded(observation[at.position + 2 * index] * last, last)
            square = rank * STRIDE + bounded(observation[at.position + 2 * index + 1] * last, last)
            is_visible = observation[at.visible + index] > 0
            scene.squares[side, number] = square if is_visible or observation[at.recency + index] > 0 else NONE
            scene.alive[side, number] = observation[at.alive + index] > 0
            scene.visible[side, number] = is_visible
            if is_visible:
                scene.kinds[side, kind_of(number)] |= bit(square)
                scene.coins[side] |= bit(square)
                lean += 2 * file_of(square) - last if side == OWN else 0
    for number in range(COINS):
        attacks = bounded(observation[at.attacks_left + number] * MAX_ATTACKS, MAX_ATTACKS)
        scene.attacks_left[number] = attacks * scene.visible[OWN, number]
    scene.empty = rules.board & ~(scene.coins[OWN] | scene.coins[ENEMY])
    scene.is_mirrored = lean > 0


@compiled
def _place_unseen(scene: Record, rules: Record, geometry: Record, observation: Array) -> None:
    """Find where each unseen enemy may be: on any square out of sight that it has had time to reach."""
    hidden = rules.board & ~geometry.goals[ENEMY]
    for number in range(COINS):
        if scene.visible[OWN, number]:
            hidden &= ~rules.sight[scene.squares[OWN, number]]
    scene.has_unseen = False
    for number in range(COINS):
        places = EMPTY
        square = scene.squares[ENEMY, number]
        if scene.alive[ENEMY, number] and not scene.visible[ENEMY, number]:
            if square == NONE:
                turns = bounded(observation[rules.at.turn] * rules.max_turns, STRIDE)
            else:
                turns = bounded(1 / observation[rules.at.recency + COINS + number] - 1, STRIDE)
            steps = min(PACE * ((turns + 1) // 2), STRIDE - 1)
            places = hidden & (geometry.home[steps] if square == NONE else geometry.within[steps, square])
        scene.hiding_places[number] = places
        scene.hiding_shots[number] = (MAX_ATTACKS if kind_of(number) == DIME else 1) / max(size(places), 1)
        scene.has_unseen |= places != EMPTY


@compiled
def mirrored(scene: Record, rules: Record, square: int) -> int:
    """Return the square as the network sees it: centred in the files of an 8x8 board, and mirrored if need be."""
    file = file_of(square) + (STRIDE - rules.size) // 2
    return int(rank_of(square) * STRIDE + (STRIDE - 1 - file if scene.is_mirrored else file))


@compiled
def is_on_board(rules: Record, square: int) -> bool:
    return 0 <= square < SQUARES and holds(rules.board, square)
