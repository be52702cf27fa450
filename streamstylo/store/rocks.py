"""The store on RocksDB. Commits gather in memory until a checkpoint writes them all at once."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import rocksdict

from streamstylo.errors import UserError, require_format
from streamstylo.store.transaction import Rows

FORMAT, FORMAT_KEY = 2, b"nformat"
MIB = 1 << 20
CACHE_BYTES = 128 * MIB  # of deferred rows: the profiles of about 10,000 active accounts
MIN_ROW_BYTES = 8192  # counted for each, or the empty profiles of a million newcomers would fill the cache


class StoreError(UserError):
    """The files are damaged, or the disk is full."""


class RocksStore:
    """With `durable=False` a crash may lose the latest checkpoints, though never a part of one."""

    def __init__(self, path: Path, *, durable: bool = True) -> None:
        self.path = path
        self.unsaved: dict[bytes, bytes | None] = {}
        self._deferred: OrderedDict[bytes, bytes] = OrderedDict()  # the least recently written first
        self._deferred_bytes = 0
        self._write_options = rocksdict.WriteOptions()
        self._write_options.disable_wal = not durable  # type: ignore[method-assign, assignment]
        self._open()

    def _open(self) -> None:
        path = self.path
        with self._naming_errors("open"):
            # Opening for writing would start afresh without CURRENT, and delete the files that it found.
            if any(file.suffix in (".sst", ".log") or file.name.startswith("MANIFEST") for file in path.glob("*")):
                with rocksdict.Rdict(str(path), _options(), access_type=rocksdict.AccessType.read_only()) as db:
                    require_format(f"The state in {path}", int(db.get(FORMAT_KEY) or FORMAT), FORMAT)
            self._db: Any = rocksdict.Rdict(str(path), _options())
            self._db.set_options({"periodic_compaction_seconds": "86400"})  # deleted text leaves the files too

    def get(self, key: bytes) -> bytes | None:
        if key in self._deferred:
            return self._deferred[key]
        if key in self.unsaved:
            return self.unsaved[key]
        try:
            return self._db.get(key)
        except Exception as error:
            raise self._error("read", error) from None

    def keys(self, prefix: bytes) -> Iterator[bytes]:
        with self._naming_errors("read"):
            cursor = self._db.iter()
            cursor.seek(prefix)
            while cursor.valid() and (key := cursor.key()).startswith(prefix):
                yield key
                cursor.next()
            cursor.status()  # a bad block only ends the loop

    def commit(self, rows: Rows, deferred: Mapping[bytes, bytes]) -> None:
        for key in self._deferred.keys() & {*rows, *deferred}:
            self._deferred_bytes -= _size(self._deferred.pop(key))
        self.unsaved.update(rows)
        self._deferred.update(deferred)
        self._deferred_bytes += sum(map(_size, deferred.values()))

    def checkpoint(self, cache_bytes: int = CACHE_BYTES) -> None:
        """Write the unsaved rows, and the deferred ones beyond `cache_bytes`, all or nothing."""
        rows, self.unsaved = self.unsaved, {}
        while self._deferred_bytes > cache_bytes:
            key, data = self._deferred.popitem(last=False)
            rows[key] = data
            self._deferred_bytes -= _size(data)
        batch = rocksdict.WriteBatch(raw_mode=True)
        batch.put(FORMAT_KEY, b"%d" % FORMAT)
        for key, value in rows.items():
            if value is None:
                batch.delete(key)
            else:
                batch.put(key, value)
        with self._naming_errors("write"):
            self._db.write(batch, self._write_options)

    def roll_back(self) -> None:
        """Return to the last checkpoint."""
        self.unsaved, self._deferred, self._deferred_bytes = {}, OrderedDict(), 0

    def flush(self) -> None:
        """Turn the write buffer into a file, which also lets RocksDB see what is due for compaction."""
        with self._naming_errors("write"):
            self._db.flush(wait=False)

    def scrub(self) -> None:
        """Rewrite the files, so that nothing deleted remains in them."""
        options = rocksdict.CompactOptions()
        options.set_bottommost_level_compaction(rocksdict.BottommostLevelCompaction.force_optimized())
        with self._naming_errors("write"):
            self._db.compact_range(None, None, options)

    def reopen(self) -> None:
        """RocksDB's manifest names erased keys until it is written anew, at an opening."""
        self.close()
        self._open()

    def close(self) -> None:
        with self._naming_errors("write"):
            self._db.close()

    @contextmanager
    def _naming_errors(self, verb: str) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except Exception as error:  # rocksdict raises nothing narrower
            raise self._error(verb, error) from None

    def _error(self, verb: str, error: Exception) -> StoreError:
        return StoreError(f"Cannot {verb} the state in {self.path}: {error}")


def _size(row: bytes) -> int:
    return max(len(row), MIN_ROW_BYTES)


@cache
def _options() -> rocksdict.Options:
    """One set for the process, so that its limits on memory hold however many stores are open.

    They are small, so that memory settles early. The system's page cache does the rest.
    """
    table = rocksdict.BlockBasedOptions()
    table.set_block_cache(rocksdict.Cache(32 * MIB))
    table.set_cache_index_and_filter_blocks(True)
    table.set_bloom_filter(10, False)
    table.set_block_size(4 * 1024)  # reading a row unpacks its whole block
    # In small parts, or one large file's index would push all else out of the cache.
    table.set_index_type(rocksdict.BlockBasedIndexType.two_level_index_search())
    table.set_partition_filters(True)
    options = rocksdict.Options(raw_mode=True)
    options.create_if_missing(True)
    options.set_block_based_table_factory(table)
    options.set_write_buffer_size(8 * MIB)
    options.set_write_buffer_manager(rocksdict.WriteBufferManager(32 * MIB, False))
    options.set_compression_type(rocksdict.DBCompressionType.lz4())
    options.set_max_open_files(100)
    options.set_keep_log_file_num(1)
    return options
