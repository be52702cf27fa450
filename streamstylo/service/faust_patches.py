"""Three changes to Faust's consumer.

It passes on each fetch from a partition as one message, since Faust spends more on handing a message to an agent, or
to table recovery, than the engine spends on a post.

It drops nothing around a rebalance. As recovery ends, Faust resumes the input partitions and only then empties
the agents' queues, so whatever was fetched in between is lost. A fetch that began before a rebalance can also return
records from after it, which Faust throws away without going back for them.

And it reads a header whose name is not UTF-8. Kafka stores one, but aiokafka raises on it, at every start.
"""

import asyncio
import codecs
import logging
from contextvars import ContextVar
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from faust.transport.drivers import aiokafka as driver
from faust.types.tuples import ConsumerMessage
from msgspec import Struct

# Faust's classes would otherwise log their chatter under the name of the module that subclasses them.
FAUST_LOG = logging.getLogger("faust.subclass")

QUEUED_BATCHES = 4  # enough to keep the agent busy, and few to throw away at a rebalance
FETCH_WAIT_MS = 100  # Faust's 1,500 would hold up a partition that filled while a fetch for others was open

# aiokafka's compiled reader has no option for this, but asks the registry of codecs what "strict" means.
_in_fetch = ContextVar("in_fetch", default=False)
codecs.register_error(
    "strict", lambda error: (codecs.replace_errors if _in_fetch.get() else codecs.strict_errors)(error)
)


class Fetch(Struct):
    """What one fetch gave from one partition. It has no records if only the position moved."""

    topic: str
    partition: int
    records: list[ConsumerRecord[bytes, bytes]]
    end: int  # the position after it, which may lie past transaction markers
    follows: int | None  # the end of the batch before it, by which a reader can tell that one went missing
    generation: int


class BatchMessage(ConsumerMessage):
    fetch: Fetch


class BatchThread(driver.AIOKafkaConsumerThread):
    logger = FAUST_LOG
    _assignment: object = None

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        consumer = super()._create_worker_consumer(transport)
        consumer._fetch_max_wait_ms = FETCH_WAIT_MS
        consumer._isolation_level = "read_committed"
        return consumer

    async def _fetch_records(self, consumer: Any, active_partitions: Any, *limits: Any, **options: Any) -> Any:
        outside = _in_fetch.set(True)
        try:
            fetched = await super()._fetch_records(consumer, active_partitions, *limits, **options)
        finally:
            _in_fetch.reset(outside)
        assignment = consumer._subscription.subscription.assignment
        if assignment is not self._assignment:
            self._assignment = assignment
            self._positions: dict[TopicPartition, int] = {}
            self._ends: dict[TopicPartition, int] = {}
        batches = {}
        for partition in self.wanted(consumer, active_partitions, fetched):
            state, records = assignment.state_value(partition), fetched.get(partition, [])
            if not state.has_valid_position or (not records and state.position == self._positions.get(partition, 0)):
                continue
            follows = self._ends.get(partition)
            if follows and (records[0].offset if records else state.position) < follows:
                follows = None  # after a seek backwards
            self._positions[partition] = state.position
            if records:
                self._ends[partition] = state.position
            generation = consumer._coordinator.generation
            batches[partition] = [
                Fetch(partition.topic, partition.partition, records, state.position, follows, generation)
            ]
        return batches

    def wanted(self, consumer: Any, active_partitions: Any, fetched: Any) -> set[TopicPartition]:
        """The partitions whose batches are passed on."""
        return {TopicPartition(*partition) for partition in (*active_partitions, *fetched)} & consumer.assignment()


class BatchConsumer(driver.Consumer):
    logger = FAUST_LOG
    Thread = BatchThread

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.queues: list[asyncio.Queue[Any]] = []  # where batches wait; fetching pauses while they are full
        super().__init__(*arguments, **options)

    def _new_consumer_thread(self) -> BatchThread:
        return self.Thread(self, loop=self.loop, beacon=self.beacon)

    async def _getmany(self, active_partitions: Any, timeout: float) -> Any:
        while self.flow_active and sum(queue.qsize() for queue in self.queues) >= QUEUED_BATCHES:
            await asyncio.sleep(0.005)
        return await super()._getmany(active_partitions, timeout)

    def _to_message(self, tp: Any, record: Fetch) -> BatchMessage:
        message = BatchMessage(record.topic, record.partition, record.end - 1, 0, 0, None, None, None, None, tp=tp)
        message.fetch, message.generation_id = record, record.generation
        return message

    async def commit_now(self, offsets: dict[TopicPartition, int]) -> None:
        """Commit, or raise aiokafka's error. Faust's own commit hides a failure or crashes on it."""
        await self._thread.call_thread(self._thread._ensure_consumer().commit, offsets)

    async def rejoin(self) -> None:
        """Start a rebalance, and so a recovery."""

        async def request() -> None:
            self._thread._ensure_consumer()._coordinator.request_rejoin()

        await self._thread.call_thread(request)

    def verify_event_path(self, now: float, tp: Any) -> None:
        """Faust's watch for stalls assumes its own commits. /healthz does that job."""


class GatedThread(BatchThread):
    async def _fetch_records(self, consumer: Any, active_partitions: Any, *limits: Any, **options: Any) -> Any:
        self._began_with = consumer._subscription.subscription.assignment
        return await super()._fetch_records(consumer, active_partitions, *limits, **options)

    def wanted(self, consumer: Any, active_partitions: Any, fetched: Any) -> set[TopicPartition]:
        if consumer._subscription.subscription.assignment is self._began_with:
            return super().wanted(consumer, active_partitions, fetched)
        for partition, records in fetched.items():
            consumer.seek(partition, records[0].offset)
        return set()


class GatedConsumer(BatchConsumer):
    app: Any
    Thread = GatedThread

    async def _getmany(self, active_partitions: Any, timeout: float) -> Any:
        # A copy, since recovery empties Faust's own set during the fetch, and to aiokafka no partition means all.
        ready = self.app.ready_generation == self.app.consumer_generation_id
        allowed = {partition for partition in active_partitions if ready or self._is_changelog_tp(partition)}
        if not allowed:
            await self.sleep(0.05)
            return {}
        return await super()._getmany(allowed, timeout)
