"""What `scan --state` keeps between runs."""

import time
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from streamstylo.engine.accounts import TOTALS, Totals
from streamstylo.engine.engine import Engine
from streamstylo.engine.labels import encode_label
from streamstylo.errors import UserError
from streamstylo.events import DAY, NO_ACCOUNT
from streamstylo.migrations.accounts import migrate_accounts
from streamstylo.migrations.labels import decode_label
from streamstylo.migrations.shared import upgrade_snapshot
from streamstylo.results import Label, Outcome
from streamstylo.settings import Settings
from streamstylo.store.rocks import RocksStore, StoreError
from streamstylo.store.transaction import Transaction

LOCK, DATABASE = "streamstylo.lock", "streamstylo.db"
SNAPSHOT, LABEL, SCRUB_DUE = b"nsnapshot", b"nlabel", b"nscrub"
V1_ACCOUNTS, V1_INDEXES = b"a", (b"o", b"i", b"nsize")
# The snapshot grows to megabytes, and a slow input makes a batch of each post.
SNAPSHOT_BYTES_A_SECOND = 2 << 20
PLACE_BYTES = 8  # a stored label starts with its place in the order of learning
CHUNK_ROWS = 100_000  # deleted in one write


class StateFolder:
    """An engine whose accounts, labels and shared state are stored. A batch is stored whole or not at all."""

    def __init__(self, path: Path | str, settings: Settings) -> None:
        self._path, self._settings = Path(path), settings
        self._places = 0
        self._snapshot_due = 0.0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            try:
                (self._path / DATABASE).mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds posts
                stack.enter_context(FileLock(self._path / LOCK, timeout=0))
            except Timeout:
                raise UserError(f"The state folder {self._path} is in use by another process.") from None
            except OSError as error:
                raise UserError(f"Cannot open the state folder {self._path}: {error}") from None
            self.store = RocksStore(self._path / DATABASE)
            stack.callback(lambda: self.store.close())
            self.engine = stack.enter_context(closing(Engine(self._settings, self.store)))
            self._restore()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self._cleanup:
            if isinstance(error, StoreError):
                return
            if self.store.unsaved:  # an interrupted batch, whose alerts may not have been printed
                self.store.roll_back()
            elif self._snapshot_due:  # the engine has taken events
                while self.engine.expire(self.store, at_once=True):
                    self.checkpoint(Outcome(expired=1))
                self.store.commit({SNAPSHOT: self.engine.shared.snapshot()}, {})
            self.store.checkpoint(cache_bytes=0)
            # Posts that newer ones pushed out leave the files daily, and text that was removed on purpose at once.
            if time.time() >= float(self.store.get(SCRUB_DUE) or 0):
                self.store.scrub()
                self.store.commit({SCRUB_DUE: b"%d" % (time.time() + DAY)}, {})
                self.store.checkpoint()
                # RocksDB's manifest names erased keys until it is written anew, at an opening.
                self.store.close()
                self.store = RocksStore(self._path / DATABASE)

    def checkpoint(self, outcome: Outcome) -> None:
        """Store all that the engine has committed, which led to `outcome`."""
        rows = dict(map(self._label_row, outcome.labels))
        if outcome.erased or time.monotonic() >= self._snapshot_due:
            snapshot = rows[SNAPSHOT] = self.engine.shared.snapshot()
            self._snapshot_due = time.monotonic() + len(snapshot) / SNAPSHOT_BYTES_A_SECOND
        withdrawn = any(label.label is None for label in outcome.labels)
        if withdrawn or outcome.expired or {"edited", "deleted", "erased"}.intersection(outcome.statuses):
            rows[SCRUB_DUE] = None
        self.store.commit(rows, {})
        self.store.checkpoint()

    def _label_row(self, label: Label) -> tuple[bytes, bytes | None]:
        self._places += 1
        key, data = encode_label(label)
        return LABEL + key, data and self._places.to_bytes(PLACE_BYTES) + data

    def _restore(self) -> None:
        store = self.store
        for stored, key in sorted((store.get(key) or b"", key) for key in store.keys(LABEL)):
            label = decode_label(key.removeprefix(LABEL), stored[PLACE_BYTES:])
            self._places = int.from_bytes(stored[:PLACE_BYTES])
            if not label.account:  # which format 1 allowed
                label.account = NO_ACCOUNT
                new_key, data = encode_label(label)
                store.commit({key: None, LABEL + new_key: stored[:PLACE_BYTES] + (data or b"")}, {})
            self.engine.labels.add(label)
        if saved := store.get(SNAPSHOT):
            snapshot, clock = upgrade_snapshot(saved)
            self.engine.shared.restore(snapshot)
            if clock:
                rows = Transaction(store)
                rows.put(TOTALS, Totals(clock))
                store.commit({**rows.changes()[0], SNAPSHOT: snapshot}, {})
        for _ in migrate_accounts(store, V1_ACCOUNTS, self._settings):
            store.checkpoint()
        for key in chain.from_iterable(map(store.keys, V1_INDEXES)):
            store.commit({key: None}, {})
            if len(store.unsaved) >= CHUNK_ROWS:
                store.checkpoint()
        store.checkpoint()
