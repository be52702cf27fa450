"""Decides for each Kafka record whether it applies here and now, goes elsewhere, waits, or is a dead letter."""

import logging
import time
from typing import Any

import msgspec
from msgspec import Struct

from streamstylo.engine.ids import has_post
from streamstylo.errors import BadRecord, TooLarge
from streamstylo.events import Arrival, Erase, Event, Feedback, Post, Probe
from streamstylo.metrics.collection import Metrics
from streamstylo.results import Implication, Transfer
from streamstylo.service.dead_letters import dead_letter
from streamstylo.service.faust_patches import Fetch
from streamstylo.service.framing import Framing
from streamstylo.service.messages import CLOCK, FORMAT, Receipt, Route, read_request, read_route, with_route
from streamstylo.service.outbox import Outbox
from streamstylo.service.partition import Partition
from streamstylo.service.partitioner import home
from streamstylo.service.topics import Layout
from streamstylo.settings import Settings
from streamstylo.sources.contract import encode_event
from streamstylo.sources.decoder import Decoder

log = logging.getLogger(__name__)

INPUTS = ("posts", "feedback", "routed")
INDEX_BITS = 24  # a sequence number is an offset, then the event's place in its message
LAST_CLOCK = 253_402_300_000  # the year 9999
TICK, MAX_TICKS = 1e-6, 990  # records with the same millisecond get times this far apart, to keep their order


class Work(Struct):
    """What one fetch asks of its partition. The first three lists run side by side."""

    events: list[Event | Implication | Transfer] = []
    arrivals: list[Arrival] = []
    records: list[Any] = []
    receipts: list[tuple[int | None, Receipt]] = []  # each with the place of its event, if that is still to be applied
    lookups: list[tuple[str, list[str]]] = []  # a request, and post ids

    def add(self, event: Event | Implication | Transfer, arrival: Arrival, record: Any) -> None:
        self.events.append(event)
        self.arrivals.append(arrival)
        self.records.append(record)


