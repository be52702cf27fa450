import gzip
import json
import os
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from streamstylo.errors import UserError
from streamstylo.events import Delete, Feedback, Post
from streamstylo.settings import Settings
from streamstylo.settings.source import InputSettings
from streamstylo.sources import streams
from streamstylo.sources.ordering import read_in_order
from streamstylo.sources.records import read_records

T = 1_769_853_600  # 2026-01-31T10:00:00Z
POSTS = [Post("ann", 'Hi, "you"\nthere; ]}', "007", T + 86_400), Post("José", "{ok}", "8", T)]
RECORDS = [{"id": post.id, "account": post.account, "text": post.text, "ts": post.ts} for post in POSTS]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def table(header="id,account,text,ts", separator=",", times=("2026-02-01T10:00:00Z", "2026-01-31T10:00:00Z")):
    rows = [header.split(","), ["007", "ann", '"Hi, ""you""\nthere; ]}"', times[0]], ["8", "José", "{ok}", times[1]]]
    return "".join(separator.join(row) + "\n" for row in rows)


TABLE = table()
SAME = {
    "lines": LINES,
    "lines-windows": "\ufeff" + LINES.replace("\n", "\r\n \r\n"),
    "lines-no-final-end": LINES.strip(),
    "lines-gzip": gzip.compress(LINES.encode()),
    "array": json.dumps(RECORDS),
    "array-indented": "\ufeff" + json.dumps(RECORDS, indent=2).replace("\n", "\r\n"),
    "array-trailing-comma": json.dumps(RECORDS)[:-1] + ",]",
    "array-a-record-a-line": "[" + ",\n".join(map(json.dumps, RECORDS)) + "]\n",
    "objects-indented": "\n".join(json.dumps(record | {"items": [{"a": 1}]}, indent=2) for record in RECORDS),
    "lines-with-a-list": "\n".join(json.dumps({"data": [{"a": 1}]} | record) for record in RECORDS),
    "wrapped": json.dumps({"count": 2, "posts": RECORDS}),
    "wrapped-indented": json.dumps({"tags": ["a"], "messages": RECORDS, "more": [{"a": 1}]}, indent=1),
    "lines-fenced": f"```json\n// exported today\n{LINES}```\n",
    "csv": TABLE,
    "csv-fenced": f"```csv\n{TABLE}```\n",
    "csv-gzip": gzip.compress(("\ufeff" + TABLE).encode()),
    "csv-crlf": TABLE.replace("\n", "\r\n"),
    "csv-cr": TABLE.replace("\n", "\r"),
    "semicolons": "sep=;\n" + table(separator=";"),
    "tabs": table(separator="\t"),
    "bars": table(separator="|"),
    "spaced": table(separator=", "),
    "usual-names": table("Message ID,User ,BODY,Created At"),
    "title": "Forum export,,,\n# Exported: 2026-02-02\n,,,\n" + TABLE,
    "empty-rows": TABLE.replace("\n8", "\n\n,,,\n  \n8") + ",,,\n",
    "trailing-separator": TABLE.replace("Z\n", "Z,\n"),
    "two-files-joined": TABLE.replace("\n8", "\n\ufeffid,account,text,ts\n8"),
    "day-first": table(times=("01/02/2026 10:00", "31/01/2026 10:00")),
    "month-first": table(times=("2/1/2026 10:00", "1/31/2026 10:00")),
    "date-and-time": table("id,account,text,Date,Time", times=("2026-02-01,10:00", "2026-01-31,10:00")),
    "day-numbers": table(separator=";", times=("46054,4166666667", "46053,4166666667")),
}


@pytest.mark.parametrize("chunk_bytes", [1, 7, 2**18])
@pytest.mark.parametrize("form", SAME)
def test_every_way_to_save_the_posts_gives_the_same_events(form, chunk_bytes, read, monkeypatch, tmp_path):
    monkeypatch.setattr(streams, "CHUNK_BYTES", chunk_bytes)
    batch = read(SAME[form])
    assert (batch.events, batch.rejected, batch.skipped) == (POSTS, [], 0)
    assert batch.bytes_read == (tmp_path / "posts").stat().st_size


def test_an_array_copied_with_its_fence_is_read(read):
    batch = read(f"```json\n{json.dumps(RECORDS, indent=1)}\n```\n")
    assert (batch.events, batch.rejected) == (POSTS, [])


