"""The commands that talk to running workers through Kafka."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from streamstylo.cli.findings import print_alerts
from streamstylo.cli.options import config_option, examples, input_bytes, source_option
from streamstylo.cli.terminal import on_terminal, plural, print_table, progress, say, write_json_lines
from streamstylo.errors import BadRecord, UserError
from streamstylo.settings import Settings, load_settings

if TYPE_CHECKING:
    from streamstylo.results import Label


@click.command(epilog=examples("send posts.jsonl", "send --source slack export/", "send - < posts.jsonl"))
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True))
@source_option
@config_option
def send(files: tuple[str, ...], source: str | None, config: Path | None) -> None:
    """Publish the events in files to the posts topic.

    FILES are whatever `scan` reads. A dash is standard input, which may be endless.
    """
    settings = load_settings(config, source=source)

    from streamstylo.service.sending import sending
    from streamstylo.sources.files import read_events

    sent = skipped = rejected = 0
    with sending(settings, "posts") as sender, progress("Sending", input_bytes(files)) as advance:
        for batch in (batch for file in files for batch in read_events(file, settings)):
            for record in batch.rejected:
                say(f"{record.place}: {record.cause}")
            sender.send(batch.events)
            sent, skipped, rejected = sent + len(batch.events), skipped + batch.skipped, rejected + len(batch.rejected)
            advance(batch.bytes_read, note=plural(sent, "event"))
    others = "".join(f"; {count:,} {fate}" for count, fate in ((skipped, "skipped"), (rejected, "rejected")) if count)
    say(f"Sent {plural(sent, 'event')} to {settings.topics.posts}{others}.")
    if rejected:
        raise SystemExit(1)


@click.command(epilog=examples("alerts", "alerts --new --detector spam", "alerts --no-follow > alerts.jsonl"))
@click.option("--new", is_flag=True, help="Leave out the alerts that the topic already holds.")
@click.option("--follow/--no-follow", default=True, help="Wait for more (the default), or stop at the end.")
@click.option("--detector", "detectors", metavar="NAME", multiple=True, help="Show only this detector's. Repeatable.")
@config_option
def alerts(new: bool, follow: bool, detectors: tuple[str, ...], config: Path | None) -> None:
    """Print the alerts on the alert topic, and follow it."""
    settings = load_settings(config)

    from streamstylo.service.clients import read_alerts

    wanted = {name.lower() for name in detectors}
    if follow and on_terminal():
        say(f"Following {settings.topics.alerts}. Ctrl-C stops.")
    for batch in read_alerts(settings, only_new=new, follow=follow):
        print_alerts([alert for alert in batch if not wanted or alert.detector.lower() in wanted])


@click.command(epilog=examples("label p1 spam no --account ann", "label p7 generated yes", "label p9 mismatch no"))
@click.argument("post_id")
@click.argument("detector")
@click.argument("label", metavar="yes|no", type=bool)
@click.option("--account", help="The post's author. It is quicker with it, and an old post needs it.")
@click.option("--text", help="The post's text, if the workers no longer hold it. Needs --account.")
@config_option
def label(post_id: str, detector: str, label: bool, account: str | None, text: str | None, config: Path | None) -> None:
    """Tell the workers whether a detector should flag a post.

    Every worker learns from it. For mismatch, "no" means that the account's owner wrote the post.
    """
    record = {"type": "feedback", "post_id": post_id, "detector": detector, "label": label}
    _give(load_settings(config), [{**record, "account": account, "text": text}])
    say(f"Sent: {detector} should {'' if label else 'not '}flag {post_id}. See `streamstylo labels list`.")


@click.command(epilog=examples("erase ann"))
@click.argument("accounts", nargs=-1, required=True)
@config_option
def erase(accounts: tuple[str, ...], config: Path | None) -> None:
    """Erase accounts: their profiles, stored posts and labels."""
    _give(load_settings(config), [{"type": "erase", "account": account} for account in accounts])
    say(f"Sent the erasure of {plural(len(accounts), 'account')}. It follows the posts that are still queued.")


def _give(settings: Settings, records: Sequence[dict[str, Any]]) -> None:
    from streamstylo.service.sending import sending
    from streamstylo.sources.decoder import Decoder

    decoder = Decoder(settings)
    try:
        events = [event for record in records for event in decoder.decode_record({"streamstylo": 1, **record})]
    except BadRecord as error:
        raise UserError(str(error)) from None
    with sending(settings, "feedback") as sender:
        sender.send(events)


@click.group(epilog=examples("labels list --detector spam", "labels withdraw --since 2026-03-01T09:00"))
def labels() -> None:
    """List or withdraw the labels that the workers learn from."""


def label_filters(command: Callable[..., None]) -> Callable[..., None]:
    times = click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"])
    for option in (
        config_option,
        click.option("--since", type=times, metavar="TIME", help="Only those taken from then on; UTC unless it says."),
        click.option("--detector", metavar="NAME", help="Only this detector's."),
        click.option("--post", metavar="ID", help="Only those on this post."),
        click.option("--account", help="Only those on this account's posts."),
    ):
        command = option(command)
    return command


def _matching(
    settings: Settings, account: str | None, post: str | None, detector: str | None, since: datetime | None
) -> list[tuple[datetime, Label]]:
    from streamstylo.service.clients import read_labels

    start = since.replace(tzinfo=since.tzinfo or UTC).timestamp() if since else 0
    return [
        (datetime.fromtimestamp(int(time), UTC), label)
        for time, label in read_labels(settings)
        if time >= start
        and account in (None, label.account)
        and post in (None, label.post_id)
        and (detector or label.detector).lower() == label.detector.lower()
    ]


@labels.command("list")
@label_filters
def list_labels(config: Path | None, **filters: Any) -> None:
    """Print the labels in force, oldest first."""
    columns = ("taken", "account", "post_id", "detector", "label", "text")
    rows = [
        (time, label.account, label.post_id, label.detector, label.label, label.text)
        for time, label in _matching(load_settings(config), **filters)
    ]
    if on_terminal():
        print_table(columns, [(f"{time:%Y-%m-%d %H:%M}", *facts, text[:60]) for time, *facts, text in rows])
    else:
        write_json_lines([dict(zip(columns, row, strict=True)) for row in rows])


@labels.command()
@label_filters
@click.option("--all", "every", is_flag=True, help="Withdraw every label.")
def withdraw(config: Path | None, every: bool, **filters: Any) -> None:
    """Take labels back. Every worker rebuilds its models without them."""
    if not every and all(value is None for value in filters.values()):
        raise click.UsageError("Say which: --account, --post, --detector, --since or --all.")
    settings = load_settings(config)
    found = [label for _, label in _matching(settings, **filters)]
    withdrawal = {"type": "feedback", "label": None}
    _give(settings, [{**withdrawal, "account": x.account, "post_id": x.post_id, "detector": x.detector} for x in found])
    say(f"Sent the withdrawal of {plural(len(found), 'label')}.")


@click.command(epilog=examples("replay --dry-run", "replay"))
@click.option("--dry-run", is_flag=True, help="Only list them, with their causes.")
@config_option
def replay(dry_run: bool, config: Path | None) -> None:
    """Send the dead letters through the workers again.

    Use it once the cause is mended, such as a wrong source or too low a limit. Each is replayed once; one that
    still fails becomes a new dead letter.
    """
    from streamstylo.service.clients import replay_dead_letters

    letters = list(replay_dead_letters(load_settings(config), dry_run=dry_run))
    if not on_terminal():
        write_json_lines(letters)
    elif letters:
        print_table(letters[0].__struct_fields__, map(msgspec.structs.astuple, letters))
    whole = sum(letter.whole for letter in letters)
    cut = f" {len(letters) - whole:,} more were too large to keep whole." if whole < len(letters) else ""
    say(f"{'Would replay' if dry_run else 'Replayed'} {plural(whole, 'dead letter')}.{cut}")
