"""`streamstylo run` and `streamstylo topics`."""

import logging
import os
import traceback
from pathlib import Path

import click

from streamstylo.cli.options import config_option, depth_option, examples, source_option
from streamstylo.cli.terminal import SayHandler, on_terminal, print_table, say, write_json_lines
from streamstylo.errors import UserError
from streamstylo.settings import load_settings
from streamstylo.settings.reloading import LiveSettings


@click.command(epilog=examples("run", "run --port 6067  # a second worker on this machine", "run --source mastodon"))
@source_option
@depth_option
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Serve /metrics, /healthz and /readyz here.")
@config_option
def run(source: str | None, depth: str | None, port: int | None, config: Path | None) -> None:
    """Run a worker on Kafka. Start more of them to scale.

    It creates the topics that are missing. SIGTERM or Ctrl-C stops it cleanly, and nothing is lost if it is killed.
    """
    settings = LiveSettings(config, source=source, depth=depth, port=port)

    from streamstylo.service.main import run_worker

    handler = SayHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("streamstylo").setLevel(logging.INFO)
    status = 0
    try:
        run_worker(settings)
    except UserError as error:
        say(f"Error: {error}")
        status = 2
    except Exception:
        say(traceback.format_exc())
        status = 70  # EX_SOFTWARE
    # All is stored by now, and a thread of Faust's that waits for a lost broker would keep the process alive.
    os._exit(status)


@click.group(epilog=examples("topics apply"))
def topics() -> None:
    """Create or check the Kafka topics."""


@topics.command(epilog=examples("topics apply", "topics apply --config streamstylo.toml"))
@config_option
def apply(config: Path | None) -> None:
    """Create the missing topics and check the others, which are never changed."""
    settings = load_settings(config)

    from streamstylo.service import topics as definitions
    from streamstylo.service.cluster_checks import check_cluster
    from streamstylo.service.connection import connect

    with connect(settings) as admin:
        layout, created = definitions.apply(admin, settings)
        faults, advice = check_cluster(admin, settings)
    columns = ("topic", "status", "partitions", "replicas", "purpose")
    rows = [
        (
            t.name,
            "created" if role in created else "exists",
            t.partitions,
            t.replicas,
            definitions.DEFINITIONS[role].purpose,
        )
        for role, t in layout.items()
    ]
    if on_terminal():
        print_table(columns, rows)
    else:
        write_json_lines([dict(zip(columns, row, strict=True)) for row in rows])
    for sentence in advice:
        say(sentence)
    if faults:
        raise UserError("\n".join(faults))
