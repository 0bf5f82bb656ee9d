"""Playing on the page, in a real browser."""

import contextlib
import functools
import io
import json
import random
import re

import numpy as np
import pytest
from local_server import scripted
from page_driver import (
    DESKTOP,
    MARKUP,
    PHONE,
    SIDEWAYS,
    SMALL_SIDEWAYS,
    begin,
    board_words,
    is_in_window,
    land,
    middle,
    settle,
    spot,
    stage,
    to_lobby,
)
from PIL import Image
from playwright.sync_api import expect
from staged_games import STAGES

import coin_envs
from coin_envs.core.position import View
from coin_envs.records.game_record import GameRecord
from coin_envs.records.scenes import Story
from coin_envs.rendering.shapes import to_json

CHOICES = "#board .spot, #choices button"
CONTROL_BOXES = """() => [...document.querySelectorAll("#turn button, #advice button")]
    .filter((node) => node.checkVisibility())
    .map((node) => [node.textContent, node.getBoundingClientRect().toJSON()])"""
TEXT_BOX = """(node) => {
    const range = new Range();
    range.selectNodeContents(node);
    return range.getBoundingClientRect().toJSON();
}"""
CLICK_ON = """async ([choices, picks]) => {
    for (const pick of picks) {
        if (document.getElementById("next").checkVisibility()) return;
        const wanted = document.querySelector("#choices .danger") ? "#choices .danger" : choices;
        const nodes = document.querySelectorAll(wanted);
        nodes[pick % nodes.length].dispatchEvent(new MouseEvent("click", { bubbles: true }));
        while (document.body.ariaBusy === "true") await new Promise((resolve) => setTimeout(resolve, 2));
    }
}"""


def overlap(one, other):
    return all(
        one[low] < other[high] and other[low] < one[high] for low, high in (("left", "right"), ("top", "bottom"))
    )


@contextlib.contextmanager
def requests_to(page, ending):
    sent = []
    page.on("request", lambda request: request.url.endswith(ending) and sent.append(request))
    yield sent
    page.evaluate("fetch('/api/games').then(() => null)")  # Any earlier request has been reported by now


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_game_is_played_to_its_end_by_clicks_and_no_response_carries_a_secret(page, tmp_path, id):
    rng, responses = random.Random(0), []
    page.on("response", lambda response: "/sittings" in response.url and responses.append(response))
    begin(page, id)
    settle(page)
    page.locator(CHOICES).first.click()
    settle(page)
    page.evaluate(CLICK_ON, [CHOICES, [rng.randrange(10**6) for _ in range(2000)]])
    states = [response.json() for response in responses]
    with page.expect_download() as download:
        page.click("#save")
    assert re.fullmatch(rf"{id}-human-v-greedy-\d{{8}}-\w{{8}}\.json", download.value.suggested_filename)
    download.value.save_as(tmp_path / "game.json")
    story = Story.of(GameRecord.load(tmp_path / "game.json"), 0)
    why = story.scenes[-1].told()[-1].partition(": ")[2]
    expect(page.locator("#prompt")).to_have_text(why[0].upper() + why[1:])  # The headline alone says who won.
    assert page.locator("#log li").all_inner_texts() == [line for scene in story.scenes for line in scene.told()]

    # Each board that was sent can be drawn from a game whose secrets have all been drawn afresh.
    turns = [scene for scene in story.scenes if scene.position.seat == 0]
    assert len(turns) == len(states) - 1
    for scene, state in zip(turns, states, strict=False):
        redrawn = scene.position.clone()  # It keeps the picture's notes on what the seat saw earlier.
        redrawn.games = View(scene.position.games, 0, seed=0).sample().games
        picture = redrawn.game.picture
        assert state["drawing"] == json.loads(json.dumps(to_json(picture.draw(redrawn, 0, scene.events))))
        assert (state["words"], state["prompt"]) == (picture.text(redrawn, 0), redrawn.game.text.prompt(redrawn))


@pytest.mark.parametrize("id", ["WhichCoin-v0", "TacticalGame6x6-v0"])
def test_a_game_is_played_to_its_end_by_keyboard_in_a_narrow_window(page, id):
    rng = random.Random(0)
    page.set_viewport_size(PHONE)
    begin(page, id)
    settle(page)
    page.keyboard.press("r")
    expect(page.locator("#rules")).to_contain_text("drawn as a spiral" if "Coin" in id else "straight away from")
    page.keyboard.press("Escape")
    page.keyboard.press("h")
    expect(page.locator("#advice")).to_contain_text("Your expected score")
    page.keyboard.press("ArrowUp")
    for _ in range(400):
        if page.is_visible("#next"):
            break
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        page.keyboard.press(rng.choice(["ArrowUp", "ArrowUp", "ArrowLeft", "ArrowRight", "ArrowDown"]))
        page.keyboard.press("Enter")
        settle(page)
    expect(page.locator("#headline")).to_be_focused()


