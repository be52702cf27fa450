"""How the commands publish events."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kafka import KafkaProducer

from streamstylo.events import Event
from streamstylo.service import topics
from streamstylo.service.connection import MAX_MESSAGE_BYTES, connect
from streamstylo.settings import Settings
from streamstylo.sources.contract import encode_event


def ready_topic(settings: Settings, role: str) -> topics.Topic:
    """Made first if it is missing."""
    with connect(settings) as admin:
        return topics.apply(admin, settings, role)[0][role]


class Sender:
    def __init__(self, producer: KafkaProducer, topic: str) -> None:
        self._producer, self._topic = producer, topic
        self._pending: list[Any] = []

    def send(self, events: Sequence[Event]) -> None:
        """Keyed by account, so that each takes the short way. Returns when Kafka has them all."""
        for event in events:
            self.queue(self._topic, event.account.encode() if event.account else None, encode_event(event))
        self.confirm()

    def queue(self, topic: str, key: bytes | None, value: bytes | None, headers: Any = None) -> None:
        self._pending.append(self._producer.send(topic, value, key=key, headers=headers))

    def confirm(self) -> None:
        self._producer.flush()
        pending, self._pending = self._pending, []
        for future in pending:
            future.get()


@contextmanager
def sending(settings: Settings, role: str) -> Iterator[Sender]:
    topic = ready_topic(settings, role)
    options = {"max_request_size": MAX_MESSAGE_BYTES, "batch_size": 256 << 10, "linger_ms": 200}
    with connect(settings, KafkaProducer, metrics_enabled=False, **options) as producer:
        yield Sender(producer, topic.name)
