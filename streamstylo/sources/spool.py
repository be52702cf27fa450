"""Holds decoded batches until all files have been read, in memory and then in a temporary file without a name."""

import pickle
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any

import msgspec
from cramjam import snappy

from streamstylo.events import Event, Post
from streamstylo.sources.files import EventBatch
from streamstylo.sources.records import Place, Rejected

PackedEvent = Post | bytes

_decode = msgspec.msgpack.Decoder(tuple[list[PackedEvent], list[Rejected], int, list[Place], list[Any]]).decode


def pack_event(event: Event) -> PackedEvent:
    """MessagePack is quicker, but could not tell the other kinds apart."""
    return event if isinstance(event, Post) else pickle.dumps(event)


def unpack_event(packed: PackedEvent) -> Event:
    return packed if isinstance(packed, Post) else pickle.loads(packed)


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets = [0]

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def append(self, batch: EventBatch) -> None:
        fields = [*map(pack_event, batch.events)], batch.rejected, batch.skipped, batch.places, batch.notes
        self._file.seek(self._offsets[-1])
        self._file.write(bytes(snappy.compress_raw(msgspec.msgpack.encode(fields))))
        self._offsets.append(self._file.tell())

    def truncate(self, count: int) -> None:
        del self._offsets[count + 1 :]

    def batches(self, numbers: range) -> Iterator[EventBatch]:
        for start, end in pairwise(self._offsets[numbers.start : numbers.stop + 1]):
            self._file.seek(start)
            events, rejected, skipped, places, notes = _decode(snappy.decompress_raw(self._file.read(end - start)))
            yield EventBatch([*map(unpack_event, events)], rejected, skipped, places=places, notes=notes)
