import sys
from io import BytesIO
from random import Random
from types import SimpleNamespace

import pytest

from streamstylo.demo import SAMPLE
from streamstylo.errors import UserError
from streamstylo.events import Erase, Feedback, Post
from streamstylo.settings import Settings
from streamstylo.sources import files, ordering, sorting
from streamstylo.sources.ordering import read_in_order
from tests.commands import call, scan_verdicts
from tests.records import json_lines, label, parse_lines
from tests.samples import RECORDS


def post(id, ts=None, account="ann", **more):
    return {"id": id, "account": account, "text": "hi", "ts": ts, **more}


def delete(id):
    return {"type": "delete", "id": id}


def short(event):
    if isinstance(event, Post):
        return event.id + "*" * bool(event.edited_at)
    if isinstance(event, Erase):
        return "erase"
    return f"label:{event.post_id}" if isinstance(event, Feedback) else f"delete:{event.id}"


@pytest.fixture
def save(tmp_path):
    def write(*contents):
        paths = [tmp_path / f"{number}.jsonl" for number in range(len(contents))]
        for path, records in zip(paths, contents, strict=True):
            path.write_text(json_lines(records))
        return [str(path) for path in paths]

    return write


@pytest.fixture
def order(save, monkeypatch):
    for module in files, sorting:
        monkeypatch.setattr(module, "BATCH_RECORDS", 3)
    monkeypatch.setattr(ordering, "SPOOL_MEMORY_BYTES", 100)
    return lambda *contents: " ".join(
        short(event) for batch in read_in_order(save(*contents), Settings()) for event in batch.events
    )


A, B, C, D = (post(id, ts) for ts, id in enumerate("abcd", 1))
ERASE = {"type": "erase", "account": "ann"}


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        ([[D, C, B, A]], "a b c d"),
        ([[A, C], [B, D]], "a b c d"),
        ([[D, C], [B, A]], "a b c d"),
        ([[post("x"), post("y")]], "x y"),
        # Equal times keep their order, which in a newest-first file is reversed.
        ([[post("z", 1), post("y", 1), C, D, B]], "z y b c d"),
        ([[D, C, post("y", 1), post("z", 1)]], "z y c d"),
        # Without a time: after the event before.
        ([[A, C, post("x"), post("y"), D, B]], "a b c x y d"),
        ([[post("x"), A, C, D, B]], "x a b c d"),
        ([[A, C, label("a"), D, B]], "a b c label:a d"),
        # And after the post that it names.
        ([[C, D, A, label("c"), B]], "a b c label:c d"),
        ([[A, delete("c"), B, C, D]], "a b c delete:c d"),
        ([[label("b")], [A, B, C]], "a b label:b c"),
        ([[C, D, A, post("c", text="changed"), B]], "a b c c d"),
        ([[C, label("a"), D, A, label("a", value=None), B]], "a b c label:a label:a d"),
        ([[label("b", text="hi", account="ann")], [B, A]], "label:b a b"),
        ([[A, C, label("unknown"), D, B]], "a b c label:unknown d"),
        # What follows a file's posts follows all of them.
        ([[C, B, A, label("a")]], "a b c label:a"),
        ([[label("a"), C, B, A]], "a b c label:a"),
        ([[C, B, A], [label("a")], [D]], "a b c label:a d"),
        ([[C, post("o", 1, "bo"), ERASE, post("p", 2, "bo"), D]], "o p c erase d"),
        # An edit belongs at its own time, and an export's last version at the time of the post.
        ([[A, post("a", 1, edited_at=3.5), B, C, D]], "a b c a* d"),
        ([[A, B, C, post("a", 1, edited_at=3.5), delete("b"), D]], "a b c a* delete:b d"),
        ([[D, post("a", 1, edited_at=3.5), C, B, A]], "a b c a* d"),
        ([[C, B, post("a", 1, edited_at=9)]], "a* b c"),
    ],
)
def test_events_come_in_the_order_of_time(contents, expected, order):
    assert order(*contents) == expected


def test_ids_that_grow_with_time_settle_ties(order):
    posts = [post(str(number), number // 3, f"u{number % 7}") for number in range(5, 120)]
    assert order(sorted(posts, key=lambda post: post["account"])) == order(posts)


def test_sorting_would_leave_a_file_that_is_in_order_as_it_is(order, save, monkeypatch):
    random, contents = Random(0), [[], [], []]
    for number in range(300):
        known = str(random.randrange(-1, number))
        choices = [post(str(number), number // 4)] * 5 + [post(str(number)), label(known), delete(known), ERASE]
        contents[number // 100].append(random.choice(choices))
    assert not any(batch.positions for batch in read_in_order(save(*contents), Settings()))
    unsorted = order(*contents)
    monkeypatch.setattr(ordering._OrderCheck, "add", lambda self, events: setattr(self, "holds", False))
    assert order(*contents) == unsorted


@pytest.fixture(scope="module")
def verdicts():
    return scan_verdicts(SAMPLE)[1]


@pytest.mark.parametrize("key", ["newest first", "account", "channel"])
def test_any_order_gives_the_same_verdicts_in_the_order_of_the_input(key, verdicts, save):
    assert {"spam", "mismatch"} <= {name for verdict in verdicts for name in verdict["alerts"]}
    moved = RECORDS[::-1] if key == "newest first" else sorted(RECORDS, key=lambda record: record[key])
    by_id = {verdict["id"]: verdict for verdict in verdicts}
    assert scan_verdicts(*save(moved[:70], moved[70:]))[1] == [by_id[record["id"]] for record in moved]


def test_a_stream_after_sorted_files_keeps_the_order_of_verdicts(save):
    verdicts = scan_verdicts(*save([B, A]), "-", input=json_lines([D, C]))[1]
    assert [verdict["id"] for verdict in verdicts] == ["b", "a", "d", "c"]


def test_evaluate_measures_the_same_in_any_order(verdicts, save):
    rows = [
        record | {"label": verdict["detectors"]["mismatch"]["verdict"] == "flag"}
        for record, verdict in zip(RECORDS, verdicts, strict=True)
    ]
    evaluate = "evaluate", "--depth", "fast", "--detector", "mismatch"
    [forwards], [backwards] = (parse_lines(call(*evaluate, *save(each)).stdout) for each in (rows, rows[::-1]))
    assert forwards == backwards
    assert forwards["groups"][0]["caught"] == 1


def test_standard_input_that_starts_backwards_is_refused_and_accuses_nobody():
    result = call("scan", "-", "--depth", "fast", input=json_lines(RECORDS[::-1]))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "standard input run newest first" in result.stderr


def stream(times, monkeypatch):
    content = json_lines(post(str(number), ts) for number, ts in enumerate(times))
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=BytesIO(content.encode())))
    return [event.forwarded for batch in read_in_order(["-"], Settings()) for event in batch.events]


def test_a_stream_that_turns_backwards_goes_on_with_spam_only(monkeypatch, caplog):
    assert stream([*range(100, 121), *range(50, 20, -1), 121], monkeypatch) == [False] * 30 + [True] * 21 + [False]
    assert caplog.text.count("newest first") == 1
    with pytest.raises(UserError, match="newest first"):
        stream(range(50, 20, -1), monkeypatch)


def test_clocks_that_differ_are_no_trend(monkeypatch):
    random = Random(0)
    assert not any(stream([1000 + number + random.gauss(0, 30) for number in range(3000)], monkeypatch))
