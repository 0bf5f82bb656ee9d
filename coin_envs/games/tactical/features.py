"""The Tactical Game's input features for the `entities` network.

Each coin is one entity. The features describe what a square offers a coin, and what each legal action would change.
Every feature is a byte in which `UNIT` stands for 1, and most counts of coins are halved. A "runner" is a coin that can
reach its far row in one move, and a coin's "partner" is the other coin of its kind.

Saved agents depend on every field in this file and on the order of the fields.
"""

import numpy as np

from ...core.bits import EMPTY, bit, holds, size
from ...core.entities import UNIT, EntityFeatures, Features, as_byte
from ...core.game import Game
from ...core.jit.compiling import Array, Record, compiled, record, without_gil
from .board import file_of, kind_of, partner_of, rank_of
from .layouts import COINS, STRIDE
from .scene import (
    ENEMY,
    GEOMETRY,
    MAX_SHOTS,
    OWN,
    SCENE,
    can_run,
    danger_from,
    in_range,
    is_on_board,
    mirrored,
    read_scene,
    runners,
    shooters,
)
from .state import DIME, END_TURN, FIRST_ATTACK, FIRST_MOVE, FIRST_PUSH, KINDS, NICKEL, NONE, PACE, SPAN, SQUARES

_BYTE = np.uint8
_HALF = UNIT // 2
_RINGS = 4  # Distances from the centre are one-hot encoded in this many classes.

# A `SQUARE` describes the situation that a coin has, or would have, on one square.
SQUARE = record(
    rank=(_BYTE, STRIDE),  # One-hot, counted from the coin's own back row. A smaller board leaves out the middle ranks.
    file=(_BYTE, STRIDE),
    from_centre=(_BYTE, _RINGS),
    danger=_BYTE,  # The probability of being hit if every visible enemy in range shoots.
    is_exposed=_BYTE,
    dimes_aiming=_BYTE,
    nickels_aiming=_BYTE,
    idle_shooters=_BYTE,  # Enemies in range that have no other target.
    shooters_under_fire=_BYTE,  # Enemies in range that a friendly coin can shoot at.
    unseen_shots=_BYTE,  # The expected number of shots from enemies that are hidden in fog.
    targets=_BYTE,
    last_targets=_BYTE,  # Targets whose partner is gone, so that a hit wins the game.
    safe_targets=_BYTE,  # Targets that can't shoot back.
    enemies_within=(_BYTE, 5),  # The number of enemies within 1, 2, 3, 4 and 5 steps.
    friends_within=(_BYTE, 2),
    dimes_covering=_BYTE,  # Friendly dimes that have this square in range.
    nickels_covering=_BYTE,
    covers_centre=_BYTE,  # The fraction of the centre that is in this coin's range.
    can_run=_BYTE,
)

COIN = record(
    square=SQUARE,  # The square where the coin was last seen.
    kind=(_BYTE, len(KINDS)),
    is_last=_BYTE,  # Whether the coin's partner is gone.
    partner_danger=_BYTE,
    may_move=_BYTE,
    attacks_left=_BYTE,
    is_visible=_BYTE,
    recency=_BYTE,
    # For an enemy: the probability of hitting it if the seat spends all of its remaining shots on it.
    hit_this_turn=_BYTE,
    hiding_places=_BYTE,  # For an unseen enemy: the number of squares where it may be.
    is_next_to_place=_BYTE,
)

ACTION = record(
    square=SQUARE,  # The destination of a move or a placement.
    moves=_BYTE,
    forward=(_BYTE, SPAN),
    across=(_BYTE, SPAN),
    wins=_BYTE,
    runners_left=_BYTE,  # Whether the enemy still has a runner after the move.
    contests_centre=_BYTE,
    takes_centre=_BYTE,
    gives_up_centre=_BYTE,
    hit_chance=_BYTE,  # The fields from here to `hit_this_turn` describe attacks.
    target_kind=(_BYTE, len(KINDS)),
    finishes_pair=_BYTE,
    target_runs=_BYTE,
    target_in_centre=_BYTE,
    target_aims=_BYTE,  # The number of the seat's coins that the target has in range.
    target_aims_at_last=_BYTE,
    hit_this_turn=_BYTE,
    pushes=_BYTE,
    push_loses=_BYTE,
    push_into_centre=_BYTE,
    push_goes_back=_BYTE,
    ends_turn=_BYTE,
)

SIDE = record(
    squares=(_BYTE, SQUARES),
    pairs_whole=(_BYTE, len(KINDS)),
    in_centre=_BYTE,
    controls_centre=_BYTE,
    centre_danger=_BYTE,  # The probability that all of the side's coins in the centre are hit.
    near_centre=_BYTE,
    runners=_BYTE,
    pair_danger=_BYTE,  # The probability that the side loses both coins of its most endangered kind.
    expected_hits=_BYTE,
)

