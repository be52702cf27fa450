"""The store of a scan that keeps nothing, in bounded memory however many accounts it meets."""

import sqlite3
from collections.abc import Mapping

from streamstylo.store.memory import MemoryStore
from streamstylo.store.scratch import no_room, open_scratch
from streamstylo.store.transaction import Rows

MAX_BYTES = 64 << 20  # some 100,000 posts of 2,000 accounts, so that most scans never touch the disk
ROW_OVERHEAD = 150  # bytes of a key, a dictionary's entry and two objects' headers


class SpillingStore(MemoryStore):
    """Whenever its rows near `max_bytes`, they all move to a temporary file without a name."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        super().__init__()
        self._max_bytes = self._room = max_bytes
        self._spilled: sqlite3.Connection | None = None

    def get(self, key: bytes) -> bytes | None:
        if (value := self.rows.get(key)) is not None or self._spilled is None:
            return value
        try:
            found = self._spilled.execute("SELECT value FROM rows WHERE key = ?", (key,)).fetchone()
        except sqlite3.OperationalError as error:
            raise no_room("hold the accounts", error) from None
        return found and found[0]

    def commit(self, rows: Rows, deferred: Mapping[bytes, bytes]) -> None:
        super().commit(rows, deferred)
        try:
            if self._spilled:
                deleted = [(key,) for key, value in rows.items() if value is None]
                self._spilled.executemany("DELETE FROM rows WHERE key = ?", deleted)
            # Many rows replace others, so the true size is counted only when it may have reached the limit.
            self._room -= _size(rows) + _size(deferred)
            if self._room < 0:
                self._room = self._max_bytes - _size(self.rows)
                if self._room < self._max_bytes // 4:
                    self._spill()
        except sqlite3.OperationalError as error:
            raise no_room("hold the accounts", error) from None

    def close(self) -> None:
        if self._spilled:
            self._spilled.close()

    def _spill(self) -> None:
        if self._spilled is None:
            self._spilled = open_scratch()
            self._spilled.execute("CREATE TABLE rows (key BLOB PRIMARY KEY, value BLOB)")
        upsert = "INSERT INTO rows VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value"
        self._spilled.executemany(upsert, ((key, self.rows[key]) for key in sorted(self.rows)))
        self.rows.clear()
        self._room = self._max_bytes


def _size(rows: Rows) -> int:
    return sum(map(len, filter(None, rows.values()))) + ROW_OVERHEAD * len(rows)
