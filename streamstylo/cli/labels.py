"""`streamstylo labels`: list, export, import and withdraw."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from streamstylo.cli.options import encoding_option, examples
from streamstylo.cli.target import Target, target_options
from streamstylo.cli.terminal import on_terminal, plural, print_table, say, say_rejected, write_json_lines
from streamstylo.events import Feedback
from streamstylo.review.backend import QUEUED, Answer

if TYPE_CHECKING:
    from streamstylo.results import Label

COLUMNS = ("taken", "account", "post_id", "detector", "label", "moderator", "note", "text")
CELL_CHARS = 60  # keeps a row to a line or two


@click.group(
    epilog=examples(
        "labels list --detector spam",
        "labels export > labels.jsonl",
        "labels import labels.jsonl --state state/",
        "labels withdraw --moderator kim --since 2026-03-01T09:00",
    )
)
def labels() -> None:
    """List, export, import or withdraw the labels that the models learn from."""


def label_filters(command: Callable[..., None]) -> Callable[..., None]:
    times = click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"])
    for option in (
        click.option("--since", type=times, metavar="TIME", help="Only those taken from then on; UTC unless it says."),
        click.option("--moderator", metavar="NAME", help="Only this moderator's."),
        click.option("--detector", metavar="NAME", help="Only this detector's."),
        click.option("--post", metavar="ID", help="Only those on this post."),
        click.option("--account", help="Only those on this account's posts."),
    ):
        command = option(command)
    return command


@labels.command("list")
@label_filters
@target_options(changes=False)
def list_labels(target: Target, **filters: Any) -> None:
    """Print the labels in force, oldest first. In a pipe, this is `export`."""
    found = _matching(target, **filters)
    if on_terminal():
        print_table(COLUMNS, map(_row, found))
    else:
        _write_records(found)


@labels.command()
@label_filters
@target_options(changes=False)
def export(target: Target, **filters: Any) -> None:
    """Print the labels in force as feedback events, which `labels import`, `scan` and `send` read."""
    _write_records(_matching(target, **filters))


@labels.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--detector", default="spam", show_default=True, help="For rows that name none.")
@click.option("--moderator", metavar="NAME", help="For rows that name none, so that they can be withdrawn together.")
@click.option("--label", type=bool, metavar="yes|no", help="For rows that have none, as in a log of removed posts.")
@encoding_option
@target_options(creates=True)
def import_labels(target: Target, files: tuple[str, ...], encoding: str | None, **defaults: Any) -> None:
    """Teach the labels in files: an export, or a table of posts with a `label` column.

    Give each row its `account` if you can: erasing an account erases its labels.
    """
    from streamstylo.sources.label_files import read_labels
    from streamstylo.sources.records import Rejected

    settings = replace(target.settings, encoding=encoding or target.settings.encoding)
    items = [item for file in files for item in read_labels(file, settings, defaults)]
    taken = [item for item in items if not isinstance(item, Rejected)]
    answers = target.apply([event for _, event in taken])
    faults = [item for item in items if isinstance(item, Rejected)] + [
        Rejected(place, answer.cause or "no such post or label is held, and the row has no text")
        for (place, _), answer in zip(taken, answers, strict=True)
        if answer.status in ("unmatched", "rejected")
    ]
    say_rejected(faults)
    _report(answers, "Imported", "Sent", f"; {len(faults):,} rejected" if faults else "")
    if faults:
        raise SystemExit(1)


@labels.command()
@label_filters
@click.option("--all", "every", is_flag=True, help="Withdraw every label.")
@target_options()
def withdraw(target: Target, every: bool, **filters: Any) -> None:
    """Take labels back. The models and the accounts become as they would be without them.

    Exits with 1 if no label matches.
    """
    if not every and all(value is None for value in filters.values()):
        raise click.UsageError("Say which: --account, --post, --detector, --moderator, --since or --all.")
    found = _matching(target, **filters)
    answers = target.apply([Feedback(label.post_id, label.detector, None, label.account) for label in reversed(found)])
    _report(answers, "Withdrew", "Sent the withdrawal of")
    if not found:
        raise SystemExit(1)


def _matching(
    target: Target,
    account: str | None,
    post: str | None,
    detector: str | None,
    moderator: str | None,
    since: datetime | None,
) -> list[Label]:
    start = since.replace(tzinfo=since.tzinfo or UTC).timestamp() if since else 0
    return [
        label
        for label in target.labels()
        if (label.taken or 0) >= start
        and account in (None, label.account)
        and post in (None, label.post_id)
        and moderator in (None, label.moderator)
        and (detector or label.detector).lower() == label.detector.lower()
    ]


def _row(label: Label) -> tuple[object, ...]:
    taken = label.taken and f"{datetime.fromtimestamp(label.taken, UTC):%Y-%m-%d %H:%M}"
    note, text = label.note and label.note[:CELL_CHARS], "(removed)" if label.hashes else label.text[:CELL_CHARS]
    return taken, label.account, label.post_id, label.detector, label.label, label.moderator, note, text


def _write_records(found: list[Label]) -> None:
    from streamstylo.sources.contract import label_record

    write_json_lines([label_record(label) for label in found])


def _report(answers: list[Answer], done: str, queued: str, more: str = "") -> None:
    counts = Counter(answer.status for answer in answers)
    same = f"; {counts['duplicate']:,} changed nothing" if counts["duplicate"] else ""
    say(f"{queued if counts[QUEUED] else done} {plural(counts[QUEUED] + counts['feedback'], 'label')}{same}{more}.")
