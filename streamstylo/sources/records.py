"""Reads plain records, for the commands that need other columns than an event has."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from streamstylo.errors import BadRecord
from streamstylo.settings import Settings
from streamstylo.sources.columns import known_names, list_keys, with_usual_names
from streamstylo.sources.formats import Layout, split_file
from streamstylo.sources.inputs import Input, inputs_at, printable
from streamstylo.sources.jsontext import parse_json
from streamstylo.sources.values import as_object

MAX_DOCUMENT_BYTES = 64 * 2**20  # a row can hold a whole book

Place = tuple[str, int, int]  # the arguments of `place_of`
PlacedRecord = tuple[str, dict[str, Any]]


class Rejected(Struct):
    place: str
    cause: str


def place_of(where: str, line: int, record: int) -> str:
    """`record` is 0 unless a line can hold several."""
    return f"{where} {line}, record {record}" if record else f"{where} {line}"


def read_records(
    path: str | Path, required: Sequence[str] = (), settings: Settings | None = None
) -> Iterator[PlacedRecord | Rejected]:
    """Each record with its place, under tidy keys and the usual names. A text table's values are all text."""
    settings = settings or Settings()
    try:
        for file in inputs_at(path, settings.input.max_unpack_ratio):
            try:
                records = records_of(file, required, settings)
                yield from list(records) if file.repeatable else records  # so that a damaged file is refused whole
            except BadRecord as error:
                yield Rejected(file.name, str(error))
    except BadRecord as error:
        yield Rejected(printable(path), str(error))


def records_of(file: Input, required: Sequence[str], settings: Settings) -> Iterator[PlacedRecord | Rejected]:
    """Raises BadRecord where the rest of the file cannot be read."""

    def is_header(cells: list[str]) -> bool:
        names = known_names(cells)
        return names >= set(required) if required else "text" in names or sum(map(bool, cells)) > 1

    layout = Layout(MAX_DOCUMENT_BYTES, is_header, " and ".join(required) or "the columns", encoding=settings.encoding)
    for where, form, pieces in split_file(file, layout):
        for count, (line, payload) in enumerate(filter(None, pieces), 1):
            place = place_of(where, line, count if form == "JSON" else 0)
            try:
                yield place, _plain_record(payload, required)
            except BadRecord as error:
                yield Rejected(place, str(error))


def _plain_record(payload: bytes | dict[str, Any] | BadRecord, required: Sequence[str]) -> dict[str, Any]:
    if isinstance(payload, BadRecord):
        raise payload
    if len(payload) > MAX_DOCUMENT_BYTES:
        raise BadRecord(f"the record is larger than {MAX_DOCUMENT_BYTES:,} bytes")
    record = as_object(parse_json(payload)) if isinstance(payload, bytes) else payload
    fields = with_usual_names(record)
    if missing := [name for name in required if fields.get(name) is None]:
        if missing[0] in fields:
            raise BadRecord(f"{missing[0]} is null")
        raise BadRecord(f"no {' or '.join(missing)} found; the keys are {list_keys(record)}")
    return fields
