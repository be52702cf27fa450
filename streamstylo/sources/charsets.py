"""Turns text in any encoding into UTF-8."""

import codecs
import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, filterfalse, islice

from streamstylo.errors import BadRecord, UserError
from streamstylo.sources.streams import CHUNK_BYTES, line_groups

SAMPLE_PIECES = 30  # lines or quoted strings; enough to tell code pages apart

log = logging.getLogger(__name__)


def codec_name(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise UserError(f"Unknown encoding {encoding!r}. Examples are utf-8, utf-16, windows-1252, gbk.") from None
    return codecs.lookup(encoding).name


def guess_encoding(chunks: Iterable[bytes]) -> str:
    """Windows programs save in the code page of their country. Only text that is not plain ASCII shows which."""
    groups = line_groups((chunk.replace(b'"', b"\n") for chunk in chunks), CHUNK_BYTES)  # JSON may be one long line
    sample = list(islice(filterfalse(bytes.isascii, chain.from_iterable(groups)), SAMPLE_PIECES))
    damaged = sum(piece.decode(errors="ignore").encode() != piece for piece in sample)
    if 2 * damaged <= len(sample):
        return "utf-8"
    import chardet

    text = b"".join(piece + b"\n" for piece in sample)
    found = chardet.detect(text, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    encoding = codec_name(found["encoding"] or "utf-8")  # None if a post starts as some binary format does
    return "utf-8" if encoding.startswith("utf") else encoding  # the file's first bytes have ruled out UTF-16


def guessed_as_utf8(name: str, chunks: Iterator[bytes], sample: Callable[[], Iterable[bytes]]) -> Iterator[bytes]:
    """ASCII is the same in every code page, so the guess waits for another byte. Many files never need it."""
    for chunk in chunks:
        if chunk.isascii():
            yield chunk
            continue
        if (encoding := guess_encoding(sample())) != "utf-8":
            log.warning("%s is read as %s. If that is wrong, name its --encoding.", name, encoding)
        yield from as_utf8(chain([chunk], chunks), encoding)
        return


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
