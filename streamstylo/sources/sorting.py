"""Sorts events by time in a temporary SQLite database, which spills to the disk and so needs little memory.

Each event gets a rank, a text that sorts where the event belongs. One without a time takes the rank of an earlier
event and adds its own position.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec

from streamstylo.events import Delete, Erase, Event, Feedback, Post
from streamstylo.results import Verdict
from streamstylo.sources.files import BATCH_RECORDS, EventBatch
from streamstylo.sources.records import Place
from streamstylo.sources.spool import PackedEvent, Spool, pack_event, unpack_event
from streamstylo.store.scratch import scratch_database

# Ids are taken to grow with time, as most platforms' do, if they do between this many neighbours and seldom fall.
MIN_GROWING_IDS, MAX_FALLING_SHARE = 20, 0.05

_TABLE = """CREATE TABLE events (
    position INTEGER PRIMARY KEY, rank TEXT, edit_rank TEXT, anchor INTEGER, kind TEXT, id TEXT, account TEXT, data BLOB
)"""
_OWN_MARK = "printf('%012d', events.position)"
# An export holds only the last version of a post, which stays at the time of the post.
_MOVE_EDITS = """UPDATE events SET rank = edit_rank WHERE edit_rank NOT NULL AND position IN (
    SELECT position FROM (
        SELECT position, row_number() OVER (PARTITION BY id, account ORDER BY edit_rank, rank) AS version
        FROM events WHERE rank NOT NULL AND id IN (SELECT id FROM events WHERE edit_rank NOT NULL)
    ) WHERE version > 1
)"""
_MARK_FILE_END = """INSERT INTO events (position, rank)
    SELECT :end, coalesce(max(rank), ' ') FROM events WHERE position BETWEEN :start AND :end"""
_FOLLOW_ANCHORS = f"""UPDATE events
    SET rank = (SELECT rank FROM events AS earlier WHERE earlier.position = events.anchor) || {_OWN_MARK}
    WHERE anchor NOT NULL"""
_FOLLOW_POSTS = f"""UPDATE events SET rank = max(rank, named.after || {_OWN_MARK}) FROM (
    SELECT position, max(
        coalesce(max(rank) OVER above, ''),
        iif(kind = 'awaiting' AND NOT total(kind = 'post') OVER above,
            max(iif(kind = 'post', rank, '')) OVER (PARTITION BY id), '')
    ) AS after
    FROM events WHERE id IN (SELECT id FROM events WHERE anchor NOT NULL)
    WINDOW above AS (PARTITION BY id ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
) AS named WHERE events.position = named.position AND anchor NOT NULL AND named.after > ''"""
# An erasure must reach all that stood above it.
_FOLLOW_ACCOUNTS = f"""UPDATE events SET rank = named.after || {_OWN_MARK} FROM (
    SELECT position, max(rank) OVER (PARTITION BY account ORDER BY position) AS after
    FROM events WHERE account IN (SELECT account FROM events WHERE kind = 'erase')
) AS named WHERE events.position = named.position AND kind = 'erase'"""

_encode = msgspec.msgpack.Encoder().encode
_decode_event = msgspec.msgpack.Decoder(tuple[PackedEvent, list[Place], list[Any]]).decode
_decode_verdict = msgspec.msgpack.Decoder(Verdict).decode


def awaited_id(event: Event) -> str | None:
    """The post without which this event can do nothing."""
    if isinstance(event, Delete):
        return event.id
    return event.post_id if isinstance(event, Feedback) and not event.judged else None


def sort_events(spool: Spool, files: list[range]) -> Iterator[EventBatch]:
    """The rejections, then the events by time, and then an empty batch. `files` has each one's batches."""
    surveys = [_Survey() for _ in files]
    for numbers, survey in zip(files, surveys, strict=True):
        for batch in spool.batches(numbers):
            survey.add(batch.events)
            if batch.rejected or batch.skipped:
                yield EventBatch(rejected=batch.rejected, skipped=batch.skipped)
    growing, falling = sum(s.growing_ids for s in surveys), sum(s.falling_ids for s in surveys)
    by_id = growing >= MIN_GROWING_IDS and falling <= MAX_FALLING_SHARE * growing

    with scratch_database("sort the posts") as database:
        database.execute(_TABLE)
        bounds = [0]  # a row without an event lies between two files, and ranks after all above it
        for numbers, survey in zip(files, surveys, strict=True):
            rows = _rows(spool.batches(numbers), bounds[-1], survey, by_id=by_id)
            database.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
            bounds.append(bounds[-1] + survey.events + 1)
        if any(survey.has_edits for survey in surveys):
            database.execute(_MOVE_EDITS)
        if any(survey.timed < survey.events for survey in surveys):
            spans = [{"start": start, "end": end} for start, end in zip([0, *bounds], bounds, strict=False)]
            database.executemany(_MARK_FILE_END, spans)
            for statement in _FOLLOW_ANCHORS, _FOLLOW_POSTS, _FOLLOW_ACCOUNTS:
                database.execute(statement)
        cursor = database.execute("SELECT position, data FROM events WHERE data NOT NULL ORDER BY rank")
        while found := cursor.fetchmany(BATCH_RECORDS):
            batch = EventBatch()
            for position, data in found:
                event, places, notes = _decode_event(data)
                batch.events.append(unpack_event(event))
                batch.positions.append(position)
                batch.places += places
                batch.notes += notes
            yield batch
    yield EventBatch()


@contextmanager
def unsorting(write: Callable[[list[Verdict]], None]) -> Iterator[Callable[[EventBatch, list[Verdict]], None]]:
    """Yields a function that takes sorted batches with their verdicts. At the end they are written as in the input."""

    def add(batch: EventBatch, verdicts: list[Verdict]) -> None:
        positions = [at for at, event in zip(batch.positions, batch.events, strict=True) if type(event) is Post]
        database.executemany("INSERT INTO verdicts VALUES (?, ?)", zip(positions, map(_encode, verdicts), strict=True))

    with scratch_database("sort the posts") as database:
        database.execute("CREATE TABLE verdicts (position INTEGER, data BLOB)")
        try:
            yield add
        finally:  # also after Ctrl-C, since a state folder has these posts as judged
            cursor = database.execute("SELECT data FROM verdicts ORDER BY position")
            while found := cursor.fetchmany(BATCH_RECORDS):
                write([_decode_verdict(data) for (data,) in found])


@dataclass
class _Survey:
    """What neighbouring posts of one file say about the order of posts with the same time."""

    events: int = 0
    timed: int = 0
    last_timed: int = 0  # its number among the events
    has_edits: bool = False
    direction: int = 0  # steps forwards less steps backwards
    growing_ids: int = 0
    falling_ids: int = 0
    _time: float = 0.0
    _id: str = ""

    def add(self, events: list[Event]) -> None:
        for number, post in enumerate(events, self.events + 1):
            if type(post) is not Post or post.ts is None:
                continue
            if self.timed and post.ts != self._time:
                forwards = post.ts > self._time
                self.direction += 1 if forwards else -1
                if post.id and post.id != self._id:
                    grows = ((len(post.id), post.id) > (len(self._id), self._id)) == forwards
                    self.growing_ids += grows
                    self.falling_ids += not grows
            if post.edited_at:
                self.has_edits = True
            self.timed, self.last_timed, self._time, self._id = self.timed + 1, number, post.ts, post.id or ""
        self.events += len(events)


def _rows(batches: Iterable[EventBatch], start: int, survey: _Survey, *, by_id: bool) -> Iterator[tuple[Any, ...]]:
    """One file's rows. Events that follow its last post, or lead a newest-first file, go after all its posts."""
    position, end, backwards = start, start + survey.events + 1, survey.direction < 0
    anchor = end if backwards or not survey.timed else start
    for batch in batches:
        for index, event in enumerate(batch.events):
            position += 1
            data = _encode((pack_event(event), batch.places[index : index + 1], batch.notes[index : index + 1]))
            if type(event) is not Post or event.ts is None:
                yield position, None, None, anchor, *_subject(event), event.account, data
                continue
            tie = f"{start + end - position if backwards else position:012}"
            if by_id:
                tie = f"{len(event.id or ''):03}{event.id or ''}{tie}"
            edit_rank = f"{event.edited_at:019.6f}{tie}" if (event.edited_at or 0) > event.ts else None
            yield position, f"{event.ts:019.6f}{tie}", edit_rank, None, "post", event.id, event.account, data
            anchor = end if position == start + survey.last_timed else position


def _subject(event: Event) -> tuple[str | None, str | None]:
    """The kind of an event without a time, and the id of the post that it is about."""
    if isinstance(event, Post):
        return "post", event.id
    if post_id := awaited_id(event):
        return "awaiting", post_id
    return "erase" if isinstance(event, Erase) else None, event.post_id if isinstance(event, Feedback) else None
