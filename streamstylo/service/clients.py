"""How the commands read topics: alerts, labels and dead letters."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition

from streamstylo.errors import UserError
from streamstylo.results import Alert, Label
from streamstylo.service.connection import connect
from streamstylo.service.dead_letters import CAUSE, PREFIX, TRUNCATED, original_headers
from streamstylo.service.sending import ready_topic, sending
from streamstylo.settings import Settings
from streamstylo.state.labels import decode_label


@contextmanager
def _reading(settings: Settings, role: str, **options: Any) -> Iterator[tuple[KafkaConsumer, list[TopicPartition]]]:
    partitions = ready_topic(settings, role).every_partition()
    options = {"enable_auto_commit": False, "auto_offset_reset": "earliest", "metrics_enabled": False, **options}
    with connect(settings, KafkaConsumer, **options) as consumer:
        consumer.assign(partitions)
        yield consumer, partitions


def _batches(consumer: KafkaConsumer, partitions: list[TopicPartition], *, follow: bool = False) -> Iterator[list[Any]]:
    """Records up to the present end of the topic, or without end."""
    ends = consumer.end_offsets(partitions)
    while follow or any(consumer.position(partition) < end for partition, end in ends.items()):
        polled = consumer.poll(timeout_ms=1000, max_records=5000)
        records = [r for partition, found in polled.items() for r in found if follow or r.offset < ends[partition]]
        if records:
            yield records


def read_topic(settings: Settings, role: str) -> Iterator[Any]:
    """Every record that the topic now holds."""
    with _reading(settings, role) as (consumer, partitions):
        for records in _batches(consumer, partitions):
            yield from records


def read_alerts(settings: Settings, *, only_new: bool, follow: bool) -> Iterator[list[Alert]]:
    """Alerts without the repeats that a worker's crash can cause."""
    seen: dict[str, None] = {}
    with _reading(settings, "alerts") as (consumer, partitions):
        if only_new:
            consumer.seek_to_end(*partitions)
        for records in _batches(consumer, partitions, follow=follow):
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


def read_labels(settings: Settings) -> list[tuple[float, Label]]:
    """The labels in force, oldest first, each with the time it was taken."""
    latest: dict[bytes, Any] = {}
    for record in read_topic(settings, "labels"):
        latest.pop(record.key, None)
        if record.value is not None:
            latest[record.key] = record
    return [(record.timestamp / 1000, decode_label(key, record.value)) for key, record in latest.items()]


class DeadLetter(msgspec.Struct):
    topic: str
    partition: int
    offset: int
    bytes: int
    cause: str
    whole: bool


def replay_dead_letters(settings: Settings, *, dry_run: bool) -> Iterator[DeadLetter]:
    """Send each dead letter not yet replayed to the posts topic, as it first came."""
    group = f"{settings.kafka.group}.replay"  # its offsets remember what has been replayed
    with (
        _reading(settings, "dead_letters", group_id=group) as (consumer, partitions),
        sending(settings, "posts") as out,
    ):
        for records in _batches(consumer, partitions):
            for record in records:
                letter = _describe(record)
                if letter.whole and not dry_run:
                    out.queue(settings.topics.posts, record.key, record.value, original_headers(record.headers))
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
    return DeadLetter(*place, len(record.value or b""), facts.get(CAUSE, ""), TRUNCATED not in facts)
