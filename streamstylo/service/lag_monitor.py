"""Asks the broker how far behind the worker is, on a thread that goes on when the worker does not."""

import logging
from collections import Counter
from collections.abc import Callable
from threading import Event, Thread

from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import KafkaError

from streamstylo.errors import UserError
from streamstylo.service.health import Health
from streamstylo.service.router import INPUTS
from streamstylo.service.topics import Layout, committed_offsets, describe, end_offsets
from streamstylo.settings import Settings

log = logging.getLogger(__name__)

WATCH_SECONDS = 2  # well within a scrape interval


class LagMonitor(Thread):
    def __init__(
        self,
        settings: Settings,
        layout: Layout,
        admin: KafkaAdminClient,
        health: Health,
        positions: Callable[[], dict[TopicPartition, int | None]],
        fail: Callable[[BaseException], object],
    ) -> None:
        super().__init__(name="lag", daemon=True)
        self._settings, self._layout, self._admin, self._health = settings, layout, admin, health
        self._positions, self._fail = positions, fail
        self.done = Event()

    def run(self) -> None:
        while not self.done.wait(WATCH_SECONDS):
            try:
                self._look()
            except KafkaError:
                if self._health.reachable and not self.done.is_set():
                    log.warning("Kafka at %s is unreachable; waiting for it", self._settings.broker)
                self._health.reachable = False
            except Exception as error:
                self._fail(error)
                return
            else:
                if not self._health.reachable:
                    log.warning("Kafka at %s is back", self._settings.broker)
                self._health.reachable = True

    def _look(self) -> None:
        positions = self._positions()
        ends = end_offsets(self._admin, list({*positions, *self._layout["waiting"].every_partition()}))
        committed = committed_offsets(self._admin, self._settings.kafka.group) if None in positions.values() else {}
        lag = Counter({self._layout[role].name: 0 for role in INPUTS})
        for partition, position in positions.items():
            lag[partition.topic] += max(0, ends[partition] - (position or committed.get(partition, 0)))
        self._health.set_lag(lag)

        now = describe(self._admin, self._settings)
        for role, topic in self._layout.items():
            if role in now and (now[role].identity, now[role].partitions) != (topic.identity, topic.partitions):
                raise UserError(f"The topic {topic.name} was made anew or given more partitions. Restart the worker.")
