"""Makes a worker's progress safe: a transaction for each partition, and then the group's offsets."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiokafka import TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError, KafkaError

from streamstylo.metrics.collection import Metrics
from streamstylo.service.faust_patches import Fetch, GatedConsumer
from streamstylo.service.partition import Partition

log = logging.getLogger(__name__)


class Checkpoints:
    """The partitions that a worker holds, and how far their inputs have been processed."""

    consumer: GatedConsumer

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self.partitions: dict[int, Partition] = {}
        self.generation: int | None = None  # of the consumer group, while this worker may process
        self.read: dict[TopicPartition, int] = {}
        self._uncommitted: set[TopicPartition] = set()
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Batches and checkpoints take turns, so that a checkpoint holds whole batches only."""
        async with self._lock:
            try:
                yield
            except BaseException:
                self.roll_back()  # or the next turn would store state whose alerts never left
                raise

    def begin(self, fetch: Fetch) -> None:
        """Check that a fetch follows the one before."""
        place = TopicPartition(fetch.topic, fetch.partition)
        read = self.read.get(place)
        if fetch.follows is not None and fetch.follows > (read or 0):
            raise RuntimeError(f"Faust dropped records of {place.topic}[{place.partition}] before {fetch.follows}")
        if read is not None and (fetch.records[0].offset if fetch.records else fetch.end) > read:
            self._metrics.offset_jumps.inc()

    def finish(self, fetch: Fetch) -> None:
        """Note that a fetch is applied. All that it led to must be in Kafka before `save`."""
        place = TopicPartition(fetch.topic, fetch.partition)
        self.read[place] = max(fetch.end, self.read.get(place, 0))
        self._uncommitted.add(place)

    async def save(self) -> bool:
        """Return False if the worker turns out to have been replaced. It then joins the group again."""
        began, commits = time.monotonic(), [part.commit(len(self.partitions)) for part in self.partitions.values()]
        errors = [error for error in await asyncio.gather(*commits, return_exceptions=True) if error]
        if fatal := next((error for error in errors if not isinstance(error, KafkaError)), None):
            raise fatal
        if errors:
            log.warning("Kafka ended a transaction (%s); recovering from the last one", type(errors[0]).__name__)
            self.roll_back()
            await asyncio.gather(*(partition.release() for partition in self.partitions.values()))
            await self.consumer.rejoin()
        elif offsets := {place: self.read[place] for place in self._uncommitted}:
            # The offsets only save the next owner some reading: each partition's progress says what to skip.
            with suppress(CommitFailedError, IllegalStateError):
                await self.consumer.commit_now(offsets)
            self._uncommitted = set()
            self._metrics.observe_stage("checkpoint", time.monotonic() - began)
        return not errors

    def stop(self) -> None:
        """Take nothing more until the next recovery."""
        self.generation, self.read, self._uncommitted = None, {}, set()

    def roll_back(self) -> None:
        self.stop()
        for partition in self.partitions.values():
            partition.roll_back()