BOARD = record(
    sides=(SIDE, 2),
    setting_up=_BYTE,
    held_centre=_BYTE,
    turn=_BYTE,
    is_first_turn=_BYTE,
    moves_left=_BYTE,
    shots_left=_BYTE,
    # The next three are the probabilities that the seat's remaining shots remove both enemy coins of one kind, all
    # enemy coins in the centre, and all enemy runners.
    pair_this_turn=_BYTE,
    centre_this_turn=_BYTE,
    runners_this_turn=_BYTE,
    unseen=_BYTE,
    unseen_runners=_BYTE,
    unseen_in_centre=_BYTE,
)


class TacticalFeatures(EntityFeatures):
    """The features of the Tactical Game, computed from `coins` observations."""

    observation = "coins"
    entities = COINS
    entity_size = COIN.itemsize
    board_size = BOARD.itemsize
    action_size = ACTION.itemsize

    def __init__(self, game: Game) -> None:
        game = game.with_observation(self.observation)
        super().__init__(game.observation_size, game.action_count)
        self._rules = game.rules
        rules = game.rules[0]
        self._geometry = np.zeros(1, GEOMETRY)
        geometry = self._geometry[0]
        bits = np.uint64(1) << np.arange(SQUARES, dtype=np.uint64)
        bits &= rules["board"]
        ranks = np.arange(SQUARES) // STRIDE
        geometry["goals"] = rules["far_row"], bits[ranks == 0].sum()
        geometry["within"] = [(bits * (rules["distances"] <= most)).sum(axis=1) for most in range(STRIDE)]
        geometry["home"] = [bits[ranks >= rules["size"] - 1 - most].sum() for most in range(STRIDE)]
        near_miss = 1 - rules["hit_chances"][:, 1].max()
        far_miss = 1 - rules["hit_chances"][:, 2].max()
        shots = np.arange(MAX_SHOTS + 1)
        geometry["danger"] = 1 - np.outer(near_miss**shots, far_miss**shots)

    def write(self, observations: Array, masks: Array, features: Features) -> None:
        coins = features.entities.view(COIN)[..., 0]
        board = features.board.view(BOARD)[..., 0]
        actions = features.actions.view(ACTION)[..., 0]
        scene = np.zeros(1, SCENE)
        _write(self._rules, self._geometry, scene, observations, masks, coins, board, actions, features.owners)


@without_gil
def _write(
    rules_array: Array, geometry_array: Array, scenes: Array, observations: Array, masks: Array,
    coins: Array, boards: Array, actions: Array, owners: Array,
) -> None:  # fmt: skip
    rules = rules_array[0]
    geometry = geometry_array[0]
    scene = scenes[0]
    action_row = 0
    for row in range(len(masks)):
        observation = observations[row]
        read_scene(scene, rules, geometry, observation)
        to_place = min(size(scene.coins[OWN]), COINS - 1)
        for side in range(2):
            _write_coins(scene, rules, geometry, observation, side, coins[side, row])
            _write_side(scene, rules, side, coins[side, row], boards[row].sides[side])
        _write_board(scene, rules, geometry, observation, boards[row])
        coins[OWN, row, to_place].is_next_to_place = boards[row].setting_up
        for action in range(masks.shape[1]):
            if not masks[row, action]:
                continue
            parts = rules.actions[action]
            out = actions[action_row]
            if action == END_TURN:
                out.ends_turn = UNIT
                out.wins = boards[row].held_centre & boards[row].sides[OWN].controls_centre
            elif action < FIRST_MOVE:
                owners[action_row] = to_place
                _write_square(scene, rules, geometry, OWN, kind_of(to_place), action, EMPTY, out.square)
            elif scene.visible[OWN, parts.coin]:
                owners[action_row] = parts.coin
                if action < FIRST_ATTACK:
                    _write_move(scene, rules, geometry, parts, out)
                elif scene.visible[ENEMY, parts.target]:
                    _write_attack(scene, rules, geometry, parts, action >= FIRST_PUSH, out)
            action_row += 1


