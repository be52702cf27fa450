"""Reads CSV and TSV as spreadsheets and people write them."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from streamstylo.errors import BadRecord
from streamstylo.sources.columns import known_names, list_keys, tidy, usual_value
from streamstylo.sources.jsontext import NOT_UTF8, too_large
from streamstylo.sources.times import from_spreadsheet

HEADER_WITHIN_LINES = 50  # exports and spreadsheets put titles and notes above the header
MAX_HEADER_BYTES = 20_000  # a longer line is data, and is not split under every separator

HeaderTest = Callable[[list[str]], bool]
TableRow = dict[str, str | float]
Row = tuple[int, TableRow | BadRecord]  # with its line

_SEPARATORS = ",\t;|"
_STRAY_QUOTE = 'a quote is not closed, or text follows it; put the whole cell in quotes and double any " in it'
_ROUNDED = re.compile(r"-?\d[.,]\d+[Ee]\+\d\d")
# pandas and spreadsheets write a whole number so, once its column has an empty cell or a number format.
_WHOLE_NUMBER = re.compile(r"\s*(-?(?:0|[1-9]\d{0,15}))[.,]00?\s*")


class NoHeader(BadRecord):
    """No row names the columns that are needed."""


def header_candidates(line: bytes) -> Iterator[tuple[str, list[str]]]:
    """The line's cells under each separator, the split with the most cells first."""
    text = line.decode(errors="replace") if len(line) <= MAX_HEADER_BYTES else ""
    candidates = [(mark, next(csv.reader([text], delimiter=mark, skipinitialspace=True))) for mark in _SEPARATORS]
    for separator, cells in sorted(candidates, key=lambda candidate: -len(candidate[1])):
        yield separator, [cell.strip() for cell in cells]


class _RowUnfinished(Exception):
    """The rest of a row has not arrived, and the rows before it should not wait."""


class _Lines:
    """Feeds the csv module, and keeps the lines of the row being read so that they can be read again."""

    def __init__(self, groups: Iterator[list[bytes]], limit: int) -> None:
        self._groups, self._limit = groups, limit
        self.waiting: deque[bytes] = deque()
        self.number = 0
        self.start_row(may_wait=True)

    def start_row(self, *, may_wait: bool) -> None:
        self.row: list[bytes] = []
        self._row_bytes = 0
        self._may_wait = may_wait

    def take(self) -> bytes | None:
        if not self.waiting:
            if not self._may_wait:
                raise _RowUnfinished
            self.waiting.extend(next(self._groups, ()))
        if not self.waiting:
            return None
        self.number += 1
        return self.waiting.popleft()

    def put_back(self, *, keep: int) -> None:
        self.waiting.extendleft(reversed(self.row[keep:]))
        self.number -= len(self.row) - keep

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self.take()
        if line is None:
            raise StopIteration
        self.row.append(line)
        self._row_bytes += len(line) + 1
        if self._row_bytes > self._limit:
            raise csv.Error
        return line.decode(errors="surrogateescape") + "\n"


def table_rows(groups: Iterator[list[bytes]], limit: int, is_header: HeaderTest, wanted: str) -> Iterator[Row | None]:
    """Each row under its column names, as written and tidied. None marks the end of what has arrived so far."""
    lines = _Lines(groups, limit)
    if found := _find_header(map(header_candidates, iter(lines.take, None)), is_header, wanted):
        separator, header = found
        yield from _RowShaper(header).shape_all(_cut_rows(lines, separator, len(header), limit))


def sheet_rows(cells: Iterable[list[str]], is_header: HeaderTest, wanted: str) -> Iterator[Row]:
    """The same for rows that are already cut into cells. Raises NoHeader at once."""
    rows = enumerate(cells, 1)
    found = _find_header(([("", [*map(str.strip, row)])] for _, row in rows), is_header, wanted)
    return filter(None, _RowShaper(found[1]).shape_all(rows) if found else ())


def _cut_rows(
    lines: _Lines, separator: str, width: int, limit: int
) -> Iterator[tuple[int, list[str] | BadRecord] | None]:
    def is_unquoted_row(line: bytes) -> bool:
        """Most programs write TSV with no quoting at all, so a quote there may be just a character."""
        return separator == "\t" and width > 1 and line.count(b"\t") == width - 1

    # The limit is the process's, and its default of 128 kB is less than a long post.
    csv.field_size_limit(max(csv.field_size_limit(), limit))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    reread_until, may_wait = 0, False
    while True:
        lines.start_row(may_wait=may_wait)
        number, may_wait = lines.number + 1, False
        try:
            cells = next(reader, None)
        except _RowUnfinished:
            lines.put_back(keep=0)
            may_wait = True
            yield None
            continue
        except csv.Error:
            pass
        else:
            if cells is None:
                return
            if len(lines.row) == 1 or not all(map(is_unquoted_row, lines.row)):
                yield number, cells
                continue
        # A stray quote has swallowed the rows below it. They are read again only once, which keeps the work linear.
        if number > reread_until:
            reread_until = lines.number - 1
            lines.put_back(keep=1)
        for offset, line in enumerate(lines.row[: lines.number - number + 1]):
            if len(line) >= limit:
                yield number + offset, too_large(limit)
            elif is_unquoted_row(line):
                yield number + offset, line.decode(errors="surrogateescape").split("\t")
            else:
                yield number + offset, BadRecord(_STRAY_QUOTE)


