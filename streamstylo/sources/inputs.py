"""Finds the files in what a command was given: a file, standard input, a ZIP archive or an export's folder."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from streamstylo.errors import BadRecord, UserError
from streamstylo.sources.streams import check_unpacked_size, damaged, unpacked_chunks

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".ods", ".xls")
COMPRESSIONS = (".gz", ".zst", ".bz2", ".xz")
RECORD_FILES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".mbox", ".parquet", *WORKBOOKS, *COMPRESSIONS)
# This much of a stored file is first only unpacked, so that a compression bomb is refused before it is parsed.
TRIED_BYTES = 2**20

_HIDDEN_OR_FOLDER = re.compile(r"(?:^|/)(?:\.\w|__MACOSX/)|/$")
_ZIP_ERRORS = (BadZipFile, OSError, ValueError, RuntimeError)  # the last for a password or an unknown compression


@dataclass(frozen=True)
class Input:
    name: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]  # the file as stored
    max_unpack_ratio: int
    folder: str | None = None  # set for the files of an export
    repeatable: bool = True

    @property
    def ending(self) -> str:
        """The ending that tells the format: `.csv` for `a.CSV.gz`."""
        path = PurePosixPath(self.name.lower())
        return PurePosixPath(path.stem).suffix if path.suffix in COMPRESSIONS else path.suffix

    def chunks(self) -> Iterator[bytes]:
        """The unpacked bytes. Raises BadRecord where the rest cannot be read."""
        if not self.repeatable:  # a stream may be endless
            with self.open() as stored:
                yield from unpacked_chunks(stored)
            return
        for _, position in self._limited_chunks():
            if position > TRIED_BYTES:
                break
        yield from (chunk for chunk, _ in self._limited_chunks())

    def _limited_chunks(self) -> Iterator[tuple[bytes, int]]:
        with self.open() as stored:
            unpacked = 0
            for chunk in unpacked_chunks(stored):
                unpacked += len(chunk)
                check_unpacked_size(unpacked, stored.tell(), self.max_unpack_ratio)
                yield chunk, stored.tell()


def is_stream(path: str | Path) -> bool:
    """Standard input or a pipe, which can be read only once and may never end."""
    return str(path) == "-" or Path(path).is_fifo() or Path(path).is_char_device() or Path(path).is_socket()


def stored_bytes(path: str | Path) -> int:
    """The size for a progress bar."""
    files = Path(path).rglob("*.json") if Path(path).is_dir() else [Path(path)]
    return sum(file.stat().st_size for file in files if file.is_file())


def printable(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path).encode(errors="replace").decode()


def inputs_at(path: str | Path, max_ratio: int, export_files: str | None = None) -> Iterator[Input]:
    """Each can be opened until the last has been taken. Raises BadRecord for an archive that cannot be read."""
    if str(path) == "-":
        yield Input(printable(path), lambda: nullcontext(sys.stdin.buffer), max_ratio, repeatable=False)
        return
    path = Path(path)

    def exported(name: str, opener: Callable[[], Any]) -> Input:
        return Input(printable(path / name), opener, max_ratio, printable((path / name).absolute().parent.name))

    if path.is_dir():
        if not export_files:
            raise UserError(f"{path} is a folder. Name the files in it, or the --source whose export it is.")
        if not (names := _matching([file.relative_to(path).as_posix() for file in path.rglob("*")], export_files)):
            raise UserError(f"{path} does not hold an export of this source.")
        yield from (exported(name, partial(_open, path / name)) for name in names)
    elif path.suffix.lower() == ".zip":
        with _open(path) as stored, _open_archive(stored) as archive:
            listed = [name for name in archive.namelist() if not _HIDDEN_OR_FOLDER.search(name)]
            export = _matching(listed, export_files) if export_files else []
            names = export or _record_files(listed)
            check_unpacked_size(sum(archive.getinfo(name).file_size for name in names), path.stat().st_size, max_ratio)
            for name in names:
                opener = partial(_open_member, archive, name)
                yield exported(name, opener) if export else Input(printable(path / name), opener, max_ratio)
    else:
        is_exported = export_files and re.fullmatch(export_files, path.name)
        folder = printable(path.absolute().parent.name) if is_exported else None
        yield Input(printable(path), partial(_open, path), max_ratio, folder, repeatable=not is_stream(path))


def _open(path: Path) -> BufferedReader:
    try:
        file: Any = path.open("rb")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}") from None
    file.raw.name = ""  # so that the content tells the compression: browsers unpack files and keep their names
    return file


def _open_archive(stored: IO[bytes]) -> ZipFile:
    try:
        return ZipFile(stored)
    except _ZIP_ERRORS as error:
        raise damaged(error) from None


def _open_member(archive: ZipFile, name: str) -> IO[bytes]:
    try:
        return archive.open(name)
    except _ZIP_ERRORS as error:
        raise BadRecord(f"the file cannot be unpacked: {error}") from None


def _matching(names: list[str], pattern: str) -> list[str]:
    """By their own names first, so that each day of a Slack export comes whole before the next."""
    return sorted(filter(re.compile(pattern).fullmatch, names), key=lambda name: (PurePosixPath(name).name, name))


def _record_files(names: list[str]) -> list[str]:
    found = names if len(names) == 1 else sorted(name for name in names if name.lower().endswith(RECORD_FILES))
    if not found:
        raise BadRecord(f"the archive holds no file that ends in {', '.join(RECORD_FILES)}")
    return found
