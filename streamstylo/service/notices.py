"""Carries the engine's notices from the workers to the review server's database.

Live alerts travel here too, beside the alerts topic: only one ordered log can tell whether an alert came before or
after its account was erased.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
from kafka import KafkaConsumer
from kafka.errors import KafkaError
from msgspec import Struct

from streamstylo.results import Notice
from streamstylo.review import recording
from streamstylo.review.database import Database
from streamstylo.service.clients import batches, reading
from streamstylo.service.outbox import Outbox
from streamstylo.service.partitioner import home
from streamstylo.service.topics import Topic
from streamstylo.settings import Settings
from streamstylo.versioned import decode_versioned

log = logging.getLogger(__name__)

FORMAT = 1


class _Notices(Struct):
    version: int
    notices: Sequence[Notice]


def share_notices(notices: Sequence[Notice], topic: Topic, outbox: Outbox) -> None:
    by_partition = defaultdict(list)
    for notice in notices:
        by_partition[home(notice.account, topic.partitions)].append(notice)
    for number, run in by_partition.items():
        if outbox.add_list((topic.name, number), None, run, lambda part: msgspec.json.encode(_Notices(FORMAT, part))):
            log.warning("An alert is too large for %s, and makes no case", topic.name)


class NoticeReader:
    """The offsets are stored with the cases, so an empty database fills from the start of the topic."""

    def __init__(self, consumer: KafkaConsumer, topic: Topic, database: Database) -> None:
        self._consumer, self._topic, self._database = consumer, topic, database
        stored, firsts = recording.read_offsets(database), consumer.beginning_offsets(topic.every_partition())
        offsets = {place: stored.get(topic.source(place.partition), 0) for place in firsts}
        if stored and any(offsets[place] < first for place, first in firsts.items()):
            log.warning("Notices expired unread, erasures perhaps among them. Building the cases anew")
            recording.clear(database)
            offsets = firsts
        for place, first in firsts.items():
            consumer.seek(place, max(first, offsets[place]))
        recording.record(database, [], {topic.source(p.partition): max(n, offsets[p]) for p, n in firsts.items()})

    def catch_up(self) -> None:
        for records in batches(self._consumer, self._topic.every_partition()):
            self._store(records)

    def poll(self) -> None:
        with suppress(KafkaError):  # it comes back, and the workers' metrics tell of it
            if polled := self._consumer.poll(timeout_ms=250, max_records=500):
                self._store([record for records in polled.values() for record in records])

    def _store(self, records: list[Any]) -> None:
        offsets = {self._topic.source(record.partition): record.offset + 1 for record in records}
        recording.record(self._database, _timed(records), offsets)


@contextmanager
def reading_notices(settings: Settings, topic: Topic, database: Database) -> Iterator[NoticeReader]:
    with reading(settings, "notices") as (consumer, _):
        yield NoticeReader(consumer, topic, database)


def load_account(settings: Settings, account: str, database: Database) -> None:
    """Fill a database with the cases of one account, for a command that has no server."""
    with reading(settings, "notices") as (consumer, partitions):
        consumer.assign(own := [partitions[home(account, len(partitions))]])
        for records in batches(consumer, own):
            recording.record(database, [timed for timed in _timed(records) if timed[1].account == account])


def _timed(records: list[Any]) -> list[tuple[float, Notice]]:
    return [
        (record.timestamp / 1000, notice)
        for record in records
        for notice in decode_versioned("A record of notices", record.value, _Notices, FORMAT).notices
    ]
