"""The Faust application: one agent on the input topics, and the table of accounts."""

import asyncio
import logging
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import faust
from faust.auth import OAuthCredentials
from faust.types import TP
from kafka import KafkaAdminClient, TopicPartition

from streamstylo.service.connection import IDLE_MS, brokers, client_options, when_reachable
from streamstylo.service.faust_patches import FAUST_LOG, GatedConsumer
from streamstylo.service.health import Health
from streamstylo.service.limits import BATCH_BYTES, MAX_MESSAGE_BYTES
from streamstylo.service.partition import FORMAT, Partition
from streamstylo.service.router import INPUTS
from streamstylo.service.topics import Layout, committed_offsets
from streamstylo.service.worker import Worker
from streamstylo.settings import Settings

log = logging.getLogger(__name__)

# By depth, so that a batch takes a few seconds at most and a rebalance never waits long for it.
BATCH_RECORDS = {"fast": 1000, "auto": 250, "full": 32}


class AccountTable(faust.Table[bytes, bytes]):
    """Faust assigns the changelog's partitions with the input's, and recovers them into the worker's `Partition`s."""

    logger = FAUST_LOG
    app: "MonitorApp"

    async def on_rebalance(self, assigned: set[TP], *_: Any) -> None:
        await self.app.hold({tp.partition for tp in assigned if tp.topic == self.changelog_topic.get_topic_name()})

    def persisted_offset(self, tp: TP) -> int | None:
        offset = self.app.checkpoints.partitions[tp.partition].offset
        return offset - 1 if offset else None

    async def on_changelog_event(self, event: Any) -> None:
        fetch = event.message.fetch
        with self.app.failing():  # recovery would log an error and go on without the state
            partition = self.app.checkpoints.partitions[fetch.partition]
            if (fetch.follows or 0) > partition.offset:
                raise RuntimeError(f"Faust dropped records of {fetch.topic}[{fetch.partition}] before {fetch.follows}")
            partition.recover(fetch)
        self.app.health.moved()

    def apply_changelog_batch(self, batch: Iterable[Any]) -> None:
        """Each event is a whole fetch, and was applied as it came."""


