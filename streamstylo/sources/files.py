"""Reads events from files and standard input."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from streamstylo.errors import BadRecord
from streamstylo.events import Event, Post
from streamstylo.settings import Settings
from streamstylo.settings.source import DateOrder, FieldSettings
from streamstylo.sources.columns import USUAL_NAMES, known_names
from streamstylo.sources.decoder import Decoder
from streamstylo.sources.formats import USUAL_LIST_KEYS, Format, Layout, split_file
from streamstylo.sources.inputs import Input, input_groups
from streamstylo.sources.jsontext import parse_json, too_large
from streamstylo.sources.records import Rejected, place_of
from streamstylo.sources.rules import FOLDER_KEY
from streamstylo.sources.times import AmbiguousDate

BATCH_RECORDS = 2000

Place = tuple[Input, Format, int, int]  # the arguments of `place_of`

log = logging.getLogger(__name__)


class EventBatch(Struct):
    """What was read since the batch before. `bytes_read` counts the file as stored, for a progress bar."""

    events: list[Event] = []
    rejected: list[Rejected] = []
    skipped: int = 0
    bytes_read: int = 0
    places: list[Place] = []  # one for each event


def read_events(path: str | Path, settings: Settings) -> Iterator[EventBatch]:
    """Read a file, an export's folder or archive, or "-" for standard input. Raises UserError if it will not open."""
    platform = Decoder(settings).platform
    for group in input_groups(path, platform.export_files if platform else None):
        if len(group) == 1:
            yield from _EventReader(group[0], settings).batches()
        else:
            yield from _in_time_order([batch for file in group for batch in _EventReader(file, settings).batches()])


class _EventReader:
    def __init__(self, file: Input, settings: Settings) -> None:
        self._file = file
        self._settings = settings
        self._decoder = Decoder(settings)
        self._may_look_ahead = file.repeatable
        self._before_first_post = self._decoder.platform is None

    def batches(self) -> Iterator[EventBatch]:
        with self._file.open() as stream:
            batch, count, batch_start, bytes_told = EventBatch(), 0, 0, 0
            try:
                form, pieces = split_file(stream.chunks(), self._file.name, self._layout())
                decode = self._decoding(form)
                for piece in pieces:
                    if piece:
                        count += 1
                        try:
                            if events := self._events(decode, piece[1]):
                                batch.events += events
                                batch.places += [(self._file, form, piece[0], count)] * len(events)
                                if self._before_first_post:
                                    self._check_first_post(events[0], piece[1])
                            else:
                                batch.skipped += 1
                        except BadRecord as error:
                            batch.rejected.append(Rejected(place_of(self._file, form, piece[0], count), str(error)))
                        if count - batch_start < BATCH_RECORDS:
                            continue
                    if count > batch_start:
                        batch.bytes_read = stream.bytes_read - bytes_told
                        yield batch
                        batch, batch_start, bytes_told = EventBatch(), count, stream.bytes_read
            except BadRecord as error:
                batch.rejected.append(Rejected(self._file.name, str(error)))
            batch.bytes_read = stream.bytes_read - bytes_told
            if batch != EventBatch():
                yield batch

    def _layout(self) -> Layout:
        options, platform = self._settings.input, self._decoder.platform
        if platform:
            list_keys = platform.list_keys
        elif options.list_key:
            list_keys = {options.list_key: None}
        else:
            list_keys = USUAL_LIST_KEYS if options.fields == FieldSettings() else {}
        wanted = "the account and the text (other names go under [input.fields] in the settings)"
        return Layout(options.max_record_bytes, self._decoder.is_header, wanted, list_keys, enveloped=bool(platform))

    def _decoding(self, form: Format) -> Callable[[Any], list[Event]]:
        if form == "table":
            return self._decoder.decode_row
        if form == "mbox":
            return self._decoder.decode_fields
        return self._decode_exported if self._file.folder else self._decoder.decode

    def _decode_exported(self, raw: bytes) -> list[Event]:
        if len(raw) > self._settings.input.max_record_bytes:
            raise too_large(self._settings.input.max_record_bytes)
        record = parse_json(raw)
        if isinstance(record, dict):
            record[FOLDER_KEY] = self._file.folder.encode(errors="replace").decode()  # type: ignore[union-attr]
        return self._decoder.decode_record(record)

    def _events(self, decode: Callable[[Any], list[Event]], payload: object) -> list[Event]:
        if isinstance(payload, BadRecord):
            raise payload
        try:
            return decode(payload)
        except AmbiguousDate:
            times = self._decoder.times
            if not times.orders_seen and self._may_look_ahead:
                self._may_look_ahead = False
                times.orders_seen = self._date_orders_ahead()
            if len(times.orders_seen) != 1:
                raise
            [times.order] = times.orders_seen
            return decode(payload)

    def _check_first_post(self, event: Event, payload: object) -> None:
        """A post needs no id or time, so a wrong key for one of them would otherwise pass unnoticed."""
        if not isinstance(event, Post):
            return
        self._before_first_post = False
        keys = parse_json(payload) if isinstance(payload, bytes) else {}
        if "label" in known_names(payload if isinstance(payload, dict) else keys):
            advice = "To teach them, run `streamstylo labels import`; to measure against them, `streamstylo evaluate`."
            log.warning("%s: these are read as posts, and their labels are not used. %s", self._file.name, advice)
        for name in ("id", "ts", "channel"):
            if getattr(event, name) is not None:
                continue
            if getattr(self._settings.input.fields, name):
                log.warning("%s: input.fields.%s finds nothing in the first post.", self._file.name, name)
            elif name not in keys and (usual := [key for key in USUAL_NAMES[name].split() if keys.get(key)]):
                advice = f'To read it, set input.fields.{name} = "{usual[0]}".'
                log.warning(
                    "%s: the key %s is not the contract's and is ignored. %s", self._file.name, usual[0], advice
                )

    def _date_orders_ahead(self) -> set[DateOrder]:
        """Read the file a second time, as far as a date such as 31/01/2026 that shows the order of them all."""
        scout = _EventReader(self._file, self._settings)
        scout._may_look_ahead = scout._before_first_post = False
        for _ in scout.batches():
            if scout._decoder.times.orders_seen:
                break
        return scout._decoder.times.orders_seen


def _in_time_order(batches: list[EventBatch]) -> Iterator[EventBatch]:
    """Merge the channels of one day, since cool-downs and bursts follow the posts' clock."""
    timed, clock = [], 0.0
    for batch in batches:
        for event, place in zip(batch.events, batch.places, strict=True):
            clock = event.ts if isinstance(event, Post) and event.ts else clock
            timed.append((clock, event, place))
    timed.sort(key=lambda entry: entry[0])
    events, places = [event for _, event, _ in timed], [place for _, _, place in timed]
    yield EventBatch(
        events[:BATCH_RECORDS],
        [rejected for batch in batches for rejected in batch.rejected],
        sum(batch.skipped for batch in batches),
        sum(batch.bytes_read for batch in batches),
        places[:BATCH_RECORDS],
    )
    for start in range(BATCH_RECORDS, len(events), BATCH_RECORDS):
        yield EventBatch(events[start : start + BATCH_RECORDS], places=places[start : start + BATCH_RECORDS])
