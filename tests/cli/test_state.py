"""`scan --state` and the commands for labels, without Kafka."""

import json
import re
import resource
import shutil
from pathlib import Path

import pytest

from tests.records import json_lines, label, parse_lines, post
from tests.samples import ADVERT, INTRUDER, NUISANCE, ORDINARY, OWNER, START

SECRET = "".join(chr(0x4E00 + 97 * n) for n in range(30))  # which no compression hides


def files(folder="state"):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.fixture
def scan(call):
    def run(*records, options=(), **settings):
        Path("posts.jsonl").write_text(json_lines(records))
        env = {f"STREAMSTYLO_{name.upper()}": str(value) for name, value in settings.items()}
        return call("scan", "posts.jsonl", "--depth", "fast", "--state", "state", *options, env=env)

    return run


def exported(call, *options, state="state"):
    return parse_lines(call("labels", "export", "--state", state, *options).stdout)


@pytest.mark.parametrize("missing", [(), ("id",), ("id", "ts")])
def test_an_export_that_is_scanned_again_counts_for_nothing(scan, missing):
    texts = [ADVERT, *OWNER * 4, *INTRUDER]
    posts = [
        {k: v for k, v in post(n, "a", t, ts=START + 60 * n).items() if k not in missing} for n, t in enumerate(texts)
    ]
    assert len(posts) > 101 and scan(*posts[:-3]).stdout
    overlap = posts if "ts" in missing else posts[20:]
    assert f"{len(overlap) - 3} repeats ignored" in scan(*overlap).stderr
    again = scan(*posts, options=["--report", "report.html"])
    assert not again.stdout and f"{len(posts)} repeats ignored" in again.stderr
    assert re.search(rf'"posts":{len(posts)},"repeats":{len(posts)}\b', Path("report.html").read_text())


def test_equal_posts_without_ids_in_one_file_are_no_repeats(scan):
    assert "repeat" not in scan(*[{"account": "a", "text": "hey", "ts": "2026-01-01"}] * 5).stderr


def test_a_deleted_post_does_not_come_back_with_its_export(scan):
    posts = [post(n, "a", SECRET if n == 0 else f"line {n}") for n in range(150)]
    scan(posts[0], {"type": "delete", "id": 0}, *posts[1:])
    scan(posts[0])
    assert SECRET[-10:].encode() not in b"".join(files().values())


@pytest.mark.parametrize(
    "removal",
    [
        [post(1, "a", "never mind")],
        [label(2, None, account="b")],
        [post(f"n{n}", "c", "hello", ts=START + 200 * 86_400) for n in range(45)],
    ],
    ids=["edit", "withdrawal", "expiry"],
)
def test_removed_text_leaves_the_files(scan, removal):
    scan(label(2, True, account="b", text=SECRET) if "label" in removal[0] else post(1, "a", SECRET, ts=START))
    assert SECRET[-10:].encode() in b"".join(files().values())
    scan(*removal)
    assert SECRET[-10:].encode() not in b"".join(files().values())


@pytest.mark.parametrize("lost", ["CURRENT", "[CMO]*", "*.sst", "MANIFEST*"])
def test_a_half_copied_folder_is_refused_and_left_as_it_is(scan, lost):
    scan(post(1, "a", "hello"))
    for file in Path("state/streamstylo.db").glob(lost):
        file.unlink()
    before = files()
    done = scan(post(2, "a", "hello again"))
    assert (done.exit_code, done.stderr.count("\n"), files()) == (2, 1, before)
    assert "Cannot open the state in" in done.stderr


def test_a_bad_block_gives_one_message(scan):
    posts = [post(n, f"a{n}", f"{OWNER[n % 20]} {n}") for n in range(2000)]
    scan(*posts)
    largest = max(Path("state").rglob("*.sst"), key=lambda file: file.stat().st_size)
    with largest.open("r+b") as file:
        file.seek(5000)
        file.write(b"damage" * 50)
    done = scan(*posts)
    assert (done.exit_code, done.stderr.count("\n")) == (2, 1) and "the state in" in done.stderr


def test_a_full_disk_gives_one_message_and_the_folder_opens_again(scan, spawn):
    scan(*(post(n, f"a{n}", f"{OWNER[n % 20]} {n}") for n in range(5)))
    Path("more.jsonl").write_text(json_lines(post(n, f"a{n}", f"{OWNER[n % 20]} {n}") for n in range(3000)))
    arguments = "scan", "more.jsonl", "--depth", "fast", "--state", "state"
    process = spawn(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)))
    _, said = process.communicate()
    assert (process.returncode, said.count(b"\n")) == (2, 1) and b"Cannot write the state in" in said
    assert "1 repeat ignored" in scan(post(0, "a0", f"{OWNER[0]} 0")).stderr