@compiled
def _write_square(
    scene: Record, rules: Record, geometry: Record, side: int, kind: int, square: int, origin: np.uint64, out: Record
) -> None:
    """Write the `SQUARE` features of a coin of `kind` on `square`. `origin` is the bit of the square that it left."""
    other = 1 - side
    friends = scene.coins[side] & ~origin
    rank = rank_of(square) if side == OWN else rules.size - 1 - rank_of(square)
    out.rank[rank + (STRIDE - rules.size) * (2 * rank >= rules.size)] = UNIT
    out.file[file_of(mirrored(scene, rules, square))] = UNIT
    out.from_centre[min(np.int64(rules.from_centre[square]), _RINGS - 1)] = UNIT

    attackers = shooters(scene, rules, geometry, other, square)
    if attackers != EMPTY:
        out.danger = as_byte(danger_from(scene, geometry, other, attackers, square))
        out.is_exposed = UNIT
        out.dimes_aiming = _HALF * size(attackers & scene.kinds[other, DIME])
        out.nickels_aiming = _HALF * size(attackers & scene.kinds[other, NICKEL])
        out.idle_shooters = _HALF * size(attackers & ~scene.engaged[other])
        out.shooters_under_fire = _HALF * size(attackers & scene.under_fire[other])
    if scene.has_unseen and side == OWN:
        shots = 0.0
        for number in range(COINS):
            places = scene.hiding_places[number] & in_range(rules, geometry, kind_of(number), square)
            shots += size(places) * scene.hiding_shots[number]
        out.unseen_shots = as_byte(shots)

    reached = in_range(rules, geometry, kind, square)
    targets = reached & scene.coins[other]
    out.targets = _HALF * size(targets)
    out.safe_targets = _HALF * size(targets & ~attackers)
    out.last_targets = UNIT * size(targets & scene.last_of_kind[other])
    for index in range(len(out.enemies_within)):
        out.enemies_within[index] = _HALF * size(scene.coins[other] & geometry.within[index + 1, square])
    for index in range(len(out.friends_within)):
        out.friends_within[index] = _HALF * size(friends & geometry.within[index + 1, square])
    out.dimes_covering = _HALF * size(friends & scene.kinds[side, DIME] & in_range(rules, geometry, DIME, square))
    out.nickels_covering = _HALF * size(friends & scene.kinds[side, NICKEL] & in_range(rules, geometry, NICKEL, square))
    out.covers_centre = UNIT * size(reached & rules.centre) // size(rules.centre)
    out.can_run = UNIT * can_run(geometry, side, square, scene.empty | origin)


@compiled
def _write_coins(scene: Record, rules: Record, geometry: Record, observation: Array, side: int, coins: Array) -> None:
    for number in range(COINS):
        out = coins[number]
        square = scene.squares[side, number]
        if not scene.alive[side, number]:
            continue
        out.kind[kind_of(number)] = UNIT
        out.is_last = UNIT * (not scene.alive[side, partner_of(number)])
        out.is_visible = UNIT * scene.visible[side, number]
        if square != NONE:
            _write_square(scene, rules, geometry, side, kind_of(number), square, bit(square), out.square)
        if side == OWN:
            out.may_move = UNIT * (observation[rules.at.may_move + number] > 0)
            out.attacks_left = _HALF * scene.attacks_left[number]
        else:
            out.recency = as_byte(max(np.float64(observation[rules.at.recency + COINS + number]), 0.0))
            out.hit_this_turn = as_byte(1 - scene.survival[number])
            out.hiding_places = 2 * size(scene.hiding_places[number])
    for number in range(COINS):
        if scene.alive[side, number]:
            coins[number].partner_danger = coins[partner_of(number)].square.danger


@compiled
def _write_side(scene: Record, rules: Record, side: int, coins: Array, out: Record) -> None:
    holders = scene.coins[side] & rules.centre
    centre_danger = 1.0
    hits = 0.0
    worst = 0.0
    for kind in range(len(KINDS)):
        out.pairs_whole[kind] = UNIT * (scene.alive[side, 2 * kind] and scene.alive[side, 2 * kind + 1])
        wiped_out = 1.0
        for number in range(2 * kind, 2 * kind + 2):
            square = scene.squares[side, number]
            danger = coins[number].square.danger / UNIT * scene.visible[side, number]
            wiped_out *= danger if scene.alive[side, number] else 1.0
            hits += danger
            if scene.visible[side, number]:
                out.squares[mirrored(scene, rules, square)] = UNIT
                out.near_centre += _HALF * (0 < rules.from_centre[square] <= PACE)
                centre_danger *= danger if holds(holders, square) else 1.0
        worst = max(worst, wiped_out)
    is_opposed = rules.contested and scene.coins[1 - side] & rules.centre != EMPTY
    out.in_centre = _HALF * size(holders)
    out.controls_centre = UNIT * (holders != EMPTY and not is_opposed)
    out.centre_danger = as_byte(centre_danger * (holders != EMPTY))
    out.runners = UNIT * min(size(scene.runners[side]), 2)
    out.pair_danger = as_byte(worst)
    out.expected_hits = as_byte(hits)


