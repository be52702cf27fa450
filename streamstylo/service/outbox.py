"""Sends records and returns only when Kafka has them.

Faust's own `send` and table writes only queue a record. A refusal is merely logged, and the flush before a
commit gives up on a slow broker, so offsets would be committed for output that never arrived.
"""

import asyncio
import logging
from collections import defaultdict

from aiokafka import AIOKafkaProducer
from aiokafka.errors import InvalidProducerIdMapping, InvalidTxnState, KafkaError, KafkaTimeoutError, ProducerFenced

from streamstylo.errors import UserError
from streamstylo.service.messages import Headers

log = logging.getLogger(__name__)

Place = tuple[str, int]  # topic and partition
Record = tuple[bytes | None, bytes | None, Headers]


class Outbox:
    def __init__(self) -> None:
        self._records: defaultdict[Place, list[Record]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self._records)

    def add(self, topic: str, partition: int, key: bytes | None, value: bytes | None, headers: Headers = ()) -> None:
        self._records[topic, partition].append((key, value, headers))

    async def deliver(self, producer: AIOKafkaProducer) -> dict[Place, int]:
        """Gives the offset after the last record in each place. Keeps trying while Kafka is away."""
        records, self._records = self._records, defaultdict(list)
        ends = await asyncio.gather(*(_deliver_in_order(producer, *entry) for entry in records.items()))
        return dict(zip(records, ends, strict=True))


async def _deliver_in_order(producer: AIOKafkaProducer, place: Place, records: list[Record]) -> int:
    # One batch at a time: if a later one could pass a failed one, readers would take the earlier for a repeat.
    topic, partition = place
    sent = end = 0
    warned = False
    while sent < len(records):
        batch = producer.create_batch()
        for index in range(sent, len(records)):
            key, value, headers = records[index]
            if batch.append(timestamp=None, key=key, value=value, headers=list(headers)) is None:
                break
        count = batch.record_count()
        try:
            first = await (await producer.send_batch(batch, topic, partition=partition))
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
                log.warning("Cannot write to %s yet (%s); trying again", topic, type(error).__name__)
            warned = True
            await asyncio.sleep(0.5)
        else:
            sent, end = sent + count, first.offset + count
    return end
