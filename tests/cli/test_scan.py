import csv
import json
import re
import signal
import urllib.request
from pathlib import Path

import pytest

from streamstylo.cli import findings
from streamstylo.demo import SAMPLE
from streamstylo.servers.jvm import free_port
from streamstylo.store.spilling import SpillingStore
from tests.records import json_lines, parse_lines
from tests.samples import ADVERT, RECORDS

SPAM = {"id": "s1", "account": "bot", "text": ADVERT}
HONEST = {"id": "h1", "account": "ann", "text": "see you at 8, I'll bring the big ladder"}
PROBE = {"type": "probe", "id": "t1", "account": "ops"}


@pytest.fixture
def scan(call):
    """Scans events written to posts.jsonl."""

    def run(events, *options):
        Path("posts.jsonl").write_text(json_lines(events), encoding="utf-8")
        return call("scan", "posts.jsonl", "--depth", "fast", *options)

    return run


def test_alerts_go_to_standard_output_and_the_summary_to_standard_error(scan, tmp_path):
    done = scan([HONEST, SPAM])
    assert [(alert["detector"], alert["post_id"]) for alert in parse_lines(done.stdout)] == [("spam", "s1")]
    assert re.fullmatch(r"Scanned 2 posts in [\d.]+ s: 1 alert \(1 spam\)\.\n", done.stderr)
    assert done.exit_code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["posts.jsonl"]


def test_verdicts_come_for_every_post_in_order_across_files_and_standard_input(call):
    Path("a.csv").write_text("id,user,message\n007,bob,good morning all\n")
    done = call("scan", "--verdicts", "--depth", "fast", "a.csv", "-", input=json_lines([SPAM, PROBE, HONEST]))
    verdicts = parse_lines(done.stdout)
    assert [(verdict["id"], verdict["alerts"]) for verdict in verdicts] == [("007", []), ("s1", ["spam"]), ("h1", [])]
    assert list(verdicts[0]["detectors"]) == ["spam", "generated", "translated", "mismatch"]


def test_joined_batches_and_accounts_on_disk_change_no_verdict_and_no_rejection(scan, monkeypatch):
    events = [*RECORDS[:70], {"account": "no text"}, *RECORDS[70:]]
    whole = scan(events, "--verdicts")
    monkeypatch.setattr("streamstylo.sources.files.BATCH_RECORDS", 3)
    monkeypatch.setattr("streamstylo.cli.scanning.SpillingStore", lambda: SpillingStore(max_bytes=0))
    pieces = scan(events, "--verdicts")
    assert pieces.stdout == whole.stdout and len(parse_lines(whole.stdout)) == len(RECORDS)
    assert pieces.exit_code == 1 and "posts.jsonl, line 71" in pieces.stderr


@pytest.mark.servers
def test_full_depth_answers_in_small_batches_and_loses_nothing(call, monkeypatch):
    printed = []
    monkeypatch.setattr(findings, "write_json_lines", printed.append)
    posts = [HONEST | {"id": str(number)} for number in range(70)]
    done = call("scan", "-", "--verdicts", "--depth", "full", input=json_lines(["{broken", *posts]))
    assert [verdict.id for batch in printed for verdict in batch] == [post["id"] for post in posts]
    assert max(map(len, printed)) < len(posts)
    assert "1 record rejected" in done.stderr


def test_bad_lines_are_named_and_the_others_scanned(scan):
    done = scan([HONEST, "{broken", {"account": "ann"}, SPAM])
    assert (done.exit_code, len(parse_lines(done.stdout))) == (1, 1)
    assert re.search(r"posts.jsonl, line 2: .+\nposts.jsonl, line 3: .*text", done.stderr)
    assert "2 records rejected" in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["missing.jsonl"], "missing.jsonl"),
        (["--source", "myspace"], "myspace"),
        (["--config", "missing.toml"], "missing.toml"),
        (["--report", "no/folder.html"], "no/folder.html"),
        (["--report", "posts.jsonl"], "would destroy it"),
        (["--report", "out", "--csv", "./out"], "named twice"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(scan, options, cause):
    done = scan([SPAM], *options)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr
    assert Path("posts.jsonl").read_text() == json_lines([SPAM])


def test_a_wrong_call_leaves_earlier_outputs_alone(scan):
    outputs = [Path("old.html"), Path("old.csv")]
    for path in outputs:
        path.write_text("earlier")
    assert scan([SPAM], "--source", "myspace", "--report", "old.html", "--csv", "old.csv").exit_code == 2
    assert [path.read_text() for path in outputs] == ["earlier"] * 2


def test_a_port_in_use_is_named(scan, dead_port):
    done = scan([SPAM], "--metrics-port", dead_port)
    assert done.exit_code == 2
    assert f"{dead_port}: Address already in use" in done.stderr


def test_the_csv_holds_the_alerts_and_no_formula(scan):
    scan([{**SPAM, "account": "=cmd|' /C calc'!A0", "text": f"+{ADVERT}"}], "--csv", "alerts.csv")
    with Path("alerts.csv").open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["detector"], row["account"][:3], row["excerpt"][:3]) == ("spam", "'=c", "'+C")
    assert float(row["score"]) >= 0.5


def test_two_runs_with_a_state_folder_give_the_verdicts_of_one(scan):
    posts = SAMPLE.read_text(encoding="utf-8").splitlines()
    halves = [scan(half, "--verdicts", "--state", "state").stdout for half in (posts[:100], posts[100:])]
    assert parse_lines("".join(halves)) == parse_lines(scan(posts, "--verdicts").stdout)
    assert scan(posts, "--state", "state").stdout == ""


def test_an_alert_that_could_not_be_written_is_raised_by_the_next_run(scan, monkeypatch):
    def full_disk(alerts):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(findings, "print_alerts", full_disk)
        assert "No space left" in scan([SPAM], "--state", "state").stderr
    assert len(parse_lines(scan([SPAM], "--state", "state").stdout)) == 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_endless_input_is_answered_at_once_and_a_signal_ends_it_with_a_report(spawn, tmp_path, ending):
    port = free_port()
    process = spawn("scan", "-", "--depth", "fast", "--metrics-port", port, "--report", "report.html", text=True)
    for event in (SPAM, PROBE):
        process.stdin.write(json_lines([event]))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["post_id"] == event["id"]
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as answer:
        assert 'streamstylo_alerts_total{detector="spam",disposition="sent"} 1.0' in answer.read().decode()

    process.send_signal(ending)
    assert process.wait(60) == 130
    said = process.stderr.read()
    assert "Stopped. Scanned 1 post" in said and "Traceback" not in said
    assert '"finished":false' in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_closed_pipe_ends_it_quietly(spawn):
    process = spawn("scan", SAMPLE, "--verdicts", "--depth", "fast")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_terminal_gets_progress_and_readable_alerts_that_a_post_cannot_redraw(on_a_terminal, tmp_path):
    hostile = {**SPAM, "account": "bot\x1b]0;owned\x07", "text": f"{ADVERT} \x1b[2J\x9b2J"}
    (tmp_path / "posts.jsonl").write_text(json_lines([hostile, "\x1b[2J"]))
    drawn = on_a_terminal("scan", "posts.jsonl", "--depth", "fast")
    assert not re.search(r"\x1b\]|\x1b\[2J|\x07|\x9b", drawn)
    plain = re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", drawn)
    assert re.search(r"spam +[01]\.\d\d +bot\\x1b\]0;owned", plain)
    assert re.search(r"Scanning .*100% 1 post, 1 alert", plain)
