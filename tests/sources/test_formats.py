"""Files as spreadsheets, warehouses and archivers save them."""

import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile
from datetime import UTC, date, datetime
from types import SimpleNamespace

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from xopen import zstd

from streamstylo.errors import UserError
from streamstylo.events import Feedback, Post
from streamstylo.settings import Settings
from streamstylo.sources.ordering import read_in_order
from streamstylo.sources.records import read_records
from tests.sources.platforms import live, without_places
from tests.sources.test_files import LINES, POSTS, RECORDS, TABLE, T


def zipped(**files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def parquet(table, **options):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(table) if isinstance(table, list) else pa.table(table), content, **options)
    return content.getvalue()


def long_window(data):
    """As Reddit's archives are packed: the frame asks for 2 GiB."""
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return packer.compress(data) + packer.flush()


PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": long_window}
ROWS = [["id", "account", "text", "ts"]] + [
    [post.id if post.id[0] == "0" else int(post.id), post.account, post.text, moment.replace(tzinfo=None)]
    for post in POSTS
    for moment in [datetime.fromtimestamp(post.ts, UTC)]
]
NANOSECONDS = pa.array([post.ts * 10**9 + 1 for post in POSTS], pa.timestamp("ns", "Asia/Tokyo"))
SAME = {
    **{f"posts.jsonl.{ending}": pack(LINES.encode()) for ending, pack in PACKERS.items()},
    **{f"unnamed-{ending}": pack(TABLE.encode()) for ending, pack in PACKERS.items()},
    "unpacked-by-a-browser.jsonl.gz": LINES,
    "unicode-text.txt": TABLE.replace("\n", "\r\n").encode("utf-16"),
    "big-endian.csv": ("\ufeff" + TABLE).encode("utf-16-be"),
    "no-mark.csv": TABLE.encode("utf-16-le"),
    "powershell.jsonl": LINES.encode("utf-16"),
    "windows.csv": TABLE.encode("cp1252"),
    "windows.csv.gz": gzip.compress(TABLE.encode("cp1252")),
    "one.zip": zipped(**{"posts": TABLE}),
    "from-a-mac.zip": zipped(**{"a/posts.csv": TABLE, "__MACOSX/a/._posts.csv": "\0", "a/README.md": "hi", "a/": ""}),
    "two.zip": zipped(**{f"{number}.jsonl": line for number, line in enumerate(LINES.splitlines())}),
    "posts.xlsx": workbook(notes=[["Exported", date(2026, 2, 2)]], posts=[[], ["Forum export"], *ROWS]),
    "sheets.XLSX": workbook(a=ROWS[:2], b=[[None, *row] for row in ROWS[::2]]),
    "workbook.zip": zipped(**{"posts.xlsx": workbook(posts=ROWS)}),
    "posts.parquet": parquet(RECORDS, row_group_size=1),
    "warehouse.parquet": parquet(
        {
            "Message ID": [post.id for post in POSTS],
            "author": pa.array([post.account for post in POSTS]).dictionary_encode(),
            "body": [post.text.encode() for post in POSTS],
            "created_at": NANOSECONDS,
        }
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_every_format_gives_the_same_posts(name, read, tmp_path):
    batch = read(SAME[name], name)
    assert (batch.events, batch.rejected) == (POSTS, [])
    assert [record["text"] for _, record in read_records(tmp_path / name, ["text"])] == [post.text for post in POSTS]


@pytest.mark.parametrize("name", ["unnamed-zst", "unicode-text.txt", "windows.csv"])
def test_standard_input_is_unpacked_and_decoded_too(name, monkeypatch):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(SAME[name])))
    assert [event for batch in read_in_order(["-"], Settings()) for event in batch.events] == POSTS


CODE_PAGES = {
    "cp1252": "it’s £5 at the café",
    "cp1251": "Привет всем, когда будет следующая встреча?",
    "cp1250": "Dzień dobry, spotkajmy się jutro koło południa",
    "cp932": "こんにちは、明日の会議は何時からですか",
}


@pytest.mark.parametrize(("encoding", "text"), CODE_PAGES.items())
def test_a_windows_table_is_read_in_its_code_page_however_late_that_shows(encoding, text, read, caplog):
    content = "account,text\r\n" + f"ann,{'plain words ' * 100}\r\n" * 300 + f'bo,"{text}"\r\n'
    batch = read(content.encode(encoding), "posts.csv")
    assert (batch.events[-1].text, batch.rejected) == (text, [])
    assert f"posts.csv is read as {encoding}" in caplog.text


@pytest.mark.parametrize("encoding", [*CODE_PAGES, "utf-8"])
@pytest.mark.parametrize(("start", "between", "end"), [("", "\r\n", ""), ("[", ",", "]")], ids=["lines", "one line"])
def test_windows_json_is_read_in_its_code_page_too(encoding, start, between, end, read, caplog):
    texts = ["plain words " * 100] * 600 + [CODE_PAGES.get(encoding, "привет")] * 2
    records = (json.dumps({"account": "ann", "text": text}, ensure_ascii=False) for text in texts)
    batch = read((start + between.join(records) + end).encode(encoding))
    assert ([post.text for post in batch.events], batch.rejected) == (texts, [])
    assert caplog.text.count(f"is read as {encoding}") == len(caplog.records) == (encoding != "utf-8")


