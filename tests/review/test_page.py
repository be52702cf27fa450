"""The review page and the scan report in a real Chromium."""

import json
import re
import time

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from benchmarks.worker_rig import wait_for
from streamstylo.results import Excerpt, HighScore
from streamstylo.review import report
from tests.commands import call
from tests.records import json_lines
from tests.review.notices import raised, store
from tests.reviewing import OTHER_ADVERT, decide_a_wave_and_an_account, post, wave
from tests.samples import ADVERT, RECORDS, TIMELINES

pytestmark = pytest.mark.servers

MARKUP = (
    "<b>x</b></script><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\"><!--$head&lt;"
)


@pytest.fixture
def open_report(page, tmp_path):
    def scan(records, *arguments):
        (tmp_path / "posts.jsonl").write_text(json_lines(records))
        options = [tmp_path / "posts.jsonl", *arguments, "--depth", "fast", "--report", tmp_path / "report.html"]
        assert call("scan", *options).exit_code == 0
        page.goto("about:blank")
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("h1")

    return scan


def test_a_moderator_decides_a_wave_and_an_account(page, client):
    client.post("/v1/events", json=[*wave(), post("lone", OTHER_ADVERT)])
    decide_a_wave_and_an_account(page, client, client.server.token, wait_for)


def test_every_page_passes_axe_on_a_phone_in_light_and_dark(page, client):
    long = post("n" * 300, f"{ADVERT} {'w' * 300}", channel="c" * 300, url="https://chat.example/1")
    client.post("/v1/events", json=[*RECORDS, *wave(text=OTHER_ADVERT), long])
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(str(client.base_url))
    page.get_by_label("Token").fill(client.server.token)
    steps = [
        ("open cases", lambda: page.keyboard.press("Enter")),
        ("Spam wave", lambda: page.get_by_role("link", name="Spam wave").click()),
        ("Prize Desk 0", lambda: page.get_by_role("link", name="Prize Desk 0").click()),
        ("Posts that passed", lambda: page.get_by_role("link", name="Passed posts").click()),
        ("Tuning", lambda: page.get_by_role("link", name="Tuning").click()),
    ]
    for number, (title, step) in enumerate(steps):
        page.emulate_media(color_scheme=("light", "dark")[number % 2])
        step()
        expect(page.locator("h1")).to_contain_text(title)
        found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
        assert found.violations_count == 0, found.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert not re.search(r"NaN|undefined|Infinity|Invalid|null|\[object", page.inner_text("main"))


def test_passed_posts_are_offered_and_an_account_is_exported_and_erased(page, client):
    near = post("near", "see you at 8")
    client.post("/v1/events", json=[near])
    near_miss = HighScore("near", "spam", 0, near["id"], None, 0.4, None)
    store(client.server.review.database, [near_miss, *(raised(f"a{n}") for n in range(4))], time.time())
    page.goto(f"{client.base_url}/#token={client.server.token}")
    for left in (4, 3, 2):
        expect(page.locator("h1")).to_have_text(f"{left} open cases")
        page.keyboard.press("y")
    page.get_by_role("link", name="that passed").click()
    expect(page.locator(".card").first).to_contain_text(near["text"])
    page.keyboard.press("y")
    expect(page.locator("#toast")).to_contain_text("labelled")

    page.goto(f"{client.base_url}/#/account/near")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    assert json.loads(download.value.path().read_text())["labels"][0]["label"] is True
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Erase").click()
    expect(page.locator("#toast")).to_contain_text("Erased near")
    assert client.get("/v1/accounts/near").status_code == 404


def test_exceptions_notes_and_undo_outlast_later_decisions(page, client):
    case = client.post("/v1/events", json=[*wave(4), post("lone", OTHER_ADVERT)]).json()["alerts"][0]["case"]

    def decide(**decision):
        client.post(f"/v1/cases/{case}/decision", json=decision).raise_for_status()

    def decisions():
        return [(m["label"], m["moderator"], m["note"]) for m in client.get(f"/v1/cases/{case}").json()["members"]]

    decide(label=False, accounts=["bot0"], moderator="kim", note="a real shop")
    exception, spam, undecided = (False, "kim", "a real shop"), (True, None, None), (None, None, None)
    page.goto(f"{client.base_url}/#token={client.server.token}")
    page.get_by_role("link", name="Spam wave").click()
    page.get_by_label("Choose Prize Desk 3").uncheck()
    page.keyboard.press("y")
    expect(page.get_by_text("Decided: Spam")).to_have_count(2)
    assert decisions() == [exception, spam, spam, undecided]

    page.get_by_label("All", exact=True).uncheck()
    page.get_by_label("Choose Prize Desk 0").check()
    page.keyboard.press("y")
    expect(page.get_by_text("Decided: Spam")).to_have_count(3)
    page.keyboard.press("Escape")
    expect(page.locator("h1")).to_have_text("2 open cases")
    decide(label=False, accounts=["bot3"])
    page.keyboard.press("y")
    expect(page.locator("#toast")).to_contain_text("Already decided")

    page.keyboard.press("y")
    expect(page.locator("h1")).to_have_text("No open cases")
    client.post("/v1/events", json=[{"type": "erase", "account": "lone"}])
    for answer in "No such case", "Undone":
        page.keyboard.press("u")
        expect(page.locator("#toast")).to_contain_text(answer)
    assert decisions() == [exception, spam, spam, (False, None, None)]