def test_a_reload_keeps_the_match_and_a_duplicated_tab_does_not_share_it(page):
    stage(page, "lined up")
    log = page.inner_text("#log")
    with page.expect_popup() as opened:
        page.evaluate("() => { open('/') }")  # This copies sessionStorage, as duplicating a tab does.
    other = opened.value
    expect(other.locator("#problem")).to_contain_text("open in another tab")
    expect(other.locator("#resume")).to_be_hidden()
    other.click("#start")
    settle(other)
    expect(other.locator("#problem")).to_be_hidden()
    other_log = other.inner_text("#log")
    for tab, kept in ((page, log), (other, other_log)):
        tab.reload()
        settle(tab)
        assert tab.inner_text("#log") == kept
    assert log != other_log
    page.goto("/")  # Entering the address again must also keep the match.
    settle(page)
    assert page.inner_text("#log") == log


def test_an_agents_name_stays_text(page):
    begin(page, "WhichCoin-v0", opponent="onerror")
    expect(page.locator("#opponent-name")).to_contain_text(MARKUP)
    assert page.locator("img[src=x]").count() == 0


@pytest.mark.parametrize(
    "size", [PHONE, SIDEWAYS, {"width": 1200, "height": 650}], ids=["phone", "sideways", "low window"]
)
def test_no_control_takes_anothers_place_and_all_are_in_the_window(page, size):
    page.set_viewport_size(size)
    stage(page, "a push")
    assert page.evaluate("scrollY") == 0 and is_in_window(page, "#board")
    number = page.locator("#board [data-piece='coin 0 1'] text").last
    least_pixels = 10 if size == SIDEWAYS else 11  # Sideways, the board has the window's whole height, and no more.
    assert number.evaluate("(text) => text.getAttribute('font-size') * text.getScreenCTM().a") >= least_pixels
    playing = page.evaluate(CONTROL_BOXES)
    spot(page, "Penny 1").click()
    expect(page.locator("#choices .following")).to_have_text("Push dime 5 to d5 (67%)")
    assert is_in_window(page, "#choices .following")
    (x, y), goal = middle(page.locator("#spots circle[stroke='#c2570c']")), middle(spot(page, "Move penny 1 to d4"))
    assert x == pytest.approx(goal[0], abs=1) and y < goal[1]
    assert all(box in page.evaluate(CONTROL_BOXES) for box in playing)

    stage(page, "two nulls against you")
    page.click("#ask-hint")
    expect(page.locator("#advice")).to_contain_text("not how often the move works")
    expect(page.locator("#adviser")).to_have_value("bayes")
    expect(page.locator(".odds .read")).to_have_count(6)
    assert is_in_window(page, "#hint")
    spot(page, "Land on C").click()
    question = "#prompt" if size["width"] > 1000 else "#status"
    assert all(is_in_window(page, part) for part in ("#board", "#choices .danger", question))
    playing += page.evaluate(CONTROL_BOXES)
    page.click("#choices .danger")
    settle(page)
    ending = page.evaluate(CONTROL_BOXES)
    assert [name for name, _ in ending] == ["Review", "Save record", "Next game"]
    assert not [(name, old) for name, box in ending for old, old_box in playing if overlap(box, old_box)]


def test_the_opponents_actions_come_one_by_one_and_a_late_click_on_skip_does_nothing(page):
    to_lobby(page, "TacticalGame-v0", pace="1500")
    with scripted(*STAGES["lined up"][1:]):
        page.click("#start")
        page.wait_for_selector("#turn[data-phase=scenes]")
    skip = middle(page.locator("#skip"))
    assert page.locator("#log li").count() < 8
    page.press("#skip", "Enter")
    settle(page)
    expect(page.locator("#log li")).to_have_count(8)
    expect(page.locator("#skip")).to_be_focused()
    with requests_to(page, "/play") as sent:
        page.keyboard.press("Enter")
        page.mouse.click(*skip)
    assert not sent


def test_a_double_click_or_tap_ends_one_turn(page):
    stage(page, "lined up")
    end_turn = middle(page.locator("#choices button"))
    expect(page.locator("#shield")).to_be_hidden()  # The last click's timer is real, and a fake clock can't cancel it.
    page.clock.install()
    page.clock.pause_at(2**31)  # With the clock paused, two clicks make a double click on any machine.
    for halves in ([page.touchscreen.tap] * 2, [page.mouse.click, functools.partial(page.mouse.click, click_count=2)]):
        with requests_to(page, "/play") as sent:
            for half in halves:
                half(*end_turn)
                settle(page)
        assert len(sent) == 1
        page.clock.run_for(600)


