"""Makes a worker's progress safe: changed accounts to the changelog, then to the local copy, and then the offsets."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError

from streamstylo.errors import UserError
from streamstylo.metrics import Metrics
from streamstylo.service.batching import Batch, BatchConsumer
from streamstylo.service.delivery import Outbox
from streamstylo.service.partition import Partition, PartitionView

# A checkpoint writes each changed account once, so under load they are spaced to take a tenth of the time.
SPACING = 9
SHORTEST_ROUND, LONGEST_ROUND = 1, 30  # seconds in which every partition has one
SLICE_ACCOUNTS = 250  # written to the changelog while posts wait
# Memory is bounded by what has gathered since the last one.
MAX_ACCOUNTS, MAX_BYTES = 16_000, 64 << 20


class Checkpoints:
    """The partitions that a worker holds, and how far their inputs have been processed and committed."""

    consumer: BatchConsumer
    producer: AIOKafkaProducer

    def __init__(self, changelog: str, lease_seconds: float, view: PartitionView, metrics: Metrics) -> None:
        self._changelog, self._lease_seconds, self._view, self._metrics = changelog, lease_seconds, view, metrics
        self.partitions: dict[int, Partition] = {}
        self.generation: int | None = None  # of the consumer group, while this worker may process
        self.read: dict[TopicPartition, int] = {}
        self.last_batch = 0.0
        self._committed: dict[TopicPartition, int] = {}
        self._unsaved_bytes: dict[TopicPartition, int] = {}
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Whatever may keep the engine busy takes a turn, or a write in flight would seem to have timed out."""
        async with self._lock:
            try:
                yield
            except BaseException:
                self.roll_back()  # or the next turn would store state whose alerts never left
                raise

    def accounts(self) -> int:
        return sum(partition.store.size for partition in self.partitions.values())

    def begin(self, batch: Batch) -> None:
        """Check that a batch follows the one before."""
        place = TopicPartition(batch.topic, batch.partition)
        start = batch.records[0].offset if batch.records else batch.end
        read = self.read.get(place)
        if batch.follows is not None and batch.follows > (read or 0):
            raise RuntimeError(f"Faust dropped records of {place.topic}[{place.partition}] before {batch.follows}")
        if read is None:
            self._committed[place] = start
        elif start > read:
            self._metrics.offset_jumps.inc()

    async def finish(self, batch: Batch) -> None:
        """Note that a batch is applied, and that Kafka has all it led to."""
        place = TopicPartition(batch.topic, batch.partition)
        self.read[place] = max(batch.end, self.read.get(place, 0))
        size = sum(record.serialized_value_size for record in batch.records)
        self._unsaved_bytes[place] = self._unsaved_bytes.get(place, 0) + size
        self.last_batch = time.monotonic()
        if self._fullness() > 1:
            await self.save_all()

    async def keep_saving(self) -> None:
        """One partition at a time, and a large one in slices, so that posts never wait long."""
        while True:
            round_began, numbers = time.monotonic(), self._numbers()
            for number in numbers:
                seconds = await self._send_ahead(number)
                async with self.turn():
                    began = time.monotonic()
                    await self._save(number)
                seconds += time.monotonic() - began
                await self._rest_while_busy(min(seconds * SPACING, LONGEST_ROUND / len(numbers)))
            await asyncio.sleep(round_began + SHORTEST_ROUND - time.monotonic())

    async def save_all(self) -> None:
        for number in self._numbers():
            await self._save(number)

    def roll_back(self) -> None:
        """Forget all since the last checkpoint, and take nothing more until the next recovery."""
        self.generation = None
        for partition in self.partitions.values():
            partition.roll_back()
        self.read, self._committed, self._unsaved_bytes = {}, {}, {}

    def _numbers(self) -> set[int]:
        """Of the partitions to save. Those without new records may still have accounts to expire."""
        return {place.partition for place in self._unsaved_bytes} | self.partitions.keys()

    def _fullness(self) -> float:
        changed = sum(len(partition.store.changed) for partition in self.partitions.values())
        return max(changed / MAX_ACCOUNTS, sum(self._unsaved_bytes.values()) / MAX_BYTES)

    async def _rest_while_busy(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            before = self.last_batch
            await asyncio.sleep(min(0.1, end - time.monotonic()))
            if (self.last_batch == before and not self._lock.locked()) or self._fullness() > 0.75:
                return

    async def _send_ahead(self, number: int) -> float:
        """Send most of a partition's changes, with pauses for posts. Return the seconds spent sending."""
        seconds, left = 0.0, math.inf
        while True:
            async with self.turn():
                partition, began = self.partitions.get(number), time.monotonic()
                # Under a backlog accounts change as fast as they are sent, and nobody waits for an answer.
                if not (self.read and partition and SLICE_ACCOUNTS < len(partition.store.unencoded) < left):
                    return seconds
                left = len(partition.store.unencoded) - SLICE_ACCOUNTS / 2
                with self._unless_replaced():
                    await self._send_state(number, partition, SLICE_ACCOUNTS)
            spent = time.monotonic() - began
            seconds += spent
            await self._rest_while_busy(spent)

    async def _save(self, number: int) -> None:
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
            if offsets:
                await self.consumer.commit_now(offsets)
                self._committed |= offsets
                for place in offsets:
                    del self._unsaved_bytes[place]
                self._metrics.observe_stage("checkpoint", time.monotonic() - began)

    async def _send_state(self, number: int, partition: Partition, most: float = math.inf) -> int:
        """Write changes to the changelog, and return its end."""
        outbox = Outbox()
        for key, value in partition.changelog_records(most):
            outbox.add(self._changelog, number, key, value)
        # Kafka takes a commit only from a current member, which then keeps its partitions for a session timeout.
        await self.consumer.commit_now(self._committed)
        try:
            ends = await asyncio.wait_for(outbox.deliver(self.producer), self._lease_seconds)
        except TimeoutError:
            # A write that arrived any later might land on top of the next owner's.
            raise UserError(
                f"Kafka did not take a write to {self._changelog} within {self._lease_seconds:g} s. Nothing is lost; "
                "start the worker again."
            ) from None
        return ends[self._changelog, number]

    @contextmanager
    def _unless_replaced(self) -> Iterator[None]:
        try:
            yield
        except (CommitFailedError, IllegalStateError):
            self.roll_back()  # the group went on without this worker, from its last checkpoint
