"""The SQLite file of cases: opening it, its version, and its transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock

from streamstylo.errors import UserError, require_format

FORMAT = 1
FILE_NAME = "cases.sqlite"
SCHEMA = Path(__file__).with_name("schema.sql")


class Database:
    """One connection that threads take turns on. Without a folder it lives in memory."""

    def __init__(self, folder: Path | None) -> None:
        self._name, self._lock = str(folder / FILE_NAME) if folder else ":memory:", RLock()
        with self._naming_errors():
            if folder:
                Path(self._name).touch(mode=0o600)  # it holds posts
            self._db = sqlite3.connect(self._name, check_same_thread=False)
            # With the default journal, which goes at each commit, deleted text is then in no file.
            self._db.executescript("PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON; PRAGMA cache_size = -32768")
            [version] = self._db.execute("PRAGMA user_version").fetchone()
            require_format(f"The cases in {self._name}", version, FORMAT)
            if not version:
                self._db.executescript(f"BEGIN; {SCHEMA.read_text()}; PRAGMA user_version = {FORMAT}; COMMIT")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._naming_errors(), self._db:
            yield self._db

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise UserError(f"Cannot use the cases in {self._name}: {error}.") from None