def faults(batch):
    return [(rejected.place.partition("posts")[2], rejected.cause) for rejected in batch.rejected]


@pytest.mark.parametrize(
    "bad",
    [
        b"junk",
        b"{",
        b'{"a":',
        b'{"id": 1,',
        b"[1, 2]",
        b"[]",
        b"[",
        b'[{"a": 1}',
        b"[" * 500,
        b"\xff\xfd",
        b'"open',
        b"x" * 3000,
        b"user, what",
        b"From here",
    ],
)
@pytest.mark.parametrize("before", [0, 1])
def test_a_bad_line_is_named_and_costs_no_other(bad, before, read):
    lines = LINES.encode().splitlines()
    lines.insert(before, bad)
    batch = read(b"\n".join(lines), "posts.jsonl", input={"max_record_bytes": 2000})
    assert batch.events == POSTS
    assert [place for place, _ in faults(batch)] == [f".jsonl, line {before + 1}"]


@pytest.mark.parametrize("chunk_bytes", [5, 2**18])
def test_a_bad_item_of_an_array_costs_no_other(chunk_bytes, read, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", chunk_bytes)
    first, second = map(json.dumps, RECORDS)
    items = [first, '{"account": nope}', "17", json.dumps({"text": "x" * 3000}), '{"a": "open\n}', second]
    batch = read("[\n" + ",\n".join(items) + ',\n{"account": "cut', input={"max_record_bytes": 2000})
    assert batch.events == POSTS
    assert [(place, cause[:22]) for place, cause in faults(batch)] == [
        (", line 3, record 2", "not valid JSON: Expect"),
        (", line 4, record 3", "the record must be a J"),
        (", line 5, record 4", "the record is larger t"),
        (", line 6, record 5", "not valid JSON: Unterm"),
        (", line 9, record 7", "the file ends before t"),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b'1,bob,"never closed,', "a quote is not closed"),
        (b"1,bob,one, two,", "not a date"),
        (b"1,bob,one, two,2026-01-01", "needs quotes"),
        (b"1,bob,caf\xe9,", "not valid UTF-8"),
        (b"1,,hello,", "account is missing"),
        (b"1,1.23457E+17,hello,", "a spreadsheet has rounded account"),
        (b"1,bob," + b"x" * 3000, "larger than 2,000 bytes"),
        (b"Total", "no account or text"),
    ],
)
def test_a_bad_row_is_named_and_costs_no_other(row, cause, read):
    header, rest = TABLE.encode().split(b"\n", 1)
    batch = read(b"\n".join([header, row, rest]), encoding="utf-8", input={"max_record_bytes": 2000})
    assert batch.events == POSTS
    [(place, said)] = faults(batch)
    assert place == ", line 2"
    assert cause in said


def test_tsv_without_quoting_keeps_its_quotes(read):
    texts = ['"Well" she said', '"never closed', "plain", 'six foot 2"', '"again']
    batch = read("user\tmessage\n" + "".join(f"ann\t{text}\n" for text in texts))
    assert ([post.text for post in batch.events], batch.rejected) == (texts, [])


def test_a_long_post_fits_in_a_cell(read):
    assert len(read("account,text\nann," + "x" * 200_000).events[0].text) == 200_000


def test_a_table_holds_feedback_and_deletes_too(read):
    content = "type,id,account,text,post_id,detector,label\n,1,ann,hi,,,\nFeedback,,,,1,spam,TRUE\ndelete,1,,,,,\n"
    assert read(content).events == [Post("ann", "hi", "1"), Feedback("1", "spam", True), Delete("1")]


def test_dates_that_nothing_in_the_file_settles_ask_for_the_order(read):
    content = table(times=("01/02/2026 10:00", "02/03/2026 10:00"))
    assert ["input.date_order" in cause for _, cause in faults(read(content))] == [True, True]
    assert read(content, input={"date_order": "day-first"}).events[0] == POSTS[0]


def test_seconds_counted_from_zero_are_no_day_numbers(read):
    assert [post.ts for post in read(table(times=("0", "46000"))).events] == [0, 46_000]


def test_field_expressions_name_columns_and_a_documents_list(read):
    fields = {"account": '"Written By"', "text": "words"}
    assert read(table("id,Written By,Words,ts"), input={"fields": fields}).events == POSTS
    document = json.dumps({"rows": [{"Written By": "ann", "words": "hi"}]})
    assert read(document, input={"fields": fields, "list_key": "rows"}).events == [Post("ann", "hi")]


