"""The pictures and prompts say nothing untrue, and pygame paints them."""

import itertools
import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from staged_games import staged

from coin_envs.core.position import Position
from coin_envs.registry import make_game
from coin_envs.rendering.shapes import Piece, Text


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
    ],
)
def test_the_prompt_follows_the_centre_as_far_as_it_is_seen(stage, words, is_urgent):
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
    assert pieces(staged("two markers on a square"), "memory") == [["4", "8"], ["5", "4"]]
    position = staged("a coin left your sight")
    assert pieces(position, "memory") == []
    text = position.game.picture.text(position, 0)
    assert "d4?" not in text and "Last seen: dime 4 on d6, 1 turn ago" in text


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
    assert "pip uninstall -y pygame pygame-ce && pip install pygame-ce" in run.stderr.splitlines()[-1]
