"""Turns one Kafka message or one record of a file into events."""

from functools import cache
from typing import Any

from streamstylo.errors import BadRecord, UserError
from streamstylo.events import Event
from streamstylo.settings import Settings
from streamstylo.sources.columns import known_names, list_keys, with_usual_names
from streamstylo.sources.contract import ACTIONS, ENCODED_START, POST_TYPES, VERSION, VERSION_KEY, Contract
from streamstylo.sources.jsontext import check_depth, parse_json, too_large
from streamstylo.sources.own_schema import own_preset
from streamstylo.sources.rules import Preset, Record
from streamstylo.sources.values import as_object

_LIST_START, _OBJECT_START = b"[{"


class Decoder:
    """Reads the contract's events, and beside them those of `settings.source` or `settings.input.fields`.

    The result depends on the message and the settings alone, so every worker reads a message alike.
    """

    def __init__(self, settings: Settings) -> None:
        self._contract = Contract(settings)
        self._max_bytes = settings.input.max_record_bytes
        self._own = own_preset(settings.input.fields)
        if self._own and settings.source:
            raise UserError("Set either source or input.fields, not both.")
        self.platform = _preset_named(settings.source) if settings.source else None
        self.times = self._contract.times
        self._preset = self.platform or self._own

    def decode(self, raw: bytes | None) -> list[Event]:
        """The events in one JSON message: none for a tombstone, a like or a join. Raises BadRecord only."""
        if not raw:
            return []
        if len(raw) > self._max_bytes:
            raise too_large(self._max_bytes)
        if self._preset is None or raw.startswith(ENCODED_START):
            if _LIST_START in raw or raw.rfind(_OBJECT_START) > 0:
                check_depth(raw)
            if post := self._contract.plain_post(raw):
                return [post]
        return self.decode_record(parse_json(raw))

    def decode_record(self, record: Any) -> list[Event]:
        """The events in a parsed JSON value."""
        record = as_object(record)
        if type(version := record.get(VERSION_KEY)) is int:
            if version != VERSION:
                raise BadRecord(f"the event's format is version {version}; this release reads version {VERSION}")
        elif self._preset and self._is_mapped(record):
            return self._mapped(self._preset, record)
        kind = _type_of(record)
        if kind in ACTIONS:
            if record.get("type", kind) != kind and _fitting_preset(record):  # such as ActivityPub's "Delete"
                raise self._mismatch(record)
            return [self._contract.event(kind, record)]
        if "account" in record and "text" in record and not isinstance(record["account"], dict):
            if kind and kind not in POST_TYPES:
                raise BadRecord(f"type must be one of post, {', '.join(ACTIONS)}")
            return [self._contract.event("post", record)]
        # Some platforms' records have the usual names too, but their edits and markup would be misread.
        if self._preset or _fitting_preset(record, as_event=True):
            raise self._mismatch(record)
        return self._by_usual_names(record)

    def decode_row(self, row: Record) -> list[Event]:
        """The events in one row of a table."""
        if self._preset and self._is_mapped(row):
            return self._mapped(self._preset, row)
        for preset in () if self._preset else _presets().values():
            if preset.is_own_row and preset.is_own_row(row):
                return self._mapped(preset, row)
        return self._by_usual_names(row, empty_text="")  # Parquet has null where CSV has an empty cell

    def decode_fields(self, fields: Record) -> list[Event]:
        """The post whose fields a reader has already found, as in a mail."""
        return [self._contract.event("post", fields)]

    def is_header(self, cells: list[str]) -> bool:
        """Whether a table with these columns can hold events."""
        names = known_names(cells)
        if self._own:
            row = {name: name for name in (*names, *cells)}
            try:
                fields = self._own.rules[-1].read(row)
            except BadRecord:  # a function was given the column's name where it expects a value
                return sum(map(bool, cells)) > 1
            return bool(self._own.rules[-1].when(row) and fields["account"])
        if {"post_id", "detector", "label"} <= names:
            return True
        return {"account", "text"} <= names or ("type" in names and bool({"id", "account"} & names))

    def _is_mapped(self, record: Record) -> bool:
        rule = self._preset and self._preset.rule_for(record)
        if not rule:
            return False
        # An operator's `skip` may cover all that is not a post, and feedback has a text as a post does.
        kind = _type_of(record) if self._own else ""
        if kind == "feedback":
            return not {"post_id", "detector", "label"} <= record.keys()
        if kind in ACTIONS and rule.kind == "skip":
            return ("account" if kind == "erase" else "id") not in record
        return True

    def _mapped(self, preset: Preset, record: Record) -> list[Event]:
        events = []
        for rule, inner in preset.unpack(record):
            if rule is None:
                raise self._mismatch(inner)
            fields = preset.fields(rule, inner)
            if fields is None:
                continue
            if rule.kind == "post" and fields["account"] is None:
                raise self._mismatch(inner, "account")
            events.append(self._contract.event(rule.kind, fields))
            if fields.get("deleted_later"):
                events.append(self._contract.event("delete", fields))
        return events

    def _by_usual_names(self, record: Record, empty_text: str | None = None) -> list[Event]:
        fields = with_usual_names(record)
        if fields.get("text", "") is None:
            fields["text"] = empty_text
        kind = _type_of(fields)
        if kind not in ACTIONS and (missing := [name for name in ("account", "text") if name not in fields]):
            raise self._mismatch(record, " or ".join(missing))
        return [self._contract.event(kind, fields)]

    def _mismatch(self, record: Record, missing: str | None = None) -> BadRecord:
        fitting = _fitting_preset(record)
        if missing or self._own:
            cause = f"no {missing or 'text'} found"
        else:
            cause = "not a record of this source" if self.platform else "not a streamstylo event"
        if fitting and _presets()[fitting] is not self.platform:
            advice = f"It looks like {fitting}: use --source {fitting}"
        else:
            advice = "For a schema of your own, name the fields under [input.fields] in the settings"
        return BadRecord(f"{cause}; the keys are {list_keys(record)}. {advice}")


@cache
def _presets() -> dict[str, Preset]:
    from streamstylo.sources.presets import PRESETS  # imported late: it is slow, and plain events never need it

    return PRESETS


def _preset_named(name: str) -> Preset:
    preset = _presets().get({"jetstream": "bluesky"}.get(key := name.strip().lower(), key))
    if preset is None:
        raise UserError(f"Unknown source {name!r}. The sources are {', '.join(_presets())}.")
    return preset


def _fitting_preset(record: Record, *, as_event: bool = False) -> str | None:
    return next((name for name, preset in _presets().items() if preset.fits(record, as_event=as_event)), None)


def _type_of(record: Record) -> str:
    kind = record.get("type")
    if kind in (None, "") and record.get("detector") and {"post_id", "label"} <= record.keys():
        return "feedback"  # a list of labels needs no type
    return kind.strip().lower() if isinstance(kind, str) else ""
