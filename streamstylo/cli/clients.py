"""The commands that talk to running workers through Kafka."""

from pathlib import Path

import click
import msgspec

from streamstylo.cli.findings import print_alerts
from streamstylo.cli.options import config_option, encoding_option, examples, history_option, input_bytes, source_option
from streamstylo.cli.terminal import on_terminal, plural, print_table, progress, say, say_rejected, write_json_lines
from streamstylo.events import mark_history
from streamstylo.settings import load_settings


@click.command(epilog=examples("send posts.jsonl", "send --history --source slack export/", "send - < posts.jsonl"))
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True))
@source_option
@encoding_option
@history_option
@config_option
def send(files: tuple[str, ...], source: str | None, encoding: str | None, history: bool, config: Path | None) -> None:
    """Publish the events in files to the posts topic.

    FILES are whatever `scan` reads. A dash is standard input, which may be endless.
    """
    settings = load_settings(config, source=source, encoding=encoding)

    from streamstylo.service.publisher import publishing
    from streamstylo.sources.ordering import read_in_order

    sent = skipped = rejected = 0
    with publishing(settings, "posts") as publisher, progress("Sending", input_bytes(files)) as advance:
        for batch in read_in_order(files, settings):
            say_rejected(batch.rejected)
            if history:
                mark_history(batch.events)
            refused = publisher.send(batch.events)
            for place, cause in refused.items():
                say(f"An event of the account {batch.events[place].account!r} was not sent: {cause}")
            sent += len(batch.events) - len(refused)
            skipped, rejected = skipped + batch.skipped, rejected + len(batch.rejected) + len(refused)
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
    cut = (
        f" {len(letters) - whole:,} more are too large for the posts topic, or were cut and their original has expired."
        if whole < len(letters)
        else ""
    )
    say(f"{'Would replay' if dry_run else 'Replayed'} {plural(whole, 'dead letter')}.{cut}")
