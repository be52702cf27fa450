import json
import subprocess
import sys
from urllib.parse import quote

import httpx
import pytest

from streamstylo.events import Erase
from streamstylo.review.guard import MAX_BODY_BYTES
from tests.reviewing import OTHER_ADVERT, cases, post, serving, wave
from tests.samples import ADVERT, HONEST


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """For tests that leave nothing behind which matters to another."""
    with serving(tmp_path_factory.mktemp("state"), review={"port": 0, "url": "https://review.example"}) as client:
        yield client


@pytest.mark.parametrize(
    "path", ["/v1/cases", "/v1/accounts/ann", "/v1/labels", "/v1/tuning", "//v1/cases", "/v1/other"]
)
@pytest.mark.parametrize("token", ["", "Bearer", "Bearer wrong", "Basic YTpi", "Bearer é"])
def test_every_call_needs_the_token(shared, path, token):
    answer = shared.get(f"{shared.base_url}{path}", headers={"Authorization": token.encode()})
    assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "evil.example"}, 403),
        ({"Host": "127.0.0.1.evil.example:6070"}, 403),
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "localhost:6070", "Origin": "http://localhost:6070"}, 200),
        ({"Origin": "https://review.example"}, 200),
        ({"Host": "Review.Example"}, 200),
    ],
)
def test_foreign_hosts_and_origins_are_refused(shared, headers, status):
    assert shared.post("/v1/events", json=[], headers=headers).status_code == status


