"""Reviewing and watching games on the page, in a real browser."""

import dataclasses
import json
import re
from pathlib import Path

import pytest
from local_server import serving_command
from page_driver import MARKUP, PHONE, begin, land, middle, settle, stage, to_lobby
from plain_tactical import END_TURN, move
from playwright.sync_api import expect
from staged_games import LINE

import coin_envs
from coin_envs.play.series import play_out
from coin_envs.records.game_record import GameRecord
from coin_envs.registry import make_game

RECORD = Path(__file__).parents[1] / "fixtures" / "record-v1.json"
EXAMPLES = Path(__file__).parents[2] / "examples"
SNAPSHOTS = tuple(f"runs/tactical/snapshots/{step}.safetensors" for step in (1_000_000, 2_000_000))
CUT_NAMES = """() => [...document.querySelectorAll(".player, #views span")]
    .filter((node) => node.scrollWidth > node.clientWidth).map((node) => node.textContent)"""


def shown(page):
    page.wait_for_selector("#review[aria-busy=false]")
    return int(page.inner_text("#scene-number").split()[0])


def open_record(page, folder, id, names=("grandmaster", "champion"), seed=0, **options):
    """Let greedy play a game against itself, and open its record under these names."""
    agent = coin_envs.load_agent("greedy", id, **options)
    record = dataclasses.replace(play_out(agent.game, [agent, agent], seed=seed), names=names)
    upload(page, folder, record)


def upload(page, folder, record):
    to_lobby(page, record.game.id)
    page.set_input_files("#record-file", record.save(folder / "game.json"))
    page.wait_for_selector("#table")


def fog_game(*steps):
    """Make the record of a game in fog that seat 0 starts, with both seats' coins in a line."""
    return GameRecord(make_game("TacticalGameFog-v0"), (*LINE, *LINE, 0, *steps), ("a", "b"))


def figures(words):
    return [int(figure) for figure in re.findall(r"-?\d+", words.replace("\N{MINUS SIGN}", "-"))]


def choose_view(page, view):
    page.click(f"#views label:has([value='{view}'])")
    return shown(page)


def test_the_moment_survives_a_trip_through_the_views_a_quick_step_and_a_reload(page, tmp_path):
    open_record(page, tmp_path, "TacticalGameFog-v0", max_turns=3)
    shown(page)
    last = int(page.get_attribute("#scene", "max"))
    for scene in (9, 17, last - 4):
        page.fill("#scene", str(scene))
        assert shown(page) == scene
        _, as_seat_1, back = (choose_view(page, view) for view in ("0", "1", "all"))
        assert back == scene
    assert as_seat_1 < scene - 6

    # Both clicks are made before the new view can arrive.
    page.evaluate("""() => ["#views [value='1']", "#later"].forEach((each) => document.querySelector(each).click())""")
    assert shown(page) == as_seat_1 + 1
    expect(page.locator("#problem")).to_be_hidden()

    # The keys work after a click on a view, on a list and on the slider.
    choose_view(page, "1")
    page.keyboard.press("ArrowLeft")
    assert shown(page) == as_seat_1 and page.is_checked("#views [value='1']")
    page.select_option("#judge", "champion")
    page.press("#judge", "ArrowLeft")
    assert shown(page) == as_seat_1 - 1
    told = page.inner_text("#told")
    page.evaluate("new Promise((resolve) => setTimeout(resolve, 250))")  # The page's own timer fires first.
    page.reload()
    assert shown(page) == as_seat_1 - 1 and page.inner_text("#told") == told
    assert page.is_checked("#views [value='1']") and page.input_value("#judge") == "champion"
    page.locator("#pace").evaluate("(select) => { select.value = 1500 }")
    page.press("#scene", "p")
    expect(page.locator("#autoplay")).to_have_text("Pause")


def test_a_change_of_view_keeps_a_seats_last_move_and_the_next_step_is_not_skipped(page, tmp_path):
    upload(page, tmp_path, fog_game(*(move(coin, 1, 0) for coin in range(6)), move(0, 1, 0), END_TURN))
    shown(page)
    page.fill("#scene", str(int(page.get_attribute("#scene", "max")) - 2))
    expect(page.locator("#told")).to_contain_text("dime 5 moves from f1 to f2")
    place = middle(page.locator("#board [data-piece='coin 0 5']"))
    choose_view(page, "0")
    assert middle(page.locator("#board [data-piece='coin 0 5']")) == place
    expect(page.locator("#log li").last).to_have_text("Your turn ends.")
    page.click("#later")
    expect(page.locator("#log li").last).to_have_text("The opponent's turn ends.")


