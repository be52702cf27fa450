"""What workers have in common: the label log, sightings, snapshots of the shared state, and their replies."""

import asyncio
import logging
import uuid
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError
from msgspec import Raw

from streamstylo.engine.engine import Engine
from streamstylo.engine.labels import encode_label
from streamstylo.engine.policy import admit
from streamstylo.errors import TooLarge, require_format
from streamstylo.migrations.labels import decode_label
from streamstylo.migrations.shared import upgrade_sightings, upgrade_snapshot
from streamstylo.results import Outcome, Raised
from streamstylo.service.connection import client_options
from streamstylo.service.messages import Claim, Owners, Receipt, Reply, decode_replies, encode_replies
from streamstylo.service.outbox import Outbox
from streamstylo.service.topics import Layout
from streamstylo.settings import Settings
from streamstylo.store.packing import pack, unpacker

log = logging.getLogger(__name__)

FORMAT = 2
ERASURE = b"erase:"  # a key of the label log, before an account's name
OVERLAP_MS = 60_000  # sightings from this long before a snapshot are read again, as workers' clocks differ
POLL_SECONDS = 0.01


class SharedStateSync:
    """Feeds the engine what all workers have written, and writes this worker's part."""

    def __init__(self, engine: Engine, layout: Layout, settings: Settings) -> None:
        self._engine, self._layout = engine, layout
        self._labels, self._sightings, self._snapshots, self._replies = (
            TopicPartition(layout[role].name, 0) for role in ("labels", "sightings", "snapshots", "replies")
        )
        options = {**client_options(settings), "auto_offset_reset": "earliest"}
        self._consumer = AIOKafkaConsumer(**options, isolation_level="read_committed")
        self._ends = AIOKafkaConsumer(**options)  # which also sees past a transaction that is still open
        self._name = uuid.uuid4().bytes
        self._unsent: list[tuple[str, Raw]] = []
        self._daily_counts: dict[int | str, Any] = {}
        self._granted: dict[str, bool | None] = {}  # by the id of an alert that waits for its claim to be read
        self.lookups: dict[str, dict[int, Owners]] = {}  # by the request that waits for them, and by partition
        self._since = 0  # the snapshot holds what happened before, in milliseconds
        self._read_to = self.labels_read = 0

    async def start(self) -> None:
        """Take up the latest snapshot, and the sightings since."""
        consumer = self._consumer
        await asyncio.gather(consumer.start(), self._ends.start())
        consumer.assign([self._snapshots])
        end = (await consumer.end_offsets([self._snapshots]))[self._snapshots]
        if end > (await consumer.beginning_offsets([self._snapshots]))[self._snapshots]:
            consumer.seek(self._snapshots, end - 1)
            record = await consumer.getone()
            self._engine.shared.restore(upgrade_snapshot(zlib.decompress(record.value))[0])
            self._since = record.timestamp - OVERLAP_MS
        consumer.assign([self._labels, self._sightings, self._replies])
        if first := (await consumer.offsets_for_times({self._sightings: self._since}))[self._sightings]:
            consumer.seek(self._sightings, first.offset)
        else:
            await consumer.seek_to_end(self._sightings)

    async def follow(self) -> None:
        while True:
            for partition, records in (await self._consumer.getmany(timeout_ms=250, max_records=200)).items():
                for record in records:
                    if partition == self._labels:
                        self._take_label(record)
                    elif partition == self._replies:
                        self._take_replies(decode_replies(record.value))
                    elif record.key != self._name:
                        self._engine.add_sightings(decode_sightings(record.value))
            self._read_to = await self._consumer.position(self._labels)
            await asyncio.sleep(0)

    async def catch_up(self) -> None:
        """Return when every label written before the call is in the engine's log."""
        end = None
        while end is None or self._read_to < end:
            with suppress(KafkaError):  # Kafka is away, which the worker reports elsewhere
                end = (await self._ends.end_offsets([self._labels]))[self._labels] if end is None else end
            await asyncio.sleep(POLL_SECONDS if end is not None else 1)

    def share(self, outcome: Outcome, transaction: Outbox) -> None:
        self._unsent += outcome.sightings
        for label in outcome.labels:
            transaction.add(self._labels.topic, 0, *encode_label(label))
        for account in outcome.erased:  # a tombstone, so that compaction takes the name out of the log in the end
            transaction.add(self._labels.topic, 0, ERASURE + account.encode(), None)

    async def apply_caps(self, outcome: Outcome, now: float | None, producer: AIOKafkaProducer) -> None:
        """Hold back the alerts that would pass a daily cap, counting those of all workers."""
        capped = [alert for alert in outcome.alerts if self._cap(alert.detector) is not None]
        if not capped:
            return
        self._granted, outbox = dict.fromkeys(alert.id for alert in capped), Outbox(self._layout)
        self.reply([Claim(alert.detector, alert.id, now) for alert in capped], outbox)
        await outbox.deliver(producer)
        while None in self._granted.values():
            await asyncio.sleep(POLL_SECONDS)
        outcome.suppressed += [(alert.detector, "capped") for alert in capped if not self._granted[alert.id]]
        outcome.alerts = [alert for alert in outcome.alerts if self._granted.get(alert.id, True)]
        outcome.notices = [n for n in outcome.notices if type(n) is not Raised or self._granted.get(n.alert.id, True)]

    def reply(self, replies: Sequence[Reply], outbox: Outbox) -> None:
        """A reply that fits no message becomes a refusal, so that nobody waits for it."""
        for reply in outbox.add_list(self._replies, None, replies, encode_replies):
            assert not isinstance(reply, Claim)
            refusal = Receipt(reply.request, "rejected", f"the answer is too large for {self._replies.topic}")
            outbox.add(self._replies.topic, 0, None, encode_replies([refusal]))

    def share_sightings(self, outbox: Outbox) -> None:
        if left := outbox.add_list(self._sightings, self._name, self._unsent, encode_sightings):
            log.warning("A sighting of %s is too large for %s, and is not shared", left[0][0], self._sightings.topic)
        self._unsent = []

    async def share_snapshot(self, outbox: Outbox) -> None:
        data = await asyncio.to_thread(zlib.compress, self._engine.shared.snapshot(), 1)
        try:
            outbox.add(self._snapshots.topic, 0, b"engine", data)
        except TooLarge as error:
            log.warning("New workers get an older snapshot of the platform's statistics, as %s", error)

    async def stop(self) -> None:
        await asyncio.gather(self._consumer.stop(), self._ends.stop())

    def _cap(self, detector: str) -> int | None:
        return self._engine.models.settings.detector(detector).daily_cap

    def _take_label(self, record: Any) -> None:
        self.labels_read += 1
        if not record.key.startswith(ERASURE):
            self._engine.labels.add(decode_label(record.key, record.value, record.timestamp / 1000))
        elif record.timestamp >= self._since:
            self._engine.forget(record.key.removeprefix(ERASURE).decode())

    def _take_replies(self, replies: list[Reply]) -> None:
        for reply in replies:
            if isinstance(reply, Owners) and reply.request in self.lookups:
                self.lookups[reply.request][reply.partition] = reply
            elif isinstance(reply, Claim):
                cap = self._cap(reply.detector)  # which may have been lifted since the claim
                granted = cap is None or admit(self._daily_counts, reply.detector, reply.alert, reply.time, cap)
                if reply.alert in self._granted:
                    self._granted[reply.alert] = granted


def encode_sightings(sightings: Sequence[tuple[str, Raw]]) -> bytes:
    return bytes([FORMAT]) + pack(sightings)


def decode_sightings(data: bytes) -> list[tuple[str, Raw]]:
    if data.startswith(b"{"):
        return upgrade_sightings(data)
    require_format("A record of sightings", data[0], FORMAT)
    return unpacker(list[tuple[str, Raw]])(data[1:])
