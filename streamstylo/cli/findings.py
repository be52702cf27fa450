"""Prints alerts and verdicts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from streamstylo.cli.terminal import draw, on_terminal, plural, safe, write_json_lines

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

    from streamstylo.results import Alert, Verdict

COLOURS = {"spam": "red", "generated": "magenta", "translated": "cyan", "mismatch": "yellow"}


def print_alerts(alerts: Sequence[Alert]) -> None:
    """Print alerts: readable on a terminal, JSON Lines in a pipe."""
    if not on_terminal():
        write_json_lines(alerts)
        return
    for alert in alerts:
        draw(_alert_rows(alert))


def _alert_rows(alert: Alert) -> RenderableType:
    from rich.table import Table
    from rich.text import Text

    colour = COLOURS.get(alert.detector, "blue")
    facts = [
        alert.name and alert.account,
        alert.channel and f"in {alert.channel_name or alert.channel}",
        alert.post_id and f"post {alert.post_id}",
        alert.ts and alert.ts[:16].replace("T", " "),
        f"from {plural(alert.evidence.posts, 'post')}",
        "shadow" * alert.shadow,
        alert.url,
    ]
    table = Table.grid(padding=(0, 2))
    table.add_column(width=10, style=f"bold {colour}", overflow="fold")
    table.add_column(width=4)
    table.add_column(overflow="fold")
    heading = Text.assemble(
        (safe(alert.name or alert.account), "bold"), "  ", (safe(", ".join(filter(None, facts))), "dim")
    )
    table.add_row(safe(alert.detector), f"{alert.score:.2f}", heading)
    if alert.excerpt:
        table.add_row("", "", _marked_excerpt(alert, f"underline {colour}"))
    for reason in alert.reasons:
        table.add_row("", Text("-", "dim", justify="right"), Text(safe(reason.text), "dim"))
    table.add_row()
    return table


def _marked_excerpt(alert: Alert, style: str) -> Text:
    from rich.text import Text

    return Text.assemble(*((safe(piece), style if is_marked else "") for piece, is_marked in split_at_marks(alert)))


def split_at_marks(alert: Alert) -> list[tuple[str, bool]]:
    """The excerpt in pieces, and whether a reason marks each. Marks may overlap or overshoot."""
    marks = [mark for reason in alert.reasons for mark in reason.marks]
    runs = groupby(enumerate(alert.excerpt), key=lambda item: any(low <= item[0] < high for low, high in marks))
    return [("".join(char for _, char in run), is_marked) for is_marked, run in runs]


def print_verdicts(verdicts: Sequence[Verdict], detectors: Sequence[str], *, header: bool) -> None:
    """Print verdicts: on a terminal, fixed columns that line up from batch to batch; in a pipe, JSON Lines."""
    if not on_terminal():
        write_json_lines(verdicts)
        return
    from rich.cells import set_cell_size
    from rich.text import Text

    def line(post: str, account: str, lang: str, cells: Iterable[tuple[str, str]]) -> Text:
        start = f"{set_cell_size(safe(post), 10)} {set_cell_size(safe(account), 14)} {set_cell_size(safe(lang), 4)}"
        return Text.assemble(start, *((f" {safe(cell)[:11]:>11}", style) for cell, style in cells))

    lines = [line("post", "account", "lang", ((name, "bold") for name in detectors))] if header else []
    for verdict in verdicts:
        cells = (_verdict_cell(verdict, name) for name in detectors)
        lines.append(line(verdict.id or "-", verdict.account, verdict.lang, cells))
    if lines:
        draw(Text("\n").join(lines))


def _verdict_cell(verdict: Verdict, detector: str) -> tuple[str, str]:
    finding = verdict.detectors.get(detector)
    if finding is None or finding.verdict == "abstain":
        return ((finding and finding.reason) or "-").replace("unsupported_", "").replace("_", " "), "dim"
    if finding.verdict == "pass":
        return f"{finding.score:.2f}", ""
    word = "ALERT" if detector in verdict.alerts else "flag"
    return f"{word} {finding.score:.2f}", f"bold {COLOURS.get(detector, 'blue')}"
