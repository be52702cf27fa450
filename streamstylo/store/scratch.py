"""A SQLite database for what does not fit in memory."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from streamstylo.errors import UserError

CACHE_KB = 16_000  # for pages, and as much again for sorting


def open_scratch() -> sqlite3.Connection:
    """Its file is made only once the cache is full, and is unlinked at once."""
    database = sqlite3.connect("")
    database.executescript(f"PRAGMA page_size = 16384; PRAGMA cache_size = -{CACHE_KB}; PRAGMA journal_mode = OFF")
    return database


def no_room(task: str, error: sqlite3.OperationalError) -> UserError:
    return UserError(f"Cannot {task}: {error}. Set TMPDIR to a folder with room for them.")


@contextmanager
def scratch_database(task: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(open_scratch()) as database:
            yield database
    except sqlite3.OperationalError as error:
        raise no_room(task, error) from None
