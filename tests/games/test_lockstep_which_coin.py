"""The compiled Which Coin against the plain one: legal actions, results, odds, the bot and every number observed."""

import random
from itertools import permutations

import numpy as np
import pytest
from plain_which_coin import MINI, PINWHEEL, PlainWhichCoin

import coin_envs
from coin_envs.core.position import Position
from coin_envs.registry import make_game

pytestmark = pytest.mark.property

CASES = [
    ("WhichCoin-v0", PINWHEEL, {}),
    ("WhichCoin-v0", PINWHEEL, {"max_turns": 9}),
    ("WhichCoin-v0", PINWHEEL, {"layout": [(0, 3), (2, 6), (3, 6), (6, 3), (4, 0), (1, 1)], "max_turns": 40}),
    ("WhichCoinMini-v0", MINI, {}),
    ("WhichCoinMini-v0", MINI, {"layout": [(3, 0), (2, 2), (1, 0)], "max_turns": 12}),
]


def one_hot(size, *indices):
    return [float(index in indices) for index in range(size)]


def framed(plain, seat, value):
    """The Mini game's targets are fixed, so each seat calls its own 0 and the opponent's 1."""
    return value ^ seat if len(plain.slots) == 3 and value < 2 else value


def table(plain, seat, faces):
    coins, places = len(plain.slots), len(plain.spaces) + 1
    return [
        *one_hot(places, plain.spaces.index(plain.pawn) if plain.pawn in plain.spaces else places - 1),
        *one_hot(faces, plain.face),
        *one_hot(coins, *plain.holding or ()),
        *one_hot(coins, framed(plain, seat, plain.targets[seat])),
        *one_hot(coins, framed(plain, seat, plain.targets[1 - seat])),
        plain.seat == seat,
        plain.turn / plain.max_turns,
    ]


def belief(plain, seat, faces):
    odds = [chance for owner in (seat, 1 - seat) for chance in plain.odds(seat, plain.targets[owner])]
    odds += [plain.before_null[seat].get(slot, 0) for slot in range(len(plain.slots))]
    return odds + one_hot(len(plain.slots), *plain.fresh[seat]) + one_hot(len(plain.slots), *plain.fresh[1 - seat])


def history(plain, seat, faces):
    coins, rows = len(plain.slots), []
    for turn in plain.turns:
        own = turn["seat"] == seat
        values = [framed(plain, seat, value) for value in turn["values"] if own]
        rows.append([
            own, *one_hot(faces, turn["roll"]), *one_hot(len(plain.spaces), turn["space"]),
            *one_hot(coins, *turn["slots"]), *one_hot(coins, *values[:1]), *one_hot(coins, *values[1:]),
            own and turn["swapped"],
        ])  # fmt: skip
    return np.pad(np.array(rows, float), ((0, plain.max_turns - len(rows)), (0, 0))).ravel()


def present(plain, seat, faces):
    coins, seen = len(plain.slots), np.zeros((len(plain.slots),) * 2)
    decided = [number for number, turn in enumerate(plain.turns) if turn["seat"] == seat]
    if plain.seat == seat and not plain.holding:
        decided.pop()
    own = plain.turns[decided[-1]] if decided else {"space": None, "swapped": False}
    if decided and (own["roll"] or (plain.holding and plain.seat == seat)):
        seen[list(own["slots"]), [framed(plain, seat, value) for value in own["values"]]] = 1
    since = [turn for turn in plain.turns[decided[-1] if decided else 0 :] if turn["seat"] != seat]
    return [
        *seen.ravel(),
        *one_hot(len(plain.spaces), own["space"]),
        own["swapped"],
        *one_hot(faces, *(turn["roll"] for turn in since)),
        *one_hot(coins, *(slot for turn in since for slot in turn["slots"])),
    ]


def deal(game, drawing, rng):
    position, count = Position(game), len(game.board.slots)
    coins, targets, first = tuple(rng.sample(range(count), count)), (0, 1), rng.randrange(2)
    events = [(list(permutations(range(count))), coins), ([0, 1], first)]
    if "targets" in game.script_keys:
        targets = tuple(rng.sample(range(count), 2))
        events.insert(0, (list(permutations(range(count), 2)), targets))
    for outcomes, outcome in events:
        assert position.is_chance and len(position.legal_actions()) == len(outcomes)
        position.advance(outcomes.index(outcome))
    return position, PlainWhichCoin(drawing, coins, targets, first, **game.options)


@pytest.mark.parametrize(("id", "drawing", "options"), CASES)
def test_engines_agree(id, drawing, options, games=20):
    game, rng = make_game(id, **options), random.Random(0)
    greedy, faces = coin_envs.load_agent("greedy", id, **options), len(game.die)
    writers = {game.with_observation(write.__name__): write for write in (belief, history, present)}
    for _ in range(games):
        position, plain = deal(game, drawing, rng)
        games, nulls = position.games, rng.choice([0, 0.6])  # Many nulls make the odds harder to compute.
        while not plain.reason:
            if plain.face is None:
                assert position.is_chance and len(position.legal_actions()) == faces
                plain.roll(step := 0 if rng.random() < nulls else rng.randrange(faces))
                position.advance(step)
            legal = plain.legal_actions()
            assert (position.seat, position.turn, position.legal_actions()) == (plain.seat, plain.turn, legal)
            seat = rng.randrange(2)
            for mode, write in writers.items():
                expected = np.concatenate([table(plain, seat, faces), write(plain, seat, faces)])
                assert abs(games.observe(games.rows, seat, mode)[0][0] - expected).max() < 1e-5, write.__name__
            truth = table(plain, 0, faces) + [
                mark for value in plain.coins for mark in one_hot(len(plain.coins), value)
            ]
            assert abs(games.full_states(games.rows)[0] - truth).max() < 1e-6
            chances = greedy.action_probabilities(games, games.rows, plain.seat)[0]
            assert {action: chances[action] for action in np.flatnonzero(chances)} == pytest.approx(
                plain.greedy_chances()
            )
            staying = [action for action in legal if not len(plain.spaces) <= action < plain.first_pair]
            plain.play(action := rng.choice(staying if rng.random() < 0.85 else legal))
            position.advance(action)
        assert (position.done, position.winner, position.reason) == (True, plain.winner, plain.reason)
