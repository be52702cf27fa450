"""`streamstylo serve`: the review page and the HTTP API."""

from pathlib import Path

import click

from streamstylo.cli.options import config_option, depth_option, examples, source_option

EXAMPLES = examples("serve --demo", "serve --state state/ --source discord", "serve --kafka --config settings.toml")


@click.command(epilog=EXAMPLES)
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    help="Be the whole monitor, on this folder. `scan --state` can fill it first.",
)
@click.option("--kafka", is_flag=True, help="Stand in front of the workers.")
@click.option("--demo", is_flag=True, help="Open on the demo's invented posts, and keep nothing.")
@source_option
@depth_option
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Listen here, not on 6070.")
@config_option
def serve(
    state: Path | None,
    kafka: bool,
    demo: bool,
    source: str | None,
    depth: str | None,
    port: int | None,
    config: Path | None,
) -> None:
    """Serve the review page and the HTTP API, and send webhooks.

    Every call needs the token: STREAMSTYLO_TOKEN, or else one that is made and printed at the first start.
    """
    if bool(state) + kafka + demo != 1:
        raise click.UsageError("Choose one of --state DIR, --kafka and --demo.")

    from streamstylo.cli.review_server import serve_demo, serve_folder, serve_kafka
    from streamstylo.review.server import listening
    from streamstylo.settings.reloading import LiveSettings

    settings = LiveSettings(config, source=source, depth=depth, review=None if port is None else {"port": port})
    with listening(settings.current.review) as listener:
        if state:
            serve_folder(settings, listener, state)
        else:
            (serve_kafka if kafka else serve_demo)(settings, listener)
