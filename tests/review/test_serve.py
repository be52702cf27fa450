"""The server as an operator runs it: its process, its folder, its settings, and the commands beside it."""

import json
import shutil
import signal
import socket
import time

import pytest

from benchmarks.review_rig import ReviewProcess
from benchmarks.worker_rig import wait_for
from streamstylo import folder_backend
from streamstylo.events import DAY, Feedback, Post
from streamstylo.folder import StateFolder
from streamstylo.review import recording
from streamstylo.review.cases import queue
from streamstylo.review.server import ReviewServer
from streamstylo.settings import Settings
from tests.commands import call
from tests.records import label
from tests.review.notices import raised, store
from tests.reviewing import OTHER_ADVERT, cases, post, serving, spam_verdict, wave
from tests.samples import ADVERT, HONEST, NUISANCE, PLANTED


def test_a_decision_survives_kill_9_and_a_backup_restores_all(tmp_path):
    with ReviewProcess(["--state", tmp_path / "state", "--depth", "fast"]) as server:
        client = server.client
        client.post("/v1/events", json=[*wave(), post("lone", OTHER_ADVERT)])
        client.post(f"/v1/cases/{cases(client)[1]['id']}/decision", json={"label": False}).raise_for_status()
        before, token = cases(client, "all"), client.headers["Authorization"]
        server.process.send_signal(signal.SIGKILL)
    assert [(tmp_path / "state" / name).stat().st_mode & 0o077 for name in ("token", "cases.sqlite")] == [0, 0]

    backup = shutil.make_archive(tmp_path / "backup", "gztar", tmp_path / "state")
    shutil.rmtree(tmp_path / "state")
    shutil.unpack_archive(backup, tmp_path / "restored")
    with serving(tmp_path / "restored") as client:
        assert (cases(client, "all"), client.headers["Authorization"]) == (before, token)
        assert [case["status"] for case in before] == ["open", "decided"]
        assert spam_verdict(client, OTHER_ADVERT) == "pass"
        assert client.get("/v1/accounts/bot0").json()["posts"][0]["text"] == ADVERT


def test_a_crash_between_the_two_databases_loses_no_case(tmp_path, monkeypatch):
    def crash(*_):
        raise KeyboardInterrupt

    with (
        pytest.raises(KeyboardInterrupt),
        StateFolder(tmp_path, Settings(depth="fast")) as folder,
        monkeypatch.context() as patch,
    ):
        patch.setattr(recording, "record", crash)
        folder.checkpoint(folder.engine.process([Post("zed", ADVERT, "p1"), Feedback("p1", "spam", True)]))
    with StateFolder(tmp_path, Settings(depth="fast")) as folder:
        assert [case.label for case in queue(folder.cases, "decided", "", 0, 9).cases] == [True]


def test_the_demo_opens_on_the_sample_and_stops_cleanly():
    with ReviewProcess(["--demo"]) as server:
        client = server.client
        assert {(account, case["detector"]) for case in cases(client) for account in case["accounts"]} >= {
            *PLANTED.items()
        }
        server.process.terminate()
        assert server.process.wait() == 0


def test_a_later_start_says_where_the_token_is_and_does_not_print_it(tmp_path, monkeypatch):
    monkeypatch.setattr(ReviewServer, "run_until_signalled", lambda server: None)
    first, later = (call("serve", "--state", tmp_path, "--port", 0, "--depth", "fast").stderr for _ in range(2))
    token = (tmp_path / "token").read_text().strip()
    assert token in first and token not in later and str(tmp_path / "token") in later


def test_a_wrong_call_names_the_cause(tmp_path):
    assert "Choose one of" in call("serve").stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = call("serve", "--state", tmp_path, "--port", taken.getsockname()[1])
    assert result.exit_code == 2 and "already in use" in result.stderr


def test_the_commands_give_the_servers_answers_with_it_and_without(tmp_path):
    def answers():
        explained = call("explain", HONEST[0], "--account", "bot1", "--state", tmp_path).stdout
        assert call("account", "nobody", "--state", tmp_path).exit_code == 1
        return json.loads(explained), json.loads(call("account", "bot1", "--state", tmp_path).stdout)

    with serving(tmp_path, depth="auto") as client:
        client.post("/v1/events", json=wave())
        assert call("label", "bot1-0", "spam", "yes", "--state", tmp_path).exit_code == 0
        assert json.loads(call("labels", "export", "--state", tmp_path).stdout)["text"] == ADVERT
        check = client.post("/v1/check", json={"account": "bot1", "text": HONEST[0]}).json()
        expected = check, client.get("/v1/accounts/bot1").json()
        assert answers() == expected
    assert answers() == expected
    assert json.loads(call("explain", ADVERT).stdout)["detectors"]["spam"]["verdict"] == "flag"


def test_a_look_up_expires_no_case_and_starts_no_state(tmp_path):
    assert "not a state folder" in call("account", "zed", "--state", tmp_path).stderr and not [*tmp_path.iterdir()]
    with StateFolder(tmp_path, Settings(depth="fast", label_days=365)) as folder:
        store(folder.cases, [raised("zed")], received=time.time() - 100 * DAY)
    assert len(json.loads(call("account", "zed", "--state", tmp_path).stdout)["alerts"]) == 1
    call("scan", "-", "--state", tmp_path, "--depth", "fast", input=json.dumps(post("ann", "hello")))
    assert call("account", "zed", "--state", tmp_path).exit_code == 1


def test_cases_expire_while_no_post_comes(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "EXPIRY_SECONDS", 0)
    monkeypatch.setattr(folder_backend, "MIN_TIDY_SECONDS", 0)
    monkeypatch.setattr(folder_backend, "TIDY_SPACING", 0)
    with serving(tmp_path) as client:
        store(client.server.review.database, [raised("new")], received=time.time())
        store(client.server.review.database, [raised("old")], received=time.time() - 31 * DAY)
        wait_for(lambda: [case["accounts"] for case in cases(client)] == [["new"]])


def test_settings_reload_and_a_bad_file_leaves_the_old_ones(tmp_path, caplog):
    config, listed = tmp_path / "settings.toml", tmp_path / "blocked.txt"
    config.write_text('[detectors.spam]\nmode = "off"')
    with serving(tmp_path / "state", config) as client:
        client.post("/v1/events", json=[label("n", account="zed", text=NUISANCE[0])]).raise_for_status()
        assert spam_verdict(client, ADVERT) == "abstain"

        listed.write_text("quince")
        config.write_text(f"[block]\npattern_files = [{json.dumps(str(listed))}]")
        wait_for(lambda: spam_verdict(client, "my quince is ripe") == "flag")
        assert spam_verdict(client, NUISANCE[0]) == "flag"  # the label of when it was off

        listed.write_text("medlar\n(")
        wait_for(lambda: "streamstylo_settings_valid 0.0" in client.get("/metrics").text)
        assert spam_verdict(client, "my quince is ripe") == "flag" and "not RE2 syntax" in caplog.text

        listed.write_text("medlar")
        wait_for(lambda: spam_verdict(client, "my medlar is ripe") == "flag")
        assert spam_verdict(client, "my quince is ripe") == "pass"
