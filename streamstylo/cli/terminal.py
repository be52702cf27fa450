"""How commands print. Data goes to standard output, the rest to standard error, and users' text stays text.

rich is imported only when a terminal is there to draw on, so that pipes and `--help` do not wait for it.
"""

from __future__ import annotations

import csv
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, TextIO

import msgspec

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

    from streamstylo.sources.records import Rejected


# Controls, line separators, direction overrides, and the lone surrogates of undecodable file names.
UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Those of them that JSON allows unescaped, as UTF-8.
UNSAFE_IN_JSON = re.compile(rb"\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")
FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")

_encoder = msgspec.json.Encoder()
# The console of the progress bar being drawn, if any: what is printed through it appears above the bar.
_bar_consoles: list[Console] = []


def safe(text: object) -> str:
    r"""One line that cannot move the cursor, change colours or turn its neighbours round.

    >>> safe("a\x1b[2J\nb")
    'a\\x1b[2J b'
    """
    return UNSAFE.sub(lambda match: " " if match[0] in "\t\r\n" else ascii(match[0])[1:-1], str(text))


def on_terminal() -> bool:
    """Whether a person reads standard output, and so wants tables in place of JSON Lines."""
    return sys.stdout.isatty()


def say(message: str) -> None:
    """Tell the user something on standard error. Each line is made safe."""
    print(*map(safe, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


def say_rejected(records: Iterable[Rejected]) -> None:
    for record in records:
        say(safe(f"{record.place}: {record.cause}"))  # a file's name may hold a line break


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class SayHandler(logging.Handler):
    """Sends log records through `say`, which also keeps them clear of a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record))


def write_json_lines(records: Sequence[Any]) -> None:
    """Write records to standard output and flush, so that a reader never waits for the next batch."""
    data = _encoder.encode_lines(records)
    if not data.isascii():
        data = UNSAFE_IN_JSON.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), data)
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def write_csv(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Write CSV in which no text can become a spreadsheet formula. Numbers stay numbers."""
    # Quoting all text keeps a cell whole in a spreadsheet that splits at semicolons or tabs.
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_csv_cell, row) for row in rows)


def _csv_cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = "\n".join(map(safe, value.splitlines()))
    return f"'{text}" if FORMULA.match(text) else text


@cache
def _console(stream: TextIO) -> Console:
    from rich.console import Console

    return Console(file=stream, markup=False, highlight=False, emoji=False)


def draw(renderable: RenderableType) -> None:
    console = _bar_consoles[-1] if _bar_consoles and on_terminal() else _console(sys.stdout)
    console.print(renderable)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], *, title: str | None = None) -> None:
    """Print a table on standard output. Columns of numbers are set right, and floats get three decimals."""
    from rich import box
    from rich.table import Table

    rows = list(rows)
    table = Table(title=title and safe(title), title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
    for index, header in enumerate(headers):
        numeric = all(isinstance(row[index], int | float | None) for row in rows)
        table.add_column(safe(header), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_table_cell, row))
    draw(table)


def _table_cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.3f}" if isinstance(value, float) else f"{value:,}"
    return "-" if value is None else safe(value)


def print_columns(labels: Sequence[tuple[str, int, str]], text: str) -> None:
    """Print one row now: labels as (text, width, style), then text that wraps beside them."""
    from rich.table import Table

    table = Table.grid(padding=(0, 2))
    for _, width, style in labels:
        table.add_column(width=width, style=style)
    table.add_column(overflow="fold")
    table.add_row(*(safe(label) for label, _, _ in labels), safe(text))
    draw(table)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Show a bar on standard error if that is a terminal. Yields `advance(amount=1, note="")`."""
    if not sys.stderr.isatty():
        yield lambda amount=1, note="": None
        return
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = _console(sys.stderr)
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=console, transient=True, refresh_per_second=4, redirect_stdout=False) as bar:
        task = bar.add_task(safe(description), total=total, note="")
        _bar_consoles.append(console)
        try:
            yield lambda amount=1, note="": bar.update(task, advance=amount, note=safe(note))
        finally:
            _bar_consoles.pop()
