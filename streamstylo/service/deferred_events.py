"""Holds back deletes, erasures and feedback until the posts that were sent before them have been read.

Kafka keeps order within a partition only. An event that came another way than its post would otherwise
find nothing to act on, and the post would then be stored for good.
"""

import asyncio
import uuid
from contextlib import suppress
from typing import Any

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka import errors as async_errors
from kafka import KafkaAdminClient

from streamstylo.engine.actions import AMBIGUOUS, needs_owner
from streamstylo.service.connection import MAX_MESSAGE_BYTES, client_options, when_reachable
from streamstylo.service.messages import FORMAT, REQUEST, Route, read_route, with_route
from streamstylo.service.outbox import Outbox
from streamstylo.service.partitioner import home
from streamstylo.service.shared_state import POLL_SECONDS, SharedStateSync
from streamstylo.service.topics import Layout, committed_offsets, end_offsets
from streamstylo.settings import Settings

MAX_RECORDS = 1000  # whose ids and owners, of at most 512 characters each, fit one message


class DeferredEvents:
    """A consumer apart from Faust's, since an agent that waited would hold up the very posts it waits for."""

    def __init__(self, settings: Settings, layout: Layout, admin: KafkaAdminClient, sync: SharedStateSync) -> None:
        self._group, self._layout, self._admin, self._sync = settings.kafka.group, layout, admin, sync
        session_ms = int(settings.kafka.session_timeout_seconds * 1000)
        self._consumer = AIOKafkaConsumer(
            layout["waiting"].name,
            **client_options(settings),
            group_id=layout["waiting"].name,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=session_ms // 10,
            max_poll_interval_ms=2**31 - 1,
            max_partition_fetch_bytes=MAX_MESSAGE_BYTES,
        )

    async def run(self, producer: AIOKafkaProducer) -> None:
        await self._consumer.start()
        routed, outbox = self._layout["routed"], Outbox()
        while True:
            for partition, records in (await self._consumer.getmany(timeout_ms=1000, max_records=MAX_RECORDS)).items():
                await self._wait_for_posts()
                events = [msgspec.json.decode(record.value) for record in records]
                owners = await self._look_up({_post_id(event) for event in events if _needs_owner(event)}, producer)
                for record, event in zip(records, events, strict=True):
                    route = read_route(dict(record.headers)) or Route(FORMAT, record.timestamp / 1000)
                    names = owners.get(_post_id(event), set()) if _needs_owner(event) else set()
                    if len(names) > 1 or None in names:
                        route.refusal = AMBIGUOUS
                    elif names:
                        [event["account"]] = names
                    account, headers = event.get("account", ""), with_route(route, record.headers)
                    outbox.add(
                        routed.name,
                        home(account, routed.partitions),
                        account.encode(),
                        msgspec.json.encode(event),
                        headers,
                    )
                await outbox.deliver(producer)
                # After a rebalance they are passed on once more, which changes nothing.
                with suppress(async_errors.CommitFailedError, async_errors.IllegalStateError):
                    await self._consumer.commit({partition: records[-1].offset + 1})

    async def stop(self) -> None:
        await self._consumer.stop()

    async def _look_up(self, post_ids: set[str], producer: AIOKafkaProducer) -> dict[str, set[str | None]]:
        """Whose posts these are. Only an account's own partition knows its posts, so all are asked."""
        routed, outbox, request = self._layout["routed"], Outbox(), uuid.uuid4().hex
        answers = self._sync.lookups[request] = {}
        headers = with_route(Route(FORMAT, 0, kind="lookup"), [(REQUEST, request.encode())])
        for number in range(routed.partitions) if post_ids else ():
            outbox.add(routed.name, number, None, msgspec.json.encode(post_ids), headers)
        await outbox.deliver(producer)
        while post_ids and len(answers) < routed.partitions:
            await asyncio.sleep(POLL_SECONDS)
        owners: dict[str, set[str | None]] = {}
        for answer in self._sync.lookups.pop(request).values():
            for post_id, names in answer.accounts.items():
                owners.setdefault(post_id, set()).update(names)
        return owners

    async def _wait_for_posts(self) -> None:
        """A committed post has been applied, or forwarded and so lies ahead of anything forwarded now."""
        ends = await when_reachable(end_offsets, self._admin, self._layout["posts"].every_partition())
        while True:
            committed = await when_reachable(committed_offsets, self._admin, self._group)
            if all(committed.get(partition, 0) >= end for partition, end in ends.items()):
                return
            await asyncio.sleep(0.25)


def _needs_owner(event: dict[str, Any]) -> bool:
    return needs_owner(event.get("account"), event.get("label"))


def _post_id(event: dict[str, Any]) -> str:
    return event["post_id" if event["type"] == "feedback" else "id"]
