"""The form of a dead letter: the original key, value and headers, and headers that say why and from where."""

from typing import Any

from streamstylo.service.connection import MAX_MESSAGE_BYTES
from streamstylo.service.messages import Headers

# The suffixes are Kafka Connect's.
PREFIX = "__streamstylo.errors."
CAUSE, TRUNCATED = PREFIX + "exception.message", PREFIX + "truncated"

ROOM = MAX_MESSAGE_BYTES - 65_536  # leaves room for our headers
EXCERPT_BYTES = 4096  # enough to tell what it was


def dead_letter(record: Any, kind: str, cause: str) -> tuple[bytes | None, bytes | None, Headers]:
    """Key, value and headers. Only a record that no topic of ours could hold is cut short."""
    facts = {
        PREFIX + "topic": record.topic,
        PREFIX + "partition": record.partition,
        PREFIX + "offset": record.offset,
        PREFIX + "exception.class.name": kind,
        CAUSE: cause[:1000],
    }
    key, value, headers = record.key, record.value, original_headers(record.headers)
    size = len(key or b"") + len(value or b"") + sum(len(name) * 4 + len(data) + 10 for name, data in headers)
    if size > ROOM:
        key, value, headers = key and key[:EXCERPT_BYTES], value and value[:EXCERPT_BYTES], []
        facts[TRUNCATED] = size
    return key, value, [*headers, *((name, str(fact).encode(errors="replace")) for name, fact in facts.items())]


def original_headers(headers: Headers) -> list[tuple[str, bytes]]:
    return [(name, value or b"") for name, value in headers if not name.startswith(PREFIX)]