def _find_header(
    lines: Iterable[Iterable[tuple[str, list[str]]]], is_header: HeaderTest, wanted: str
) -> tuple[str, list[str]] | None:
    """Each line comes cut in one or more ways, with their separators. None for an empty table."""
    above: list[list[str]] = []
    for line in islice(lines, HEADER_WITHIN_LINES):
        candidates = list(line)
        for separator, cells in candidates:
            if is_header(cells):
                return separator, cells
        above.append([cell for cell in candidates[0][1] if cell])
    if not any(above) and len(above) < HEADER_WITHIN_LINES:
        return None
    widest = max(above, key=len, default=[])
    # A line with a number in it is no header, and its cells may be a post.
    named = len(widest) > 1 and not any(re.search(r"\d\d|^\d", cell) for cell in widest)
    seen = f"; the columns are {list_keys(widest)}" if named else ""
    raise NoHeader(f"no header row names {wanted}{seen}")


class _RowShaper:
    def __init__(self, header: list[str]) -> None:
        self._header = header
        self._columns = [(name, index) for index, name in enumerate(header) if name]
        self._columns += [(tidy(name), index) for name, index in self._columns if tidy(name) not in header]
        self._width = max(index for _, index in self._columns) + 1
        fields = [known_names([name]) for name in header]
        self._names = [index for index, known in enumerate(fields) if known & {"id", "account", "channel"}]
        self._account: int | None = usual_value(dict(self._columns), "account")
        self._times = [index for index, known in enumerate(fields) if "ts" in known]
        self._day_numbers: dict[int, bool] = {}
        used = [tidy(name) for name, known in zip(header, fields, strict=True) if known & {"id", "account", "text"}]
        if repeated := {name for name in used if used.count(name) > 1}:
            raise BadRecord(f"the header has more than one column named {list_keys(sorted(repeated))}")

    def shape_all(self, pieces: Iterable[tuple[int, list[str] | BadRecord] | None]) -> Iterator[Row | None]:
        for piece in pieces:
            if piece is None:
                yield None
                continue
            number, cells = piece
            try:
                if row := cells if isinstance(cells, BadRecord) else self._shape(cells):
                    yield number, row
            except BadRecord as error:
                yield number, error

    def _shape(self, cells: list[str]) -> TableRow | None:
        whole = "".join(cells)
        if whole.strip() in ("", "```") or (self._header[0] in cells[0] and self._is_header_again(cells)):
            return None
        try:
            whole.encode()
        except UnicodeEncodeError:
            raise BadRecord(NOT_UTF8) from None
        if len(cells) > self._width and any(map(str.strip, cells[len(self._header) :])):
            raise BadRecord(
                f"the row has {len(cells)} cells and the header {len(self._header)}; "
                "a text that holds the separator needs quotes"
            )
        values: list[str | float] = [*cells]
        for index in self._names:
            if index < len(cells) and ("." in (cell := cells[index]) or "," in cell):
                if _ROUNDED.fullmatch(cell.strip()):
                    name = list_keys([self._header[index]])
                    raise BadRecord(f"a spreadsheet has rounded {name} to {cell.strip()}; save the column as text")
                values[index] = number[1] if (number := _WHOLE_NUMBER.fullmatch(cell)) else cell
        for index in self._times:
            # The column's first value decides, so that seconds counted from zero stay seconds.
            if index < len(cells) and cells[index].strip() and self._day_numbers.get(index, True):
                seconds = from_spreadsheet(cells[index])
                self._day_numbers.setdefault(index, seconds is not None)
                values[index] = seconds or cells[index]
        row = {name: values[index] for name, index in self._columns if index < len(cells)}
        if (column := self._account) is not None and column < len(cells) and values[column] != cells[column]:
            row["former_account"] = cells[column]  # a state may hold the account as it was written
        return row

    def _is_header_again(self, cells: list[str]) -> bool:
        return [cell.strip().lstrip("\ufeff") for cell in cells] == self._header
