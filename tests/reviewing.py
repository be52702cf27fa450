"""What the tests of the review server share: posts that make cases, a server in this process, and a browser."""

import os
import shutil
from contextlib import contextmanager
from threading import Thread

import httpx
import pytest

from tests.samples import ADVERT, START

QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
OTHER_ADVERT = (
    "Earn $5000 a week from home with crypto! Guaranteed profit, DM me on WhatsApp now http://rich.example/go"
)


def post(account, text, number=0, at=0, **fields):
    return {"id": f"{account}-{number}", "account": account, "text": text, "ts": START + at, **fields}


def wave(size=5, text=ADVERT):
    return [post(f"bot{n}", text, at=10 * n, name=f"Prize Desk {n}", channel="general") for n in range(size)]


@contextmanager
def serving(folder, config=None, **settings):
    """Gives a client that has the token. Its `server` is the `ReviewServer`."""
    from streamstylo.cli.review_server import folder_server
    from streamstylo.review.server import listening
    from streamstylo.settings.reloading import LiveSettings

    live = LiveSettings(config, **{"depth": "fast", "review": {"port": 0}} | settings)
    with listening(live.current.review) as listener, folder_server(live, listener, folder) as server:
        thread = Thread(target=server.run)
        thread.start()
        try:
            headers = {"Authorization": f"Bearer {server.token}"}
            with httpx.Client(base_url=server.address, headers=headers, timeout=120) as client:
                client.server = server
                yield client
        finally:
            server.stop()
            thread.join()


def cases(client, status="open", **query):
    return client.get("/v1/cases", params={"status": status, **query}).raise_for_status().json()["cases"]


def spam_verdict(client, text, account="newcomer"):
    answer = client.post("/v1/check", json={"account": account, "text": text})
    return answer.raise_for_status().json()["detectors"]["spam"]["verdict"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "Install Chromium."
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        as_root = os.geteuid() == 0
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split(), chromium_sandbox=not as_root)


@pytest.fixture
def page(browser):
    """Fails the test if the page raises, breaks its content policy, or asks another origin for anything."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console",
            lambda message: message.type != "error" or "status of 40" in message.text or faults.append(message.text),
        )
        page.on("request", lambda r: r.url.startswith(("http://127.0.0.1", "file:", "blob:")) or faults.append(r.url))
        yield page
    assert faults == []


def decide_a_wave_and_an_account(page, client, token, wait_for):
    """A moderator's round by keyboard and mouse. The server holds `wave()`, and OTHER_ADVERT from `lone`."""
    from playwright.sync_api import expect

    assert spam_verdict(client, OTHER_ADVERT) == "flag"
    page.goto(f"{client.base_url}/#token={token}")
    expect(page.locator("h1")).to_have_text("2 open cases")
    expect(page.locator(".card h2")).to_have_text(["Spam wave 5 accounts", "Spam lone"])
    assert token not in page.url

    page.keyboard.press("o")
    expect(page.locator(".card h2")).to_have_count(5)
    page.get_by_label("Choose Prize Desk 3").uncheck()
    page.get_by_role("button", name="Spam", exact=True).click()
    expect(page.get_by_text("Decided: Spam")).to_have_count(4)
    page.keyboard.press("Escape")
    expect(page.locator("h1")).to_have_text("2 open cases")
    page.keyboard.press("y")
    expect(page.locator("h1")).to_have_text("1 open case")
    page.keyboard.press("n")
    expect(page.locator("h1")).to_have_text("No open cases")
    wait_for(lambda: spam_verdict(client, OTHER_ADVERT) == "pass")
    assert [(case["kind"], case["label"]) for case in cases(client, "decided")] == [("wave", True), ("spam", False)]

    page.keyboard.press("u")
    expect(page.locator(".card h2")).to_have_text(["Spam lone"])
    wait_for(lambda: spam_verdict(client, OTHER_ADVERT) == "flag")
    page.goto("about:blank")
