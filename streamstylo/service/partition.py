"""The state of one partition of accounts: a local RocksDB copy of its changelog."""

import math
import shutil
import time
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from streamstylo.engine.account import Account
from streamstylo.service.batching import Batch
from streamstylo.state.disk import DiskStore
from streamstylo.state.versions import decode_versioned

FORMAT = 1

# Keys in the changelog.
ACCOUNT, PROGRESS = b"account:", b"progress"
# Notes of the local copy, beside PROGRESS.
OFFSET, WRITTEN = b"offset", b"written"

# An older copy may have missed an erasure whose tombstone Kafka has since dropped (see topics.toml).
TRUSTED_SECONDS = 3 * 86_400


class Progress(Struct):
    """For each source of events, the sequence number of the last one applied here."""

    marks: dict[str, int] = {}
    version: int = FORMAT


class Partition:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.store = DiskStore(folder, durable=False)
        if time.time() - float(self.store.note(WRITTEN) or time.time()) > TRUSTED_SECONDS:
            self.destroy()
            self.store = DiskStore(folder, durable=False)
        self.offset = int(self.store.note(OFFSET) or 0)  # of the first changelog record that the copy lacks
        self.roll_back()

    def roll_back(self) -> None:
        """Return to the last checkpoint."""
        self.store.discard()
        self.applied: list[Any] = []  # the work done since, in case it must be done again
        self.marks = decode_progress(self.store.note(PROGRESS)).marks
        self._saved_marks = dict(self.marks)

    def expire(self, idle_before: float) -> None:
        for name in self.store.idle_since(idle_before):
            self.store.erase(name)

    def has_changed(self) -> bool:
        return bool(self.store.changed) or self.marks != self._saved_marks

    def changelog_records(self, most: float = math.inf) -> list[tuple[bytes, bytes | None]]:
        """Changes not yet sent. Progress follows the last: until then each account's offsets say what it has seen."""
        records = [(ACCOUNT + name.encode(), data) for name, data in self.store.encode_changes(most).items()]
        return records if self.store.unencoded else [*records, (PROGRESS, msgspec.json.encode(Progress(self.marks)))]

    def write(self, offset: int) -> None:
        """Bring the copy up to `offset` of the changelog."""
        notes = {PROGRESS: msgspec.json.encode(Progress(self.marks)), OFFSET: b"%d" % offset}
        self.store.write({**notes, WRITTEN: b"%d" % time.time()})
        self.offset, self._saved_marks, self.applied = offset, dict(self.marks), []

    def recover(self, batch: Batch) -> None:
        if batch.end <= self.offset:
            return
        latest = {record.key: record.value for record in batch.records if record.offset >= self.offset}
        for key, data in latest.items():
            if key == PROGRESS:
                self.marks = decode_progress(data).marks
            elif key and key.startswith(ACCOUNT):
                self.store.take_over(key.removeprefix(ACCOUNT).decode(), data)
        self.write(batch.end)

    def destroy(self) -> None:
        self.store.close()
        shutil.rmtree(self._folder)


def decode_progress(data: bytes | None) -> Progress:
    return decode_versioned("A partition's progress", data, Progress, FORMAT) if data else Progress()


class PartitionView:
    """The engine's `Store`: the partition in hand. Each saved account is stamped with how far its input was read."""

    idle_before = 0.0

    def point_at(self, store: DiskStore, source: str, offset: int) -> None:
        self._store, self._source, self._offset = store, source, offset

    def load(self, name: str) -> Account | None:
        return self._store.load(name)

    def save(self, account: Account) -> None:
        account.offsets[self._source] = max(self._offset, account.offsets.get(self._source, -1))
        self._store.save(account)

    def erase(self, name: str) -> None:
        self._store.erase(name)

    def idle_since(self, time: float) -> list[str]:
        self.idle_before = time  # the worker expires accounts, since this view reaches only one partition
        return []

    def owner_of(self, key: int) -> str | None:
        return self._store.owner_of(key)

    def index(self, key: int, name: str) -> None:
        self._store.index(key, name)

    def unindex(self, key: int) -> None:
        self._store.unindex(key)
