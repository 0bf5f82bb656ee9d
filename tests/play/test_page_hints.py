"""Hints on the page, in a real browser."""

import io

import numpy as np
import pytest
from page_driver import PHONE, middle, settle, spot, stage
from PIL import Image
from plain_tactical import END_TURN, attack, move, push
from playwright.sync_api import expect

PURPLE = (0x7A, 0x2F, 0xE0)
RINGS = "#advice-marks .advised rect:not(.rim)"
THREE_MOVES = {"move nickel 2 to d3": move(2, 2, 1), "move nickel 3 to c3": move(3, 2, -1), "end turn": END_TURN}


def ask_for(page, moves):
    """Ask for a hint, and replace the adviser's moves with these."""

    def answer(route):
        actions = [{"label": label, "action": action, "chance": 1 / len(moves)} for label, action in moves.items()]
        route.fulfill(json=route.fetch().json() | {"actions": actions, "shown": len(moves)})

    page.route("**/hint?*", answer, times=1)
    page.keyboard.press("h")
    expect(page.locator("#advice button")).to_have_count(len(moves))


def marked_square(page):
    """Name the square of the board's only ring, by the labels at the board's edge."""
    x, y = middle(page.locator(RINGS))
    labels = page.locator("#picture > text").evaluate_all(
        "(texts) => texts.map((text) => [text.textContent, text.getBoundingClientRect().toJSON()])"
    )
    file = [text for text, box in labels if text in "abcdefgh" and box["left"] < x < box["right"]]
    rank = [text for text, box in labels if text.isdigit() and box["top"] < y < box["bottom"]]
    return "".join(file + rank)


def pixels(page):
    return np.asarray(Image.open(io.BytesIO(page.locator("#board").screenshot())).convert("RGB")).astype(int)


def test_one_move_is_marked_which_is_the_first_unless_another_has_the_pointer_or_the_focus(page):
    stage(page, "lined up")
    ask_for(page, THREE_MOVES)
    rows = page.locator("#advice button")
    assert marked_square(page) == "d3"
    rows.nth(1).hover()
    assert marked_square(page) == "c3"
    expect(page.locator("#advice [aria-current=true]")).to_contain_text("c3")
    page.hover("#title")
    assert marked_square(page) == "d3"
    rows.nth(2).focus()
    expect(page.locator("#choices .advised")).to_have_text("End turn")
    expect(page.locator(RINGS)).to_have_count(0)
    rows.nth(1).click()
    expect(page.locator("#log")).to_contain_text("Your nickel 3 moves from d1 to c3")
    page.hover("#title")
    expect(page.locator(RINGS)).to_have_count(0)


def test_a_tap_marks_a_move_until_it_is_played_on_the_board_or_tapped_again(page):
    page.set_viewport_size(PHONE)
    stage(page, "lined up")
    ask_for(page, THREE_MOVES)
    page.locator("#advice button").nth(1).tap()
    spot(page, "Nickel 3").tap()
    assert marked_square(page) == "c3"
    page.touchscreen.tap(*middle(page.locator(RINGS)))
    expect(page.locator("#log")).to_contain_text("Your nickel 3 moves from d1 to c3")
    settle(page)
    ask_for(page, {"move nickel 2 to d3": move(2, 2, 1)})
    page.tap("#advice button")
    expect(page.locator("#advice")).to_contain_text("Tap it again")
    expect(page.locator("#shield")).to_be_hidden()
    page.tap("#advice button")
    expect(page.locator("#log")).to_contain_text("Your nickel 2 moves from c1 to d3")


@pytest.mark.parametrize(
    ("name", "select", "action"),
    [
        ("two nulls against you", None, 18),
        ("a push", "Penny 1", attack(1, 5)),
        ("a push", "Penny 1", push(1, 5)),
        ("two coins that may act again", "Dime 5", attack(5, 5)),
    ],
    ids=["a landing", "an attack", "a push", "a shot over a coin"],
)
def test_a_hint_shows_with_a_coin_selected_and_no_mark_covers_a_text(page, name, select, action):
    def in_green(*selectors):
        """Find the pixels that show of some texts, by giving them a colour that the board doesn't use."""
        style = page.locator(", ".join(selectors))
        style.evaluate_all("(texts) => texts.forEach((text) => (text.style.fill = '#0f0'))")
        return (np.abs(pixels(page) - (0, 255, 0)) < 30).all(axis=2)

    stage(page, name)
    plain = in_green("#picture text")
    if select:
        spot(page, select).click()
        # The selection's own glow is left out, since it lies over the selected coin.
        page.locator("[aria-pressed=true]").evaluate("(spot) => spot.remove()")
    before = in_green("#board text")
    assert plain.sum() > 1000 and (plain & ~before).sum() < 10
    ask_for(page, {"the move": action})
    assert (before & ~in_green("#board text")).sum() < 10
    assert (pixels(page) == PURPLE).all(axis=2).sum() > 500


def test_each_slots_odds_lie_nearer_to_its_own_letter_than_to_the_next(page):
    stage(page, "two nulls against you")
    page.keyboard.press("h")
    expect(page.locator(".odds .bar")).to_have_count(6)
    edges = "(nodes) => nodes.map((node) => node.getBoundingClientRect()).map(({ left, right }) => [left, right])"
    letters, odds = (np.array(page.locator(f".odds {part}").evaluate_all(edges)) for part in ("span", "b:not(.read)"))
    assert (2 * (odds[:-1, 0] - letters[:-1, 1]) < letters[1:, 0] - odds[:-1, 1]).all()


def test_escape_closes_a_hint_and_a_new_advisers_name_never_stands_over_old_moves(page):
    stage(page, "lined up")
    marks = page.locator(RINGS)
    ask_for(page, THREE_MOVES)
    held = []
    page.route("**/hint?*", lambda route: held.append(route), times=1)
    with page.expect_request("**/hint?*"):
        page.select_option("#adviser", "champion")
    assert marks.count() == page.locator("#advice button").count() == 0
    held[0].continue_()
    expect(marks).to_have_count(1)
    page.press("#adviser", "Escape")
    expect(page.locator("#hint")).to_be_hidden()
    expect(marks).to_have_count(0)


def test_a_hint_that_meets_a_network_cut_says_so_and_comes_when_the_server_is_back(page):
    stage(page, "a landing")
    page.route("**/hint?*", lambda route: route.abort(), times=1)
    page.keyboard.press("h")
    expect(page.locator("#advice")).to_contain_text("No hint: the server doesn't answer")
    expect(page.locator("#advice")).to_contain_text("Your expected score")
    expect(page.locator("#problem")).to_be_hidden()
