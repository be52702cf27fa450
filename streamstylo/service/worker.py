"""Applies batches and makes them safe, in the order that loses nothing: alerts, then state, then offsets."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import msgspec
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError

from streamstylo.engine.engine import Engine
from streamstylo.errors import UserError
from streamstylo.metrics import Metrics
from streamstylo.results import Alert
from streamstylo.service.batching import Batch, BatchConsumer
from streamstylo.service.delivery import Outbox
from streamstylo.service.partition import Partition, PartitionView
from streamstylo.service.routing import Headers, home
from streamstylo.service.scoring import Scorer
from streamstylo.service.sharing import Commons
from streamstylo.service.sorting import Sorter, Work, post_of
from streamstylo.service.topics import Layout
from streamstylo.settings import Settings
from streamstylo.sources.decoder import Decoder

# A checkpoint writes each changed account once, so under load they are spaced to take a tenth of the time.
CHECKPOINT_SPACING = 9
SHORTEST_ROUND, LONGEST_ROUND = 1, 30  # seconds in which every partition has one
SLICE_ACCOUNTS = 250  # written to the changelog while posts wait
SIGHTINGS_SECONDS, SNAPSHOT_SECONDS, FLUSH_SECONDS = 0.25, 60, 900
# Memory is bounded by what has gathered since the last one.
MOST_ACCOUNTS, MOST_BYTES = 20_000, 64 << 20


class Worker:
    consumer: BatchConsumer
    producer: AIOKafkaProducer

    def __init__(
        self,
        settings: Settings,
        layout: Layout,
        engine: Engine,
        view: PartitionView,
        commons: Commons,
        metrics: Metrics,
    ) -> None:
        self._layout, self._view, self._commons, self._metrics = layout, view, commons, metrics
        self._lease_seconds = settings.kafka.session_timeout_seconds
        self._outbox = Outbox()
        self._sorter = Sorter(layout, Decoder(settings), self._outbox, metrics)
        self._scorer = Scorer(engine, view, self._sorter.reject)
        # Whatever may keep the engine busy takes this, or a write in flight would seem to have timed out.
        self.lock = asyncio.Lock()
        self.partitions: dict[int, Partition] = {}
        self.generation: int | None = None  # of the consumer group, while this worker may process
        self.read: dict[TopicPartition, int] = {}  # how far each input has been processed
        self._committed: dict[TopicPartition, int] = {}
        self._unsaved_bytes: dict[TopicPartition, int] = {}
        self._last_batch = 0.0
        self._last_snapshot = self._last_flush = time.monotonic()

    async def take(self, batch: Batch) -> None:
        async with self._turn():
            if batch.generation != self.generation:
                return  # it will be fetched again
            place = TopicPartition(batch.topic, batch.partition)
            self._check_continuity(batch, place)
            partition = self.partitions[batch.partition] if self._sorter.is_local(batch) else None
            named, unnamed = self._sorter.sort(batch, partition)
            if partition:
                await self._apply(partition, named)
                await self._apply(partition, _owned(unnamed, partition))
            await self._outbox.deliver(self.producer)
            self.read[place] = max(batch.end, self.read.get(place, 0))
            size = sum(record.serialized_value_size for record in batch.records)
            self._unsaved_bytes[place] = self._unsaved_bytes.get(place, 0) + size
            self._last_batch = time.monotonic()
            if self._fullness() > 1:
                await self._checkpoint_all()

    async def keep_checkpointing(self) -> None:
        """One partition at a time, and a large one in slices, so that posts never wait long."""
        while True:
            round_began, numbers = time.monotonic(), self._numbers()
            for number in numbers:
                seconds = await self._send_ahead(number)
                async with self._turn():
                    began = time.monotonic()
                    await self._checkpoint(number)
                seconds += time.monotonic() - began
                await self._rest_while_busy(min(seconds * CHECKPOINT_SPACING, LONGEST_ROUND / len(numbers)))
            await asyncio.sleep(round_began + SHORTEST_ROUND - time.monotonic())

    async def keep_sharing(self) -> None:
        while True:
            await asyncio.sleep(SIGHTINGS_SECONDS)
            async with self._turn():
                self._commons.share_sightings(self._outbox)
                await self._outbox.deliver(self.producer)
                if time.monotonic() > self._last_snapshot + SNAPSHOT_SECONDS:
                    await self._snapshot()
                if time.monotonic() > self._last_flush + FLUSH_SECONDS:
                    self._last_flush = time.monotonic()
                    for partition in self.partitions.values():
                        partition.store.flush()

    async def pause(self, *, leaving: bool = False) -> None:
        """Finish the batch in hand and make all safe, before the partitions may go to another worker."""
        self.generation = None
        async with self._turn():
            await self._checkpoint_all()
            self._roll_back()
            if leaving:
                await self._snapshot()

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        async with self.lock:
            try:
                yield
            except BaseException:
                self._roll_back()  # or the next turn would store state whose alerts never left
                raise

    def _check_continuity(self, batch: Batch, place: TopicPartition) -> None:
        start = batch.records[0].offset if batch.records else batch.end
        read = self.read.get(place)
        if batch.follows is not None and batch.follows > (read or 0):
            raise RuntimeError(f"Faust dropped records of {place.topic}[{place.partition}] before {batch.follows}")
        if read is None:
            self._committed[place] = start
        elif start > read:
            self._metrics.offset_jumps.inc()

    async def _apply(self, partition: Partition, work: Work) -> None:
        if not work.events:
            return
        alerts = self._layout["alerts"]
        for outcome in self._scorer.score(partition, work):
            for alert in outcome.alerts:
                key, value = alert.account.encode(), msgspec.json.encode(alert)
                self._outbox.add(alerts.name, home(alert.account, alerts.partitions), key, value, _cloud_event(alert))
            await self._commons.share(outcome, self._outbox)
            self._metrics.observe(outcome)
        now = time.time()
        self._metrics.observe_delays([now - when for when in work.times])

    async def _rest_while_busy(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            before = self._last_batch
            await asyncio.sleep(min(0.1, end - time.monotonic()))
            if (self._last_batch == before and not self.lock.locked()) or self._fullness() > 0.75:
                return

    def _fullness(self) -> float:
        changed = sum(len(partition.store.changed) for partition in self.partitions.values())
        return max(changed / MOST_ACCOUNTS, sum(self._unsaved_bytes.values()) / MOST_BYTES)

    def _numbers(self) -> set[int]:
        """Of the partitions to checkpoint. Those without new records may still have accounts to expire."""
        return {place.partition for place in self._unsaved_bytes} | self.partitions.keys()

    async def _checkpoint_all(self) -> None:
        for number in self._numbers():
            await self._checkpoint(number)

    async def _send_ahead(self, number: int) -> float:
        """Send most of a partition's changes, with pauses for posts. Return the seconds spent sending."""
        seconds, left = 0.0, math.inf
        while True:
            async with self._turn():
                partition, began = self.partitions.get(number), time.monotonic()
                # Under a backlog accounts change as fast as they are sent, and nobody waits for an answer.
                if not (self.read and partition and SLICE_ACCOUNTS < len(partition.store.unencoded) < left):
                    return seconds
                left = len(partition.store.unencoded) - SLICE_ACCOUNTS / 2
                with self._unless_replaced():
                    await self._send_state(number, partition, SLICE_ACCOUNTS)
            seconds += (spent := time.monotonic() - began)
            await self._rest_while_busy(spent)

    @contextmanager
    def _unless_replaced(self) -> Iterator[None]:
        try:
            yield
        except (CommitFailedError, IllegalStateError):
            self._roll_back()  # the group went on without this worker, from its last checkpoint

    async def _checkpoint(self, number: int) -> None:
        if not self.read:
            return  # nothing has been taken since the last recovery
        began = time.monotonic()
        offsets = {place: self.read[place] for place in self._unsaved_bytes if place.partition == number}
        with self._unless_replaced():
            if partition := self.partitions.get(number):
                partition.expire(self._view.idle_before)
                if partition.has_changed():
                    partition.write(await self._send_state(number, partition))
                elif offsets:
                    partition.roll_back()  # lets go of the accounts that were only read
                self._scorer.checkpointed(partition)
            if offsets:
                await self.consumer.commit_now(offsets)
                self._committed |= offsets
                for place in offsets:
                    del self._unsaved_bytes[place]
                self._metrics.observe_stage("checkpoint", time.monotonic() - began)

    async def _send_state(self, number: int, partition: Partition, most: float = math.inf) -> int:
        """Write changes to the changelog, and return its end."""
        changelog = self._layout["accounts"].name
        records = partition.changelog_records(most)
        await self._renew_lease()
        for key, value in records:
            self._outbox.add(changelog, number, key, value)
        try:
            ends = await asyncio.wait_for(self._outbox.deliver(self.producer), self._lease_seconds)
        except TimeoutError:
            # A write that arrived any later might land on top of the next owner's.
            raise UserError(
                f"Kafka did not take a write to {changelog} within {self._lease_seconds:g} s. Nothing is lost; "
                "start the worker again."
            ) from None
        return ends[changelog, number]

    async def _renew_lease(self) -> None:
        """Kafka takes a commit only from a current member, which then keeps its partitions for a session timeout."""
        await self.consumer.commit_now(self._committed)

    async def _snapshot(self) -> None:
        if self._last_batch > self._last_snapshot:  # an idle worker's would replace a better one
            self._commons.share_sightings(self._outbox)
            self._commons.share_snapshot(self._outbox)
            await self._outbox.deliver(self.producer)
        self._last_snapshot = time.monotonic()

    def _roll_back(self) -> None:
        """Forget all since the last checkpoint, and take nothing more until the next recovery."""
        self.generation = None
        for partition in self.partitions.values():
            partition.roll_back()
            self._scorer.checkpointed(partition)
        self.read, self._committed, self._unsaved_bytes = {}, {}, {}


def _owned(work: Work, partition: Partition) -> Work:
    """Of the events that went to every partition, those about a post of this one."""
    owned = Work(work.source, work.offset)
    for event, when, record in zip(work.events, work.times, work.records, strict=True):
        if partition.store.owner_of(post_of(event)) is not None:
            owned.add(event, when, record)
    return owned


def _cloud_event(alert: Alert) -> Headers:
    """CloudEvents' binary mode, which a reader of plain JSON need not know about."""
    return [
        ("ce_specversion", b"1.0"),
        ("ce_id", alert.id.encode()),
        ("ce_source", b"streamstylo"),
        ("ce_type", b"streamstylo.alert.v%d" % alert.schema),
        ("content-type", b"application/json"),
    ]
