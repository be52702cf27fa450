"""What workers and commands tell each other, in headers and on the replies topic."""

from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from streamstylo.versioned import decode_versioned

FORMAT = 2
ROUTE = "streamstylo.route"
CLOCK = "streamstylo.clock"  # from `send`: the post's time on its file's clock, or empty if it has none
REQUEST = "streamstylo.request"  # from a command that waits for a `Receipt`
MAX_REQUEST_BYTES = 200  # any producer can set that header, and a receipt repeats it

Headers = Sequence[tuple[str, bytes]]


class Route(Struct, omit_defaults=True, gc=False):
    """Where and when a forwarded event was first read. Without an `origin` it has done its waiting."""

    version: int
    time: float
    origin: str | None = None
    sequence: int = 0
    kind: Literal["event", "implications", "transfer", "lookup"] = "event"  # what the record holds
    refusal: str | None = None  # why the event must be rejected


def read_route(headers: dict[str, bytes]) -> Route | None:
    return decode_versioned("A forwarded event", headers[ROUTE], Route, FORMAT) if ROUTE in headers else None


def read_request(headers: dict[str, bytes]) -> str:
    return (headers.get(REQUEST) or b"")[:MAX_REQUEST_BYTES].decode(errors="replace")


def with_route(route: Route, headers: Headers = ()) -> Headers:
    return [(ROUTE, msgspec.json.encode(route)), *(header for header in headers if header[0] in (CLOCK, REQUEST))]


class Receipt(Struct, tag=True):
    """What became of an event. An erasure gets a receipt when it first acts, and a final one after its wait."""

    request: str
    status: str
    cause: str = ""
    final: bool = True


class Owners(Struct, tag=True):
    """One partition's answer to a lookup: by post id, the accounts that use it."""

    request: str
    partition: int
    accounts: dict[str, list[str | None]]


class Claim(Struct, tag=True):
    """Asks for one of a detector's alerts of the day. All workers see the claims in one order, and the first win."""

    detector: str
    alert: str
    time: float | None


Reply = Receipt | Owners | Claim


class _Replies(Struct):
    version: int
    replies: list[Reply]


def encode_replies(replies: Sequence[Reply]) -> bytes:
    return msgspec.json.encode(_Replies(FORMAT, list(replies)))


def decode_replies(data: bytes) -> list[Reply]:
    return decode_versioned("A record of replies", data, _Replies, FORMAT).replies