def test_an_unfinished_games_totals_count_its_last_decision_and_a_long_caption_shows_whole(page, tmp_path):
    page.set_viewport_size(PHONE)
    advance = [move(coin, 2, 0) for coin in range(6)]
    upload(page, tmp_path, fog_game(*advance, END_TURN, move(3, 1, 0)))
    shown(page)
    page.select_option("#judge", "champion")
    page.wait_for_selector("#analysis[aria-busy=false]")
    assert "move nickel 3 to d4" in page.locator("#moments button:has(.costly)").last.inner_text()
    rows = [figures(text)[0] for text in page.locator("#moments button:has(.costly) b").all_inner_texts()]
    first, last, *parts = figures(page.inner_text("#verdict"))
    assert parts[0] <= sum(rows) + 1 and first + sum(parts) == last

    page.locator("#told").evaluate("(told) => { told.textContent = 'You sight the dime on d4. '.repeat(8) }")
    assert page.locator("#caption").evaluate("(caption) => caption.scrollHeight <= caption.clientHeight")


def test_a_lost_game_opens_on_the_losers_graph_whose_words_agree_and_add_up(page, tmp_path):
    page.set_viewport_size({"width": 1280, "height": 720})
    open_record(page, tmp_path, "TacticalGame6x6-v0", seed=0)  # Seat 1 loses this game by several costly moves.
    shown(page)
    page.select_option("#judge", "champion")
    page.wait_for_selector("#analysis[aria-busy=false]")
    assert page.input_value("#studied") == "1"
    first, last, *parts = figures(page.inner_text("#verdict"))
    key = re.search(r"review=([\w-]+)", page.url)[1]
    points = page.request.get(f"/api/reviews/{key}/analysis?seat=1&agent=champion").json()["points"]
    sums = [100 * sum(point[part] for point in points) for part in ("cost", "luck", "revision")]
    assert last == 0 and first + sum(parts) == last and parts == pytest.approx([-sums[0], *sums[1:]], abs=2)
    assert page.evaluate(CUT_NAMES) == []

    # A click anywhere on a red dot opens its decision, although other decisions lie nearer along the graph's axis.
    dot = page.locator("#graph .costly").nth(1)
    x, y = middle(dot)
    page.mouse.click(x + 4, y)
    played = re.search("“(.*?)”", dot.text_content())[1]
    expect(page.locator("#decision")).to_contain_text(f"Next: {played}, at a cost")

    for view in ("1", "all"):
        choose_view(page, view)
        row = page.locator("#moments button:has-text('Chose “move')").first
        played = re.search("“(.*?)”", row.inner_text())[1]
        row.press("Enter")
        expect(page.locator("#decision")).to_contain_text(f"Next: {played},")
        page.keyboard.press("ArrowRight")
        expect(page.locator("#told")).to_contain_text(f" to {played[-2:]}.")

    # The next review shows nothing of this one while its first scene is on its way.
    page.route("**/scene?*", lambda _: None)
    open_record(page, tmp_path, "WhichCoinMini-v0", names=SNAPSHOTS)
    assert [page.inner_text(part) for part in ("#caption", "#log", "#moments")] == [""] * 3
    assert page.locator("#board text").count() == 0 and page.evaluate(CUT_NAMES) == []
    assert len(set(page.locator("#studied option").all_inner_texts())) == 2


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
    landing, advised = (middle(page.locator(f"#advice-marks .{kind} rect").last) for kind in ("played", "advised"))
    assert landing == pytest.approx(middle(page.locator("#board [data-piece='slot 1'] circle").nth(1)), abs=1)
    assert advised != landing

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
    assert len(page.get_attribute("#graph polyline", "points").split()) <= paused + 2  # The end is not given away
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
    key = re.search(r"review=([\w-]+)", page.url)[1]
    page.click("#watch-again")
    expect(page).not_to_have_url(re.compile(key))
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

    page.goto(f"{page.url.partition('&')[0]}&view=1")  # As `replay --browser --view 1` gives it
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
        expect(page.locator("#choices .advised")).to_have_text(re.compile("Walk|Run"))
        while page.is_hidden("#next"):
            page.press("#choices button:text('Walk')", "Enter")
            settle(page)
        page.click("#start-review")
        page.wait_for_selector("#analysis[aria-busy=false]")
        assert len(page.get_attribute("#graph polyline", "points").split()) > 2


def test_a_slow_first_scene_leaves_the_focus_where_the_user_has_put_it(page, tmp_path):
    held = []
    page.route("**/scene?*", lambda route: held.append(route))
    open_record(page, tmp_path, "WhichCoinMini-v0")
    page.keyboard.press("Tab")
    page.focus("#save-reviewed")
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    shown(page)
    expect(page.locator("#save-reviewed")).to_be_focused(timeout=1000)
