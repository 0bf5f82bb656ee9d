"""Steps that many browser tests share."""

from local_server import scripted
from staged_games import STAGES

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"width": 360, "height": 740}
SIDEWAYS = {"width": 740, "height": 360}
SMALL_SIDEWAYS = {"width": 568, "height": 320}
DESKTOP = {"width": 1280, "height": 800}


def settle(page):
    page.wait_for_selector("body[aria-busy=false]")


def to_lobby(page, id, pace="0"):
    if page.url == "about:blank":
        page.goto("/")
    else:
        page.click("#leave")
    page.locator("#pace").evaluate("(select, pace) => { select.value = pace; select.onchange() }", pace)
    page.click(f"label:has([value='{id}'])")


def begin(page, id, opponent="greedy", pace="0"):
    to_lobby(page, id, pace)
    page.click(f"#opponents label:has-text('{opponent}')")
    page.click("label:has([name=first][value='0'])")
    start(page)


def start(page):
    """Press Play in the lobby, and agree to drop any match that the tab has."""
    page.click("#start")
    page.wait_for_selector("#table:visible, #drop[open]")
    if page.is_visible("#drop"):
        page.click("#drop-match")
        page.wait_for_selector("#table")


def stage(page, name):
    """Start a match in one of the staged positions."""
    id, *script = STAGES[name]
    to_lobby(page, id)
    with scripted(*script):
        start(page)
        settle(page)


def spot(page, label):
    return page.locator(f".spot[aria-label^='{label}']")


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def land(page, slot):
    spot(page, f"Land on {slot}").click()
    page.click("#choices .danger")
    settle(page)


def board_words(page):
    return page.locator("#board text").all_text_contents()


def is_in_window(page, selector):
    """Whether all of an element is on the screen, with none of its content cut off."""
    return page.locator(selector).evaluate(
        "(node) => { const box = node.getBoundingClientRect(); return box.height && box.top >= 0"
        " && box.bottom <= innerHeight && node.scrollHeight <= node.clientHeight + 1 }"
    )
