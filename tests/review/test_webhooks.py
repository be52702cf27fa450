"""Against a mock on this machine, and a clock that the test moves."""

import base64
import hashlib
import hmac
import json
import re
import time
from collections import Counter
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.worker_rig import wait_for
from streamstylo.errors import UserError
from streamstylo.results import Decided, Erased
from streamstylo.review.cases import find_case
from streamstylo.review.database import Database
from streamstylo.review.messages import SERVICES, defang
from streamstylo.review.webhooks import MAX_ATTEMPTS, start_webhooks, waiting
from streamstylo.settings.review import WebhookSettings
from tests.review.notices import raised, store
from tests.reviewing import serving, wave

KEY = b"0123456789abcdef0123456789abcdef"
SECRET = "whsec_" + base64.b64encode(KEY).decode()
HOSTILE = "@everyone <!channel> <@U1> <@&2> ``` [a](https://e.example) <https://e.example|a> go.example/x e。example"


@pytest.fixture
def mock():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.calls.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            status, headers = server.answers.pop(0) if server.answers else (204, {})
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.answers, server.url = [], [], f"http://127.0.0.1:{server.server_port}/s3cret"
        Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


class Sender:
    def __init__(self, database, name, url):
        self.outcomes, settings = Counter(), WebhookSettings(**{name: url}, secret=SECRET)
        count = lambda name, outcome: self.outcomes.update([outcome])  # noqa: E731
        [self._webhook] = start_webhooks(database, settings, "https://review.example", count)
        self.start = time.time() + 1

    def at(self, seconds):
        self._webhook.send_due(lambda: self.start + seconds)


def test_one_message_for_a_wave_and_none_for_shadow_decided_erased_or_old_cases(database, mock):
    sender = Sender(database, "json", mock.url)
    store(database, [raised("rebuilt")], sender.start - 60)
    store(database, [raised("b0", "w"), raised("quiet", shadow=True), raised("done"), raised("gone")], sender.start)
    sender.at(5)
    store(database, [raised("b1", "w"), raised("b2", "w"), Decided("done", "spam", "done-0", True, 0), Erased("gone")])
    for seconds in (11, 12):
        sender.at(seconds)
        store(database, [raised(f"late{seconds}", "w")])
    [(_, headers, body)] = mock.calls
    data = json.loads(body)["data"]
    assert (data["accounts"], data["url"]) == (["b0", "b1", "b2"], "https://review.example/#/case/w")
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert (
        headers["webhook-signature"]
        == "v1," + base64.b64encode(hmac.new(KEY, signed, hashlib.sha256).digest()).decode()
    )


@pytest.mark.parametrize(
    ("name", "answer", "pause"),
    [
        ("slack", (200, {}), 1),
        ("slack", (429, {"Retry-After": "30"}), 30),
        ("discord", (429, {"Retry-After": "2.5"}), 2.5),
        ("discord", (204, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset-After": "7"}), 7),
    ],
)
def test_nothing_is_sent_while_a_service_asks_for_a_pause(database, mock, name, answer, pause):
    sender = Sender(database, name, mock.url)
    store(database, [raised("ann"), raised("bob")], sender.start)
    mock.answers.append(answer)
    for seconds, calls in (10, 1), (9.9 + pause, 1), (10.1 + pause, 2):
        sender.at(seconds)
        assert len(mock.calls) == calls
    sender.at(100)
    assert (sender.outcomes["sent"], waiting(database)) == (2, 0)


@pytest.mark.parametrize(
    ("name", "status", "tries"),
    [
        ("slack", 404, 1),
        ("discord", 400, 1),
        ("discord", 302, 1),
        ("json", 410, 1),
        ("json", 404, MAX_ATTEMPTS),
        ("slack", 503, MAX_ATTEMPTS),
    ],
)
def test_a_refusal_is_final_and_an_outage_is_retried_for_a_day(database, mock, caplog, name, status, tries):
    sender = Sender(database, name, mock.url)
    store(database, [raised("ann")], sender.start)
    mock.answers += [(status, {"Location": mock.url})] * 99
    for hour in range(1, MAX_ATTEMPTS + 3):
        sender.at(hour * 3601)
    assert (len(mock.calls), sender.outcomes["failed"], waiting(database)) == (tries, 1, 0)
    assert f"status {status}" in caplog.text and "s3cret" not in caplog.text


def test_a_waiting_message_survives_a_restart(tmp_path, mock):
    mock.answers.append((500, {}))
    for restarts in range(3):
        with closing(Database(tmp_path)) as database:
            sender = Sender(database, "discord", mock.url)
            store(database, [raised("ann")], sender.start)
            sender.at(20 * (restarts + 1))
    assert len(mock.calls) == 2 and mock.calls[0][2] == mock.calls[1][2]


@pytest.mark.parametrize("text", [HOSTILE, "😀" * 5000, "a." * 5000])
def test_a_posters_text_pings_nobody_links_nowhere_and_fits(database, text):
    store(database, [raised(text[:500], "c", text=text, name=text[:200], channel_name=text[:200])])
    slack, discord = (SERVICES[name].message(find_case(database, "c"), "LINK") for name in ("slack", "discord"))
    assert discord["allowed_mentions"] == {"parse": []} and discord["content"].count("```") == 2
    assert slack["blocks"][1]["text"]["type"] == "plain_text"
    for shown in slack["blocks"][1]["text"]["text"], discord["content"].partition("\n")[2]:
        assert not re.search(r"[@<]|s://|\w[.。]\w", shown)
    assert len(discord["content"].encode("utf-16-le")) // 2 <= 1800


@given(st.text("a.:/@<>`。\u200b \n"))
def test_no_text_keeps_a_mention_or_an_address(text):
    assert not re.search(r"[@<>`\n]|(?<!\[)://|a[.。]a", defang(text, 100))


@pytest.mark.parametrize("secret", [None, "plain", "whsec_", "whsec_???"])
def test_json_needs_a_secret(database, mock, secret):
    with pytest.raises(UserError, match=r"webhooks\.secret"):
        start_webhooks(database, WebhookSettings(json=mock.url, secret=secret), "", print)


def test_the_server_sends_them_and_counts_them(tmp_path, mock):
    with serving(tmp_path, webhooks={"slack": mock.url, "gather_seconds": 0}) as client:
        client.post("/v1/events", json=wave())
        wait_for(lambda: 'webhooks_total{outcome="sent",webhook="slack"} 1.0' in client.get("/metrics").text)
        assert 'open_cases{detector="spam",mode="live"} 1.0' in client.get("/metrics").text
    [(_, _, body)] = mock.calls
    assert f"*Spam wave* · <{client.base_url}/#/case/" in json.loads(body)["text"]
