"""What `scan --state` and `serve --state` keep between runs."""

import time
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Self

import msgspec
from filelock import FileLock, Timeout

from streamstylo.engine.accounts import TOTALS, Totals
from streamstylo.engine.engine import Engine
from streamstylo.engine.labels import encode_label
from streamstylo.errors import UserError
from streamstylo.events import DAY, NO_ACCOUNT
from streamstylo.migrations.accounts import migrate_accounts
from streamstylo.migrations.labels import decode_label
from streamstylo.migrations.shared import upgrade_snapshot
from streamstylo.results import Label, Notice, Outcome
from streamstylo.review import recording
from streamstylo.review.backend import ADDRESS_FILE
from streamstylo.review.database import Database
from streamstylo.settings import Settings
from streamstylo.store.rocks import CACHE_BYTES, RocksStore, StoreError
from streamstylo.store.transaction import Transaction

LOCK, DATABASE = "streamstylo.lock", "streamstylo.db"
SNAPSHOT, LABEL, SCRUB_DUE, NOTICES = b"nsnapshot", b"nlabel", b"nscrub", b"nnotices"
V1_ACCOUNTS, V1_INDEXES = b"a", (b"o", b"i", b"nsize")
# Limits how often the snapshot is written: it grows to megabytes, and on a slow input every post is a batch.
SNAPSHOT_BYTES_A_SECOND = 2 << 20
PLACE_BYTES = 8  # a stored label starts with its place in the order of learning
CHUNK_ROWS = 100_000  # deleted in one write


class FolderInUse(UserError):
    pass


class StateFolder:
    """An engine whose accounts, labels, shared state and cases are stored. A batch is stored whole or not at all."""

    def __init__(self, path: Path | str, settings: Settings) -> None:
        self._path, self._settings = Path(path), settings
        self._places = 0
        self._snapshot_due = self._expiry_due = 0.0
        self._has_changed = False  # since the folder was last tidied

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            try:
                (self._path / DATABASE).mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds posts
                stack.enter_context(FileLock(self._path / LOCK, timeout=0))
                # A killed server leaves its address, and a command would send the token to whatever listens there now.
                (self._path / ADDRESS_FILE).unlink(missing_ok=True)
            except Timeout:
                raise FolderInUse(f"The state folder {self._path} is in use by another process.") from None
            except OSError as error:
                raise UserError(f"Cannot open the state folder {self._path}: {error}") from None
            self.store = RocksStore(self._path / DATABASE)
            stack.callback(self.store.close)
            self.cases = stack.enter_context(closing(Database(self._path)))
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
                self._has_changed = False
            self.tidy(cache_bytes=0)

    def checkpoint(self, outcome: Outcome) -> None:
        """Store all that the engine has committed, which led to `outcome`."""
        rows = dict(map(self._label_row, outcome.labels))
        if outcome.erased or time.monotonic() >= self._snapshot_due:
            snapshot = rows[SNAPSHOT] = self.engine.shared.snapshot()
            self._snapshot_due = time.monotonic() + len(snapshot) / SNAPSHOT_BYTES_A_SECOND
        withdrawn = any(label.label is None for label in outcome.labels)
        if withdrawn or outcome.expired or {"edited", "deleted", "erased"}.intersection(outcome.statuses):
            rows[SCRUB_DUE] = None
        if outcome.notices:
            rows[NOTICES] = msgspec.json.encode(outcome.notices)
        self._has_changed |= bool(outcome.statuses)
        self.store.commit(rows, {})
        self.store.checkpoint()
        self._record(outcome.notices)
        self.expire_cases()

    def expire_cases(self) -> None:
        """Delete old cases, if that is due. Opening a folder does not, as a look-up must change nothing."""
        if time.monotonic() >= self._expiry_due:
            recording.expire(self.cases, time.time(), self._settings.label_days)
            self._expiry_due = time.monotonic() + recording.EXPIRY_SECONDS

    def tidy(self, cache_bytes: int = CACHE_BYTES) -> None:
        """Remove what has expired, save the latest statistics, and take removed text out of the files."""
        if self._has_changed:
            while self.engine.expire(at_once=True):
                self.checkpoint(Outcome(expired=1))
            self.store.commit({SNAPSHOT: self.engine.shared.snapshot()}, {})
            self._has_changed = False
        self.store.checkpoint(cache_bytes)
        # The files are scrubbed daily, for posts that newer ones replaced, and at once after a removal of text.
        if time.time() >= float(self.store.get(SCRUB_DUE) or 0):
            self.store.scrub()
            self.store.commit({SCRUB_DUE: b"%d" % (time.time() + DAY)}, {})
            self.store.checkpoint()
            self.store.reopen()

    def _record(self, notices: list[Notice]) -> None:
        """Move notices to the cases. RocksDB holds them until then, so a crash between the two loses none."""
        if notices:
            recording.record_now(self.cases, notices)
            self.store.commit({NOTICES: None}, {})
            self.store.checkpoint()

    def _label_row(self, label: Label) -> tuple[bytes, bytes | None]:
        self._places += 1
        key, data = encode_label(label)
        return LABEL + key, data and self._places.to_bytes(PLACE_BYTES) + data

    def _restore(self) -> None:
        store = self.store
        self._record(msgspec.json.decode(store.get(NOTICES) or b"[]", type=list[Notice]))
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