def test_shadow_alerts_mute_no_live_ones(scan):
    scan(post(1, "a", ADVERT, ts=START), detectors_spam_mode="shadow")
    assert json.loads(scan(post(2, "a", ADVERT, ts=START + 60)).stdout)["post_id"] == "2"


def test_a_failed_post_and_a_refused_label_are_named_with_their_lines(scan):
    records = post(1, "a", "poison"), post(1, "b", "hello"), post(1, "c", ADVERT), label(1, True)
    done = scan(*records, options=["--verdicts"], plugins="tests.plugins:Fragile")
    assert (done.exit_code, len(done.stdout.splitlines())) == (1, 3)
    assert "line 1: the engine failed: KeyError" in done.stderr and "line 4: several accounts" in done.stderr


def test_label_and_erase_say_what_happened_and_fail_if_nothing_did(call, scan):
    scan(post(1, "a", ADVERT))
    calls = [("label", 1, "spam", "no")] * 2 + [("label", 2, "spam", "no"), ("erase", "a"), ("erase", "a")]
    answers = [call(*arguments, "--state", "state") for arguments in calls]
    assert [(answer.exit_code, answer.stderr[:9]) for answer in answers] == [
        *((0, "Taken: sp"), (0, "Nothing c"), (1, "Not taken")),
        *((0, "Erased a."), (1, "Nothing i")),
    ]
    assert call("label", 1, "spam", "no", "--state", "mistyped").exit_code == 2


def test_labels_are_exported_imported_and_withdrawn_by_moderator(call, scan):
    scan(*(post(n, f"a{n}", text) for n, text in enumerate(NUISANCE[:3])), {"type": "delete", "id": 2})
    for n, moderator in enumerate(["kim", "lee", "kim"]):
        call("label", n, "spam", "yes", "--moderator", moderator, "--note", "tokens", "--state", "state")
    found = exported(call)
    assert [(x["moderator"], x["text"]) for x in found] == [("kim", NUISANCE[0]), ("lee", NUISANCE[1]), ("kim", "")]

    Path("labels.jsonl").write_text(json_lines(found))
    assert call("labels", "import", "labels.jsonl", "--state", "imported").stderr == "Imported 3 labels.\n"
    assert "3 labels taken" in call("scan", "labels.jsonl", "--state", "scanned").stderr
    assert exported(call, state="imported") == exported(call, state="scanned") == found
    shutil.rmtree("state")
    shutil.move("imported", "state")
    assert scan(post(9, "new", NUISANCE[2])).stdout

    assert call("labels", "withdraw", "--moderator", "kim", "--state", "state").stderr == "Withdrew 2 labels.\n"
    assert exported(call) == found[1:2]
    assert call("labels", "withdraw", "--moderator", "kim", "--state", "state").exit_code == 1


def test_a_list_of_labels_without_types_is_no_list_of_posts(call, scan):
    row = {"taken": "2026-01-01T10:00:00Z", "account": "a", "post_id": "1", "detector": "spam", "label": True}
    assert "Scanned 0 posts" in scan(row | {"text": NUISANCE[0]}).stderr
    assert [(found["taken"], found["text"]) for found in exported(call)] == [(row["taken"], NUISANCE[0])]


def test_a_label_column_is_named_by_scan_and_taken_by_import(call, caplog):
    rows = ["Moderation log", "User;Message;Label", f"a;{NUISANCE[0]};Spam", "", f"b;{ORDINARY[0]};ham", "c;hi;perhaps"]
    Path("log.csv").write_text("\n".join(rows))
    assert "labels import" in call("scan", "log.csv", "--depth", "fast").stderr + caplog.text
    for summary in ("Imported 2 labels; 1 rejected.", "Imported 0 labels; 2 changed nothing; 1 rejected."):
        done = call("labels", "import", "log.csv", "--state", "state")
        assert done.exit_code == 1 and "line 6: label must be" in done.stderr and summary in done.stderr
    assert [(found["account"], found["label"]) for found in exported(call)] == [("a", True), ("b", False)]


def test_an_imported_label_without_an_account_goes_to_the_owner_of_its_post(call, scan):
    scan(post(1, "a", "hello"))
    Path("log.csv").write_text("id,text,label\n1,hello,no\n2,goodbye,no\n")
    call("labels", "import", "log.csv", "--state", "state")
    assert [found["account"] for found in exported(call)] == ["a", "(unknown)"]


def test_a_log_of_removals_needs_no_label_column(call):
    Path("removed.csv").write_text(f"text,reason\n{NUISANCE[0].replace(',', '')},rule 4\n")
    assert "--label yes" in call("labels", "import", "removed.csv", "--state", "state").stderr
    assert call("labels", "import", "removed.csv", "--label", "yes", "--state", "state").exit_code == 0
    assert [found["label"] for found in exported(call)] == [True]