def test_landing_is_confirmed_by_touch_by_keyboard_and_from_a_hint(page):
    stage(page, "five coins seen")
    assert board_words(page).count("land") == spot(page, "Land on").count() > 0
    with requests_to(page, "/play") as sent:
        spot(page, "Land on B").tap()
        expect(page.locator("#prompt")).to_have_text(re.compile("This ends the game.*Your odds: 50%"))
        page.tap("#choices button:text('Cancel')")
        expect(page.locator("#prompt")).to_contain_text("Move the pawn")
        spot(page, "Land on B").focus()
        for key in ("Enter", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#choices button")).to_have_count(0)
    assert not sent

    stage(page, "your coin in reach")
    page.keyboard.press("h")
    page.click("#advice button:has-text('Land on B')")
    expect(page.locator("#prompt")).to_contain_text("Your odds: 100%")
    page.keyboard.press("ArrowUp")
    for key in ("ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#headline")).to_have_text("You win!")


def test_the_first_coin_picked_shines_and_the_arrows_reach_swap(page):
    stage(page, "a null")

    def brightness(point):
        shot = page.screenshot(clip={"x": point[0] - 45, "y": point[1] - 45, "width": 90, "height": 90})
        return np.asarray(Image.open(io.BytesIO(shot)).convert("L")).mean()

    picked, other = (middle(spot(page, f"Pick {slot}").locator(".area")) for slot in "AD")
    page.touchscreen.tap(*picked)
    assert brightness(picked) > brightness(other) + 15
    page.touchscreen.tap(*other)
    expect(page.locator("#choices button")).to_have_text(["Put back", "Swap"])
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#log")).to_contain_text("You swap A and D")


def test_the_board_and_the_prompt_tell_the_truth(page):
    """`test_pictures.py` has the cases; this shows that each kind reaches the page."""
    stage(page, "you hold the centre")
    expect(page.locator("#prompt")).to_contain_text("You hold the centre")
    for label in ("Nickel 3", "Move nickel 3 to d3"):
        spot(page, label).click()
    expect(page.locator("#prompt")).to_contain_text("You no longer hold the centre")
    stage(page, "they hold the centre")
    expect(page.locator("#turn[data-mood=urgent]")).to_contain_text("The opponent holds the centre")
    stage(page, "five coins seen")
    assert page.locator("#board [data-piece='slot 5'] text").all_text_contents() == ["5", "F"]
    stage(page, "a runner")
    expect(page.locator("#turn[data-mood=urgent]")).to_contain_text("penny 0 can reach your back row")
    markers = page.locator("#board [data-piece^=memory]")
    stage(page, "two coins seen on a square")
    assert markers.all_text_contents() == ["10¢54"]  # The later coin's worth, its number and its age.
    stage(page, "you walked away from a square that its coin left")
    expect(markers).to_have_count(0)
    stage(page, "they hold the centre unseen")
    page.click("#choices button")
    expect(page.locator("#headline")).to_have_text("You lose")
    expect(page.locator("#board [data-piece^='coin 1']")).to_have_count(6)


def test_a_coin_that_may_act_again_is_named_and_stays_selected(page):
    stage(page, "coins in range")
    selected = page.locator(".spot[aria-pressed=true]")
    for coin, words in (("Nickel 3", "Your nickel 3 may still move."), ("Dime 4", "dime 4 may attack again.")):
        spot(page, coin).press("Enter")
        spot(page, "Attack dime 5").press("Enter")
        expect(page.locator("#prompt")).to_contain_text(words)
        expect(selected).to_have_attribute("aria-label", re.compile(coin))
    spot(page, "Attack dime 5").press("Enter")
    settle(page)
    expect(selected).to_have_count(0)
    assert "dime 4" not in page.inner_text("#prompt")


def test_a_losing_push_is_confirmed_by_one_button_and_cancelled_by_the_other(page):
    stage(page, "a losing push")
    spot(page, "Penny 1").click()
    buttons = page.locator("#choices .following")
    place = buttons.bounding_box()
    buttons.press("Enter")
    expect(buttons).to_have_text(["Cancel", "Push penny 0 to g1 (67%)"])
    expect(buttons.first).to_be_focused()
    assert buttons.first.bounding_box() == place
    buttons.last.click()
    expect(page.locator("#headline")).to_have_text("You lose")


