"""Fixtures that open the play page in a real browser."""

import os
import shutil

import pytest
from local_server import serving
from page_driver import MARKUP
from playwright.sync_api import expect, sync_playwright
from sample_games import small_network

# The headless shell is Chromium without its toolbars and profiles, and runs these tests in half the CPU time.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
BROWSER = next(filter(None, map(shutil.which, BROWSERS)), None)
PATIENCE_MS = 120_000  # The server may have to compile a game before it can answer.


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if BROWSER is None and not os.environ.get("COIN_ENVS_REQUIRE_BROWSER"):
        pytest.skip("the browser tests were skipped: there is no chromium on PATH")
    assert BROWSER, "there is no chromium on PATH"
    agent = small_network("WhichCoin-v0").save(tmp_path_factory.mktemp("agents") / f"{MARKUP}.safetensors")
    expect.set_options(timeout=PATIENCE_MS / 4)
    with serving([agent]) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        yield browser, address
        browser.close()


@pytest.fixture
def page(site):
    browser, address = site
    faults = []
    with browser.new_context(base_url=address, reduced_motion="reduce", has_touch=True) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on(
            "request", lambda sent: sent.url.removeprefix("blob:").startswith(address) or faults.append(sent.url)
        )
        yield context.new_page()
    assert not faults