def test_the_queue_pages_past_new_cases_and_keeps_the_readers_place(page, client):
    database = client.server.review.database
    store(database, [raised(f"a{n}") for n in range(53)], time.time())
    page.goto(f"{client.base_url}/#token={client.server.token}")
    expect(page.locator(".card")).to_have_count(50)
    store(database, [raised("victim", feature="stolen")], time.time())
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".card")).to_have_count(53)
    expect(page.locator(".fresh")).to_be_visible()
    for key, focused in ("Escape", "Spam a50"), ("y", "Spam a51"):
        page.keyboard.press("o")
        expect(page.locator("h1")).to_have_text("Spam a50")
        page.keyboard.press(key)
        expect(page.locator(".card:focus h2")).to_have_text(focused)


def test_markup_and_direction_overrides_stay_text(page, open_report):
    open_report(
        [
            {
                "account": MARKUP,
                "id": MARKUP,
                "channel": MARKUP,
                "name": "evil\u202egnp.exe",
                "text": f"😀😀 {ADVERT} <img src=x",
                "url": "javascript:alert(1)",
            }
        ]
    )
    expect(page.locator(".card h2")).to_have_text("Spam evil\\u202egnp.exe")
    assert all(f" {marked}" in f" {ADVERT}" for marked in page.locator("mark").all_inner_texts())
    page.keyboard.press("o")
    expect(page.locator(".card")).to_contain_text("no date")
    assert page.inner_text("main").count(MARKUP) == 3
    assert page.locator("main img, main script, main b, a[href^=javascript]").count() == 0 and "ran" not in page.title()


def test_a_reports_decisions_download_as_feedback_that_a_scan_reads(page, open_report, tmp_path):
    records = [*wave(), post("lone", OTHER_ADVERT)]
    open_report(records)
    page.get_by_label("Search").fill("LONE-0")
    expect(page.locator("h1")).to_have_text("1 open case found")
    page.keyboard.press("Enter")
    page.keyboard.press("y")
    expect(page.locator("#download")).to_be_visible()
    page.keyboard.press("u")
    expect(page.locator("#toast")).to_have_text("Undone.")
    expect(page.locator("#download")).to_be_hidden()
    page.keyboard.press("n")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download 1 decision").click()
    download.value.save_as(tmp_path / "decisions.jsonl")

    open_report(records, tmp_path / "decisions.jsonl")
    expect(page.locator(".card h2")).to_have_text(["Spam wave 5 accounts"])
    page.get_by_label("Status").select_option("decided")
    expect(page.locator(".card")).to_contain_text("Decided: Not spam")


def test_a_takeover_shows_earlier_posts_and_a_rescan_says_what_was_a_repeat(page, open_report, tmp_path):
    records = [post("rory", text, n, n * 600) for n, text in enumerate([*TIMELINES["mismatch"], ADVERT])]
    for _ in range(2):
        open_report(records, "--state", tmp_path / "state")
        expect(page.locator(".mismatch .sides h3")).to_have_text(["Earlier", "Latest"])
    expect(page.locator("main")).to_contain_text(f"{len(records)} of them had been scanned before")
    page.get_by_role("link", name="Someone else writing").click()
    expect(page.locator("h2:text('Other cases') ~ .card")).to_contain_text([ADVERT])


def test_an_alert_on_several_posts_shows_each_once_and_keeps_its_marks(page, client):
    notice = raised("agent", detector="generated", text="delve deeper")
    notice.alert.evidence.latest = [Excerpt(text, None, None, text) for text in ("first", "second", "delve deeper")]
    store(client.server.review.database, [notice], time.time())
    page.goto(f"{client.base_url}/#token={client.server.token}")
    expect(page.locator("blockquote")).to_have_text([re.compile("^second"), "delve deeper"])
    page.keyboard.press("o")
    expect(page.locator("blockquote")).to_have_count(3)
    expect(page.locator("mark")).to_have_text("del")


def test_a_full_report_keeps_the_worst_and_tunes_beyond_095(page, open_report, monkeypatch):
    monkeypatch.setattr(report, "MAX_CASES", 1)
    open_report(
        [post("lone", OTHER_ADVERT), *wave(), post("gone", f"{OTHER_ADVERT}!"), {"type": "erase", "account": "gone"}]
    )
    expect(page.locator(".card h2")).to_have_text(["Spam wave 5 accounts"])
    expect(page.locator("main")).to_contain_text("1 lesser case did not fit")
    assert '"gone"' not in page.content()
    page.get_by_role("link", name="Tuning").click()
    expect(page.locator(".estimate").first).to_contain_text("At 0.5: 6 alerts a day")
    page.get_by_label("spam threshold", exact=True).press("End")
    expect(page.locator("pre").first).to_have_text("[detectors.spam]\nthreshold = 0.99999")
    assert page.evaluate("[0.5, 0.9912, 0.99987].map(scoreText)") == ["0.50", "0.991", "0.9999"]


def test_an_empty_scan_says_so(page, open_report):
    open_report([post("ann", "hello")])
    expect(page.locator("h1")).to_have_text("No open cases")
