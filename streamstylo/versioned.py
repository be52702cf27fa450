"""Reads JSON that states its format: manifests, feature spaces, labels and the workers' messages."""

from pathlib import Path
from typing import TypeVar

import msgspec

from streamstylo.errors import UserError, require_format

T = TypeVar("T")


class _Header(msgspec.Struct):
    format: int


class _Versioned(msgspec.Struct):
    version: int


def decode_versioned(what: str, data: bytes, kind: type[T], newest: int) -> T:
    """Read a record, once its `version` shows that it is understood."""
    require_format(what, msgspec.json.decode(data, type=_Versioned).version, newest)
    return msgspec.json.decode(data, type=kind)


def read_versioned(path: Path, kind: type[T], newest: int, what: str) -> T:
    """The format is checked first, so a newer file is refused for that and not for a field that has changed."""
    try:
        data = path.read_bytes()
        require_format(f"The {what} {path}", msgspec.json.decode(data, type=_Header).format, newest)
        return msgspec.json.decode(data, type=kind)
    except OSError as error:
        raise UserError(f"Cannot read the {what} {path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"Cannot read the {what} {path}: {error}") from None
