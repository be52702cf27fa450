"""Applies batches, in the order that loses nothing: alerts leave first, and only then may a checkpoint follow."""

import asyncio
import time

import msgspec

from streamstylo.engine.engine import Engine
from streamstylo.metrics import Metrics
from streamstylo.results import Alert
from streamstylo.service.batching import Batch
from streamstylo.service.checkpoints import Checkpoints
from streamstylo.service.delivery import Outbox
from streamstylo.service.partition import Partition, PartitionView
from streamstylo.service.routing import Headers, home
from streamstylo.service.scoring import Scorer
from streamstylo.service.sharing import Commons
from streamstylo.service.sorting import Sorter, Work, post_of
from streamstylo.service.topics import Layout
from streamstylo.settings import Settings
from streamstylo.sources.decoder import Decoder

SIGHTINGS_SECONDS, SNAPSHOT_SECONDS, FLUSH_SECONDS = 0.25, 60, 900


class Worker:
    def __init__(
        self,
        settings: Settings,
        layout: Layout,
        engine: Engine,
        view: PartitionView,
        commons: Commons,
        metrics: Metrics,
    ) -> None:
        self._layout, self._commons, self._metrics = layout, commons, metrics
        self.checkpoints = Checkpoints(layout["accounts"].name, settings.kafka.session_timeout_seconds, view, metrics)
        self._outbox = Outbox()
        self._sorter = Sorter(layout, Decoder(settings), self._outbox, metrics)
        self._scorer = Scorer(engine, view, self._sorter.reject)
        self._last_snapshot = self._last_flush = time.monotonic()

    async def take(self, batch: Batch) -> None:
        checkpoints = self.checkpoints
        async with checkpoints.turn():
            if batch.generation != checkpoints.generation:
                return  # it will be fetched again
            checkpoints.begin(batch)
            partition = checkpoints.partitions[batch.partition] if self._sorter.is_local(batch) else None
            named, unnamed = self._sorter.sort(batch, partition)
            if partition:
                await self._apply(partition, named)
                await self._apply(partition, _owned(unnamed, partition))
            await self._outbox.deliver(checkpoints.producer)
            await checkpoints.finish(batch)

    async def keep_sharing(self) -> None:
        while True:
            await asyncio.sleep(SIGHTINGS_SECONDS)
            async with self.checkpoints.turn():
                self._commons.share_sightings(self._outbox)
                await self._outbox.deliver(self.checkpoints.producer)
                if time.monotonic() > self._last_snapshot + SNAPSHOT_SECONDS:
                    await self._snapshot()
                if time.monotonic() > self._last_flush + FLUSH_SECONDS:
                    self._last_flush = time.monotonic()
                    for partition in self.checkpoints.partitions.values():
                        partition.store.flush()

    async def pause(self, *, leaving: bool = False) -> None:
        """Finish the batch in hand and make all safe, before the partitions may go to another worker."""
        self.checkpoints.generation = None
        async with self.checkpoints.turn():
            await self.checkpoints.save_all()
            self.checkpoints.roll_back()
            if leaving:
                await self._snapshot()

    async def _apply(self, partition: Partition, work: Work) -> None:
        if not work.events:
            return
        alerts = self._layout["alerts"]
        for outcome in self._scorer.score(partition, work):
            for alert in outcome.alerts:
                key, value = alert.account.encode(), msgspec.json.encode(alert)
                self._outbox.add(alerts.name, home(alert.account, alerts.partitions), key, value, _cloud_event(alert))
            await self._commons.share(outcome, self._outbox)
            self._metrics.observe(outcome)
        now = time.time()
        self._metrics.observe_delays([now - when for when in work.times])

    async def _snapshot(self) -> None:
        if self.checkpoints.last_batch > self._last_snapshot:  # an idle worker's would replace a better one
            self._commons.share_sightings(self._outbox)
            self._commons.share_snapshot(self._outbox)
            await self._outbox.deliver(self.checkpoints.producer)
        self._last_snapshot = time.monotonic()


def _owned(work: Work, partition: Partition) -> Work:
    """Of the events that went to every partition, those about a post of this one."""
    owned = Work(work.source, work.offset)
    for event, when, record in zip(work.events, work.times, work.records, strict=True):
        if partition.store.owner_of(post_of(event)) is not None:
            owned.add(event, when, record)
    return owned


def _cloud_event(alert: Alert) -> Headers:
    """CloudEvents' binary mode, which a reader of plain JSON need not know about."""
    return [
        ("ce_specversion", b"1.0"),
        ("ce_id", alert.id.encode()),
        ("ce_source", b"streamstylo"),
        ("ce_type", b"streamstylo.alert.v%d" % alert.schema),
        ("content-type", b"application/json"),
    ]
