"""Reads files as one stream in the order of time, since a profile must learn the owner before it meets an intruder."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from tempfile import SpooledTemporaryFile

from streamstylo.errors import BadRecord, UserError
from streamstylo.events import Event, Post
from streamstylo.results import Verdict
from streamstylo.settings import Settings
from streamstylo.sources.decoder import Decoder
from streamstylo.sources.files import EventBatch, read_events
from streamstylo.sources.inputs import Input, inputs_at, is_stream, printable, stored_bytes
from streamstylo.sources.records import Rejected
from streamstylo.sources.sorting import awaited_id, sort_events, unsorting
from streamstylo.sources.spool import Spool

SPOOL_MEMORY_BYTES = 16 * 2**20  # some 150,000 posts, so that most scans never touch the disk
MAX_AWAITED_IDS = 100_000  # a label or a delete seldom comes that far ahead of its post
MAX_LISTED_REJECTIONS = 20  # of a file in which nothing can be read
# This many steps in a row show which way a stream runs. Times in a random order do that once in 40 million posts.
TREND_STEPS = 10
STREAM_START_POSTS = 1000  # a stream that runs backwards within these is refused

Reader = Callable[[Input, Settings], Iterable[EventBatch]]

log = logging.getLogger(__name__)


def read_in_order(paths: Sequence[str | Path], settings: Settings, read: Reader = read_events) -> Iterator[EventBatch]:
    """Read files, archives, exports' folders and "-". A stream cannot be sorted, and is passed on as it arrives."""
    for are_streams, group in groupby(paths, key=is_stream):
        if are_streams:
            for path in group:
                yield from _read_stream(path, settings, read)
        else:
            yield from _read_files(list(group), settings, read)


@contextmanager
def in_input_order(write: Callable[[list[Verdict]], None]) -> Iterator[Callable[[EventBatch, list[Verdict]], None]]:
    """Yields a function that takes each batch with its verdicts. Those of sorted posts wait for the last of them."""
    with ExitStack() as held:
        add: Callable[[EventBatch, list[Verdict]], None] | None = None

        def take(batch: EventBatch, verdicts: list[Verdict]) -> None:
            nonlocal add
            if batch.positions:
                add = add or held.enter_context(unsorting(write))
                add(batch, verdicts)
                return
            held.close()
            add = None
            write(verdicts)

        yield take


def _read_files(paths: Sequence[str | Path], settings: Settings, read: Reader) -> Iterator[EventBatch]:
    """Each record is decoded once. Nothing is given out before all is read, as the last one may be the oldest."""
    platform = Decoder(settings).platform
    export_files = platform.export_files if platform else None
    with SpooledTemporaryFile(SPOOL_MEMORY_BYTES) as temporary:
        spool, order, files = Spool(temporary), _OrderCheck(), []
        for path in paths:
            try:
                for file in inputs_at(path, settings.input.max_unpack_ratio, export_files):
                    files.append(_spool_file(file, read(file, settings), spool, order))
            except BadRecord as error:
                yield EventBatch(rejected=[Rejected(printable(path), str(error))])
        batches = spool.batches(range(len(spool))) if order.holds else sort_events(spool, files)
        size, events, reported = sum(map(stored_bytes, paths)), 0, 0
        for batch in batches:
            events += len(batch.events)
            batch.bytes_read = size * events // (order.events or 1) - reported
            reported += batch.bytes_read
            yield batch


class _OrderCheck:
    """Whether sorting would leave the events as they are."""

    def __init__(self) -> None:
        self.holds, self.events = True, 0
        self._clock = -1.0
        self._awaited: set[str] = set()

    def add(self, events: list[Event]) -> None:
        self.events += len(events)
        clock, awaited = self._clock, self._awaited
        for event in events if self.holds else ():
            if type(event) is not Post:
                awaited.update(filter(None, [awaited_id(event)]))
                continue
            if (ts := event.ts) is not None:
                # An edit that follows its first version at once belongs at the time of the edit.
                if ts <= clock and (ts < clock or (event.edited_at or 0) > ts):
                    self.holds = False
                clock = ts
            if awaited and event.id in awaited:
                self.holds = False
        self._clock = clock
        if len(awaited) > MAX_AWAITED_IDS:
            awaited.clear()


def _spool_file(file: Input, batches: Iterable[EventBatch], spool: Spool, order: _OrderCheck) -> range:
    """Return the numbers of the file's batches. An unreadable file leaves one rejection and nothing else."""
    start, events_before, rejected = len(spool), order.events, 0
    first: list[Rejected] = []
    try:
        for batch in batches:
            spool.append(batch)
            order.add(batch.events)
            first, rejected = first or batch.rejected[:1], rejected + len(batch.rejected)
        if order.events == events_before and rejected > MAX_LISTED_REJECTIONS:
            place = first[0].place.removeprefix(f"{file.name}, ")
            raise BadRecord(f"none of its posts can be read. The first of {rejected:,} is at {place}: {first[0].cause}")
    except BadRecord as error:
        order.events = events_before
        spool.truncate(start)
        spool.append(EventBatch(rejected=[Rejected(file.name, str(error))]))
    return range(start, len(spool))


def _read_stream(path: str | Path, settings: Settings, read: Reader) -> Iterator[EventBatch]:
    trend = _Trend(printable(path))
    try:
        for file in inputs_at(path, settings.input.max_unpack_ratio):
            for batch in read(file, settings):
                for event in batch.events:
                    if type(event) is Post and trend.runs_backwards(event):
                        event.forwarded = True
                yield batch
    except BadRecord as error:
        yield EventBatch(rejected=[Rejected(printable(path), str(error))])


class _Trend:
    """Refuses a stream that starts backwards. Later on that would stop a monitor, so it only warns."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._posts = self._steps = 0  # steps in a row: forwards above 0, backwards below
        self._clock: float | None = None
        self._turned_at = 0.0
        self._backwards = self._has_run_forwards = self._warned = False

    def runs_backwards(self, post: Post) -> bool:
        self._posts += 1
        if post.ts is None or post.ts == self._clock:
            return self._backwards
        if self._clock is None or post.ts > self._clock:
            self._steps = max(self._steps, 0) + 1
            self._has_run_forwards |= self._steps == TREND_STEPS
            if not self._backwards or self._steps == TREND_STEPS or post.ts >= self._turned_at:
                self._backwards, self._turned_at = False, post.ts
        else:
            self._steps = min(self._steps, 0) - 1
            if self._steps == -TREND_STEPS:
                self._turn_backwards()
        self._clock = post.ts
        return self._backwards

    def _turn_backwards(self) -> None:
        cause = f"The posts on {self._name} run newest first, which would make owners look like intruders."
        remedy = "Save them to a file and name it, since files are sorted, or send the oldest first."
        if not self._has_run_forwards and self._posts <= STREAM_START_POSTS:
            raise UserError(f"{cause} {remedy}")
        if not self._warned:
            log.warning("%s Only spam is judged while they do. %s", cause, remedy)
        self._backwards = self._warned = True