class Router:
    def __init__(self, layout: Layout, settings: Settings, outbox: Outbox, metrics: Metrics) -> None:
        self._layout, self._outbox, self._metrics = layout, outbox, metrics
        self._decoder, self._framing = Decoder(settings), Framing(settings.registry)
        self._roles = {layout[role].name: role for role in INPUTS}
        self._homes = layout["accounts"].partitions
        self._last_warning = 0.0
        self._last_sent: dict[str, float] = {}  # by source

    def is_local(self, fetch: Fetch) -> bool:
        """Whether the worker that reads this fetch also holds the accounts of the same partition number."""
        return self._layout[self._roles[fetch.topic]].partitions == self._homes

    def route(self, fetch: Fetch, partition: Partition | None) -> Work:
        """The new events of this partition's accounts. The others are in the outbox."""
        role, work, now = self._roles[fetch.topic], Work(), time.time()
        source = self._layout[role].source(fetch.partition)
        ahead = partition.progress.ahead.get(source, {}) if partition else {}
        for record in fetch.records:
            headers = dict(record.headers)
            route = read_route(headers) if role == "routed" else None
            sent = route.time if route else self._sent(record, source, now)
            request = read_request(headers)
            for index, event in enumerate(self._decode(record, route, request, work)):
                onward = route or Route(FORMAT, sent, source, record.offset << INDEX_BITS | index)
                here = partition if route or self._is_home(event, fetch.partition) else None
                origin = onward.origin or source
                sequence = onward.sequence if onward.origin else record.offset << INDEX_BITS
                if here and sequence <= here.progress.marks.get(origin, -1):
                    continue
                in_order = bool(here and role == "posts" and type(event) is not Post and _is_keyed(record, event))
                if not route and not in_order and _may_overtake(event, here):
                    self._forward("waiting", event, Route(FORMAT, sent), record, work)
                    if not isinstance(event, Erase):  # an erasure acts now, and again after its wait
                        continue
                if not here:
                    self._forward("routed", event, onward, record, work)
                    continue
                here.progress.marks[origin] = sequence
                if ahead and ahead.get(event.account or "", -1) >= record.offset:
                    continue
                if request:
                    final = in_order or not (isinstance(event, Erase) and onward.origin)
                    work.receipts.append((len(work.events), Receipt(request, "", final=final)))
                work.add(event, Arrival(sent, _clock(headers, sent), in_order), record)
        if partition and ahead and fetch.end > max(ahead.values()):
            del partition.progress.ahead[source]
        return work

    def reject(self, record: Any, kind: str, cause: str) -> None:
        topic = self._layout["dead_letters"]
        self._outbox.add(topic.name, 0, *dead_letter(record, kind, cause, topic.room))
        self._metrics.dead_letters.inc()
        if time.monotonic() - self._last_warning > 1:  # a flood of bad input must not flood the log
            self._last_warning = time.monotonic()
            log.warning("Dead letter from %s[%d] at %d: %s", record.topic, record.partition, record.offset, cause)

    def _decode(self, record: Any, route: Route | None, request: str, work: Work) -> list[Event]:
        """The record's events. What else a record can hold goes straight to `work`."""
        try:
            if route and route.refusal:
                raise BadRecord(route.refusal)
            if route and route.kind == "lookup":
                work.lookups.append((request, msgspec.json.decode(record.value)))
            elif route and route.kind == "implications":
                for implication in msgspec.json.decode(record.value, type=list[Implication]):
                    work.add(implication, Arrival(route.time, route.time), record)
            elif route and route.kind == "transfer":
                work.add(msgspec.msgpack.decode(record.value, type=Transfer), Arrival(route.time, route.time), record)
            elif events := self._decoder.decode(self._framing.to_json(record.value, dict(record.headers))):
                return events
            else:
                self._metrics.skipped.inc()
        except BadRecord as error:
            self._refuse(record, error, work)
        return []

    def _refuse(self, record: Any, error: BadRecord, work: Work) -> None:
        self.reject(record, type(error).__name__, str(error))
        if request := read_request(dict(record.headers)):
            work.receipts.append((None, Receipt(request, "rejected", str(error))))

    def _sent(self, record: Any, source: str, now: float) -> float:
        # Never later than now: a producer's clock that is far ahead would expire every account.
        stamp = min(now, record.timestamp / 1000) if record.timestamp > 0 else now
        last = self._last_sent.get(source, 0)
        if 0 <= last - stamp <= MAX_TICKS * TICK:
            stamp = min(last + TICK, stamp + (MAX_TICKS - 1) * TICK)
        self._last_sent[source] = stamp
        return stamp

    def _is_home(self, event: Event, number: int) -> bool:
        return event.account is not None and home(event.account, self._homes) == number

    def _forward(self, role: str, event: Event, route: Route, record: Any, work: Work) -> None:
        topic, account = self._layout[role], event.account or ""
        number, headers = home(account, topic.partitions), with_route(route, record.headers)
        try:
            self._outbox.add(topic.name, number, account.encode(), encode_event(event), headers)
        except TooLarge as error:
            self._refuse(record, error, work)


def _clock(headers: dict[str, bytes], sent: float) -> float | None:
    try:
        clock = float(headers[CLOCK]) if headers[CLOCK] else None
    except (KeyError, ValueError):
        return sent
    return clock if clock is None or 0 <= clock < LAST_CLOCK else sent


def _is_keyed(record: Any, event: Event) -> bool:
    return event.account is not None and record.key == event.account.encode()


def _may_overtake(event: Event, here: Partition | None) -> bool:
    """Whether a post that the event is about could still be on its way."""
    if isinstance(event, Post | Probe):
        return False
    return not (here and isinstance(event, Feedback) and has_post(here.store, event.account or "", event.post_id))
