"""The monitor on Kafka, as the review server and the commands use it from several threads."""

import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from threading import Lock, Thread
from typing import Any

import msgspec
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError

from streamstylo.errors import BadRecord
from streamstylo.events import Erase, Event, Feedback, Post
from streamstylo.results import AccountRecord, Decided, Erased, Label, Notice, Verdict
from streamstylo.review import recording
from streamstylo.review.backend import QUEUED, Answer, Applied, Unavailable
from streamstylo.review.cases import with_alerts
from streamstylo.review.database import Database
from streamstylo.service import topics
from streamstylo.service.clients import read_labels
from streamstylo.service.connection import connect
from streamstylo.service.limits import BATCH_FRAME
from streamstylo.service.messages import Receipt, decode_replies
from streamstylo.service.partitioner import home
from streamstylo.service.publisher import Publisher
from streamstylo.service.queries import ANSWER, FORMAT, QueryAnswer, Question
from streamstylo.settings import Settings
from streamstylo.versioned import decode_versioned

ROLES = ("posts", "feedback", "accounts", "notices", "queries", "replies")
RECEIPT_SECONDS = 3  # a decision is safe in Kafka before that; waiting only lets the answer say that it was learned
# A worker that was not yet ready has skipped the question, so it is asked again.
ASKS, ANSWER_SECONDS = 3, 2
# So that a caller hears soon that Kafka is away.
PRODUCER_OPTIONS = {"max_block_ms": 5000, "request_timeout_ms": 10_000, "delivery_timeout_ms": 15_000, "linger_ms": 0}


class KafkaBackend:
    def __init__(self, settings: Settings, layout: topics.Layout, producer: KafkaProducer, database: Database) -> None:
        self.layout, self._settings, self._producer, self._database = layout, settings, producer, database
        self._publishers = {role: Publisher(producer, layout[role]) for role in ("posts", "feedback")}
        self._publishing = Lock()
        self._waiting: dict[str, Future[Any]] = {}  # by request

    def apply(self, events: Sequence[Event]) -> Applied:
        """Decisions need not queue behind posts, unless they come with some."""
        are_decisions, request = all(isinstance(event, Feedback | Erase) for event in events), uuid.uuid4().hex
        with self._expecting([f"{request}/{place}" for place in range(len(events))]) as receipts:
            with self._publishing, _naming_failures():
                publisher = self._publishers["feedback" if are_decisions else "posts"]
                refused = publisher.send(events, request if are_decisions else None)
                sent = [event for place, event in enumerate(events) if place not in refused]
                now = time.time()
                recording.record_now(self._database, filter(None, (_notice_of(event, now) for event in sent)))
            if are_decisions and not refused:
                wait(receipts, RECEIPT_SECONDS)
        answers = [Answer(r.result().status, r.result().cause) if r.done() else Answer(QUEUED) for r in receipts]
        return Applied([Answer("rejected", refused[n]) if n in refused else a for n, a in enumerate(answers)])

    def check(self, post: Post) -> Verdict:
        verdict = self._ask(Question(uuid.uuid4().hex, "check", post)).verdict
        assert verdict
        return verdict

    def account(self, name: str) -> AccountRecord | None:
        return with_alerts(
            self._database, name, self._ask(Question(uuid.uuid4().hex, "account", Post(name, ""))).account
        )

    def labels(self) -> list[Label]:
        return read_labels(self._settings)

    def listen(self, consumer: KafkaConsumer, stopped: threading.Event) -> None:
        """Hand each answer and receipt to the thread that waits for it."""
        while not stopped.is_set():
            with suppress(KafkaError):
                for records in consumer.poll(timeout_ms=200).values():
                    for reply in (reply for record in records for reply in self._replies_in(record)):
                        if future := self._waiting.pop(reply.request, None):
                            future.set_result(reply)

    def _replies_in(self, record: Any) -> Sequence[Receipt | QueryAnswer]:
        if record.topic == self.layout["replies"].name:
            return [reply for reply in decode_replies(record.value) if isinstance(reply, Receipt)]
        return [decode_versioned("An answer", record.value, QueryAnswer, FORMAT)] if record.key == ANSWER else []

    def _ask(self, question: Question) -> QueryAnswer:
        topic, value = self.layout["queries"], msgspec.json.encode(question)
        key = b"%d" % home(question.post.account, self.layout["accounts"].partitions)
        topic.measure(key, value)
        with self._expecting([question.request]) as [future], _naming_failures():
            for _ in range(ASKS):
                self._producer.send(topic.name, value, key=key, partition=0)
                if wait([future], ANSWER_SECONDS).done:
                    if future.result().refusal:
                        raise BadRecord(future.result().refusal)
                    return future.result()
        raise Unavailable(f"No worker has answered within {ASKS * ANSWER_SECONDS} s. Is `streamstylo run` running?")

    @contextmanager
    def _expecting(self, requests: list[str]) -> Iterator[list[Future[Any]]]:
        futures: list[Future[Any]] = [Future() for _ in requests]
        self._waiting.update(zip(requests, futures, strict=True))
        try:
            yield futures
        finally:
            for request in requests:
                self._waiting.pop(request, None)


@contextmanager
def kafka_backend(settings: Settings, database: Database) -> Iterator[KafkaBackend]:
    with connect(settings) as admin:
        layout, _ = topics.apply(admin, settings, *ROLES)
    largest = max(layout[role].room for role in ("posts", "feedback", "queries")) + BATCH_FRAME
    options = {"metrics_enabled": False, "max_request_size": largest, **PRODUCER_OPTIONS}
    with (
        connect(settings, KafkaProducer, **options) as producer,
        connect(settings, KafkaConsumer, enable_auto_commit=False, metrics_enabled=False) as consumer,
    ):
        consumer.assign(places := [TopicPartition(layout[role].name, 0) for role in ("queries", "replies")])
        for place, end in consumer.end_offsets(places).items():
            consumer.seek(place, end)
        backend, stopped = KafkaBackend(settings, layout, producer, database), threading.Event()
        listener = Thread(target=backend.listen, args=(consumer, stopped))
        listener.start()
        try:
            yield backend
        finally:
            stopped.set()
            listener.join()


def _notice_of(event: Event, now: float) -> Notice | None:
    """What the worker will say too, so that the cases show it at once."""
    if isinstance(event, Feedback) and event.account:
        return Decided(event.account, event.detector, event.post_id, event.label, now, event.moderator, event.note)
    return Erased(event.account) if isinstance(event, Erase) else None


@contextmanager
def _naming_failures() -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        raise Unavailable(f"Kafka did not confirm the write ({type(error).__name__}). Try again.") from None
