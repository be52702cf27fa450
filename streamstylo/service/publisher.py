"""How the commands publish events."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kafka import KafkaProducer

from streamstylo.engine.clock import Clock
from streamstylo.events import Event, Post
from streamstylo.service import topics
from streamstylo.service.connection import MAX_MESSAGE_BYTES, connect
from streamstylo.service.messages import CLOCK, REQUEST
from streamstylo.settings import Settings
from streamstylo.sources.contract import encode_event


def ready_topic(settings: Settings, role: str) -> topics.Topic:
    """Made first if it is missing."""
    with connect(settings) as admin:
        return topics.apply(admin, settings, role)[0][role]


class Publisher:
    def __init__(self, producer: KafkaProducer, topic: str) -> None:
        self._producer, self._topic = producer, topic
        self._pending: list[Any] = []
        self._clock = Clock()

    def send(self, events: Sequence[Event], request: str | None = None) -> None:
        """Keyed by account, so that each takes the short way. Returns when Kafka has them all."""
        for place, event in enumerate(events):
            headers = [(REQUEST, f"{request}/{place}".encode())] if request else []
            if isinstance(event, Post):  # the clock that `scan` would follow, which no one partition could work out
                now = self._clock.vote(event.edited_at or event.ts)
                headers.append((CLOCK, b"" if now is None else repr(now).encode()))
            self.queue(self._topic, event.account.encode() if event.account else None, encode_event(event), headers)
        self.confirm()

    def queue(self, topic: str, key: bytes | None, value: bytes | None, headers: Any = None) -> None:
        self._pending.append(self._producer.send(topic, value, key=key, headers=headers))

    def confirm(self) -> None:
        self._producer.flush()
        pending, self._pending = self._pending, []
        for future in pending:
            future.get()


@contextmanager
def publishing(settings: Settings, role: str) -> Iterator[Publisher]:
    topic = ready_topic(settings, role)
    options = {"max_request_size": MAX_MESSAGE_BYTES, "batch_size": 256 << 10, "linger_ms": 200}
    with connect(settings, KafkaProducer, metrics_enabled=False, **options) as producer:
        yield Publisher(producer, topic.name)
