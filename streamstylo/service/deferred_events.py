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
from streamstylo.errors import TooLarge
from streamstylo.service.connection import client_options, when_reachable
from streamstylo.service.dead_letters import dead_letter
from streamstylo.service.limits import MAX_MESSAGE_BYTES
from streamstylo.service.messages import FORMAT, REQUEST, Receipt, Route, read_request, read_route, with_route
from streamstylo.service.outbox import Outbox
from streamstylo.service.partitioner import home
from streamstylo.service.shared_state import POLL_SECONDS, SharedStateSync
from streamstylo.service.topics import Layout, committed_offsets, end_offsets
from streamstylo.settings import Settings

MAX_RECORDS = 1000
LOOKUP_BYTES = 10_000  # one id and two owners, of 512 characters each, at their longest in JSON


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
        outbox = Outbox(self._layout)
        at_once = min(self._layout["routed"].room, self._layout["replies"].room) // LOOKUP_BYTES
        while True:
            for partition, records in (await self._consumer.getmany(timeout_ms=1000, max_records=MAX_RECORDS)).items():
                await self._wait_for_posts()
                events = [msgspec.json.decode(record.value) for record in records]
                post_ids = list({_post_id(event) for event in events if _needs_owner(event)})
                owners: dict[str, set[str | None]] = {}
                for start in range(0, len(post_ids), at_once):
                    owners |= await self._look_up(post_ids[start : start + at_once], producer)
                for record, event in zip(records, events, strict=True):
                    names = owners.get(_post_id(event), set()) if _needs_owner(event) else set()
                    self._pass_on(record, event, names, outbox)
                await outbox.deliver(producer)
                # After a rebalance they are passed on once more, which changes nothing.
                with suppress(async_errors.CommitFailedError, async_errors.IllegalStateError):
                    await self._consumer.commit({partition: records[-1].offset + 1})

    async def stop(self) -> None:
        await self._consumer.stop()

    def _pass_on(self, record: Any, event: dict[str, Any], owners: set[str | None], outbox: Outbox) -> None:
        routed, dead_letters = self._layout["routed"], self._layout["dead_letters"]
        route = read_route(dict(record.headers)) or Route(FORMAT, record.timestamp / 1000)
        if len(owners) > 1 or None in owners:
            route.refusal = AMBIGUOUS
        elif owners:
            [event["account"]] = owners
        account, value, headers = (
            event.get("account", ""),
            msgspec.json.encode(event),
            with_route(route, record.headers),
        )
        try:
            outbox.add(routed.name, home(account, routed.partitions), account.encode(), value, headers)
        except TooLarge as error:
            outbox.add(dead_letters.name, 0, *dead_letter(record, "TooLarge", str(error), dead_letters.room))
            if request := read_request(dict(record.headers)):
                self._sync.reply([Receipt(request, "rejected", str(error))], outbox)

    async def _look_up(self, post_ids: list[str], producer: AIOKafkaProducer) -> dict[str, set[str | None]]:
        """Whose posts these are. Only an account's own partition knows its posts, so all are asked."""
        routed, outbox, request = self._layout["routed"], Outbox(self._layout), uuid.uuid4().hex
        answers = self._sync.lookups[request] = {}
        headers = with_route(Route(FORMAT, 0, kind="lookup"), [(REQUEST, request.encode())])
        for number in range(routed.partitions):
            outbox.add(routed.name, number, None, msgspec.json.encode(post_ids), headers)
        await outbox.deliver(producer)
        while len(answers) < routed.partitions:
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
