"""A file's bytes as they arrive, in bounded pieces."""

import codecs
import gzip
import zlib
from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from zipfile import BadZipFile

from streamstylo.errors import BadRecord

CHUNK_BYTES = 256 * 1024  # large enough that the work for each read is slight, and small beside a process's memory
ASIDES = (b"```", b"//")  # lines that come along when data is copied from a chat or a page

_OTHER_FORMATS = {
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard; pipe it in with `zstd -dc --long=31 FILE`",
    b"\xfd7zXZ": "compressed with xz; pipe it in with `xz -dc FILE`",
    b"BZh91AY": "compressed with bzip2; pipe it in with `bzip2 -dc FILE`",
    b"PK\x03\x04": "a ZIP archive or a workbook; give an export's --source, unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
    b"PAR1": "in Parquet format; export it as JSON Lines or CSV",
    codecs.BOM_UTF16_LE: "in UTF-16; save it as UTF-8",
    codecs.BOM_UTF16_BE: "in UTF-16; save it as UTF-8",
}


class ByteStream:
    """Unpacks gzip and drops a byte-order mark. No read waits for more than the first bytes to arrive."""

    def __init__(self, file: BufferedIOBase) -> None:
        self._file = file
        self._unread = b""
        self.bytes_read = 0  # of the file as stored

    def read(self, size: int) -> bytes:
        if self._unread:
            data, self._unread = self._unread[:size], self._unread[size:]
            return data
        data = self._file.read1(size)
        self.bytes_read += len(data)
        return data

    def chunks(self) -> Iterator[bytes]:
        """Raises BadRecord where the rest of the file cannot be read."""
        try:
            start = b""
            while len(start) < len(codecs.BOM_UTF8) and (more := self.read(CHUNK_BYTES)):
                start += more
            read = self.read
            if start.startswith(b"\x1f\x8b"):
                self._unread = start
                read = gzip.GzipFile(fileobj=self, mode="rb").read1  # type: ignore[call-overload]
                start = read(CHUNK_BYTES)
            for magic, advice in _OTHER_FORMATS.items():
                if start.startswith(magic):
                    raise BadRecord(f"the file is {advice}")
            yield start.removeprefix(codecs.BOM_UTF8)
            while chunk := read(CHUNK_BYTES):
                yield chunk
        except (OSError, EOFError, zlib.error, BadZipFile) as error:
            raise BadRecord(f"the file is cut short or damaged: {error}") from None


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
