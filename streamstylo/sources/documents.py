"""Cuts a JSON document into its records without holding it in memory.

Only brackets and strings are followed here. Each record is parsed alone, so a bad one costs no other.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

from streamstylo.errors import BadRecord
from streamstylo.sources.columns import known_names
from streamstylo.sources.jsontext import MAX_DEPTH, too_large
from streamstylo.sources.streams import COMMENT_MARKS

# A string also ends at a line break, so one missing quote does not swap strings and structure for the rest of the file.
_STRING_REST = rb'[^"\\\n]*(?:\\[^\n][^"\\\n]*)*'
_TO_BRACKET = re.compile(rb'[^"\[\]{}]*(?:"%s"[^"\[\]{}]*){0,500}' % _STRING_REST)
_TO_STRING_END = re.compile(_STRING_REST)
_KEY_BEFORE = re.compile(rb'"([^"]*)"\s*:\s*\Z')
_KEY_BYTES = 200  # how far before a list its key is looked for
_HEADER_BYTES = 16_000  # the largest envelope that is copied around each of its records
_ANY_KEY = re.compile(r'"([^"\\]{1,40})"\s*:')
_TEXT_KEY = re.compile(r'"([^"\\]{1,40})"\s*:\s*"')
_STRAY = re.compile(rb"[^\s,]")

Piece = tuple[int, bytes | BadRecord]  # a record or a fault, and the line on which it starts


class DocumentSplitter:
    """Finds the objects at the top level, in a list at the top level, or in a list under one of `list_keys`.

    With `enveloped`, a record from under a key comes inside a copy of the object around it, as far as that
    has been read: an export names its channel there. An object that has not yet shown the key that `list_keys`
    asks for is left whole.
    """

    def __init__(self, limit: int, list_keys: Mapping[str, str | None], *, enveloped: bool) -> None:
        self._limit = limit
        self._list_keys = list_keys
        self._enveloped = enveloped
        self._buffer = bytearray()
        self._dropped = 0  # bytes before the buffer; the positions below count from the start of the file
        self._scanned = 0
        self._line, self._line_at = 1, 0
        self._in_string = False
        self._depth = 0
        self._starts: dict[int, int] = {}  # of the open objects and lists, by depth
        self._list_depth: int | None = None  # of the open list of records
        self._envelope = b""
        self._record_line = 1
        self._had_list = False
        self._gap_start = 0
        self._in_stray = False

    def split(self, chunks: Iterable[bytes]) -> Iterator[Piece | None]:
        """None marks the end of what has arrived so far."""
        for chunk in chunks:
            self._buffer += chunk
            yield from self._scan()
            if self._between_records():
                yield from self._check_gap(self._scanned)
            self._forget()
            yield None
        if self._depth:
            yield self._record_line, BadRecord("the file ends before this JSON is closed; it may be cut short")

    def _scan(self) -> Iterator[Piece]:
        buffer, at = self._buffer, self._scanned - self._dropped
        while True:
            at = (_TO_STRING_END if self._in_string else _TO_BRACKET).match(buffer, at).end()  # type: ignore[union-attr]
            if at == len(buffer) or (self._in_string and buffer[at : at + 2] == b"\\"):
                break
            mark = buffer[at]
            if self._in_string or mark == ord('"'):
                self._in_string = not self._in_string
            elif mark in b"[{":
                yield from self._open(self._dropped + at, mark == ord("["))
            elif self._depth:
                yield from self._close(self._dropped + at)
            at += 1
        self._scanned = self._dropped + at

    def _between_records(self) -> bool:
        return self._depth == (self._list_depth or 0)

    def _open(self, position: int, is_list: bool) -> Iterator[Piece]:
        if self._between_records():
            yield from self._check_gap(position)
            self._record_line, self._in_stray = self._line_of(position), False
        if self._depth == 0:
            self._had_list = False
        if is_list and self._list_depth is None and (self._depth == 0 or self._is_record_list(position)):
            header = self._header(position) if self._depth and self._enveloped else b""
            self._envelope = header if header.startswith(b"{") else b""
            self._list_depth, self._had_list, self._gap_start = self._depth + 1, True, position + 1
        self._depth += 1
        if self._depth <= MAX_DEPTH:
            self._starts[self._depth] = position

    def _is_record_list(self, position: int) -> bool:
        if self._depth >= MAX_DEPTH or not (self._enveloped or self._depth == 1):
            return False
        key = _KEY_BEFORE.search(self._bytes(max(position - _KEY_BYTES, self._dropped), position) or b"")
        name = key[1].decode(errors="replace") if key else ""
        if name not in self._list_keys:
            return False
        header = self._header(position).decode(errors="replace")
        if self._enveloped:
            return self._list_keys[name] in (None, *_ANY_KEY.findall(header))
        return not {"account", "text"} <= known_names(_TEXT_KEY.findall(header))  # a post with a list in it

    def _header(self, position: int) -> bytes:
        """The open object as far as `position`, or nothing if that is too much to copy for every record."""
        start = self._starts[self._depth]
        return (self._bytes(start, position) if position - start <= _HEADER_BYTES else None) or b""

    def _close(self, position: int) -> Iterator[Piece]:
        if self._depth == self._list_depth:
            yield from self._check_gap(position)
            self._list_depth, self._envelope = None, b""
        start = self._starts.pop(self._depth, 0)
        self._depth -= 1
        if self._between_records():
            self._gap_start = position + 1
            if self._depth or not self._had_list:
                record = self._bytes(start, position + 1) if position - start < self._limit else None
                if record and self._envelope:
                    record = b"%s[%s]}" % (self._envelope, record)
                yield self._record_line, record or too_large(self._limit)

    def _check_gap(self, end: int) -> Iterator[Piece]:
        stray = _STRAY.search(self._buffer, self._gap_start - self._dropped, end - self._dropped)
        self._gap_start = end
        if stray and not self._in_stray:
            self._in_stray = True
            if not self._buffer.startswith(COMMENT_MARKS, stray.start()):
                yield self._line_of(self._dropped + stray.start()), BadRecord("the record must be a JSON object")

    def _bytes(self, start: int, end: int) -> bytes | None:
        return bytes(self._buffer[start - self._dropped : end - self._dropped]) if start >= self._dropped else None

    def _line_of(self, position: int) -> int:
        self._line += self._buffer.count(b"\n", self._line_at - self._dropped, position - self._dropped)
        self._line_at = position
        return self._line

    def _forget(self) -> None:
        """Keep only what may yet become a record or an envelope."""
        wanted = [start for start in self._starts.values() if self._scanned - start <= self._limit]
        keep = max(min([*wanted, self._scanned - _KEY_BYTES]), self._dropped)
        if keep > self._line_at:
            self._line_of(keep)
        del self._buffer[: keep - self._dropped]
        self._dropped = keep
