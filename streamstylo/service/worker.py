"""Applies fetches, in the order that loses nothing: alerts leave first, and only then may a checkpoint follow."""

import asyncio
import time
from collections.abc import Callable, Mapping

import msgspec
from aiokafka import AIOKafkaProducer
from kafka import TopicPartition

from streamstylo.engine.engine import Engine
from streamstylo.engine.labels import encode_label
from streamstylo.engine.state import Delta
from streamstylo.metrics.collection import Metrics
from streamstylo.results import Alert, Outcome, Transfer
from streamstylo.service.checkpoints import Checkpoints
from streamstylo.service.faust_patches import Fetch
from streamstylo.service.messages import FORMAT, Headers, Owners, Route, with_route
from streamstylo.service.notices import share_notices
from streamstylo.service.outbox import Outbox
from streamstylo.service.partition import Partition
from streamstylo.service.partitioner import home
from streamstylo.service.router import INPUTS, Router, Work
from streamstylo.service.shared_state import SharedStateSync
from streamstylo.service.topics import Layout
from streamstylo.settings import Settings

# A checkpoint holds up posts for a few round trips, and deferred events wait for the next one.
CHECKPOINT_SECONDS = 0.5
SIGHTINGS_SECONDS = 0.25  # soon enough, as a wave's posts are seconds apart
SNAPSHOT_SECONDS = 60  # a worker that starts must read all sightings since the last one
FLUSH_SECONDS = 900  # lets RocksDB see old files even when little is written
QUIET_SECONDS = 5  # a partition without a fetch for this long has no backlog, and can follow the others' clock