@compiled
def _write_board(scene: Record, rules: Record, geometry: Record, observation: Array, out: Record) -> None:
    at = rules.at
    out.setting_up = UNIT * (observation[at.setting_up] > 0)
    out.held_centre = UNIT * (observation[at.held_centre] > 0)
    out.turn = as_byte(max(np.float64(observation[at.turn]), 0.0))
    out.is_first_turn = UNIT * (observation[at.turn] * rules.max_turns < 1.5)
    holders = scene.coins[ENEMY] & rules.centre
    centre = 1.0
    running = 1.0
    pair = 0.0
    unseen_runners = unseen_in_centre = 0.0
    for number in range(COINS):
        square = scene.squares[ENEMY, number]
        hit = 1 - scene.survival[number]
        partner = partner_of(number)
        out.moves_left += _HALF * (observation[at.may_move + number] > 0)
        if scene.attacks_left[number] and holds(scene.engaged[OWN], scene.squares[OWN, number]):
            out.shots_left += _HALF // 2 * scene.attacks_left[number]
        if scene.visible[ENEMY, number]:
            centre *= hit if holds(holders, square) else 1.0
            running *= hit if holds(scene.runners[ENEMY], square) else 1.0
            pair = max(pair, hit * (1 - scene.survival[partner] if scene.alive[ENEMY, partner] else 1.0))
        elif scene.hiding_places[number] != EMPTY:
            places = scene.hiding_places[number]
            out.unseen += _HALF
            unseen_runners += size(places & ~geometry.home[rules.size - 2 - PACE]) / size(places)
            unseen_in_centre += size(places & rules.centre) / size(places)
    out.pair_this_turn = as_byte(pair)
    out.centre_this_turn = as_byte(centre * (holders != EMPTY))
    out.runners_this_turn = as_byte(running * (scene.runners[ENEMY] != EMPTY))
    out.unseen_runners = as_byte(unseen_runners)
    out.unseen_in_centre = as_byte(unseen_in_centre)


@compiled
def _write_move(scene: Record, rules: Record, geometry: Record, parts: Record, out: Record) -> None:
    start = scene.squares[OWN, parts.coin]
    square = start + parts.shift
    origin = bit(start)
    across = file_of(square) - file_of(start)
    if not is_on_board(rules, square) or abs(across) > PACE:
        return
    _write_square(scene, rules, geometry, OWN, kind_of(parts.coin), square, origin, out.square)
    out.moves = out.forward[PACE + rank_of(square) - rank_of(start)] = UNIT
    out.across[PACE + (-across if scene.is_mirrored else across)] = UNIT
    out.wins = UNIT * holds(rules.far_row, square)
    if scene.coins[ENEMY] & ~geometry.home[rules.size - 2 - PACE] != EMPTY:
        out.runners_left = UNIT * (runners(scene, geometry, ENEMY, (scene.empty | origin) & ~bit(square)) != EMPTY)
    if scene.coins[OWN] & rules.centre & ~origin == EMPTY:
        enters = holds(rules.centre, square)
        is_held = scene.coins[ENEMY] & rules.centre != EMPTY
        out.contests_centre = UNIT * (enters and is_held)
        out.takes_centre = UNIT * (enters and not is_held)
        out.gives_up_centre = UNIT * (holds(rules.centre, start) and not enters)


@compiled
def _write_attack(scene: Record, rules: Record, geometry: Record, parts: Record, pushes: bool, out: Record) -> None:
    start = scene.squares[OWN, parts.coin]
    target = scene.squares[ENEMY, parts.target]
    kind = kind_of(parts.target)
    out.hit_chance = as_byte(rules.hit_chances[kind_of(parts.coin), rules.distances[start, target]])
    out.target_kind[kind] = UNIT
    out.target_runs = UNIT * holds(scene.runners[ENEMY], target)
    out.target_in_centre = UNIT * holds(rules.centre, target)
    aims = in_range(rules, geometry, kind, target) & scene.coins[OWN]
    out.target_aims = _HALF * size(aims)
    out.target_aims_at_last = UNIT * size(aims & scene.last_of_kind[OWN])
    out.hit_this_turn = as_byte(1 - scene.survival[parts.target])
    behind = 2 * target - start
    if not pushes:
        out.finishes_pair = UNIT * holds(scene.last_of_kind[ENEMY], target)
    elif is_on_board(rules, behind):
        out.pushes = UNIT
        out.push_loses = UNIT * holds(geometry.goals[ENEMY], behind)
        out.push_into_centre = UNIT * holds(rules.centre, behind)
        out.push_goes_back = UNIT * (rank_of(behind) > rank_of(target))
