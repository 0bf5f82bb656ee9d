"""The pictures and prompts say nothing untrue, and pygame paints them."""

import itertools
import os
import re
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from plain_tactical import END_TURN, move
from staged_games import STAGES, staged

import coin_envs
from coin_envs.core.position import Position
from coin_envs.play.series import play_out
from coin_envs.registry import make_game
from coin_envs.rendering.narration import Narrator
from coin_envs.rendering.shapes import Piece, Polygon, Text
from coin_envs.rendering.widgets import GOLD


def pieces(position, start):
    """Return the text on each piece whose key has this prefix, from seat 0's view."""
    found = [shape for shape in position.game.picture.draw(position, 0).shapes if isinstance(shape, Piece)]
    return [
        [part.text for part in piece.shapes if isinstance(part, Text)] for piece in found if piece.key.startswith(start)
    ]


@pytest.mark.parametrize(
    ("stage", "words", "is_urgent"),
    [
        ("you hold the centre", "You hold the centre", False),
        ("you left the centre", "You no longer hold the centre", False),
        ("they hold the centre", "The opponent holds the centre", True),
        ("they hold the centre unseen", "Choose a coin", False),
        ("a runner", "The opponent's penny 0 can reach your back row", True),
        ("a runner in a blocked lane", "Choose a coin", False),
        ("a runner and the centre", "The opponent holds the centre, and its penny 0 can reach", True),
    ],
)
def test_the_prompt_warns_of_the_centre_and_of_runners_as_far_as_they_are_seen(stage, words, is_urgent):
    position = staged(stage)
    assert position.game.text.prompt(position).startswith(words)
    assert position.game.text.is_urgent(position) == is_urgent


def test_a_coin_in_doubt_keeps_its_question_mark_after_a_second_null():
    position = staged("two nulls against you")
    assert "A=null?  B=ace  C=null?  D=null?  E=?" in position.game.picture.text(position, 0)
    assert pieces(position, "slot")[2:5] == [["null?", "C"], ["null?", "D"], ["E"]]


@pytest.mark.property
@pytest.mark.parametrize("id", ["WhichCoin-v0", "WhichCoinMini-v0"])
def test_a_coin_lies_face_up_just_when_every_deal_that_fits_agrees(id):
    """The expected answer comes from every order of the coins that fits what seat 0 has seen."""
    game, rng, by_elimination = make_game(id, max_turns=14), np.random.default_rng(0), 0
    names, count = ["null", "ace", "2", "3", "4", "5"], len(game.board.slots)
    for _ in range(25):
        position, orders, seen = Position(game), set(itertools.permutations(range(count))), set()
        while not position.done:
            before, steps = position.clone(), position.legal_actions()
            if not position.is_chance:
                steps = [step for step in steps if game.text.action_parts(game, step)["type"] != "land"]
            position.advance(step := int(rng.choice(steps)))
            for event in game.text.events(before, step, position, 0):
                slots = event.get("slots") or [event.get("slot")]
                for slot, value in zip(slots, event.get("values") or [event.get("value")], strict=False):
                    if value is not None:
                        orders, seen = {order for order in orders if order[slot] == value}, seen | {value}
                if event["type"] == "replace" and event["swapped"] is not False:
                    moved = dict(zip(slots, slots[::-1], strict=True))
                    swapped = {tuple(order[moved.get(slot, slot)] for slot in range(count)) for order in orders}
                    orders = swapped if event["swapped"] else swapped | orders
            coins = game.picture.text(position, 0).partition("Coins: ")[2].split()[:count]
            for slot, coin in enumerate(coins):
                possible, shown = {order[slot] for order in orders}, coin[2:]
                if len(possible) == 1:
                    assert shown == names[min(possible)]
                    by_elimination += not possible & seen
                else:
                    suspects = set(shown.removesuffix("?").split("/")) - {""}
                    assert shown.endswith("?") and suspects <= {names[value] for value in possible}
                    assert suspects or not possible & seen
    assert by_elimination


