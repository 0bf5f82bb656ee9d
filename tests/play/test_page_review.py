"""Reviewing and watching games on the page, in a real browser."""

import json
import re
from pathlib import Path

from local_server import serving_command
from page_driver import MARKUP, PHONE, begin, board_words, land, settle, stage, to_lobby
from playwright.sync_api import expect

RECORD = Path(__file__).parents[1] / "fixtures" / "record-v1.json"
EXAMPLES = Path(__file__).parents[2] / "examples"


def shown(page):
    page.wait_for_selector("#review[aria-busy=false]")
    return int(page.inner_text("#scene-number").split()[0])


def test_an_earlier_game_is_reviewed_during_the_next_with_its_costly_decision_marked(page):
    stage(page, "a landing")
    land(page, "B")
    page.click("#next")
    settle(page)
    in_play = page.inner_text("#log")
    page.get_by_role("button", name="Review game 1 (lost)").click()
    expect(page.locator("#told")).to_contain_text("Seat 1 wins")
    expect(page.locator("#graph .costly")).to_have_count(1)
    page.click("#moments button:has-text('Chose “land on B”')")
    expect(page.locator("#decision")).to_have_text(
        re.compile(r"Next: land on B, at a cost of \d\d points\. Advised: move")
    )
    assert {"advised", "played"} <= set(board_words(page))

    page.click("#later")
    page.click("#views label:has([value='1'])")
    expect(page.locator("#told")).to_contain_text("You win")
    assert page.locator("#players-shown span").all_inner_texts() == ["You: <lambda>", "Opponent: human"]
    assert "You lose" not in page.inner_text("body")
    page.click("#back")
    expect(page.locator("#turn")).to_be_visible()
    settle(page)
    assert page.inner_text("#log") == in_play


def test_two_agents_are_watched_with_pause_and_step_from_any_view(page):
    page.set_viewport_size(PHONE)
    to_lobby(page, "TacticalGameFog-v0", pace="300")
    page.click("label:has([value=watch])")
    page.click("#players label:has-text('random')")
    page.click("#start")
    expect(page.locator("#log li").nth(1)).to_be_attached()
    page.click("#autoplay")
    paused = shown(page)
    page.wait_for_selector("#analysis[aria-busy=false]")
    page.wait_for_timeout(400)
    assert shown(page) == paused and page.evaluate("scrollY") == 0
    assert page.locator("#players-shown span").all_inner_texts() == ["Seat 0: random", "Seat 1: greedy"]
    assert len(page.get_attribute("#graph polyline", "points").split()) <= paused + 1  # The end is not given away
    page.dblclick("#later")
    page.keyboard.press("ArrowLeft")
    assert shown(page) == paused + 1

    # The view changes before the scene that was asked for can come.
    page.evaluate("""() => {
        Object.assign(document.querySelector("#scene"), { value: 13 }).dispatchEvent(new Event("input"));
        document.querySelector("#views [value='0']").click();
    }""")
    for view, coins in (("0", 6), ("1", 6), ("all", 12)):
        page.click(f"#views label:has([value='{view}'])")
        shown(page)
        expect(page.locator("#board [data-piece^=coin]")).to_have_count(coins)
    page.fill("#scene", str(int(page.get_attribute("#scene", "max")) - 3))
    shown(page)
    page.click("#autoplay")
    expect(page.locator("#told")).to_contain_text("wins")
    expect(page.locator("#autoplay")).to_have_text("Play")
    address = page.url
    page.click("#watch-again")
    expect(page).not_to_have_url(address)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_saved_record_opens_and_a_damaged_one_is_refused_by_name(page, tmp_path):
    data = json.loads(RECORD.read_text()) | {"names": [MARKUP, "other"]}
    (tmp_path / "good.json").write_text(json.dumps(data))
    (tmp_path / "bad.json").write_text(json.dumps(data | {"steps": data["steps"][:-1]}))
    to_lobby(page, "WhichCoin-v0")
    page.set_input_files("#record-file", tmp_path / "bad.json")
    expect(page.locator("#problem")).to_have_text(re.compile(r"Could not open bad\.json: step \d+ leaves"))
    page.set_input_files("#record-file", tmp_path / "good.json")
    expect(page.locator("#players-shown")).to_contain_text(MARKUP)
    expect(page.locator("#problem")).to_be_hidden()
    assert page.locator("img[src=x]").count() == 0

    page.goto(f"{page.url}&view=1")  # As `replay --browser --view 1` gives it
    page.reload()
    expect(page.locator("#players-shown")).to_contain_text("You: other")
    with page.expect_download() as download:
        page.click("#save-reviewed")
    assert json.loads(Path(download.value.path()).read_text())["steps"] == data["steps"]
    page.goto("/#review=forgotten")
    expect(page.locator("#problem")).to_contain_text("no longer has this game")
    expect(page.locator("#lobby")).to_be_visible()


def test_a_game_from_outside_the_package_is_played_with_hints_and_reviewed(site):
    with (
        serving_command("play", "race:Race-v0", "--no-browser", "--seed", "0", cwd=EXAMPLES) as address,
        site[0].new_context(base_url=address, reduced_motion="reduce") as context,
    ):
        page = context.new_page()
        page.set_default_timeout(120_000)
        begin(page, "Race-v0")
        settle(page)
        page.click("#ask-hint")
        expect(page.locator("#board")).to_contain_text(re.compile("1: (walk|run)"))
        while page.is_hidden("#next"):
            page.press("#choices button:text('Walk')", "Enter")
            settle(page)
        page.click("#start-review")
        page.wait_for_selector("#analysis[aria-busy=false]")
        assert len(page.get_attribute("#graph polyline", "points").split()) > 2
