"""The store of a run that keeps nothing."""

from collections.abc import Iterator, Mapping
from itertools import takewhile

from sortedcontainers import SortedSet

from streamstylo.store.transaction import EXPIRY, Rows


class MemoryStore:
    def __init__(self) -> None:
        self.rows: dict[bytes, bytes] = {}
        self._ordered = SortedSet()

    def get(self, key: bytes) -> bytes | None:
        return self.rows.get(key)

    def keys(self, prefix: bytes) -> Iterator[bytes]:
        return takewhile(lambda key: key.startswith(prefix), self._ordered.irange(prefix))

    def commit(self, rows: Rows, deferred: Mapping[bytes, bytes]) -> None:
        self.rows.update(deferred)
        for key, value in rows.items():
            if value is None:
                self.rows.pop(key, None)
            else:
                self.rows[key] = value
            if key[:1] == EXPIRY:
                (self._ordered.discard if value is None else self._ordered.add)(key)