class Worker:
    producer: AIOKafkaProducer

    def __init__(
        self, settings: Settings, layout: Layout, engine: Engine, sync: SharedStateSync, metrics: Metrics
    ) -> None:
        self._layout, self._engine, self._sync, self._metrics = layout, engine, sync, metrics
        self.checkpoints = Checkpoints(metrics)
        self._outbox = Outbox(layout)
        self._router = Router(layout, settings, self._outbox, metrics)
        self._last_batch = self._last_snapshot = self._last_flush = self._last_checkpoint = time.monotonic()

    async def prepare(self, committed: Mapping[TopicPartition, int], is_current: Callable[[], bool]) -> None:
        """After recovery: take in the earlier owners' labels, and convert what an earlier release stored."""
        await self._sync.catch_up()
        async with self.checkpoints.turn():
            self._engine.labels.staged.clear()
            self._engine.labels.sync_models(at_once=True)
            for number, partition in list(self.checkpoints.partitions.items()) if is_current() else ():
                inputs = (self._layout[role] for role in INPUTS)
                offsets = {t.source(number): committed.get(TopicPartition(t.name, number), 0) for t in inputs}
                for _ in partition.migrate(offsets):
                    if not await self.checkpoints.save() or not is_current():
                        return

    async def take(self, fetch: Fetch) -> None:
        checkpoints = self.checkpoints
        async with checkpoints.turn():
            if fetch.generation != checkpoints.generation:
                return  # it will be fetched again
            checkpoints.begin(fetch)
            partition = checkpoints.partitions[fetch.partition] if self._router.is_local(fetch) else None
            work = self._router.route(fetch, partition)
            if partition:
                await self._apply(partition, work)
            # Nearly every fetch has notices. Alone, they can wait for the next delivery, which spares a round trip.
            if self._outbox.topics() - {self._layout["notices"].name}:
                await self._outbox.deliver(self.producer)
            checkpoints.finish(fetch)
            self._last_batch = time.monotonic()
            # Labels and their receipts go out only with a checkpoint, and someone is waiting for them.
            if (work.receipts or (partition and partition.outbox)) and await self._checkpoint():
                self._sync.reply([receipt for _, receipt in work.receipts], self._outbox)
                await self._outbox.deliver(self.producer)

    async def run_periodic_work(self) -> None:
        """The periodic work: sightings, expiry, checkpoints, flushes and snapshots."""
        while True:
            await asyncio.sleep(SIGHTINGS_SECONDS)
            async with self.checkpoints.turn():
                now = time.monotonic()
                self._sync.share_sightings(self._outbox)
                await self._outbox.deliver(self.producer)
                if self.checkpoints.generation is not None and now > self._last_checkpoint + CHECKPOINT_SECONDS:
                    self._expire()
                    await self._checkpoint()
                if now > self._last_flush + FLUSH_SECONDS:
                    self._last_flush = now
                    for partition in self.checkpoints.partitions.values():
                        partition.store.flush()
            if now > self._last_snapshot + SNAPSHOT_SECONDS:
                await self._snapshot()

    async def pause(self, *, leaving: bool = False) -> None:
        """Finish the fetch in hand and store the state, before the partitions may go to another worker."""
        was_ready, self.checkpoints.generation = self.checkpoints.generation is not None, None
        async with self.checkpoints.turn():
            if was_ready:
                await self._checkpoint()
            self.checkpoints.stop()
        if leaving:
            await self._snapshot()

    async def _apply(self, partition: Partition, work: Work) -> None:
        outcome = self._engine.process(work.events, work.arrivals, partition.store, vet=self._check_sizes)
        partition.last_batch = time.monotonic()
        causes = {rejection.index: rejection.cause for rejection in outcome.rejections}
        for rejection in outcome.rejections:
            self._router.reject(work.records[rejection.index], rejection.kind, rejection.cause)
        for index, receipt in work.receipts:
            if index is not None:
                receipt.status, receipt.cause = outcome.statuses[index], causes.get(index, "")
        owners = [
            Owners(name, partition.number, self._engine.owners(ids, partition.store)) for name, ids in work.lookups
        ]
        self._sync.reply(owners, self._outbox)
        if not work.events:
            return
        await self._sync.apply_caps(outcome, work.arrivals[-1].clock, self.producer)
        alerts, routed = self._layout["alerts"], self._layout["routed"]
        for alert in outcome.alerts:
            self._outbox.add(alerts.name, home(alert.account, alerts.partitions), *_alert_record(alert))
        share_notices(outcome.notices, self._layout["notices"], self._outbox)
        if outcome.implications and outcome.verdicts:  # those that came from another partition go no further
            headers = with_route(Route(FORMAT, time.time(), kind="implications"))
            for number in set(range(routed.partitions)) - {partition.number}:
                self._outbox.add_list((routed.name, number), None, outcome.implications, msgspec.json.encode, headers)
        for transfer in outcome.transfers:
            number = home(transfer.account if transfer.history else transfer.former, routed.partitions)
            self._outbox.add(routed.name, number, *_transfer_record(transfer))
        self._sync.share(outcome, partition.outbox)
        self._metrics.observe(outcome)
        now = time.time()
        self._metrics.observe_delays([now - arrival.sent for arrival in work.arrivals])

    def _check_sizes(self, outcome: Outcome, delta: Delta) -> None:
        """Raise `TooLarge` before a step is committed whose writes Kafka would refuse."""
        for alert in outcome.alerts:
            self._layout["alerts"].measure(*_alert_record(alert))
        for label in outcome.labels:
            self._layout["labels"].measure(*encode_label(label))
        for transfer in outcome.transfers:
            self._layout["routed"].measure(*_transfer_record(transfer))
        if delta.rows:
            self._layout["accounts"].measure(*max(delta.rows.items(), key=lambda row: len(row[0]) + len(row[1] or b"")))

    async def _checkpoint(self) -> bool:
        await self._outbox.deliver(self.producer)
        saved = await self.checkpoints.save()
        self._last_checkpoint = time.monotonic()
        return saved

    def _expire(self) -> None:
        partitions = self.checkpoints.partitions.values()
        totals = [partition.totals() for partition in partitions]
        self._metrics.accounts.set(sum(total.accounts for total in totals))
        latest = max((total.clock.settled or 0 for total in totals), default=0)
        for partition in partitions:
            if latest and time.monotonic() > partition.last_batch + QUIET_SECONDS:
                self._engine.expire(partition.store, now=latest)

    async def _snapshot(self) -> None:
        """Share the platform's statistics. This takes no turn, so that posts need not wait for it."""
        previous, self._last_snapshot = self._last_snapshot, time.monotonic()
        if self._last_batch > previous:  # an idle worker's snapshot would replace a fuller one
            outbox = Outbox(self._layout)
            self._sync.share_sightings(outbox)
            await self._sync.share_snapshot(outbox)
            await outbox.deliver(self.producer)


def _transfer_record(transfer: Transfer) -> tuple[None, bytes, Headers]:
    return None, msgspec.msgpack.encode(transfer), with_route(Route(FORMAT, time.time(), kind="transfer"))


def _alert_record(alert: Alert) -> tuple[bytes, bytes, Headers]:
    """In CloudEvents' binary mode, which a reader of plain JSON need not know about."""
    headers = [
        ("ce_specversion", b"1.0"),
        ("ce_id", alert.id.encode()),
        ("ce_source", b"streamstylo"),
        ("ce_type", b"streamstylo.alert.v%d" % alert.schema),
        ("content-type", b"application/json"),
    ]
    return alert.account.encode(), msgspec.json.encode(alert), headers
