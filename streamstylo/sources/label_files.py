"""Reads labels from an export, and posts that have a label column."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

from streamstylo.errors import BadRecord
from streamstylo.events import NO_ACCOUNT, Event
from streamstylo.settings import Settings
from streamstylo.sources.contract import Contract
from streamstylo.sources.decoder import Decoder
from streamstylo.sources.files import BATCH_RECORDS, EventBatch
from streamstylo.sources.inputs import Input
from streamstylo.sources.ordering import read_in_order
from streamstylo.sources.records import Rejected, read_records, records_of
from streamstylo.sources.values import as_flag

CLASS_NAMES = {"spam": True, "generated": True, "translated": True, "mismatch": True, "machine": True}
CLASS_NAMES |= {"ham": False, "human": False, "legitimate": False}


def label_of(record: Mapping[str, Any]) -> bool | None:
    """A record's label, as people write it. None if the cell is empty."""
    value = "" if record.get("label") is None else str(record["label"]).strip().lower()
    return CLASS_NAMES[value] if value in CLASS_NAMES else as_flag(value, "label") if value else None


def read_labels(
    path: str | Path, settings: Settings, defaults: Mapping[str, Any]
) -> Iterator[tuple[str, Event] | Rejected]:
    """Each label as feedback, with its place. `defaults` fill the fields that a record leaves empty."""
    contract = Contract(settings)
    for item in read_records(path, settings=settings):
        if not isinstance(item, Rejected):
            place, record = item
            fields = {**defaults, **{key: value for key, value in record.items() if value not in (None, "")}}
            try:
                yield place, contract.event("feedback", _feedback(fields))
                continue
            except BadRecord as error:
                item = Rejected(place, str(error))
        yield item


def read_labelled(paths: Sequence[str], settings: Settings) -> Iterator[EventBatch]:
    """Posts in the order of their times. Each one's note is its label and its source."""
    return read_in_order(paths, settings, _labelled_posts)


def _labelled_posts(file: Input, settings: Settings) -> Iterator[EventBatch]:
    decoder, records = Decoder(settings), records_of(file, ("text",), settings)
    while items := list(islice(records, BATCH_RECORDS)):
        batch = EventBatch()
        for item in items:
            if isinstance(item, Rejected):
                batch.rejected.append(item)
                continue
            place, record = item
            alone = {"account": place[-200:]} if record.get("account") in (None, "") else {}
            try:
                note = label_of(record), str(record.get("source") or "")
                batch.events += decoder.decode_fields(record | alone)
                batch.notes.append(note)
            except BadRecord as error:
                batch.rejected.append(Rejected(place, str(error)))
        yield batch


def _feedback(fields: dict[str, Any]) -> dict[str, Any]:
    if (label := label_of(fields)) is None:
        raise BadRecord("no label found. If every row is abuse, add --label yes")
    if "id" not in fields and "post_id" not in fields:  # the text stands in, so that a second import changes nothing
        if "text" not in fields:
            raise BadRecord("no text or post id found")
        fields = {"post_id": xxh3_64_hexdigest(str(fields["text"]).encode()), "account": NO_ACCOUNT} | fields
    elif "text" in fields:
        fields = {"account": NO_ACCOUNT} | fields
    return {"post_id": fields.get("id"), **fields, "label": label}
