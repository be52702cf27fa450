"""Reads an mbox file, one message at a time."""

import codecs
import email
import re
from collections.abc import Iterator
from contextlib import suppress
from email.errors import MessageError
from email.header import decode_header, make_header
from email.message import Message
from email.policy import Compat32
from email.utils import parseaddr, parsedate_to_datetime
from functools import lru_cache
from typing import Any

from streamstylo.errors import BadRecord
from streamstylo.sources.jsontext import too_large
from streamstylo.sources.markup import link_targets
from streamstylo.sources.streams import MESSAGE_START

MAX_HEADER_CHARS = 2000  # about twice the longest line that RFC 5322 allows
MAX_LINES = 100_000  # of a message, which bounds the parser's time
MAX_CONTAINERS = 40  # the parser's work is the lines times the depth

_HEADERS = ("from", "subject", "message-id", "date", "list-id")
_ESCAPED_FROM = re.compile(rb">+From ")
_CONTAINER = re.compile(rb"^content-type:\s*(?:multipart|message)/", re.IGNORECASE | re.MULTILINE)
_ANSWER = re.compile(r"(?:\[[^\]]*\]\s*)?(?:re|aw|sv):", re.IGNORECASE)
_FORWARD = re.compile(r"(?:\[[^\]]*\]\s*)?fwd?:", re.IGNORECASE)


class _ShortHeaders(Compat32):
    """Cuts long headers: the library's work on a header's parameters grows with the square of their number."""

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        return name, value[:MAX_HEADER_CHARS]


_POLICY = _ShortHeaders()


def mail_records(groups: Iterator[list[bytes]], limit: int) -> Iterator[tuple[int, dict[str, Any] | BadRecord] | None]:
    """Each message as a post's fields. None marks the end of what has arrived so far."""
    message, start, number = bytearray(), 0, 0
    for lines in groups:
        for line in lines:
            number += 1
            if MESSAGE_START.match(line):
                if start:
                    yield start, _read(bytes(message), limit)
                message, start = bytearray(), number
            elif start and len(message) <= limit and number - start <= MAX_LINES:  # beyond that lie attachments
                message += (line[1:] if _ESCAPED_FROM.match(line) else line) + b"\n"
        yield None
    if start:
        yield start, _read(bytes(message), limit)


def _read(raw: bytes, limit: int) -> dict[str, Any] | BadRecord:
    if len(_CONTAINER.findall(raw)) > MAX_CONTAINERS:
        return BadRecord(f"the message has more than {MAX_CONTAINERS} multipart or attached messages in it")
    try:
        message = email.message_from_bytes(raw, policy=_POLICY)
        headers = _headers(message)
        plain, html = _bodies(message)
        sender = _address(headers["from"])
    except (ValueError, TypeError, LookupError, RecursionError, MessageError):
        return BadRecord("the message's MIME structure or From header cannot be read")
    if len(raw) > limit and not (plain or html):
        return too_large(limit)
    if not sender:
        return BadRecord("the message has no From address")
    subject = _decoded(headers["subject"])
    text = "\n\n".join(filter(None, ["" if _ANSWER.match(subject) else subject, plain or html]))
    shown = set(plain.split()) if html else ()
    return {
        "id": headers["message-id"].strip("<>"),
        "account": sender,
        "text": text,
        "ts": _time(headers["date"]),
        "channel": headers["list-id"].rpartition("<")[2].rstrip(">"),
        "links": [link for link in dict.fromkeys(link_targets(html)) if link not in shown] if plain else [],
        "forwarded": bool(_FORWARD.match(subject)),
    }


def _headers(message: Message) -> dict[str, str]:
    """The first of each name, on one line."""
    first = {name.lower(): value for name, value in reversed([*message.raw_items()])}
    values = (first.get(name, "").encode(errors="surrogateescape").decode(errors="replace") for name in _HEADERS)
    return {name: " ".join(value.split()) for name, value in zip(_HEADERS, values, strict=True)}


@lru_cache(maxsize=1000)
def _address(sender: str) -> str:
    return parseaddr(sender.replace(" at ", "@"))[1].lower()  # list archives write "ann at host"


def _decoded(header: str) -> str:
    if "=?" not in header:
        return header
    try:
        return _encodable(str(make_header(decode_header(header))))
    except (ValueError, LookupError, MessageError):
        return header


def _bodies(message: Message) -> tuple[str, str]:
    """The first plain part and the first HTML part."""
    found: dict[str, str] = {}
    for part in message.walk():
        kind = part.get_content_type()
        if kind in ("text/plain", "text/html") and kind not in found and part.get_content_disposition() != "attachment":
            payload: Any = part.get_payload(decode=True) or b""
            found[kind] = _body_text(payload, part.get_content_charset("utf-8")).strip()
    return found.get("text/plain", ""), found.get("text/html", "")


def _body_text(payload: bytes, charset: str) -> str:
    # Spam names made-up charsets, and must still be read. Punycode is no real charset, and takes quadratic time.
    with suppress(LookupError, ValueError):
        if codecs.lookup(charset).name not in ("punycode", "idna"):
            return _encodable(payload.decode(charset, "replace"))
    return payload.decode(errors="replace")


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()  # UTF-7 can spell lone surrogates


def _time(header: str) -> str | None:
    try:
        return parsedate_to_datetime(header).isoformat()
    except (ValueError, OverflowError):
        return None
