"""Reads the events of one file or stream."""

import logging
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from msgspec import Struct

from streamstylo.errors import BadRecord
from streamstylo.events import Event, Post
from streamstylo.settings import Settings
from streamstylo.settings.source import DateOrder, FieldSettings
from streamstylo.sources.columns import USUAL_NAMES, known_names
from streamstylo.sources.decoder import Decoder
from streamstylo.sources.formats import USUAL_LIST_KEYS, Format, Layout, Part, split_file
from streamstylo.sources.inputs import Input
from streamstylo.sources.jsontext import parse_json, too_large
from streamstylo.sources.occurrences import Occurrences
from streamstylo.sources.records import Place, Rejected, place_of
from streamstylo.sources.rules import FOLDER_KEY
from streamstylo.sources.times import AmbiguousDate

BATCH_RECORDS = 2000

log = logging.getLogger(__name__)


class EventBatch(Struct):
    """What was read since the batch before. `bytes_read` is its share of the files as stored, for a progress bar."""

    events: list[Event] = []
    rejected: list[Rejected] = []
    skipped: int = 0
    bytes_read: int = 0
    # One for each event, or none at all.
    places: list[Place] = []
    notes: list[Any] = []  # what else a reader found in the record, as plain data
    positions: list[int] = []  # in the input, if the events have been sorted

    def split(self, size: int) -> Iterator["EventBatch"]:
        for start in range(0, len(self.events) or 1, size):
            part = slice(start, start + size)
            events, rejected, skipped = self.events[part], [] if start else self.rejected, 0 if start else self.skipped
            share = self.bytes_read * len(events) // len(self.events) if events else self.bytes_read
            yield EventBatch(
                events, rejected, skipped, share, self.places[part], self.notes[part], self.positions[part]
            )


def read_events(file: Input, settings: Settings) -> Iterator[EventBatch]:
    """A file's events as they stand in it. Raises BadRecord where the rest of it cannot be read."""
    return _EventReader(file, settings).batches()


class _EventReader:
    def __init__(self, file: Input, settings: Settings) -> None:
        self._file = file
        self._settings = settings
        self._decoder = Decoder(settings)
        self._occurrences = Occurrences()
        self._count = 0
        self._may_look_ahead = file.repeatable
        self._before_first_post = self._decoder.platform is None

    def batches(self) -> Iterator[EventBatch]:
        for part in split_file(self._file, self._layout()):
            yield from self._batches_of(part)

    def _batches_of(self, part: Part) -> Iterator[EventBatch]:
        batch, batch_start, decode = EventBatch(), self._count, self._decoding(part.form)
        for piece in chain(part.pieces, [None]):
            if piece:
                self._count += 1
                place = part.where, piece[0], self._count if part.form == "JSON" else 0
                try:
                    events = self._events(decode, piece[1])
                except BadRecord as error:
                    batch.rejected.append(Rejected(place_of(*place), str(error)))
                else:
                    batch.skipped += not events
                    for event in events:
                        batch.events.append(event)
                        batch.places.append(place)
                        if type(event) is Post and event.id is None and self._file.repeatable:
                            self._occurrences.number(event, self._count)
                    if self._before_first_post and events:
                        self._check_first_post(events[0], piece[1])
                if self._count - batch_start < BATCH_RECORDS:
                    continue
            if self._count > batch_start:
                yield batch
                batch, batch_start = EventBatch(), self._count

    def _layout(self) -> Layout:
        options, platform = self._settings.input, self._decoder.platform
        if platform:
            list_keys = platform.list_keys
        elif options.list_key:
            list_keys = {options.list_key: None}
        else:
            list_keys = USUAL_LIST_KEYS if options.fields == FieldSettings() else {}
        wanted = "the account and the text (other names go under [input.fields] in the settings)"
        limit, encoding = options.max_record_bytes, self._settings.encoding
        return Layout(limit, self._decoder.is_header, wanted, list_keys, bool(platform), encoding)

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
            record[FOLDER_KEY] = self._file.folder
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
        ahead = _EventReader(self._file, self._settings)
        ahead._may_look_ahead = ahead._before_first_post = False
        for _ in ahead.batches():
            if ahead._decoder.times.orders_seen:
                break
        return ahead._decoder.times.orders_seen
