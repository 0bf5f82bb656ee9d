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
from page_driver import MARKUP, PHONE, begin, board_words, land, middle, settle, spot, stage, to_lobby
from PIL import Image
from playwright.sync_api import expect
from staged_games import STAGES

import coin_envs
from coin_envs.core.position import View
from coin_envs.records.game_record import GameRecord
from coin_envs.records.scenes import Story
from coin_envs.rendering.advice import ADVISED
from coin_envs.rendering.shapes import to_json

CHOICES = "#board .spot, #choices button"
CONTROL_BOXES = """() => [...document.querySelectorAll("#turn button, #advice button")]
    .filter((node) => node.checkVisibility())
    .map((node) => [node.textContent, node.getBoundingClientRect().toJSON()])"""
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


def is_in_window(page, selector):
    return page.locator(selector).evaluate(
        "(node) => { const box = node.getBoundingClientRect(); return box.height && box.top >= 0"
        " && box.bottom <= innerHeight && node.scrollHeight <= node.clientHeight + 1 }"
    )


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
    expect(page.locator("#prompt")).to_contain_text(story.scenes[-1].told()[-1])
    assert page.locator("#log li").all_inner_texts() == [line for scene in story.scenes for line in scene.told()]

    # Each board that was sent can be drawn from a game whose secrets have all been drawn afresh.
    turns = [scene for scene in story.scenes if scene.position.seat == 0]
    assert len(turns) == len(states) - 1
    for scene, state in zip(turns, states, strict=False):
        redrawn = View(scene.position.games, 0, seed=0).sample()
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
    expect(page.locator("#rules")).to_contain_text("The spiral is the ace" if "Coin" in id else "straight away from")
    page.keyboard.press("Escape")
    page.keyboard.press("h")
    expect(page.locator("#advice")).to_contain_text("Your chance to win")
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


@pytest.mark.parametrize("size", [PHONE, {"width": 1200, "height": 650}], ids=["phone", "low window"])
def test_no_control_takes_anothers_place_and_all_are_in_the_window(page, size):
    page.set_viewport_size(size)
    stage(page, "a push")
    assert page.evaluate("scrollY") == 0 and is_in_window(page, "#board")
    number = page.locator("#board [data-piece='coin 0 1'] text").last
    assert number.evaluate("(text) => text.getAttribute('font-size') * text.getScreenCTM().a") >= 11
    playing = page.evaluate(CONTROL_BOXES)
    spot(page, "Penny 1").click()
    expect(page.locator("#choices .following")).to_have_text("Push dime 5 to d5 (67%)")
    assert is_in_window(page, "#choices .following")
    (x, y), goal = middle(page.locator("#board circle[stroke='#c2570c']")), middle(spot(page, "Move penny 1 to d4"))
    assert x == pytest.approx(goal[0], abs=1) and y < goal[1]
    assert all(box in page.evaluate(CONTROL_BOXES) for box in playing)

    stage(page, "two nulls against you")
    page.click("#ask-hint")
    expect(page.locator("#advice")).to_contain_text("not how often the move works")
    assert is_in_window(page, "#hint")
    spot(page, "Land on C").click()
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
    stage(page, "two markers on a square")
    markers = page.locator("#board [data-piece^=memory]")
    assert markers.all_text_contents() == ["48", "54"]  # Each coin's number, and its age
    assert not overlap(*markers.evaluate_all("(nodes) => nodes.map((node) => node.getBoundingClientRect().toJSON())"))


def test_a_hint_is_marked_on_the_board_until_the_move(page):
    stage(page, "lined up")
    page.click("#ask-hint")
    square = re.search(r"to (\w\d)", page.locator("#advice button").first.inner_text())[1]
    ring = middle(page.locator(f"#board rect[stroke='{ADVISED}']").first)
    file, rank = (middle(page.locator(f"#board > g > text:text-is('{part}')").first) for part in square)
    assert ring == pytest.approx((file[0], rank[1]), abs=3)
    page.locator("#advice button").first.click()
    expect(page.locator(f"#board [stroke='{ADVISED}']")).to_have_count(0)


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