def test_fog_markers_show_their_age_and_leave_squares_that_are_seen_empty():
    assert pieces(staged("two coins seen on a square"), "memory") == [["10¢", "5", "4"]]  # Its number, and its age.
    assert pieces(staged("you walked away from a square that its coin left"), "memory") == []
    position = staged("a coin left your sight")
    assert pieces(position, "memory") == []
    text = position.game.picture.text(position, 0)
    assert "d4?" not in text and "Last seen: dime 4 on d6, 1 turn ago" in text


@pytest.mark.property
def test_a_marker_stands_just_where_its_coin_may_still_be_as_far_as_the_seat_saw():
    agent = coin_envs.load_agent("random", "TacticalGameFog-v0", max_turns=16)
    hidden_again = 0
    for seed in range(3):
        record = play_out(agent.game, [agent, agent], seed=seed)
        believed = {}
        for moment in Narrator(record.game, [0]).follow(record.steps, False)[12:-1]:
            board = record.game.picture.text(moment.position, 0).splitlines()[:8]
            cells = dict(enumerate(cell for line in board for cell in line.split()[1:]))
            fog = {place for place, cell in cells.items() if cell == "~" or cell.endswith("?")}
            believed = {coin: place for coin, place in believed.items() if place in fog}
            believed |= {cell: place for place, cell in cells.items() if re.fullmatch(r"[pnd]\d", cell)}
            markers = {cell[:-1]: place for place, cell in cells.items() if cell.endswith("?")}
            assert markers == {coin: place for coin, place in believed.items() if place in fog}
            hidden_again += len(markers)
    assert hidden_again


def test_an_envs_picture_has_no_marker_where_the_coin_was_seen_to_leave():
    id, script, replies, own = STAGES["you walked away from a square that its coin left"]
    left = iter(replies)
    env = gym.make(id, opponent=lambda *_: next(left), render_mode="ansi")
    env.reset(seed=0, options=script)
    for action in own:
        env.step(action)
    assert "Last seen: dime 4" in env.render() and "d4?" not in env.render()


def test_the_fog_lifts_when_the_game_is_over():
    position = staged("they hold the centre unseen")
    assert len(pieces(position, "coin 1")) == 0
    position.advance(END_TURN)
    position.advance(END_TURN)
    assert position.reason == "centre" and len(pieces(position, "coin 1")) == 6
    board = position.game.picture.text(position, 0).splitlines()[:8]
    assert "~" not in "".join(board) and board[3].split()[5] == "n3"


def test_after_a_loss_to_a_runner_that_was_never_seen_that_coin_is_named_and_marked():
    position = staged("a runner in fog")
    assert pieces(position, "coin 1") == []
    position.advance(END_TURN)
    position.advance(move(0, 2, 0))
    assert position.game.text.ending(position, 0).endswith("the opponent's penny 0 reached the far row.")
    shapes = position.game.picture.draw(position, 0).shapes
    (runner,) = [shape for shape in shapes if isinstance(shape, Piece) and shape.key == "coin 1 0"]
    (star,) = [shape for shape in shapes if isinstance(shape, Polygon) and shape.colour == GOLD]
    assert np.mean(star.points, axis=0) == pytest.approx((runner.x, runner.y))


def test_the_window_works_under_classic_pygame_which_has_no_window_class(monkeypatch):
    import pygame

    monkeypatch.delattr(pygame, "Window")
    window, array = (gym.make("WhichCoinMini-v0", render_mode=mode) for mode in ("human", "rgb_array"))
    window.reset(seed=0), array.reset(seed=0)
    np.testing.assert_array_equal(pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), array.render())
    window.close()


def test_a_damaged_pygame_gets_advice(tmp_path):
    (tmp_path / "pygame").mkdir()  # Uninstalling pygame or pygame-ce leaves such a folder behind.
    (tmp_path / "pygame" / "__init__.py").touch()
    command = [sys.executable, "-c", "import coin_envs.rendering.pygame_renderer"]
    run = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    assert "`pip uninstall -y pygame pygame-ce`, and then `pip install pygame-ce`" in run.stderr.splitlines()[-1]
