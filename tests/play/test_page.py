"""The page, in a real browser."""

import json
import os
import random
import shutil

import pytest
from local_server import serving
from playwright.sync_api import expect, sync_playwright
from sample_games import small_network

import coin_envs
from coin_envs.agents.agent_file import write_agent
from coin_envs.core.position import View
from coin_envs.records.game_record import GameRecord
from coin_envs.records.scenes import Story
from coin_envs.rendering.shapes import to_json

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = "<img src=x onerror=alert(1)>"

pytestmark = pytest.mark.skipif(
    BROWSER is None and not os.environ.get("COIN_ENVS_REQUIRE_BROWSER"),
    reason="the browser tests were skipped: there is no chromium on PATH",
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    agent = write_agent(tmp_path_factory.mktemp("agents") / f"{MARKUP}.safetensors", small_network("WhichCoin-v0"))
    with serving([agent]) as address, sync_playwright() as playwright:
        assert BROWSER, "there is no chromium on PATH"
        browser = playwright.chromium.launch(executable_path=BROWSER)
        yield browser, address
        browser.close()


@pytest.fixture
def page(site):
    browser, address = site
    faults = []
    with browser.new_context(base_url=address, reduced_motion="reduce") as context:
        context.set_default_timeout(120_000)  # The first game may have to compile
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        yield context.new_page()
    assert not faults


def settle(page):
    page.wait_for_selector("body[aria-busy=false]")


def begin(page, id, opponent="greedy", pace="0"):
    page.goto("/")
    page.locator("#pace").evaluate("(select, pace) => { select.value = pace }", pace)
    page.click(f"label:has([value='{id}'])")
    page.click(f"#opponents label:has-text('{opponent}')")
    page.click("label:has([name=first][value='0'])")
    page.click("#start")
    page.wait_for_selector("#table")


def click_at_random(page, rng):
    choices = page.locator("#board .spot, #choices button")
    choices.nth(rng.randrange(choices.count())).click()
    settle(page)


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_game_is_played_to_its_end_by_clicks_and_no_response_carries_a_secret(page, tmp_path, id):
    rng, responses = random.Random(0), []
    page.on("response", lambda response: "/sittings" in response.url and responses.append(response))
    begin(page, id)
    settle(page)
    while page.is_hidden("#next"):
        click_at_random(page, rng)
    states = [response.json() for response in responses]
    with page.expect_download() as download:
        page.click("#save")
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
        assert state["words"] == picture.text(redrawn, 0)

    page.click("#start-review")
    page.click("#earlier")
    expect(page.locator("#log li")).not_to_have_count(len(states[-1]["log"]))
    page.click("#next")
    expect(page.locator(".pip.win, .pip.loss, .pip.unfinished")).to_have_count(1)


@pytest.mark.parametrize("id", ["WhichCoin-v0", "TacticalGame6x6-v0"])
def test_a_game_is_played_to_its_end_by_keyboard_in_a_narrow_window(page, id):
    rng = random.Random(0)
    page.set_viewport_size({"width": 360, "height": 740})
    begin(page, id)
    settle(page)
    page.keyboard.press("r")
    expect(page.locator("#rules")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("h")
    expect(page.locator("#advice")).to_contain_text("Value")
    page.locator("#board .spot, #choices button").first.focus()
    for _ in range(400):
        if page.is_visible("#next"):
            break
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.keyboard.press(rng.choice(["ArrowUp", "ArrowUp", "ArrowLeft", "ArrowRight", "ArrowDown"]))
        page.keyboard.press("Enter")
        settle(page)
    expect(page.locator("#headline")).to_be_focused()


def test_a_reload_keeps_the_game_and_two_tabs_are_two_games(page):
    other = page.context.new_page()
    for tab in (page, other):
        begin(tab, "TacticalGame-v0")
        settle(tab)
    opening = other.inner_text("#log")
    click_at_random(page, random.Random(0))
    played = page.inner_text("#log")
    assert played != opening
    for tab, log in ((page, played), (other, opening)):
        tab.reload()
        settle(tab)
        assert tab.inner_text("#log") == log


def test_the_opponents_actions_come_one_by_one(page):
    begin(page, "WhichCoin-v0", pace="1500")
    expect(page.locator("#log li")).to_have_count(1)
    page.click("#skip")
    expect(page.locator("#log li")).to_have_count(3)


def test_an_agents_name_stays_text(page):
    begin(page, "WhichCoin-v0", opponent="onerror")
    expect(page.locator("#opponent-name")).to_contain_text(MARKUP)
    assert page.locator("img[src=x]").count() == 0
