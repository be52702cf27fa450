"""`streamstylo scan`: the whole monitor in one process."""

from pathlib import Path

import click

from streamstylo.cli.options import (
    config_option,
    depth_option,
    encoding_option,
    examples,
    history_option,
    report_option,
    source_option,
)
from streamstylo.settings.reloading import LiveSettings

EXAMPLES = examples(
    "scan export.csv --report report.html",
    "scan --source slack export/ --csv alerts.csv",
    "scan --verdicts --depth fast posts.jsonl.gz > verdicts.jsonl",
    "scan - --state state/ --metrics-port 6066 < posts.jsonl",
)


@click.command(epilog=EXAMPLES)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True))
@click.option("--verdicts", is_flag=True, help="Print a verdict for every post, in place of alerts.")
@source_option
@encoding_option
@depth_option
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep profiles, feedback and cases in this folder, and go on from them. Without it nothing is stored.",
)
@history_option
@report_option
@click.option("--csv", type=click.Path(dir_okay=False, path_type=Path), help="Also write the alerts to a CSV file.")
@click.option("--metrics-port", type=click.IntRange(1, 65535), metavar="N", help="Serve Prometheus metrics here.")
@config_option
def scan(
    files: tuple[str, ...],
    verdicts: bool,
    source: str | None,
    encoding: str | None,
    depth: str | None,
    state: Path | None,
    history: bool,
    report: Path | None,
    csv: Path | None,
    metrics_port: int | None,
    config: Path | None,
) -> None:
    """Scan files of posts and print alerts.

    FILES are JSON Lines, JSON, CSV, TSV, Excel, Parquet or mbox, packed or not, and are judged together in the order
    of their times. A dash is standard input, which may be endless. Output is readable on a terminal, and JSON Lines
    in a pipe.
    """
    settings = LiveSettings(config, source=source, encoding=encoding, depth=depth)

    from streamstylo.cli.scanning import scan_files

    reload = settings.poll if "-" in files else lambda apply: None
    tally = scan_files(
        files,
        settings.current,
        reload=reload,
        history=history,
        verdicts=verdicts,
        state=state,
        report=report,
        csv=csv,
        port=metrics_port,
    )
    if tally.rejected:
        raise SystemExit(1)
