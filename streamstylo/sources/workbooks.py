"""Reads the sheets of Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from zipfile import ZipFile, is_zipfile

from python_calamine import CalamineWorkbook, SheetTypeEnum

from streamstylo.errors import BadRecord
from streamstylo.sources.inputs import Input
from streamstylo.sources.streams import check_unpacked_size, damaged
from streamstylo.sources.tables import HeaderTest, NoHeader, Row, sheet_rows

EXACT_BELOW = 1e15  # a spreadsheet keeps 15 digits of a number


def sheets(file: Input, is_header: HeaderTest, wanted: str) -> Iterator[tuple[str, Iterator[Row]]]:
    """The name and the rows of each sheet that has a header. The others hold notes or sums."""
    missing, found = None, False
    for name, rows in _cells(file):
        try:
            yield name, sheet_rows(rows, is_header, wanted)
            found = True
        except NoHeader as error:
            missing = missing or error
    if missing and not found:
        raise missing


def _cells(file: Input) -> Iterator[tuple[str, Iterator[list[str]]]]:
    with file.open() as stored:
        try:
            if is_zipfile(stored):  # all but .xls
                parts = ZipFile(stored).infolist()
                sizes = sum(part.file_size for part in parts), sum(part.compress_size for part in parts)
                check_unpacked_size(*sizes, file.max_unpack_ratio)
            stored.seek(0)
            workbook = CalamineWorkbook.from_filelike(stored)
            for about in workbook.sheets_metadata:
                if about.typ == SheetTypeEnum.WorkSheet:
                    sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
                    if sheet.height:
                        yield about.name, ([*map(_as_text, row)] for row in sheet.iter_rows())
        except BadRecord:
            raise
        except Exception as error:
            raise damaged(error) from None


def _as_text(cell: object) -> str:
    """As in a CSV file, so that both are read by the same rules."""
    if type(cell) is float and cell.is_integer():
        return str(int(cell)) if abs(cell) < EXACT_BELOW else f"{cell:.14E}"
    return str(cell)
