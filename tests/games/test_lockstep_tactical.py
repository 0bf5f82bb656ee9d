"""The compiled Tactical Game against the plain one: legal actions, results and every number observed."""

import random
from collections import Counter

import numpy as np
import pytest
from plain_tactical import END_TURN, PlainTactical

from coin_envs.core.position import Position
from coin_envs.registry import make_game

pytestmark = pytest.mark.property

BOARDS = {"TacticalGame-v0": {}, "TacticalGame6x6-v0": {"size": 6}, "TacticalGameFog-v0": {"fog": True}}
OPTIONS = [{}, {"ranges": (1, 1, 2)}, {"ranges": (3, 2, 1), "centre": "any"}, {"setup": "random", "max_turns": 7}]


def blank(layout):
    return {part.name: np.zeros((*part.shape, *layout.plane)) for part in layout.parts}


def joined(parts):
    return np.concatenate([values.ravel() for values in parts.values()])


def known_coins(plain, seat):
    """Side (0 is the seat's own), coin, square, whether it is in sight, and recency."""
    for coin, square in plain.coins_of(seat).items():
        yield 0, coin, square, True, 1
    for coin, true_square in plain.coins_of(1 - seat).items():
        if (1 - seat, coin) in plain.last_seen:
            square, turn = plain.last_seen[1 - seat, coin]
            yield 1, coin, square, plain.sees(seat, true_square), 1 / (1 + plain.turn - turn)


def is_playing(plain, seat):
    return plain.seat == seat and not plain.setting_up


def fill_turn(parts, plain, seat):
    parts["setting_up"][:] = plain.setting_up
    parts["to_act"][:] = plain.seat == seat
    parts["held_centre"][:] = is_playing(plain, seat) and plain.held_centre
    parts["turn"][:] = plain.turn / plain.max_turns


def coin_features(layout, plain, seat):
    parts = blank(layout)
    fill_turn(parts, plain, seat)
    parts["alive"][:] = [[(owner, coin) not in plain.gone for coin in range(6)] for owner in (seat, 1 - seat)]
    known = list(known_coins(plain, seat))
    for side, coin, square, visible, recency in known:
        rank, file = plain.framed(seat, square)
        parts["visible"][side, coin], parts["recency"][side, coin] = visible, recency
        parts["position"][side, coin] = rank / (plain.size - 1), file / (plain.size - 1)
        parts["rank"][side, coin, rank] = parts["file"][side, coin, file] = 1
        parts["in_centre"][side, coin] = visible and plain.in_centre(square)
        is_ready = side == 0 and is_playing(plain, seat)
        if is_ready:
            parts["may_move"][coin], parts["attacks_left"][coin] = plain.may_move(coin), plain.attacks_left(coin) / 2
        safe = 1
        for other_side, other, other_square, other_visible, _ in known:
            if other_side != side and visible and other_visible:
                safe *= (1 - plain.hit_chance(other, other_square, square)) ** (2 if other >= 4 else 1)
                if is_ready and plain.attacks_left(coin):
                    parts["hit_chance"][coin, other] = plain.hit_chance(coin, square, other_square)
        parts["danger"][side, coin] = 1 - safe
    return joined(parts)


def planes(layout, plain, seat):
    parts = blank(layout)
    fill_turn(parts, plain, seat)
    for side, coin, square, visible, recency in known_coins(plain, seat):
        cell = plain.framed(seat, square)
        parts["enemy" if side else "own"][coin][cell] = visible
        if side:
            parts["remembered"][coin][cell] = recency
        elif is_playing(plain, seat):
            parts["may_move"][0][cell] = plain.may_move(coin)
            parts["attacks_left"][0][cell] = plain.attacks_left(coin) / 2
    for coin in range(6):
        parts["enemy_alive"][coin] = (1 - seat, coin) not in plain.gone
    for cell in np.ndindex(layout.plane):
        parts["centre"][0][cell] = plain.in_centre(cell)
        parts["sight"][0][cell] = plain.sees(seat, plain.framed(seat, cell))
    return joined(parts)


def full_state(layout, plain):
    parts = blank(layout)
    fill_turn(parts, plain, 0)
    parts["held_centre"][:] = plain.held_centre
    parts["alive"][:] = [[(seat, coin) not in plain.gone for coin in range(6)] for seat in (0, 1)]
    for (seat, coin), (rank, file) in plain.squares.items():
        parts["rank"][seat, coin, rank] = parts["file"][seat, coin, file] = 1
        if is_playing(plain, seat):
            parts["may_move"][seat, coin] = plain.may_move(coin)
            parts["attacks_left"][seat, coin] = plain.attacks_left(coin) / 2
    return joined(parts)


def choose(rng, options, plain, style):
    """Plain random play seldom fights or holds the centre, so each game is biased towards one kind of action."""
    leanings = {
        "fight": [action for action, option in options.items() if option[0] == "shoot"],
        "push": [action for action, option in options.items() if option[0] == "shoot" and option[3]],
        "wait": [END_TURN] if plain.held_centre else [],
    }
    inward = [
        action
        for action, option in options.items()
        if option[0] == "move" and all(abs(part - (plain.size - 1) / 2) < 2 for part in option[2])
    ]
    return rng.choice((rng.random() < 0.8 and style != "any" and (leanings[style] or inward)) or sorted(options))


def play_in_lockstep(game, plain, rng, style):
    position, in_planes = Position(game), game.with_observation("planes")
    while not plain.reason:
        if len(plain.squares) == 12 and plain.setting_up:
            assert position.is_chance and position.legal_actions() == [0, 1]
            plain.roll_for_first(step := rng.randrange(2))
        elif plain.shot:
            assert position.is_chance and position.legal_actions() == list(range(6))
            plain.roll((step := rng.randrange(6)) + 1)
        elif plain.setting_up and game.options["setup"] == "random":
            files = sorted(plain.options())
            assert position.is_chance and position.legal_actions() == list(range(len(files)))
            plain.play(files[step := rng.randrange(len(files))])
        else:
            options = plain.options()
            assert (position.seat, position.turn) == (plain.seat, plain.turn)
            assert position.legal_actions() == sorted(options)
            if rng.random() < 0.15:
                seat, games = rng.randrange(2), position.games
                assert abs(position.observe(seat) - coin_features(game.layout, plain, seat)).max() < 1e-6
                observed = games.observe(games.rows, seat, in_planes)[0].ravel()
                assert abs(observed - planes(in_planes.layout, plain, seat)).max() < 1e-6
                assert abs(games.full_states(games.rows)[0] - full_state(game.state_layout, plain)).max() < 1e-6
            plain.play(step := choose(rng, options, plain, style))
        position.advance(step)
    assert (position.done, position.winner, position.reason) == (True, plain.winner, plain.reason)


@pytest.mark.parametrize("id", BOARDS)
def test_engines_agree(id, games_per_option=8):
    rng, endings = random.Random(id), Counter()
    for options in OPTIONS:
        game = make_game(id, **{"max_turns": 16, **options})
        rules = {name: value for name, value in game.options.items() if name != "setup"}
        for number in range(games_per_option):
            plain = PlainTactical(**BOARDS[id], **rules)
            play_in_lockstep(game, plain, rng, ("any", "fight", "push", "wait")[number % 4])
            endings[plain.reason] += 1
    assert set(endings) == {"far_row", "centre", "pair", "max_turns"}