def test_the_page_is_public_and_strict(shared):
    answer = httpx.get(str(shared.base_url))
    assert (
        answer.status_code == 200
        and "default-src 'none'; script-src 'self'" in answer.headers["content-security-policy"]
    )
    assert shared.server.address.startswith("http://127.0.0.1:")


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("events", b" " * (MAX_BODY_BYTES + 1), 413, "larger than"),
        ("events", iter([b" " * MAX_BODY_BYTES, b"[]"]), 413, "Large"),
        ("events", b"[%s{}]" % (b"{}," * 1000), 413, "1,000 records"),
        ("events", b"[" * 50_000, 400, "nested"),
        ("events", b"[{", 400, "not valid JSON"),
        ("events", b'["\xff"]', 400, "UTF-8"),
        ("events", b"{}", 400, "array"),
        ("check", b"", 400, "body"),
        ("check", b'{"text": "hi"}', 422, "account"),
        ("check", b'{"type": "erase", "account": "ann"}', 422, "one post"),
        ("cases", b"{}", 405, "no POST call"),
        ("cases/x/decision", b"{}", 400, "label"),
        ("cases/x/decision", b'{"label": true, "account": ["a"]}', 400, "account"),
        ("cases/x/decision", b'{"label": true}', 404, "No such case"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_its_cause(shared, path, body, status, cause):
    answer = shared.post(f"/v1/{path}", content=body)
    assert answer.status_code == status and cause in answer.json()["error"]


def test_a_bad_record_costs_no_other(shared):
    body = json.dumps([post("first", "half an emoji \ud83d"), {"text": "nobody's"}, 7, post("last", "hello")])
    answer = shared.post("/v1/events", content=body)
    assert answer.status_code == 422 and [refusal["index"] for refusal in answer.json()["rejected"]] == [1, 2]
    assert [verdict["account"] for verdict in answer.json()["verdicts"]] == ["first", "last"]
    assert shared.get("/v1/accounts/last").json()["posts"][0]["text"] == "hello"


@pytest.mark.parametrize(
    "name", ["https://social.example//users/ann/", "@ann:matrix.example", "..", "/", "a%2Fb?#", "安"]
)
def test_any_name_can_be_looked_up(shared, name):
    shared.post("/v1/events", json=[post(name, "hello")]).raise_for_status()
    assert shared.get(f"/v1/accounts/{quote(name + ' ', safe='')}").json()["account"] == name


def test_a_check_gives_reasons_and_changes_nothing(shared):
    first, second = (shared.post("/v1/check", json=post("visitor", ADVERT)).json() for _ in range(2))
    assert first == second and first["detectors"]["spam"]["verdict"] == "flag"
    assert all(finding["reasons"] for finding in first["detectors"].values())
    assert shared.get("/v1/accounts/visitor").status_code == 404 and not cases(shared, q="visitor")


def test_history_raises_no_alert_and_posts_cannot_claim_to_be_history(shared):
    assert shared.post("/v1/events?history=true", json=[post("old", ADVERT)]).json()["alerts"] == []
    assert shared.post("/v1/events", json=[post("sly", ADVERT, history=True)]).json()["alerts"]


def test_deciding_some_accounts_then_the_rest_then_undoing(client):
    alerts = client.post("/v1/events", json=[*wave(), post("lone", OTHER_ADVERT)]).json()["alerts"]
    first = client.get("/v1/cases?limit=1").json()
    assert (first["total"], first["next_offset"], first["cases"][0]["id"]) == (2, 1, alerts[0]["case"])

    def decide(**decision):
        return client.post(f"/v1/cases/{alerts[0]['case']}/decision", json=decision)

    def labels():
        return {label["account"]: label["label"] for label in client.get("/v1/labels").json()["labels"]}

    assert decide(label=True, accounts=["bot1", "nobody"]).status_code == 422 and labels() == {}
    assert decide(label=False, accounts=["bot1"], moderator="kim").json()["case"]["status"] == "open"
    taken = decide(label=True, only_open=True).json()
    assert (taken["case"]["status"], taken["case"]["label"], taken["learned"]) == ("decided", None, 4)
    assert labels() == {f"bot{n}": n != 1 for n in range(5)}
    record = client.get("/v1/accounts/bot1").json()
    assert (record["name"], record["labels"][0]["moderator"], len(record["alerts"])) == ("Prize Desk 1", "kim", 1)
    decide(label=None)
    assert (labels(), len(cases(client)), cases(client, "decided")) == ({}, 2, [])

    client.post("/v1/events", json=[{"type": "erase", "account": "bot1"}])
    assert client.get("/v1/accounts/bot1").status_code == 404 and "bot1" not in cases(client)[0]["accounts"]


def test_a_decision_that_an_erasure_overtakes_leaves_no_label(shared, monkeypatch):
    [alert] = shared.post("/v1/events", json=[post("leaver", OTHER_ADVERT)]).json()["alerts"]
    backend = shared.server.review.backend
    apply = backend.apply

    def erase_first(events):
        monkeypatch.undo()
        apply([Erase("leaver")])
        return apply(events)

    monkeypatch.setattr(backend, "apply", erase_first)
    assert shared.post(f"/v1/cases/{alert['case']}/decision", json={"label": True}).json()["case"] is None
    assert shared.get("/v1/accounts/leaver").status_code == 404


def test_near_misses_are_offered_until_they_are_labelled(tmp_path):
    with serving(tmp_path, detectors={"spam": {"threshold": 1}}) as client:
        client.post("/v1/events", json=[post("ann", HONEST[0]), post("zed", "Win a free prize, call now to claim it")])
        offered = client.get("/v1/suggestions").json()["posts"][0]
        assert (offered["account"], offered["detector"], offered["post"]["id"]) == ("zed", "spam", "zed-0")
        client.post("/v1/events", json=[{"type": "feedback", "post_id": "zed-0", "detector": "spam", "label": True}])
        assert ("zed", "spam") not in [
            (s["account"], s["detector"]) for s in client.get("/v1/suggestions").json()["posts"]
        ]


def test_schemathesis_finds_nothing(client, tmp_path):
    client.post("/v1/events", json=wave())
    # No schema can say which records of seven platforms are readable, so a well-formed body may still get 422.
    (tmp_path / "schemathesis.toml").write_text(
        f'[checks.positive_data_acceptance]\nexpected-statuses = ["2xx", "404", "422"]\n'
        f'[parameters]\n"path.case" = "{cases(client)[0]["id"]}"\n"path.name" = "bot1"\n'
    )
    options = "--checks all --max-examples 15 --seed 1 --no-color --phases examples,coverage,fuzzing"
    options += f" {client.base_url}/openapi.json"
    command = [
        sys.executable,
        "-c",
        "from schemathesis.cli import schemathesis; schemathesis()",
        "run",
        *options.split(),
    ]
    command += ["--header", f"Authorization: {client.headers['Authorization']}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
