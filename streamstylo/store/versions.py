"""Reads the stored formats that are JSON."""

from typing import TypeVar

import msgspec

from streamstylo.errors import require_format

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    version: int


def decode_versioned(what: str, data: bytes, kind: type[T], newest: int) -> T:
    """Read a JSON object, once its `version` shows that it is understood."""
    require_format(what, msgspec.json.decode(data, type=_Versioned).version, newest)
    return msgspec.json.decode(data, type=kind)
