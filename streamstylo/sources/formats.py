"""Tells a file's format from its name or its first lines, and cuts it into records."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal, NamedTuple

from streamstylo.errors import BadRecord
from streamstylo.sources.charsets import as_utf8, codec_name, guessed_as_utf8
from streamstylo.sources.columns import USUAL_NAMES, known_names
from streamstylo.sources.documents import DocumentSplitter
from streamstylo.sources.inputs import WORKBOOKS, Input
from streamstylo.sources.jsontext import parse_json
from streamstylo.sources.streams import CHUNK_BYTES, COMMENT_MARKS, MESSAGE_START, line_groups
from streamstylo.sources.tables import HEADER_WITHIN_LINES, HeaderTest, header_candidates, table_rows

Format = Literal["JSON Lines", "JSON", "table", "mbox"]
# A record as JSON, as a table's row or as a mail's fields, or a fault; and the line on which it starts.
Piece = tuple[int, bytes | dict[str, Any] | BadRecord]

USUAL_LIST_KEYS: Mapping[str, str | None] = dict.fromkeys(
    ("posts", "messages", "comments", "events", "records", "results", "items", "data", "orderedItems")
)

_LIST_START = re.compile(rb"\[\s*(?:\{|\]|$|\[\s*\{)")
_OBJECT_LIST = re.compile(rb"\s*\[\s*\{")
_KEY = re.compile(rb'"(\w+)"\s*:\s*(\[\s*[{\]]|\[$|")')


@dataclass(frozen=True)
class Layout:
    """What the reader of a file is looking for."""

    limit: int
    is_header: HeaderTest
    wanted: str  # the columns that `is_header` asks for, in words
    list_keys: Mapping[str, str | None] = field(default_factory=lambda: USUAL_LIST_KEYS)
    enveloped: bool = False
    encoding: str | None = None


class Part(NamedTuple):
    """A file's records, or those of one sheet."""

    where: str  # such as "posts.csv, line"
    form: Format
    pieces: Iterable[Piece | None]  # None marks the end of what has arrived so far


def split_file(file: Input, layout: Layout) -> Iterator[Part]:
    """Raises BadRecord, here or among the pieces, if the file cannot be read."""
    # The readers that few files need are imported late, for a quick start.
    if file.ending in WORKBOOKS:
        from streamstylo.sources.workbooks import sheets

        for name, rows in sheets(file, layout.is_header, layout.wanted):
            yield Part(f"{file.name}, sheet {name}, row", "table", rows)
    elif file.ending == ".parquet":
        from streamstylo.sources.parquet import parquet_rows

        yield Part(f"{file.name}, row", "table", parquet_rows(file))
    else:
        form, chunks = _open_text(file, layout)
        yield Part(f"{file.name}, line", form, _split_text(chunks, form, layout))


def _open_text(file: Input, layout: Layout) -> tuple[Format, Iterator[bytes]]:
    """The format, and the content as UTF-8."""
    chunks, head, encoding = file.chunks(), b"", "utf-8"
    form: Format | None = None
    while form is None:
        chunk = next(chunks, None)
        head += chunk or b""
        if chunk and len(head) < 4:  # `detect_encoding` needs four bytes
            continue
        encoding = codec_name(layout.encoding or json.detect_encoding(head))
        if file.ending in (".csv", ".tsv"):
            form = "table"
        else:
            start = head.decode(encoding, "ignore").encode(errors="ignore").removeprefix(BOM_UTF8)
            form = _recognise(start, layout, is_all=chunk is None or len(head) >= CHUNK_BYTES)
    # A mail names its own encoding. In endless JSON, one damaged line must not decide for all the later ones.
    may_guess = form == "table" or (form != "mbox" and file.repeatable)
    if may_guess and encoding == "utf-8" and not layout.encoding:
        sample = file.chunks if file.repeatable else lambda: iter([head])
        return form, guessed_as_utf8(file.name, chain([head], chunks), sample)
    return form, as_utf8(chain([head], chunks), encoding)


