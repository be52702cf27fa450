"""How the commands publish events."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kafka import KafkaProducer

from streamstylo.engine.clock import Clock
from streamstylo.errors import TooLarge
from streamstylo.events import Event, Post
from streamstylo.service import topics
from streamstylo.service.connection import connect
from streamstylo.service.limits import BATCH_FRAME
from streamstylo.service.messages import CLOCK, REQUEST, Headers
from streamstylo.settings import Settings
from streamstylo.sources.contract import encode_event


def ready_topic(settings: Settings, role: str) -> topics.Topic:
    """Made first if it is missing."""
    with connect(settings) as admin:
        return topics.apply(admin, settings, role)[0][role]


class Publisher:
    def __init__(self, producer: KafkaProducer, topic: topics.Topic) -> None:
        self._producer, self.topic = producer, topic
        self._pending: list[Any] = []
        self._clock = Clock()

    def send(self, events: Sequence[Event], request: str | None = None) -> dict[int, str]:
        """Keyed by account, so that each takes the short way. Returns when Kafka has all that fit a message.

        Gives the cause for each that does not, by its place in `events`.
        """
        refused = {}
        for place, event in enumerate(events):
            headers = [(REQUEST, f"{request}/{place}".encode())] if request else []
            if isinstance(event, Post):  # the clock that `scan` would follow, which no one partition could work out
                now = self._clock.vote(event.edited_at or event.ts)
                headers.append((CLOCK, b"" if now is None else repr(now).encode()))
            try:
                self.queue(event.account.encode() if event.account else None, encode_event(event), headers)
            except TooLarge as error:
                refused[place] = str(error)
        self.confirm()
        return refused

    def queue(self, key: bytes | None, value: bytes | None, headers: Headers) -> None:
        self.topic.measure(key, value, headers)
        self._pending.append(self._producer.send(self.topic.name, value, key=key, headers=list(headers)))

    def confirm(self) -> None:
        self._producer.flush()
        pending, self._pending = self._pending, []
        for future in pending:
            future.get()


@contextmanager
def publishing(settings: Settings, role: str) -> Iterator[Publisher]:
    topic = ready_topic(settings, role)
    options = {"max_request_size": topic.room + BATCH_FRAME, "batch_size": min(256 << 10, topic.room), "linger_ms": 200}
    with connect(settings, KafkaProducer, metrics_enabled=False, **options) as producer:
        yield Publisher(producer, topic)
