"""Reads documents and problems from text files, folders and tables."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from streamstylo.errors import BadRecord, UserError
from streamstylo.sources.inputs import RECORD_FILES, printable
from streamstylo.sources.records import Rejected, read_records
from streamstylo.stylometry.texts import MAX_CHARACTERS, Problem, language_of, prepare

TABLES = {*RECORD_FILES, ".zip"}
NOT_TEXT = {b"%PDF-": "a PDF file", b"PK\x03\x04": "a word processor's file or an archive", b"{\\rtf": "an RTF file"}

Reject = Callable[[Rejected], None]


class Text(NamedTuple):
    id: str | int
    place: str
    text: str
    lang: str
    fields: dict[str, Any]

    def label(self, name: str) -> str | None:
        value = self.fields.get(name)
        if isinstance(value, bool):
            return str(value).lower()
        if not isinstance(value, str | int | float):
            return None
        return " ".join(str(value).split()) or None


def is_one_text(path: Path) -> bool:
    return not path.is_dir() and path.suffix.lower() not in TABLES


def read_text(path: Path) -> str:
    """A UTF-8 file, or standard input for "-"."""
    name = printable(path)
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            data = file.read(4 * MAX_CHARACTERS + 1)
    except OSError as error:
        raise UserError(f"Cannot read {name}: {error.strerror}") from None
    if len(data) > 4 * MAX_CHARACTERS:
        raise BadRecord(f"{name} is longer than the limit of {MAX_CHARACTERS:,} characters")
    if kind := next((kind for start, kind in NOT_TEXT.items() if data.startswith(start)), None):
        raise BadRecord(f"{name} is {kind}; save it as plain text")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadRecord(f"{name} is not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise BadRecord(f"{name} holds NUL bytes, as binary and UTF-16 files do; save it as UTF-8 text")
    return text


def files_in(paths: Iterable[Path]) -> list[Path]:
    """The paths, with each folder replaced by the visible files below it."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        below = (file for file in sorted(path.rglob("*")) if file.is_file())
        visible = [file for file in below if not any(part.startswith(".") for part in file.relative_to(path).parts)]
        if not visible:
            raise UserError(f"The folder {path} holds no files.")
        files += visible
    return files


def read_texts(
    paths: Iterable[Path], reject: Reject, *, lang: str | None, min_words: int, label: str | None = None
) -> Iterator[Text]:
    """Prepared texts from tables and text files.

    A text file's label is the name of the first folder between the given one and itself, or else its own name.
    """
    required = ("text", label) if label else ("text",)
    for given in paths:
        for path in files_in([given]):
            rows = _file_row(given, path, label) if is_one_text(path) else read_records(path, required)
            for number, row in enumerate(rows, 1):
                if isinstance(row, Rejected):
                    reject(row)
                    continue
                place, fields = row
                try:
                    text = prepare(_as_text(fields.pop("text"), "text"), "the text", min_words)
                    language = language_of([text], lang or fields.get("lang"))
                    yield Text(_id(fields, number), place, text, language, fields)
                except BadRecord as error:
                    reject(Rejected(place, str(error)))


def read_problems(path: Path, reject: Reject, lang: str | None) -> Iterator[tuple[str | int, Problem]]:
    for number, row in enumerate(read_records(path, ("known", "unknown")), 1):
        if isinstance(row, Rejected):
            reject(row)
            continue
        place, fields = row
        try:
            known = [_as_text(text, "each known text") for text in _as_list(fields["known"])]
            unknown = _as_text(fields["unknown"], "unknown")
            yield _id(fields, number), Problem.of(known, unknown, lang or fields.get("lang"))
        except BadRecord as error:
            reject(Rejected(place, str(error)))


def _file_row(given: Path, path: Path, label: str | None) -> Iterator[tuple[str, dict[str, Any]] | Rejected]:
    parts = path.relative_to(given).parts
    named = {label: parts[0] if len(parts) > 1 else path.stem} if label else {}
    name = printable(path)
    try:
        yield name, {"id": name, "text": read_text(path), **named}
    except BadRecord as error:
        yield Rejected(name, "the file" + str(error).removeprefix(name))


def _id(fields: dict[str, Any], number: int) -> str | int:
    given = fields.get("id")
    return given if isinstance(given, str | int) and given != "" else number


def _as_text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise BadRecord(f"{name} must be a string")
    return value


def _as_list(value: object) -> list[Any]:
    """A table's cell holds one text, or several as a JSON list."""
    if isinstance(value, str):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(value, type=list[str])
    return value if isinstance(value, list) else [value]