def _split_text(chunks: Iterator[bytes], form: Format, layout: Layout) -> Iterator[Piece | None]:
    if form == "JSON":
        return DocumentSplitter(layout.limit, layout.list_keys, enveloped=layout.enveloped).split(chunks)
    groups = line_groups(chunks, layout.limit)
    if form == "table":
        return table_rows(groups, layout.limit, layout.is_header, layout.wanted)
    if form == "mbox":
        from streamstylo.sources.mail import mail_records

        return mail_records(groups, layout.limit)
    return _json_lines(groups)


def _json_lines(groups: Iterator[list[bytes]]) -> Iterator[Piece | None]:
    number = 0
    for lines in groups:
        numbered = enumerate(lines, number + 1)
        yield from [(n, line) for n, line in numbered if line.strip() and not line.startswith(COMMENT_MARKS)]
        number += len(lines)
        yield None


def _recognise(head: bytes, layout: Layout, *, is_all: bool) -> Format | None:
    """None until enough has arrived. Titles, comments and broken lines at the top decide nothing."""
    if b"\0" in head[:16] and not head.startswith(b"{"):
        raise BadRecord("the file is not text. A workbook, a Parquet file or a ZIP archive needs its usual ending")
    lines = [line.strip() for line in head.splitlines() if line.strip()]
    is_ended = is_all or _OBJECT_LIST.match(head) or head.rstrip(b" \t").endswith((b"\n", b"\r"))
    whole = (lines if is_ended else lines[:-1])[:HEADER_WITHIN_LINES]
    for index, line in enumerate(whole):
        following = lines[index + 1 : index + 3]
        if _LIST_START.match(line):
            is_stray = len(following) == 2 and all(map(_is_braced, following)) and not line.endswith(b",")
            return "JSON Lines" if is_stray else "JSON"
        if line.startswith(b"{"):
            if _lists_records(line, layout):
                return "JSON"
            if not line.endswith((b",", b"{", b"[", b":")):
                return "JSON Lines"
            if not following:
                return "JSON Lines" if is_all else None
            is_continued = following[0][:1] in b'"}]' or following[0] == b"{" or line.endswith(b"},")
            return "JSON" if is_continued else "JSON Lines"
        if index == 0 and MESSAGE_START.match(line):
            return "mbox"
        may_be_table = following and not following[0].startswith(b"{")
        for _, cells in header_candidates(line):
            if layout.is_header(cells) or (may_be_table and len(cells) > 1 and known_names(cells) & set(USUAL_NAMES)):
                return "table"
    if not is_all and len(whole) < HEADER_WITHIN_LINES:
        return None
    # A table with unknown columns gets one message that lists them, not one about JSON for every row.
    widths = [len(next(header_candidates(line))[1]) for line in whole]
    return "table" if len(widths) > 1 and min(widths[:2]) > 1 and not whole[0].startswith(b"[") else "JSON Lines"


def _is_braced(line: bytes) -> bool:
    return line.startswith(b"{") and line.endswith(b"}")


def _lists_records(line: bytes, layout: Layout) -> bool:
    """Whether this object is an export on one line, not the first of many records."""
    keys = [(key.decode(), value != b'"') for key, value in _KEY.findall(line)]
    lists = [index for index, (key, is_list) in enumerate(keys) if is_list and key in layout.list_keys]
    if not lists:
        # Telegram's full export starts with the owner's contacts, which can fill all that has been read.
        return layout.enveloped and len(line) >= CHUNK_BYTES - len(BOM_UTF8)
    try:
        record = parse_json(line)
    except BadRecord:  # the line goes on beyond what has been read
        record = {key: [] for key, _ in keys[: lists[0] + 1]}
    else:
        if layout.enveloped:
            return keys[lists[0]][0] in record or "chats" in record
    has_list = any(isinstance(record.get(key), list) for key in layout.list_keys)
    return has_list and not known_names(record) & {"text", "post_id"}