def test_a_damaged_line_does_not_make_a_stream_of_json_another_encoding(monkeypatch):
    content = b'{"account": "ann", "text": "caf\xe9"}\n' * 2 + '{"account": "bo", "text": "café"}\n'.encode()
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(content)))
    [batch] = read_in_order(["-"], Settings())
    assert (batch.events, len(batch.rejected)) == ([Post("bo", "café")], 2)


def test_a_named_encoding_settles_a_doubt(read, caplog):
    assert read("account,text\nann,да\n".encode("koi8-r"), encoding="KOI8-R").events == [Post("ann", "да")]
    assert read('{"account": "a", "text": "£"}'.encode("cp1252"), encoding="windows-1252").events == [Post("a", "£")]
    assert not caplog.text
    with pytest.raises(UserError, match="Unknown encoding 'zip'"):
        read(TABLE, encoding="zip")


def test_no_post_can_make_a_table_unreadable(read):
    assert read("text,account\n%PDF-1.4 é,ann\n", "posts.csv").events == [Post("ann", "%PDF-1.4 é")]


@pytest.mark.parametrize(
    ("header", "row"), [(b"account,text\n", b"ann,%s\n"), (b"", b'{"account": "ann", "text": "%s"}\n')]
)
def test_one_damaged_record_does_not_make_a_file_another_encoding(header, row, read):
    batch = read(header + row % b"\xd0" + row % "привет".encode() * 2)
    assert ({post.text for post in batch.events}, len(batch.rejected)) == ({"привет"}, 1)


MANY = "".join(f'{{"account": "u{number}", "text": "{number**5}"}}\n' for number in range(9000)).encode()
BOMB = "é\n".encode() * 6_000_000
UNREADABLE = {
    **{f"cut.{ending}": (lambda pack=pack: pack(MANY)[:-9], "cut short") for ending, pack in PACKERS.items()},
    "cut.zip": (lambda: zipped(a=MANY)[:-30], "cut short"),
    "cut.xlsx": (lambda: SAME["posts.xlsx"][:-30], "cut short"),
    "cut.parquet": (lambda: SAME["posts.parquet"][:-30], "cut short"),
    "pictures.zip": (lambda: zipped(**{"a.png": "", "b.png": ""}), "holds no file that ends in .jsonl"),
    "unnamed-workbook": (lambda: SAME["posts.xlsx"], "needs its usual ending"),
    "other-columns.xlsx": (lambda: workbook(a=[["who", "said"], ["ann", "hi"]]), "the columns are who, said"),
    "other-columns.parquet": (lambda: parquet([{"who": "ann", "said": "hi"}] * 30), "the keys are who, said"),
    "prose.txt": (lambda: "Once upon a time\n" * 500, "The first of 500 is at line 1: not valid JSON"),
    "bomb.gz": (lambda: gzip.compress(BOMB), "input.max_unpack_ratio"),
    "bomb.zst": (lambda: zstd.compress(BOMB), "input.max_unpack_ratio"),
    "bomb.zip": (lambda: zipped(a=BOMB), "input.max_unpack_ratio"),
    "bomb.xlsx": (lambda: zipped(a=BOMB), "input.max_unpack_ratio"),
    "bomb.parquet": (lambda: parquet([{"account": "a", "text": "x" * 50_000}] * 500), "input.max_unpack_ratio"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_is_refused_whole_by_name_and_costs_no_other(name, tmp_path):
    make, cause = UNREADABLE[name]
    bad, good, content = tmp_path / name, tmp_path / "good.jsonl", make()
    bad.write_bytes(content if isinstance(content, bytes) else content.encode())
    good.write_text(LINES)
    batches = list(read_in_order([bad, good], Settings()))
    [rejected] = [rejected for batch in batches for rejected in batch.rejected]
    assert rejected.place == str(bad)
    assert cause in rejected.cause
    assert [event for batch in batches for event in batch.events] == POSTS[::-1]
    if name.startswith("cut"):
        assert list(read_records(bad)) == [rejected]


def test_a_wrong_encoding_refuses_the_file_whole(read):
    batch = read(MANY + "é".encode(), encoding="ascii")
    assert (batch.events, [bad.cause[:24] for bad in batch.rejected]) == ([], ["the file is not in ascii"])


def test_a_whole_number_with_a_point_is_the_same_id(read):
    table = "type,id,account,text,post_id,detector,label\n,2.0,7.0,2.0,,,\nfeedback,,7,,2.00,spam,1\n,2.5,1.10,hi,,,\n"
    first = Post("7", "2.0", "2", former_account="7.0")
    assert read(table).events == [first, Feedback("2", "spam", True, "7"), Post("1.10", "hi", "2.5")]
    assert read(parquet({"id": [2.0], "user": [7], "text": [None]}), "a.parquet").events == [Post("7", "", "2")]


def test_a_workbooks_bad_row_is_named_by_its_sheet(read):
    rows = [[], ["user", "text", "date"], [123456789012345678, "hi", None], [7, 42, date(2026, 1, 31)]]
    batch = read(workbook(chat=rows), "a.xlsx")
    assert batch.events == [Post("7", "42", ts=T - 36_000)]
    assert batch.rejected[0].place.endswith("a.xlsx, sheet chat, row 3")
    assert "has rounded user" in batch.rejected[0].cause


def test_a_platforms_nested_records_are_read_from_parquet(read):
    pairs = live("discord")[:2]
    batch = read(parquet([record["d"] for record, _ in pairs]), "a.parquet", source="discord")
    assert without_places(batch.events) == [event for _, events in pairs for event in events]
