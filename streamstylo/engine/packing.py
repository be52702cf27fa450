"""The stored form of state: a version byte, then MessagePack with arrays as an extension."""

from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.msgpack import Ext

from streamstylo.errors import require_format

T = TypeVar("T")
DTYPES = [np.dtype(code) for code in ("i1", "<u2", "<f4")]
TABLE = 16  # added to the code of a two-dimensional array, whose data then starts with its width


def pack(value: Any, version: int) -> bytes:
    return bytes([version]) + _ENCODER.encode(value)


def unpack(data: bytes, kind: type[T], version: int, what: str) -> T:
    require_format(what, data[0], version)
    return unpack_part(data[1:], kind)


def unpack_part(data: bytes | msgspec.Raw, kind: type[T]) -> T:
    return msgspec.msgpack.decode(data, type=kind, ext_hook=_to_array, dec_hook=lambda _, array: array)


def _from_array(array: Any) -> Ext:
    code = DTYPES.index(array.dtype)
    return (
        Ext(code, array.tobytes()) if array.ndim == 1 else Ext(code + TABLE, bytes(array.shape[1:]) + array.tobytes())
    )


def _to_array(code: int, data: memoryview) -> Any:
    if code < TABLE:
        return np.frombuffer(data, DTYPES[code]).copy()
    return np.frombuffer(data[1:], DTYPES[code - TABLE]).reshape(-1, data[0]).copy()


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_from_array)