def test_a_field_that_finds_nothing_is_pointed_out(read, caplog):
    assert read(LINES, input={"fields": {"ts": "creatd"}}).events[0].ts is None
    assert "input.fields.ts" in caplog.text
    caplog.clear()
    assert read('{"account": "ann", "text": "hi", "created_at": 5}').events == [Post("ann", "hi")]
    assert 'input.fields.ts = "created_at"' in caplog.text
    caplog.clear()
    read(LINES + '{"account": "ann", "text": "hi"}')
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("who,said\nann,a secret\n", "the columns are who, said"),
        ("1,ann,secret\n2,bob,hi\n", "no header row names the account and the text"),
        ("account,text,Text\nann,a,b\n", "more than one column named text"),
        (b"\x28\xb5\x2f\xfd....", "cut short or damaged"),
    ],
)
def test_an_unusable_file_gets_one_message(content, cause, read):
    batch = read(content, "posts.csv")
    [(place, said)] = faults(batch)
    assert (place, batch.events) == (".csv", [])
    assert cause in said
    assert "secret" not in said


def test_a_table_with_unknown_columns_is_known_without_its_name(read):
    [(_, said)] = faults(read("who;said\nann;hi\n"))
    assert "the columns are who, said" in said


@pytest.mark.parametrize(("content", "name"), [("", "a"), ("\n\n", "a.csv"), ("[]", "a"), ("account,text\n", "a")])
def test_an_empty_file_holds_nothing(content, name, read):
    batch = read(content, name)
    assert (batch.events, batch.rejected) == ([], [])


def test_a_path_that_will_not_open_is_the_callers_error(read, tmp_path):
    with pytest.raises(UserError, match=r"Cannot read .*missing: No such file"):
        read(tmp_path / "missing")
    with pytest.raises(UserError, match="is a folder"):
        read(tmp_path)
    with pytest.raises(UserError, match="does not hold an export"):
        read(tmp_path, source="slack")


@pytest.mark.parametrize(
    "first",
    [
        b'{"account":"ann","text":"hi"}\n\n{"acc',
        b"account,text\nann,hi\n\nbo",
        b'account,text\nann,hi\nbob,"two\nli',
        b'[{"account":"ann","text":"hi"},\n{"acc',
        b'[{"account":"ann","text":"hi"},',
    ],
)
def test_a_slow_standard_input_yields_at_once(first, monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as pipe, ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=pipe))
        os.write(writing, first)
        try:
            assert pool.submit(next, read_in_order(["-"], Settings())).result(timeout=20).events == [Post("ann", "hi")]
        finally:
            os.close(writing)


@pytest.mark.parametrize(
    ("start", "row", "end"),
    [
        ("", '{"account":"a","text":"%s"}\n', ""),
        ('{"posts":[', '{"account":"a","text":"%s"},', "]}"),
        ("account,text\n", 'a,"%s\nx"\n', ""),
        ("", "%s", ""),
        ('[{"a":"', "%s", ""),
    ],
)
def test_memory_does_not_grow_with_the_file(start, row, end, tmp_path):
    path = tmp_path / "posts.gz"
    path.write_bytes(gzip.compress((start + row % ("x" * 10_000) * 2000 + end).encode(), 1))
    settings = Settings(input=InputSettings(max_record_bytes=100_000, max_unpack_ratio=2000))
    tracemalloc.start()
    try:
        count = sum(len(batch.events) + len(batch.rejected) for batch in read_in_order([path], settings))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == (2000 if "account" in start + row else 1)
    assert peak < 5_000_000  # of 20 MB


def test_records_come_with_tidy_and_usual_names(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("Labels\n\nMessage;Label;Native Language\nhi;TRUE;007\nshort\n")
    (place, row), rejected = read_records(path, required=("text", "label"))
    assert place.endswith("labels.csv, line 4")
    assert (row["text"], row["label"], row["native_language"]) == ("hi", "TRUE", "007")
    assert "no label found" in rejected.cause

    path = tmp_path / "problems.json"
    path.write_text('[{"id": 1, "known": ["a"], "unknown": "b"}, {"known": null}]')
    (_, row), rejected = read_records(path, required=("known", "unknown"))
    assert row == {"id": 1, "known": ["a"], "unknown": "b"}
    assert rejected.cause == "known is null"
