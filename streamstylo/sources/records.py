"""Reads plain records, for the commands that need other columns than an event has."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from streamstylo.errors import BadRecord
from streamstylo.sources.columns import known_names, list_keys, with_usual_names
from streamstylo.sources.formats import Format, Layout, split_file
from streamstylo.sources.inputs import Input, input_groups
from streamstylo.sources.jsontext import parse_json
from streamstylo.sources.values import as_object

MAX_DOCUMENT_BYTES = 64 * 2**20  # a row can hold a whole book


class Rejected(Struct):
    place: str
    cause: str


def place_of(file: Input, form: Format, line: int, count: int) -> str:
    return f"{file.name}, line {line}" + (f", record {count}" if form == "JSON" else "")


def read_records(path: str | Path, required: Sequence[str] = ()) -> Iterator[tuple[str, dict[str, Any]] | Rejected]:
    """Each record with its place, under tidy keys and the usual names. A table's values are all text."""

    def is_header(cells: list[str]) -> bool:
        names = known_names(cells)
        return names >= set(required) if required else "text" in names or sum(map(bool, cells)) > 1

    [[file]] = input_groups(path)
    layout = Layout(MAX_DOCUMENT_BYTES, is_header, " and ".join(required) or "the columns")
    with file.open() as stream:
        try:
            form, pieces = split_file(stream.chunks(), file.name, layout)
            for count, (line, payload) in enumerate(filter(None, pieces), 1):
                place = place_of(file, form, line, count)
                try:
                    yield place, _plain_record(payload, required)
                except BadRecord as error:
                    yield Rejected(place, str(error))
        except BadRecord as error:
            yield Rejected(file.name, str(error))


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
