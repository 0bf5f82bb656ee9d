"""A `coins` observation read back as bitboards, for `features.py`. All is in the frame of the seat that sees it."""

import numpy as np

from ...core.bits import EMPTY, bit, holds, size
from ...core.jit.compiling import Array, Record, compiled, record
from .board import file_of, kind_of, partner_of, rank_of, reach
from .layouts import COINS, STRIDE
from .state import DIME, KINDS, MOST_ATTACKS, NICKEL, NONE, PACE, PENNY, SQUARES

OWN, ENEMY = range(2)
MOST_SHOTS = COINS + 2  # In a turn: each dime has a second

GEOMETRY = record(
    goals=(np.uint64, 2),  # The row that each side runs for
    within=(np.uint64, (STRIDE, SQUARES)),  # By distance: the squares that are at most so far from each
    home=(np.uint64, STRIDE),  # By distance: the squares that are at most so far from the enemy's back row
    danger=(np.float32, (MOST_SHOTS + 1, MOST_SHOTS + 1)),  # The chance of a hit, by adjacent and by farther shots
)

SCENE = record(
    squares=(np.int8, (2, COINS)),  # Where each coin was last seen, or NONE
    alive=(np.int8, (2, COINS)),
    visible=(np.int8, (2, COINS)),
    kinds=(np.uint64, (2, len(KINDS))),  # The visible coins of each kind, as are the next four
    coins=(np.uint64, 2),
    last_of_kind=(np.uint64, 2),
    runners=(np.uint64, 2),  # Those that one move takes to their goal
    engaged=(np.uint64, 2),  # Those that have a target
    under_fire=(np.uint64, 2),
    empty=np.uint64,
    hiding_places=(np.uint64, COINS),  # Where each unseen enemy may be
    hiding_shots=(np.float32, COINS),  # Its shots, shared among those squares
    has_unseen=np.bool_,
    attacks_left=(np.int8, COINS),
    survival=(np.float32, COINS),  # Each enemy's chance to outlast all of the shots that the seat has left
    is_mirrored=np.bool_,  # Left and right are exchanged so that most own coins stand on the left
)


@compiled
def in_range(rules: Record, geometry: Record, kind: int, square: int) -> np.uint64:
    squares: np.uint64 = geometry.within[rules.ranges[kind], square]
    return squares


@compiled
def shooters(scene: Record, rules: Record, geometry: Record, side: int, square: int) -> np.uint64:
    """The side's visible coins that have a square in range."""
    found = EMPTY
    for kind in (PENNY, NICKEL, DIME):
        found |= scene.kinds[side, kind] & in_range(rules, geometry, kind, square)
    return found


@compiled
def danger_from(scene: Record, geometry: Record, side: int, attackers: np.uint64, square: int) -> float:
    """The chance that a coin on the square is hit, if all these coins of the side shoot at it."""
    near, dimes = attackers & geometry.within[1, square], scene.kinds[side, DIME]
    far = attackers & ~near
    return float(geometry.danger[size(near) + size(near & dimes), size(far) + size(far & dimes)])


@compiled
def runners(scene: Record, geometry: Record, side: int, empty: np.uint64) -> np.uint64:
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
    """The nearest whole number from 0 to `most`, whatever the value: it may come from a user, and be an index."""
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
    at, last, lean = rules.at, rules.size - 1, 0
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
            scene.alive[side, number], scene.visible[side, number] = observation[at.alive + index] > 0, is_visible
            if is_visible:
                scene.kinds[side, kind_of(number)] |= bit(square)
                scene.coins[side] |= bit(square)
                lean += 2 * file_of(square) - last if side == OWN else 0
    for number in range(COINS):
        attacks = bounded(observation[at.attacks_left + number] * MOST_ATTACKS, MOST_ATTACKS)
        scene.attacks_left[number] = attacks * scene.visible[OWN, number]
    scene.empty = rules.board & ~(scene.coins[OWN] | scene.coins[ENEMY])
    scene.is_mirrored = lean > 0


@compiled
def _place_unseen(scene: Record, rules: Record, geometry: Record, observation: Array) -> None:
    """An unseen enemy may be on any square out of sight that it has had time to reach."""
    hidden = rules.board & ~geometry.goals[ENEMY]
    for number in range(COINS):
        if scene.visible[OWN, number]:
            hidden &= ~rules.sight[scene.squares[OWN, number]]
    scene.has_unseen = False
    for number in range(COINS):
        places, square = EMPTY, scene.squares[ENEMY, number]
        if scene.alive[ENEMY, number] and not scene.visible[ENEMY, number]:
            if square == NONE:
                turns = bounded(observation[rules.at.turn] * rules.max_turns, STRIDE)
            else:
                turns = bounded(1 / observation[rules.at.recency + COINS + number] - 1, STRIDE)
            steps = min(PACE * ((turns + 1) // 2), STRIDE - 1)
            places = hidden & (geometry.home[steps] if square == NONE else geometry.within[steps, square])
        scene.hiding_places[number] = places
        scene.hiding_shots[number] = (MOST_ATTACKS if kind_of(number) == DIME else 1) / max(size(places), 1)
        scene.has_unseen |= places != EMPTY


@compiled
def mirrored(scene: Record, rules: Record, square: int) -> int:
    """The square as the network sees it. A smaller board lies in the middle files of the largest."""
    file = file_of(square) + (STRIDE - rules.size) // 2
    return int(rank_of(square) * STRIDE + (STRIDE - 1 - file if scene.is_mirrored else file))


@compiled
def is_on_board(rules: Record, square: int) -> bool:
    return 0 <= square < SQUARES and holds(rules.board, square)