def test_a_match_is_dropped_only_after_asking_and_a_saved_one_without(page):
    def lose_twice():
        with scripted(*STAGES["a landing"][1:]):
            land(page, "B")
            page.press("#next", "Enter")
            settle(page)
            land(page, "B")

    stage(page, "a landing")
    lose_twice()
    page.press("#next", "Enter")
    expect(page.locator("#drop")).to_contain_text("2 of its games are not saved")
    page.keyboard.press("Enter")  # The focus is on Keep it.
    expect(page.locator("#drop")).to_be_hidden()
    expect(page.locator("#points")).to_have_text("0 \N{EN DASH} 2")
    page.press("#pips button >> nth=0", "Enter")
    for save, then in (("#save-reviewed", "#back"), ("#save", "#next")):
        with page.expect_download():
            page.locator(save).locator("visible=true").press("Enter")
        page.press(then, "Enter")
    expect(page.locator("#points")).to_have_text("0 \N{EN DASH} 0")

    # Nothing is lost with a match in which no move has been made.
    page.press("#leave", "Enter")
    with scripted(*STAGES["a landing"][1:3]):
        page.locator("#start").locator("visible=true").press("Enter")
        page.wait_for_selector("#table")
        settle(page)
    spot(page, "Move to space").first.press("Enter")
    settle(page)
    page.press("#leave", "Enter")
    page.locator("#start").locator("visible=true").press("Enter")
    expect(page.locator("#drop")).to_contain_text("is not over")
    page.keyboard.press("Escape")
    page.click("#resume")
    expect(page.locator("#points")).to_be_visible()


def test_the_lobby_describes_the_opponents_shows_the_rules_and_keeps_the_choices(page):
    to_lobby(page, "TacticalGameFog-v0")
    expect(page.locator("#opponents label:has(small)")).to_have_text("grandmasterstrongest")
    for choice in ("[value=watch]", "[name=opponent][value=cautious]", "[name=first][value='1']"):
        page.check(choice)
    page.reload()
    expect(page.locator("#about-opponent")).to_contain_text("takes no risks")
    chosen = page.locator("#lobby :checked").evaluate_all("(inputs) => inputs.map((input) => input.value)")
    assert chosen == ["TacticalGameFog-v0", "watch", "grandmaster", "cautious", "1"]
    page.click("#show-rules")
    expect(page.locator("#rules")).to_contain_text("A faded coin in the fog")


def test_the_lobby_keeps_an_opponent_through_a_game_that_it_cannot_play(page):
    to_lobby(page, "WhichCoin-v0")
    page.check("[name=opponent][value=bayes]")
    for id, opponent in (("TacticalGame-v0", "greedy"), ("WhichCoin-v0", "bayes")):
        page.check(f"[value='{id}']")
        expect(page.locator("[name=opponent]:checked")).to_have_value(opponent)


@pytest.mark.parametrize("size", [DESKTOP, PHONE, SMALL_SIDEWAYS], ids=["desktop", "phone", "sideways"])
def test_no_words_are_cut_off_covered_or_out_of_sight(page, size):
    def is_readable(selector):
        words = page.locator(selector).evaluate(TEXT_BOX)
        is_covered = any(overlap(words, box) for _, box in page.evaluate(CONTROL_BOXES))
        return words["top"] >= 0 and words["bottom"] <= size["height"] and not is_covered

    page.set_viewport_size(size)
    stage(page, "two coins that may act again")
    expect(page.locator("#prompt")).to_contain_text("dime 5 may attack again")
    assert is_readable("#prompt") and is_in_window(page, "#turn")
    stage(page, "two nulls against you")
    assert is_in_window(page, "#log li:last-child")
    page.evaluate("scrollTo(0, 200)")
    spot(page, "Land on B").dispatch_event("click")
    assert is_readable("#prompt") and is_in_window(page, "#choices .danger")
    page.click("#choices .danger")
    expect(page.locator("#prompt")).to_have_text("You landed on B, the ace, which is not your target.")
    assert is_readable("#prompt")


def test_the_page_recovers_from_failed_requests_and_says_so_only_while_they_fail(page):
    problem = page.locator("#problem")
    page.route("**/api/games", lambda route: route.fulfill(status=500), times=1)
    page.goto("/")
    expect(problem).to_contain_text("The server failed")
    stage(page, "a landing")  # This goes through the New game button.
    expect(problem).to_be_hidden()

    page.route("**/api/**", lambda route: route.abort())
    land(page, "B")
    expect(problem).to_contain_text("doesn't answer")
    page.unroute("**/api/**")
    expect(problem).to_be_hidden()  # The message must go away without a click.
    settle(page)
    land(page, "B")
    page.route("**/record", lambda route: route.fulfill(status=404, json={"error": "it is gone"}), times=1)
    page.click("#save")
    expect(problem).to_have_text("The record was not saved: it is gone.")
    with page.expect_download():
        page.click("#save")
    expect(problem).to_be_hidden()
