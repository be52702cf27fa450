"""Reads a stored label of any format."""

import msgspec
from msgspec import Struct

from streamstylo.engine.labels import FORMAT, Key, withdrawal
from streamstylo.results import Label
from streamstylo.versioned import decode_versioned

MISMATCH_SIGNALS = "margin", "vocabulary", "manner"  # which format 1 kept as features
UNKNOWN_MODEL = "unknown"


class _Stored(Struct):
    version: int
    label: msgspec.Raw


def decode_label(key: bytes, data: bytes | None, written: float | None = None) -> Label:
    """`written` stands in for the time that format 1 lacks."""
    if data is None:
        return withdrawal(msgspec.json.decode(key, type=Key))
    stored = decode_versioned("A stored label", data, _Stored, FORMAT)
    if stored.version > 1:
        return msgspec.json.decode(stored.label, type=Label)
    label = msgspec.json.decode(data, type=Label)
    label.model, label.taken = UNKNOWN_MODEL, written
    if label.detector == "mismatch":
        label.signals, label.features = label.features, {}
    return label
