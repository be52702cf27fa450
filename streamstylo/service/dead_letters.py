"""The form of a dead letter: the original key, value and headers, and headers that say why and from where."""

from typing import Any

from streamstylo.service.limits import record_bytes
from streamstylo.service.messages import Headers

# The suffixes are Kafka Connect's.
PREFIX = "__streamstylo.errors."
CAUSE, TRUNCATED = PREFIX + "exception.message", PREFIX + "truncated"

CAUSE_BYTES = 1000
EXCERPT_BYTES = 4096  # enough to tell what it was


def dead_letter(record: Any, kind: str, cause: str, room: int) -> tuple[bytes | None, bytes | None, Headers]:
    """Key, value and headers. One that would not fit `room` is cut short, and its headers lead to the original."""
    facts = {
        PREFIX + "topic": record.topic,
        PREFIX + "partition": record.partition,
        PREFIX + "offset": record.offset,
        PREFIX + "exception.class.name": kind,
        CAUSE: cause,
    }
    ours = [(name, str(fact).encode(errors="replace")[:CAUSE_BYTES]) for name, fact in facts.items()]
    key, value, headers = record.key, record.value, [*original_headers(record.headers), *ours]
    if record_bytes(key, value, headers) <= room:
        return key, value, headers
    ours.append((TRUNCATED, b"%d" % (len(key or b"") + len(value or b""))))
    kept = max(0, min(EXCERPT_BYTES, (room - record_bytes(None, None, ours)) // 2))
    return key and key[:kept], value and value[:kept], ours


def original_headers(headers: Headers) -> list[tuple[str, bytes]]:
    return [(name, value or b"") for name, value in headers if not name.startswith(PREFIX)]
