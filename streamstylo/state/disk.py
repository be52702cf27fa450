"""Accounts in RocksDB. Changes stay in memory until `write` stores them all at once."""

import math
import struct
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import rocksdict

from streamstylo.engine.account import Account
from streamstylo.errors import require_format

FORMAT = 1
MIB = 1 << 20

# The first byte of a key says what it holds. Owners and idle times are indexes, derived from the accounts.
ACCOUNT, OWNER, IDLE, NOTE = b"a", b"o", b"i", b"n"
IDLE_AT_ONCE = 1000

_time = struct.Struct(">d")  # sorts as bytes, for times from 0


class DiskStore:
    """The engine's `Store`, with notes: whatever else its driver must store in the same atomic write.

    With `durable=False` a crash may lose the latest writes, though never a part of one.
    """

    def __init__(self, path: Path, *, durable: bool = True) -> None:
        self._db: Any = rocksdict.Rdict(str(path), _options())
        self._db.set_options({"periodic_compaction_seconds": "86400"})  # deleted text leaves the files too
        self._write_options = rocksdict.WriteOptions()
        self._write_options.disable_wal = not durable  # type: ignore[method-assign, assignment]
        require_format(f"The state in {path}", int(self.note(b"format") or FORMAT), FORMAT)
        self.size = int(self.note(b"size") or 0)  # accounts written
        self._nothing_idle_before = 0.0
        self._let_go()

    def discard(self) -> None:
        """Forget the changes since the last write."""
        if self.changed:
            self._nothing_idle_before = 0.0
        self._let_go()

    def _let_go(self) -> None:
        self._accounts: dict[str, Account | None] = {}
        self._written_times: dict[str, float | None] = {}  # of the loaded accounts that are on disk
        self._owners: dict[int, str | None] = {}
        self.changed: dict[str, bytes | None] = {}  # each one's stored form, unless it is also in `unencoded`
        self.unencoded: set[str] = set()

    def load(self, name: str) -> Account | None:
        try:
            return self._accounts[name]
        except KeyError:
            data = self._db.get(ACCOUNT + name.encode())
        account = self._accounts[name] = Account.from_bytes(data) if data else None
        if account:
            self._written_times[name] = account.last_seen
        return account

    def save(self, account: Account) -> None:
        self.load(account.name)
        self._change(account.name, account)

    def erase(self, name: str) -> None:
        self.replace(name, None)

    def replace(self, name: str, account: Account | None) -> None:
        """Put in an account from elsewhere, and bring the owner index into line with it."""
        old = self.load(name)
        old_keys, keys = set(old.post_keys() if old else ()), set(account.post_keys() if account else ())
        self._owners.update({key: None for key in old_keys - keys if self.owner_of(key) == name})
        self._owners.update(dict.fromkeys(keys - old_keys, name))
        self._change(name, account)

    def take_over(self, name: str, data: bytes | None) -> None:
        """`replace` an account by its stored form."""
        self.replace(name, Account.from_bytes(data) if data else None)
        self.changed[name] = data
        self.unencoded.remove(name)

    def idle_since(self, time: float) -> list[str]:
        if time <= self._nothing_idle_before:
            return []
        names: list[str] = []
        start, self._nothing_idle_before = self._nothing_idle_before, math.inf
        for key, _ in self._rows(IDLE, _time.pack(start)):
            (seen,), name = _time.unpack_from(key), key[_time.size :].decode()
            if name in self.changed:
                continue  # its row is about to be replaced
            self._nothing_idle_before = min(self._nothing_idle_before, seen)
            if seen >= time or len(names) == IDLE_AT_ONCE:
                break
            names.append(name)
        return names

    def owner_of(self, key: int) -> str | None:
        if key in self._owners:
            return self._owners[key]
        name = self._db.get(OWNER + key.to_bytes(8))
        return None if name is None else name.decode()

    def index(self, key: int, name: str) -> None:
        self._owners[key] = name

    def unindex(self, key: int) -> None:
        self._owners[key] = None

    def note(self, key: bytes) -> bytes | None:
        return self._db.get(NOTE + key)

    def notes(self, prefix: bytes) -> Iterator[tuple[bytes, bytes]]:
        """The notes whose keys start with `prefix`, in order, with the rest of each key."""
        return self._rows(NOTE + prefix)

    def encode_changes(self, most: float = math.inf) -> dict[str, bytes | None]:
        """The stored form of accounts that changed since they were last given here; None for an erased one."""
        names = [self.unencoded.pop() for _ in range(int(min(most, len(self.unencoded))))]
        changes = {name: account.to_bytes() if (account := self._accounts[name]) else None for name in names}
        self.changed |= changes
        return changes

    def write(self, notes: Mapping[bytes, bytes | None]) -> None:
        """Store the changes and the notes, all or nothing, and let go of the loaded accounts."""
        self.encode_changes()
        rows = {NOTE + key: value for key, value in notes.items()}
        for name, data in self.changed.items():
            rows[ACCOUNT + name.encode()] = data
            self.size += (data is not None) - (name in self._written_times)
            if (written := self._written_times.get(name)) is not None:
                rows[_idle_key(written, name)] = None
            if (account := self._accounts[name]) and account.last_seen is not None:
                rows[_idle_key(account.last_seen, name)] = b""
                self._nothing_idle_before = min(self._nothing_idle_before, max(0.0, account.last_seen))
        for post, owner in self._owners.items():
            rows[OWNER + post.to_bytes(8)] = None if owner is None else owner.encode()
        rows[NOTE + b"size"], rows[NOTE + b"format"] = b"%d" % self.size, b"%d" % FORMAT

        batch = rocksdict.WriteBatch(raw_mode=True)
        for key, value in rows.items():
            if value is None:
                batch.delete(key)
            else:
                batch.put(key, value)
        self._db.write(batch, self._write_options)
        self._let_go()

    def flush(self) -> None:
        """Turn the write buffer into a file, which also lets RocksDB see what is due for compaction."""
        self._db.flush(wait=False)

    def scrub(self) -> None:
        """Rewrite the files, so that nothing deleted remains in them."""
        options = rocksdict.CompactOptions()
        options.set_bottommost_level_compaction(rocksdict.BottommostLevelCompaction.force_optimized())
        self._db.compact_range(None, None, options)

    def close(self) -> None:
        self._db.close()

    def _change(self, name: str, account: Account | None) -> None:
        self._accounts[name], self.changed[name] = account, None
        self.unencoded.add(name)

    def _rows(self, prefix: bytes, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        for key, value in self._db.items(from_key=prefix + start):
            if not key.startswith(prefix):
                return
            yield key[len(prefix) :], value


def _idle_key(time: float, name: str) -> bytes:
    return IDLE + _time.pack(max(0.0, time)) + name.encode()


@cache
def _options() -> rocksdict.Options:
    """One set for the process, so that its limits on memory hold however many stores are open.

    They are small, so that memory settles early. The system's page cache does the rest.
    """
    table = rocksdict.BlockBasedOptions()
    table.set_block_cache(rocksdict.Cache(16 * MIB))
    table.set_cache_index_and_filter_blocks(True)
    table.set_bloom_filter(10, False)
    table.set_block_size(16 * 1024)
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
