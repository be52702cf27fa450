"""One partition of accounts: its changelog, which a Kafka transaction writes, and a local copy of that."""

import asyncio
import logging
import shutil
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, TransactionalIdAuthorizationFailed
from msgspec import Struct

from streamstylo.engine.accounts import TOTALS, Totals
from streamstylo.errors import UserError
from streamstylo.events import DAY
from streamstylo.migrations.accounts import migrate_accounts
from streamstylo.service.connection import producer_options, transaction_timeout_ms
from streamstylo.service.faust_patches import Fetch
from streamstylo.service.outbox import Outbox
from streamstylo.service.topics import Layout, Topic
from streamstylo.settings import Settings
from streamstylo.store.rocks import CACHE_BYTES, RocksStore, StoreError
from streamstylo.store.transaction import Transaction
from streamstylo.versioned import decode_versioned

log = logging.getLogger(__name__)

FORMAT = 2
PROGRESS, V1_ACCOUNTS = b"progress", b"account:"  # keys in the changelog, beside the engine's
OFFSET, WRITTEN = b"noffset", b"nwritten"  # of the local copy only


class Progress(Struct):
    """Stored with the rows, so that an event which is read again is skipped."""

    marks: dict[str, int] = {}  # for each source of events, the sequence number of the last one applied here
    # Format 1 could store an account ahead of those. By source and account, the last offset that it has seen.
    ahead: dict[str, dict[str, int]] = {}
    version: int = FORMAT


class Partition:
    def __init__(self, number: int, folder: Path, layout: Layout, settings: Settings) -> None:
        self.number, self._layout, self._settings = number, layout, settings
        self._changelog = layout["accounts"].name
        self.producer: AIOKafkaProducer | None = None  # None while another worker may be writing
        self.last_batch = 0.0
        self.store = _open_copy(folder, _trusted_seconds(layout["accounts"]))
        self.offset = int(self.store.get(OFFSET) or 0)  # of the first changelog record that the copy lacks
        self.roll_back()

    async def fence(self) -> None:
        """Take the partition's transactional id. Kafka then refuses every write by an earlier owner."""
        await self.release()
        timeout_ms = transaction_timeout_ms(self._settings)
        options = {"transactional_id": f"{self._changelog}.{self.number}", "transaction_timeout_ms": timeout_ms}
        while not self.producer:
            producer = AIOKafkaProducer(**producer_options(self._settings), **options)
            try:
                await producer.start()
                self.producer = producer
            except KafkaError as error:
                await producer.client.close()
                if isinstance(error, TransactionalIdAuthorizationFailed):
                    raise UserError(f"Kafka refused the transactional id {options['transactional_id']}.") from None
                if not error.retriable:
                    raise
                await asyncio.sleep(0.5)

    async def release(self) -> None:
        if producer := self.producer:
            self.producer = None
            await producer.client.close()  # first, as `stop` would wait for a lost broker
            producer._sender.sender_task.cancel()

    def roll_back(self) -> None:
        """Return to the last commit."""
        self.store.roll_back()
        self.outbox = Outbox(self._layout)  # of the open transaction
        self.progress = decode_progress(self.store.get(PROGRESS))

    def totals(self) -> Totals:
        return Transaction(self.store).get(TOTALS, Totals) or Totals()

    async def commit(self, share: int) -> None:
        """Write the changed rows, the progress and the outbox at once. `share` partitions divide the cache."""
        if (progress := msgspec.json.encode(self.progress)) != self.store.get(PROGRESS):
            self.store.commit({PROGRESS: progress}, {})
        if not self.producer or not (self.store.unsaved or self.outbox):
            return
        for key, value in self.store.unsaved.items():
            self.outbox.add(self._changelog, self.number, key, value)
        await self.producer.begin_transaction()
        ends = await self.outbox.deliver(self.producer)
        await self.producer.commit_transaction()
        self._save_copy(ends.get((self._changelog, self.number), self.offset), CACHE_BYTES // share)

    def recover(self, fetch: Fetch) -> None:
        if fetch.end > self.offset:
            rows = {record.key: record.value for record in fetch.records if record.key and record.offset >= self.offset}
            self.store.commit(rows, {})
            self.progress = decode_progress(self.store.get(PROGRESS))
            self._save_copy(fetch.end, CACHE_BYTES)

    def migrate(self, committed: Mapping[str, int]) -> Iterator[None]:
        """Convert accounts of format 1, pausing for a commit after each chunk. `committed` has each source's offset."""
        for accounts in migrate_accounts(self.store, V1_ACCOUNTS, self._settings):
            for old in accounts:
                for source, offset in old.offsets.items():
                    if source in committed and offset >= committed[source]:
                        self.progress.ahead.setdefault(source, {})[old.name] = offset
            yield

    def close(self, *, destroy: bool = False) -> None:
        if not destroy and not self.store.unsaved:
            self.store.checkpoint(cache_bytes=0)
        self.store.close()
        if destroy:
            shutil.rmtree(self.store.path)

    def _save_copy(self, offset: int, cache_bytes: int) -> None:
        self.store.commit({OFFSET: b"%d" % offset, WRITTEN: b"%d" % time.time()}, {})
        self.store.checkpoint(cache_bytes)
        self.offset = offset


def decode_progress(data: bytes | None) -> Progress:
    saved = decode_versioned("A partition's progress", data, Progress, FORMAT) if data else Progress()
    return Progress(saved.marks, saved.ahead)


def _trusted_seconds(changelog: Topic) -> float:
    """An older copy may have missed an erasure whose tombstone Kafka has since dropped, by default after a day."""
    return float(changelog.config.get("delete.retention.ms", DAY * 1000)) / 1000 / 2


def _open_copy(folder: Path, trusted_seconds: float) -> RocksStore:
    """The copy only saves time, so one that is damaged or stale is made anew from Kafka."""
    try:
        store = RocksStore(folder, durable=False)
        if time.time() - float(store.get(WRITTEN) or time.time()) <= trusted_seconds:
            return store
        store.close()
    except StoreError as error:
        log.warning("%s. Recovering it from Kafka", error)
    shutil.rmtree(folder)
    return RocksStore(folder, durable=False)
