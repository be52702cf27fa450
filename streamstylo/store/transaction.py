"""The only way in which the engine reads and changes rows."""

import struct
from collections.abc import Iterator, Mapping
from itertools import islice, takewhile
from typing import Any, Protocol, TypeVar

from streamstylo.store.packing import pack_tightly, unpacker

T = TypeVar("T")
Rows = Mapping[bytes, bytes | None]  # None deletes

# The first byte of a key names its table. This is the one table that is read in order.
EXPIRY = b"X"
_time = struct.Struct(">d")  # sorts as bytes, for times from 0


class Store(Protocol):
    def get(self, key: bytes) -> bytes | None: ...

    def keys(self, prefix: bytes) -> Iterator[bytes]:
        """In order. The latest commits may be missing."""

    def commit(self, rows: Rows, deferred: Mapping[bytes, bytes]) -> None:
        """`deferred` rows can be worked out again, so they need not survive a crash."""


class Transaction:
    """Decodes its own copy of each row that it reads, so dropping it leaves the store as it was."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._values: dict[bytes, Any] = {}
        self._changed: dict[bytes, Any] = {}
        self._deferred: dict[bytes, Any] = {}

    def get(self, key: bytes, kind: type[T]) -> T | None:
        if key in self._values:
            return self._values[key]
        data = self._store.get(key)
        value = self._values[key] = None if data is None else unpacker(kind)(data)  # type: ignore[arg-type]
        return value

    def put(self, key: bytes, value: Any) -> None:
        """The value is encoded when the transaction ends, so it may still be changed. None deletes."""
        self._values[key] = self._changed[key] = value

    def put_deferred(self, key: bytes, value: Any) -> None:
        """For a row that can be worked out again, and need not survive a crash unless it is `put` too."""
        self._values[key] = (self._changed if key in self._changed else self._deferred)[key] = value

    def index_expiry(self, key: bytes, time: float, *, present: bool = True) -> None:
        """Have `expired` list this row once `time` is old, or no longer."""
        self.put(EXPIRY + key[:1] + _time.pack(max(0.0, time)) + key[1:], True if present else None)

    def expired(self, table: bytes, before: float, limit: int) -> list[bytes]:
        """Take the keys of up to `limit` rows of a table that were indexed with an earlier time."""
        prefix = EXPIRY + table
        end = prefix + _time.pack(max(0.0, before))
        due = takewhile(lambda entry: entry < end, self._store.keys(prefix))
        entries = list(islice((entry for entry in due if self.get(entry, bool)), limit))
        for entry in entries:
            self.put(entry, None)
        return [table + entry[len(end) :] for entry in entries]

    def changes(self) -> tuple[dict[bytes, bytes | None], dict[bytes, bytes]]:
        """The arguments of `Store.commit`."""
        buffer = bytearray()
        rows = {key: None if value is None else pack_tightly(value, buffer) for key, value in self._changed.items()}
        return rows, {key: pack_tightly(value, buffer) for key, value in self._deferred.items() if key not in rows}
