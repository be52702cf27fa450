"""How large a record may be. A record that Kafka refused would be met again at every start."""

from streamstylo.service.messages import Headers

MAX_MESSAGE_BYTES = 8 << 20  # as max.message.bytes in topics.toml
USUAL_MESSAGE_BYTES = 1_000_000  # assumed of a cluster that does not say: Kafka's default, and Event Hubs' limit
BATCH_BYTES = 512 << 10  # half of what a broker takes by default
# Upper bounds for what Kafka's format puts around a batch (with its topic's name), a record and a header.
BATCH_FRAME, RECORD_FRAME, HEADER_FRAME = 384, 32, 10


def record_bytes(key: bytes | None, value: bytes | None, headers: Headers = ()) -> int:
    size = RECORD_FRAME + len(key or b"") + len(value or b"")
    for name, data in headers:
        size += HEADER_FRAME + len(name.encode()) + len(data or b"")
    return size
