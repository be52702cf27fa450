"""How the commands read topics: alerts, labels, receipts and dead letters."""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition

from streamstylo.errors import UserError
from streamstylo.events import Event
from streamstylo.migrations.labels import decode_label
from streamstylo.results import Alert, Label
from streamstylo.service.connection import connect
from streamstylo.service.dead_letters import CAUSE, PREFIX, TRUNCATED, original_headers
from streamstylo.service.limits import record_bytes
from streamstylo.service.messages import Receipt, decode_replies
from streamstylo.service.publisher import publishing, ready_topic
from streamstylo.service.topics import topic_names
from streamstylo.settings import Settings


@contextmanager
def reading(settings: Settings, role: str, **options: Any) -> Iterator[tuple[KafkaConsumer, list[TopicPartition]]]:
    partitions = ready_topic(settings, role).every_partition()
    options = {"enable_auto_commit": False, "auto_offset_reset": "earliest", "metrics_enabled": False, **options}
    options["isolation_level"] = "read_committed"
    with connect(settings, KafkaConsumer, **options) as consumer:
        consumer.assign(partitions)
        yield consumer, partitions


def batches(consumer: KafkaConsumer, partitions: list[TopicPartition], *, follow: bool = False) -> Iterator[list[Any]]:
    """Records up to the present end of the topic, or without end."""
    ends = consumer.end_offsets(partitions)
    while follow or any(consumer.position(partition) < end for partition, end in ends.items()):
        polled = consumer.poll(timeout_ms=1000, max_records=5000)
        records = [r for partition, found in polled.items() for r in found if follow or r.offset < ends[partition]]
        if records:
            yield records


def read_topic(settings: Settings, role: str) -> Iterator[Any]:
    """Every record that the topic now holds."""
    with reading(settings, role) as (consumer, partitions):
        for records in batches(consumer, partitions):
            yield from records


def read_alerts(settings: Settings, *, only_new: bool, follow: bool) -> Iterator[list[Alert]]:
    """Alerts without the repeats that a worker's crash can cause."""
    seen: dict[str, None] = {}
    with reading(settings, "alerts") as (consumer, partitions):
        if only_new:
            consumer.seek_to_end(*partitions)
        for records in batches(consumer, partitions, follow=follow):
            alerts = {alert.id: alert for alert in map(_alert, sorted(records, key=lambda record: record.timestamp))}
            yield [alert for alert in alerts.values() if alert.id not in seen]
            seen.update(dict.fromkeys(alerts))
            if len(seen) > 200_000:
                seen = dict.fromkeys(list(seen)[-100_000:])


def _alert(record: Any) -> Alert:
    try:
        return msgspec.json.decode(record.value or b"", type=Alert)
    except msgspec.DecodeError:
        raise UserError(
            f"{record.topic}[{record.partition}] holds something else than an alert at {record.offset}."
        ) from None


def read_labels(settings: Settings) -> list[Label]:
    """The labels in force, oldest first."""
    latest: dict[bytes, Any] = {}
    for record in read_topic(settings, "labels"):
        latest.pop(record.key, None)
        if record.value is not None:
            latest[record.key] = record
    return [decode_label(key, record.value, record.timestamp / 1000) for key, record in latest.items()]


def send_and_wait(settings: Settings, events: Sequence[Event], seconds: float) -> list[Receipt | None]:
    """What became of each event. None where the workers have been silent for `seconds`."""
    request = uuid.uuid4().hex
    receipts: dict[str, Receipt] = {}
    waiting = {f"{request}/{place}" for place in range(len(events))}
    with reading(settings, "replies") as (consumer, [partition]), publishing(settings, "feedback") as publisher:
        consumer.seek(partition, consumer.end_offsets([partition])[partition])
        for place, cause in publisher.send(events, request).items():
            waiting.remove(name := f"{request}/{place}")
            receipts[name] = Receipt(name, "rejected", cause)
        deadline = time.monotonic() + seconds
        while waiting and time.monotonic() < deadline:
            for record in consumer.poll(timeout_ms=100).get(partition, ()):
                for reply in decode_replies(record.value):
                    if isinstance(reply, Receipt) and reply.request in waiting:
                        deadline = time.monotonic() + seconds
                        # An erasure's second pass finds nothing if its first found all.
                        if reply.status != "unmatched" or reply.request not in receipts:
                            receipts[reply.request] = reply
                        waiting -= {reply.request} if reply.final else set()
    return [None if name in waiting else receipts[name] for name in (f"{request}/{n}" for n in range(len(events)))]


class DeadLetter(msgspec.Struct):
    topic: str
    partition: int
    offset: int
    bytes: int
    cause: str
    whole: bool  # or else it cannot be replayed: its original has expired, or is too large for the posts topic


def replay_dead_letters(settings: Settings, *, dry_run: bool) -> Iterator[DeadLetter]:
    """Send each dead letter not yet replayed to the posts topic, as it first came."""
    group = f"{settings.kafka.group}.replay"  # its offsets remember what has been replayed
    with (
        reading(settings, "dead_letters", group_id=group) as (consumer, partitions),
        publishing(settings, "posts") as out,
    ):
        for records in batches(consumer, partitions):
            for record in records:
                letter = _describe(record)
                original = record if letter.whole else _original(settings, letter)
                message = original and (original.key, original.value, original_headers(original.headers))
                letter.whole = bool(message) and record_bytes(*message) <= out.topic.room
                if letter.whole and not dry_run:
                    out.queue(*message)
                yield letter
            if not dry_run:
                out.confirm()
                consumer.commit(
                    {TopicPartition(r.topic, r.partition): OffsetAndMetadata(r.offset + 1) for r in records}
                )


def _describe(record: Any) -> DeadLetter:
    facts = {name: (value or b"").decode(errors="replace") for name, value in record.headers}
    place = (
        facts.get(PREFIX + "topic", ""),
        int(facts.get(PREFIX + "partition", -1)),
        int(facts.get(PREFIX + "offset", -1)),
    )
    size = int(facts.get(TRUNCATED, len(record.value or b"")))
    return DeadLetter(*place, size, facts.get(CAUSE, ""), TRUNCATED not in facts)


def _original(settings: Settings, letter: DeadLetter) -> Any:
    """The record that a cut dead letter points to, if its topic still holds it."""
    role = next((role for role, name in topic_names(settings).items() if name == letter.topic), None)
    if role is None:
        return None
    with reading(settings, role) as (consumer, partitions):
        if (partition := TopicPartition(letter.topic, letter.partition)) not in partitions:
            return None
        consumer.assign([partition])
        consumer.seek(partition, letter.offset)
        found = next(batches(consumer, [partition]), [None])[0]
    # A topic that was made anew holds another record there.
    is_same = (
        found and found.offset == letter.offset and len(found.key or b"") + len(found.value or b"") == letter.bytes
    )
    return found if is_same else None
