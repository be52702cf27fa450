"""Sends records and returns only when Kafka has them.

Faust's own `send` and table writes only queue a record. A refusal is merely logged, and the flush before a
commit gives up on a slow broker, so offsets would be committed for output that never arrived.
"""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from aiokafka import AIOKafkaProducer
from aiokafka.errors import InvalidProducerIdMapping, InvalidTxnState, KafkaError, KafkaTimeoutError, ProducerFenced

from streamstylo.errors import TooLarge, UserError
from streamstylo.service.limits import BATCH_BYTES, BATCH_FRAME, USUAL_MESSAGE_BYTES
from streamstylo.service.messages import Headers
from streamstylo.service.topics import Layout

log = logging.getLogger(__name__)

T = TypeVar("T")
Place = tuple[str, int]  # topic and partition

# A producer joins all that waits into one request, of any size, so the outboxes that share one take turns.
_turns: WeakKeyDictionary[AIOKafkaProducer, asyncio.Lock] = WeakKeyDictionary()


class Record(NamedTuple):
    key: bytes | None
    value: bytes | None
    headers: Headers
    size: int


class Outbox:
    def __init__(self, layout: Layout) -> None:
        self._topics = {topic.name: topic for topic in layout.values()}
        self._request_bytes = min(BATCH_BYTES, *(topic.room for topic in layout.values()))
        self._records: defaultdict[Place, deque[Record]] = defaultdict(deque)

    def __bool__(self) -> bool:
        return bool(self._records)

    def topics(self) -> set[str]:
        return {topic for topic, _ in self._records}

    def add(self, topic: str, partition: int, key: bytes | None, value: bytes | None, headers: Headers = ()) -> None:
        """Raises `TooLarge`, and adds nothing, if the topic would refuse the record."""
        size = self._topics[topic].measure(key, value, headers)
        self._records[topic, partition].append(Record(key, value, headers, size))

    def add_list(
        self,
        place: Place,
        key: bytes | None,
        items: Sequence[T],
        encode: Callable[[Sequence[T]], bytes],
        headers: Headers = (),
    ) -> list[T]:
        """Add the items in as many records as it takes. Gives those that are too large even alone."""
        try:
            if items:
                self.add(*place, key, encode(items), headers)
        except TooLarge:
            if len(items) == 1:
                return list(items)
            halves = items[: len(items) // 2], items[len(items) // 2 :]
            return [item for half in halves for item in self.add_list(place, key, half, encode, headers)]
        return []

    async def deliver(self, producer: AIOKafkaProducer) -> dict[Place, int]:
        """Gives the offset after the last record in each place. Keeps trying while Kafka is away."""
        waiting, self._records = self._records, defaultdict(deque)
        ends: dict[Place, int] = {}
        # One request at a time: if a later batch could pass a failed one, readers would take the earlier for a repeat.
        while batches := self._next_request(waiting):
            async with _turns.setdefault(producer, asyncio.Lock()):
                sent = await asyncio.gather(*(_deliver(producer, *batch) for batch in batches.items()))
            ends.update(zip(batches, sent, strict=True))
        return ends

    def _next_request(self, waiting: dict[Place, deque[Record]]) -> dict[Place, list[Record]]:
        """Take what fits one request. A large record goes alone."""
        batches: defaultdict[Place, list[Record]] = defaultdict(list)
        room = self._request_bytes
        for place, records in waiting.items():
            room -= BATCH_FRAME * bool(records)
            while records and (records[0].size <= room or not batches):
                room -= records[0].size
                batches[place].append(records.popleft())
        return batches


async def _deliver(producer: AIOKafkaProducer, place: Place, records: list[Record]) -> int:
    topic, partition = place
    warned = False
    while True:
        batch = producer.create_batch()
        for key, value, headers, _ in records:
            batch.append(timestamp=None, key=key, value=value, headers=list(headers))
        assert batch.record_count() == len(records)
        try:
            return (await (await producer.send_batch(batch, topic, partition=partition))).offset + len(records)
        except (ProducerFenced, InvalidTxnState, InvalidProducerIdMapping):
            raise  # the transaction is over, which is no refusal
        except KafkaError as error:
            if type(error) is KafkaError and isinstance(error.__cause__, InvalidTxnState | InvalidProducerIdMapping):
                raise
            if not (error.retriable or isinstance(error, KafkaTimeoutError)):
                raise UserError(
                    f"Kafka refused a write to {topic}: {error}. Nothing is lost: mend that and restart."
                ) from None
            if not warned:
                large = ". If the cluster closes large requests, set kafka.max_request_bytes"
                hint = large * (records[0].size > USUAL_MESSAGE_BYTES)
                log.warning("Cannot write to %s yet (%s); trying again%s", topic, type(error).__name__, hint)
            warned = True
            await asyncio.sleep(0.5)