class MonitorApp(faust.App):
    logger = FAUST_LOG
    Consumer = GatedConsumer
    consumer: Any
    producer: Any
    tables: Any
    transport: Any

    def __init__(
        self,
        settings: Settings,
        layout: Layout,
        admin: KafkaAdminClient,
        worker: Worker,
        health: Health,
        folder: Path,
        fail: Callable[[BaseException], None],
    ) -> None:
        super().__init__(settings.kafka.group, datadir=folder, tabledir=folder, **_faust_settings(settings))
        self.worker, self.health, self._folder, self._fail = worker, health, folder, fail
        self.checkpoints = worker.checkpoints
        self._settings, self._layout, self._admin = settings, layout, admin
        self._assigned_generation: int | None = None
        self._inputs: list[TopicPartition] = []
        self._failed = False
        self.transport.Consumer = self.Consumer

        raw: dict[str, Any] = {"key_serializer": "raw", "value_serializer": "raw", "acks": False, "allow_empty": True}
        # A buffer size of 1 would make Faust go on reading the changelog after recovery.
        self.Table("accounts", changelog_topic=self.topic(layout["accounts"].name, **raw), recovery_buffer_size=2)
        self.agent(self.topic(*(layout[role].name for role in INPUTS), **raw), name="monitor")(self._take_batches)
        self.checkpoints.consumer = self.consumer
        self.consumer.queues.append(self.tables.changelog_queue)

    async def on_started(self) -> None:
        self.worker.producer = self.producer._producer
        await super().on_started()

    @property
    def ready_generation(self) -> int | None:
        return self.checkpoints.generation

    def fail(self, error: BaseException) -> None:
        """End the process. Faust would restart the agent without reading its batch again."""
        self._failed, self.checkpoints.generation = True, None
        self._fail(error)

    @contextmanager
    def failing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.fail(error)

    def positions(self) -> dict[TopicPartition, int | None]:
        """How far each of this worker's inputs has been processed, where it knows."""
        return {partition: self.checkpoints.read.get(partition) for partition in self._inputs}

    async def hold(self, numbers: set[int]) -> None:
        """Open the copies of these partitions and delete all others, which an erasure would no longer reach."""
        partitions = self.checkpoints.partitions
        identity = self._layout["accounts"].identity
        folders = {number: self._folder / f"{identity}-{number}.v{FORMAT}.db" for number in numbers}
        with self.failing():
            async with self.checkpoints.turn():
                for number in partitions.keys() - numbers:
                    await partitions[number].release()
                    partitions.pop(number).close(destroy=True)
                for stale in set(self._folder.glob("*.db")) - set(folders.values()):
                    shutil.rmtree(stale)
                for number in numbers - partitions.keys():
                    partitions[number] = Partition(number, folders[number], self._layout, self._settings)
                # Before recovery, so that nothing can be written behind what it reads.
                await asyncio.gather(*(partition.fence() for partition in partitions.values()))

    async def _take_batches(self, stream: Any) -> None:
        self.consumer.queues.append(stream.channel.queue)
        with self.failing():
            async for event in stream.noack().events():
                await self.worker.take(event.message.fetch)
                self.health.moved()

    async def _on_partitions_revoked(self, revoked: set[TP]) -> None:
        self._assigned_generation, self.health.phase = None, "rebalancing"
        with self.failing():
            if not self._failed:
                await self.worker.pause()
        await super()._on_partitions_revoked(revoked)

    async def _on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.health.phase, self._recovery_began = "recovering", time.monotonic()
        self._inputs = [TopicPartition(*tp) for tp in assigned if tp.topic not in self.tables.changelog_topics]
        await super()._on_partitions_assigned(assigned, generation_id)
        self._assigned_generation = generation_id

    def on_rebalance_end(self) -> None:
        super().on_rebalance_end()
        if self._assigned_generation is None or self._failed or self.health.phase != "recovering":
            return
        # Kept, as the event loop holds a task only weakly.
        self._preparing = asyncio.create_task(self._prepare(self._assigned_generation))

    async def _prepare(self, generation: int) -> None:
        def is_current() -> bool:
            self.health.moved()
            held = self.checkpoints.partitions.values()
            return self._assigned_generation == generation and not self._failed and all(p.producer for p in held)

        with self.failing():
            committed = await when_reachable(committed_offsets, self._admin, self._settings.kafka.group)
            await self.worker.prepare(committed, is_current)
        if is_current() and self.health.phase == "recovering":
            self.checkpoints.generation, self.health.phase = generation, "ready"
            partitions, seconds = self.checkpoints.partitions, time.monotonic() - self._recovery_began
            accounts = sum(partition.totals().accounts for partition in partitions.values())
            log.info(
                "Ready with partitions %s and %d accounts, recovered in %.1f s", sorted(partitions), accounts, seconds
            )


def _credentials(settings: Settings, options: dict[str, Any]) -> Any:
    kafka, tls = settings.kafka, options["ssl_context"]
    if tokens := options.get("sasl_oauth_token_provider"):
        return OAuthCredentials(oauth_cb=tokens, ssl_context=tls)
    return kafka.username and faust.SASLCredentials(
        username=kafka.username, password=kafka.password, mechanism=kafka.sasl_mechanism, ssl_context=tls
    )


def _faust_settings(settings: Settings) -> dict[str, Any]:
    kafka, options = settings.kafka, client_options(settings)
    return {
        "broker": [f"kafka://{address}" for address in brokers(settings)],
        "broker_client_id": "streamstylo",
        "broker_credentials": _credentials(settings, options) or None,
        "ssl_context": options["ssl_context"],
        "broker_session_timeout": kafka.session_timeout_seconds,
        "broker_heartbeat_interval": kafka.session_timeout_seconds / 10,
        "broker_request_timeout": max(90, kafka.session_timeout_seconds),
        "broker_max_poll_records": BATCH_RECORDS[settings.depth],
        "consumer_connections_max_idle_ms": IDLE_MS,
        "consumer_metadata_max_age_ms": IDLE_MS,
        "consumer_max_fetch_size": BATCH_BYTES,
        "producer_connections_max_idle_ms": IDLE_MS,
        "producer_metadata_max_age_ms": IDLE_MS,
        "producer_max_batch_size": BATCH_BYTES,
        "producer_max_request_size": MAX_MESSAGE_BYTES,
        "producer_request_timeout": max(30, kafka.session_timeout_seconds),
        "stream_wait_empty": False,
        "table_standby_replicas": 0,
        "topic_allow_declare": False,
        "topic_disable_leader": True,
        "web_enabled": False,
        "Table": AccountTable,
    }
