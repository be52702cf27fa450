"""The stored form of a row: MessagePack, with arrays as an extension."""

from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec
import numpy as np
from msgspec.msgpack import Ext

DTYPES = [np.dtype(code) for code in ("i1", "<u2", "<f4", "<u4", "u1")]  # stored by place, so only append
TABLE = 16  # added to the code of a two-dimensional array, whose data then starts with its width


@cache
def unpacker(kind: Any) -> Callable[[bytes | msgspec.Raw], Any]:
    return msgspec.msgpack.Decoder(kind, ext_hook=_to_array, dec_hook=lambda _, array: array).decode


def _from_array(array: Any) -> Ext:
    code = DTYPES.index(array.dtype)
    return (
        Ext(code, array.tobytes()) if array.ndim == 1 else Ext(code + TABLE, bytes(array.shape[1:]) + array.tobytes())
    )


def _to_array(code: int, data: memoryview) -> Any:
    if code < TABLE:
        return np.frombuffer(bytearray(data), DTYPES[code])
    return np.frombuffer(bytearray(data[1:]), DTYPES[code - TABLE]).reshape(-1, data[0])


_encoder = msgspec.msgpack.Encoder(enc_hook=_from_array)
pack = _encoder.encode


def pack_tightly(value: Any, buffer: bytearray) -> bytes:
    """For many rows that are kept. The bytes from `pack` grow in steps, and hold on to half as much again."""
    _encoder.encode_into(value, buffer)
    return bytes(buffer)
