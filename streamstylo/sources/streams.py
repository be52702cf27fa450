"""A file's bytes as they arrive, unpacked and in bounded pieces."""

import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from xopen import xopen

from streamstylo.errors import BadRecord

CHUNK_BYTES = 256 * 1024  # large enough that the work for each read is slight, and small beside a process's memory
COMMENT_MARKS = (b"```", b"//")  # lines that come along when data is copied from a chat or a page
MESSAGE_START = re.compile(rb"From \S.{0,200}\d\d:\d\d.{0,40}$")  # in an mbox file
ALWAYS_UNPACKED_BYTES = 16 * 2**20  # too little to do harm, and small files can be very repetitive


def check_unpacked_size(unpacked: int, stored: int, max_ratio: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED_BYTES, max_ratio * stored):
        raise BadRecord(f"the file unpacks to more than {max_ratio:,} times its size (input.max_unpack_ratio)")


def damaged(error: Exception) -> BadRecord:
    return BadRecord(f"the file is cut short or damaged: {error}")


def unpacked_chunks(stored: IO[bytes]) -> Iterator[bytes]:
    """Undo gzip, Zstandard, bzip2 or xz. Raises BadRecord where the rest of the file cannot be read."""
    try:
        unpacked: Any = xopen(stored, "rb", threads=0)
        while chunk := unpacked.read1(CHUNK_BYTES):  # `read1` does not wait for a full chunk
            yield chunk
    except Exception as error:  # each compression has errors of its own
        raise damaged(error) from None


def line_groups(chunks: Iterable[bytes], limit: int) -> Iterator[list[bytes]]:
    """The lines that each chunk completes, without their ends. A line over `limit` is cut, but stays over it."""
    pending = bytearray()
    after_return = False
    for chunk in chunks:
        if after_return:
            chunk = chunk.removeprefix(b"\n")
        after_return = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        rest = lines.pop() if lines and not chunk.endswith((b"\r", b"\n")) else b""
        if lines:
            if pending:
                lines[0] = bytes(pending) + lines[0]
                pending.clear()
            yield lines
        if len(pending) <= limit:
            pending += rest
    if pending:
        yield [bytes(pending)]
