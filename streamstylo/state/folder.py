"""What `scan --state` keeps between runs."""

from __future__ import annotations

import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self

from filelock import FileLock, Timeout

from streamstylo.errors import UserError
from streamstylo.results import Outcome
from streamstylo.state.disk import DiskStore
from streamstylo.state.labels import account_prefix, decode_label, encode_label, label_key

if TYPE_CHECKING:
    from streamstylo.engine.engine import Engine

LOCK, DATABASE = "streamstylo.lock", "streamstylo.db"
SNAPSHOT, LABEL = b"snapshot", b"label"
# The snapshot grows to megabytes, and a slow input makes a batch of each post.
SNAPSHOT_BYTES_A_SECOND = 2 << 20
PLACE_BYTES = 8  # a stored label starts with its place in the order of learning


class StateFolder:
    """Accounts, labels and the engine's snapshot. The accounts and labels of a batch are stored all or none."""

    def __init__(self, path: Path | str) -> None:
        self._path = Path(path)
        self._places = 0
        self._text_removed = False
        self._snapshot_due = 0.0
        self._unsnapped: Engine | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            try:
                (self._path / DATABASE).mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds posts
                stack.enter_context(FileLock(self._path / LOCK, timeout=0))
                self.store = DiskStore(self._path / DATABASE)
            except Timeout:
                raise UserError(f"The state folder {self._path} is in use by another process.") from None
            except UserError:
                raise
            except Exception as error:  # rocksdict raises nothing narrower
                raise UserError(f"Cannot open the state folder {self._path}: {error}") from None
            stack.callback(lambda: self.store.close())
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._cleanup:
            if self._unsnapped:
                self.store.discard()  # what an interrupted batch left
                self.store.write({SNAPSHOT: self._unsnapped.snapshot()})
            if self._text_removed:
                self.store.scrub()
                # RocksDB's manifest names erased keys until it is written anew, at an opening.
                self.store.close()
                self.store = DiskStore(self._path / DATABASE)

    def restore(self, engine: Engine) -> None:
        if snapshot := self.store.note(SNAPSHOT):
            engine.restore(snapshot)
        for stored, key in sorted((stored, key) for key, stored in self.store.notes(LABEL)):
            engine.learn(decode_label(key, stored[PLACE_BYTES:]))
            self._places = int.from_bytes(stored[:PLACE_BYTES])

    def commit(self, engine: Engine, outcome: Outcome) -> None:
        notes: dict[bytes, bytes | None] = {}
        self._unsnapped = engine
        if outcome.erased or time.monotonic() >= self._snapshot_due:
            snapshot = notes[SNAPSHOT] = engine.snapshot()
            self._snapshot_due, self._unsnapped = time.monotonic() + len(snapshot) / SNAPSHOT_BYTES_A_SECOND, None
        for account in outcome.erased:
            prefix = LABEL + account_prefix(account)
            notes.update(dict.fromkeys(prefix + rest for rest, _ in self.store.notes(prefix)))
        for label in outcome.labels:
            self._places += 1
            data = encode_label(label)
            notes[LABEL + label_key(label)] = data and self._places.to_bytes(PLACE_BYTES) + data
        self.store.write(notes)
        self._text_removed |= bool(outcome.erased or outcome.events["deleted"])
