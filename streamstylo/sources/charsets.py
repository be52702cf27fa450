"""Turns text in any encoding into UTF-8."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import filterfalse, islice

from streamstylo.errors import BadRecord, UserError
from streamstylo.sources.streams import CHUNK_BYTES, line_groups

# Enough to tell code pages apart. With more, one damaged row would more often hide that a file is UTF-8.
SAMPLE_LINES = 30


def codec_name(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise UserError(f"Unknown encoding {encoding!r}. Examples are utf-8, utf-16, windows-1252, gbk.") from None
    return codecs.lookup(encoding).name


def table_encoding(chunks: Iterable[bytes]) -> str:
    """Spreadsheets save tables in the code page of their country. Only lines that are not plain ASCII show which."""
    lines = (line for group in line_groups(chunks, CHUNK_BYTES) for line in filterfalse(bytes.isascii, group))
    sample = b"".join(line + b"\n" for line in islice(lines, SAMPLE_LINES))
    if not sample:
        return "utf-8"
    import chardet

    found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    return codec_name(found["encoding"] or "utf-8")  # None if a post starts as some binary format does


def as_utf8(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """UTF-8 is passed on unchecked, so that a damaged record costs no other."""
    if encoding in ("utf-8", "utf-8-sig"):
        rest = iter(chunks)
        yield next(rest, b"").removeprefix(codecs.BOM_UTF8)
        yield from rest
        return
    # Half an emoji in UTF-16 is a poster's doing. In a code page, an unknown byte shows that it is the wrong one.
    decode = codecs.getincrementaldecoder(encoding)("replace" if encoding.startswith("utf") else "strict").decode
    try:
        for chunk in chunks:
            yield decode(chunk).encode()
        yield decode(b"", True).encode()
    except UnicodeError:
        raise BadRecord(f"the file is not in {encoding}; name its encoding with --encoding") from None
